//! What the integer and bitwise instructions mean.
//!
//! Narrower sources arrive extended to 32 bits, and narrower results are cut to size afterwards.

use super::kernel::{Kernel, fast, fusing, slow, vector};
use super::value::Pair;
use isa::{Extreme, Type, VectorFunction as F};

/// The meaning of `function` with a result of type `ty`.
pub fn meaning(function: F, ty: Type) -> Option<Kernel> {
    if ty.bits() == 64 {
        wide(function, ty)
    } else {
        arithmetic(function, ty).or_else(|| bitwise(function, ty))
    }
}

fn arithmetic(function: F, ty: Type) -> Option<Kernel> {
    Some(match (function, ty.is_signed()) {
        (F::Add, _) => fusing(u32::wrapping_add),
        (F::Sub, _) => fusing(u32::wrapping_sub),
        (F::Mul, _) => fusing(u32::wrapping_mul),
        (F::MulHigh, false) => {
            vector(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32)
        }
        (F::MulHigh, true) => vector(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        (F::Mad, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        (F::Add3, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        (F::XorAdd, _) => vector(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        (F::ShiftAdd, _) => vector(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        (F::AddShift, _) => vector(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        (F::Median, false) => vector(|a: u32, b: u32, c: u32| c.max(a.min(b)).min(a.max(b))),
        (F::Median, true) => vector(|a: i32, b: i32, c: i32| c.max(a.min(b)).min(a.max(b))),
        (F::Average, _) => slow(|a: u32, b: u32, c: u32| {
            bytes(|i| ((field(a, 8, i) + field(b, 8, i) + (field(c, 8, i) & 1)) / 2) as u8)
        }),
        (F::SaturateBytes, _) => slow(|a: u32| {
            let byte = |half: u32| (half as i16).clamp(0, 255) as u32;
            byte(a >> 16) << 8 | byte(a)
        }),
        (F::ShiftToBytes, signed) => slow(move |a: i32, b: i32, c: u32| {
            let lowest = if signed { -128 } else { 0 };
            let byte = |value: i32| value.wrapping_shr(c).clamp(lowest, lowest + 255) & 0xff;
            byte(b) << 8 | byte(a)
        }),
        _ => return None,
    })
}

fn bitwise(function: F, ty: Type) -> Option<Kernel> {
    Some(match (function, ty.is_signed()) {
        (F::Select, _) => fast(|a: u32, b: u32, set: bool| if set { b } else { a }),
        (F::Not, _) => vector(|a: u32| !a),
        (F::And, _) => fusing(|a: u32, b: u32| a & b),
        (F::Or, _) => fusing(|a: u32, b: u32| a | b),
        (F::Xor, _) => fast(|a: u32, b: u32| a ^ b),
        (F::Xnor, _) => vector(|a: u32, b: u32| !(a ^ b)),
        (F::Or3, _) => vector(|a: u32, b: u32, c: u32| a | b | c),
        (F::Xor3, _) => vector(|a: u32, b: u32, c: u32| a ^ b ^ c),
        (F::AndOr, _) => vector(|a: u32, b: u32, c: u32| a & b | c),
        (F::ShiftOr, _) => vector(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        (F::ShiftLeft, _) => fusing(|a: u32, b: u32| b.wrapping_shl(a)),
        (F::ShiftRight, false) => fusing(|a: u32, b: u32| b.wrapping_shr(a)),
        (F::ShiftRight, true) => fast(|a: u32, b: i32| b.wrapping_shr(a)),
        (F::BitFieldExtract, false) => vector(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & ones(c)),
        (F::BitFieldExtract, true) => vector(|a: i32, b: u32, c: u32| {
            let spare = 32 - c % 32;
            if spare == 32 { 0 } else { a.wrapping_shr(b) << spare >> spare }
        }),
        (F::BitFieldInsert, _) => vector(|a: u32, b: u32, c: u32| a & b | !a & c),
        (F::BitFieldMask, _) => slow(|a: u32, b: u32| ones(a).wrapping_shl(b)),
        (F::AlignBits, _) => vector(funnel),
        (F::AlignBytes, _) => vector(|a: u32, b: u32, c: u32| funnel(a, b, c << 3)),
        (F::PermuteBytes, _) => vector(|a: u32, b: u32, c: u32| {
            let byte = |i| permuted_byte(a, b, field(c, 8, i)) << (8 * i);
            byte(0) | byte(1) | byte(2) | byte(3)
        }),
        (F::Reverse, _) => slow(u32::reverse_bits),
        (F::CountBits, _) => vector(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        (F::CountTrailing, _) => slow(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        (F::Random, _) => slow(next_random),
        _ => return None,
    })
}

fn wide(function: F, ty: Type) -> Option<Kernel> {
    Some(match (function, ty.is_signed()) {
        (F::ShiftLeft, _) => fast(|a: u32, b: Pair| {
            let Pair(low, high) = shifted_left(b, a % 32);
            if a & 32 == 0 { Pair(low, high) } else { Pair(0, low) }
        }),
        (F::Add, _) => vector(u64::wrapping_add),
        (F::Sub, _) => vector(u64::wrapping_sub),
        (F::Mul, _) => slow(u64::wrapping_mul),
        (F::Mad, false) => {
            vector(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c))
        }
        (F::Mad, true) => {
            vector(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c))
        }
        (F::ShiftRight, false) => vector(|a: u32, b: u64| b.wrapping_shr(a)),
        (F::ShiftRight, true) => vector(|a: u32, b: i64| b.wrapping_shr(a)),
        // The shifter stops at four places, and takes more as none.
        (F::ShiftAdd, _) => vector(|a: Pair, b: u32, c: Pair| {
            let Pair(low, high) = shifted_left(a, if b % 8 > 4 { 0 } else { b % 8 });
            Pair(low.wrapping_add(c.0), high.wrapping_add(c.1).wrapping_add((low > !c.0).into()))
        }),
        _ => return None,
    })
}

/// The meaning of an operation that writes a mask beside its result.
pub fn with_carry(function: F, ty: Type, carries_in: bool) -> Option<Kernel> {
    Some(match (function, carries_in) {
        (F::Add, false) => fast(|a: u32, b: u32| (a.wrapping_add(b), a > !b)),
        (F::Sub, false) => vector(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        (F::Add, true) => fast(|a: u32, b: u32, carry: bool| {
            (a.wrapping_add(b).wrapping_add(carry.into()), (a > !b) | carry & (a == !b))
        }),
        (F::Sub, true) => vector(|a: u32, b: u32, borrow: bool| {
            (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | borrow & (a == b))
        }),
        (F::Mad, _) if ty.is_signed() => vector(|a: i32, b: i32, c: i64| {
            // Bit 64 of a signed sum is its true sign.
            let product = i64::from(a) * i64::from(b);
            (product.wrapping_add(c), product.saturating_add(c) < 0)
        }),
        (F::Mad, _) => vector(|a: u32, b: u32, c: u64| {
            let product = u64::from(a) * u64::from(b);
            (product.wrapping_add(c), product > !c)
        }),
        _ => return None,
    })
}

/// The meaning under `clamp`, which saturates instead of wrapping. An absent `c` is zero.
pub fn saturating(function: F, ty: Type) -> Option<Kernel> {
    let exact: fn(i128, i128, i128) -> i128 = match function {
        F::Add => |a, b, carry| a + b + carry,
        F::Sub => |a, b, borrow| a - b - borrow,
        F::Mul | F::Mad => |a, b, c| a * b + c,
        _ => return None,
    };
    let result = move |a: u32, b: u32, c: i128| {
        let exact = exact(extended(a, ty), extended(b, ty), c);
        (saturate(exact, ty), exact >> ty.bits() & 1 != 0)
    };
    let narrow = |(value, carry): (i128, bool)| (value as u32, carry);
    Some(match (function, ty.bits()) {
        (F::Add, 64) => slow(u64::saturating_add),
        (F::Sub, 64) => slow(u64::saturating_sub),
        (F::Add | F::Sub, _) => {
            slow(move |a: u32, b: u32, carry: bool| narrow(result(a, b, carry.into())))
        }
        (_, 64) => slow(move |a: u32, b: u32, c: u64| {
            let (value, carry) =
                result(a, b, if ty.is_signed() { (c as i64).into() } else { c.into() });
            (value as u64, carry)
        }),
        _ => slow(move |a: u32, b: u32, c: u32| narrow(result(a, b, extended(c, ty)))),
    })
}

pub fn extreme(extreme: Extreme, ty: Type) -> Kernel {
    match (extreme == Extreme::Min, ty.is_signed()) {
        (true, false) if ty.bits() == 64 => slow(u64::min),
        (true, true) if ty.bits() == 64 => slow(i64::min),
        (false, false) if ty.bits() == 64 => slow(u64::max),
        (false, true) if ty.bits() == 64 => slow(i64::max),
        (true, false) => fast(u32::min),
        (true, true) => fast(i32::min),
        (false, false) => fast(u32::max),
        (false, true) => fast(i32::max),
    }
}

/// Counts leading zeros, or for a signed source the leading copies of its sign.
pub fn count_leading(source: Type) -> Kernel {
    slow(move |a: i32| {
        let bits = if source.is_signed() && a < 0 { !a } else { a };
        if bits == 0 { u32::MAX } else { bits.leading_zeros() }
    })
}

/// Bit `a << 2 | b << 1 | c` of `table`, for each place.
pub fn truth_table(table: u32) -> Kernel {
    let entries: [u32; 8] = std::array::from_fn(|entry| (table >> entry & 1).wrapping_neg());
    vector(move |a: u32, b: u32, c: u32| {
        let pick = |by: u32, clear: u32, set: u32| by & set | !by & clear;
        let four = |at: usize| {
            pick(
                b,
                pick(c, entries[at], entries[at + 1]),
                pick(c, entries[at + 2], entries[at + 3]),
            )
        };
        pick(a, four(0), four(4))
    })
}

/// The dot product of elements this wide, plus `c`. `signed` is for each of the two sources.
pub fn dot(bits: u32, signed: [bool; 2], result: Type, clamp: bool) -> Kernel {
    #[inline(always)]
    fn element(packed: u32, bits: u32, index: u32, signed: bool) -> i32 {
        let top = packed << (32 - bits * (index + 1));
        if signed { top as i32 >> (32 - bits) } else { (top >> (32 - bits)) as i32 }
    }
    if bits == 8 && !clamp {
        return vector(move |a: u32, b: u32, c: i32| {
            let term = |i| element(a, 8, i, signed[0]) * element(b, 8, i, signed[1]);
            c.wrapping_add(term(0) + term(1) + term(2) + term(3))
        });
    }
    slow(move |a: u32, b: u32, c: u32| {
        let term = |i| {
            i64::from(element(a, bits, i, signed[0])) * i64::from(element(b, bits, i, signed[1]))
        };
        let exact = i128::from((0..32 / bits).map(term).sum::<i64>()) + extended(c, result);
        if clamp { saturate(exact, result) as u32 } else { exact as u32 }
    })
}

/// `c` plus the absolute differences of elements this wide, shifted left.
pub fn differences(a: u32, b: u32, c: u32, bits: u32, masked: bool, shift: u8) -> i128 {
    let counted = (0..32 / bits).filter(|&i| !masked || field(b, bits, i) != 0);
    let sum: u32 = counted.map(|i| field(a, bits, i).abs_diff(field(b, bits, i))).sum();
    (i128::from(sum) << shift) + i128::from(c)
}

/// The nearest value that `ty` holds.
pub fn saturate(exact: i128, ty: Type) -> i128 {
    let lowest = if ty.is_signed() { -1 << (ty.bits() - 1) } else { 0 };
    exact.clamp(lowest, lowest + (1 << ty.bits()) - 1)
}

/// The value of a source, already extended to 32 bits, of an operation on `ty`.
pub fn extended(bits: u32, ty: Type) -> i128 {
    if ty.is_signed() { (bits as i32).into() } else { bits.into() }
}

/// The generator of `v_prng_b32`, which stochastic rounding also steps between elements.
pub fn next_random(state: u32) -> u32 {
    (state << 1) ^ ((state >> 31) * 197)
}

#[inline(always)]
fn permuted_byte(high: u32, low: u32, selector: u32) -> u32 {
    let byte = if selector & 4 == 0 { low } else { high }.wrapping_shr(selector << 3);
    // Selectors 8 to 11 spread the sign of one of the four halves.
    let half = if selector & 2 == 0 { low } else { high }.wrapping_shr(selector << 4);
    let sign = ((half << 16) as i32 >> 31) as u32;
    let constant = u32::from(selector > 12).wrapping_neg();
    let other = if selector < 12 { sign } else { constant };
    (if selector < 8 { byte } else { other }) & 0xff
}

/// Element number `index` of those this wide.
#[inline(always)]
fn field(packed: u32, bits: u32, index: u32) -> u32 {
    packed >> (bits * index) & u32::MAX >> (32 - bits)
}

fn bytes(byte: impl Fn(u32) -> u8) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(byte))
}

#[inline(always)]
fn ones(count: u32) -> u32 {
    1u32.wrapping_shl(count) - 1
}

/// The low dword of a pair that is shifted right by under 32 places.
#[inline(always)]
fn funnel(high: u32, low: u32, places: u32) -> u32 {
    // Two shifts in place of one keep each under 32.
    low.wrapping_shr(places) | (high << 1).wrapping_shl(!places)
}

/// By under 32 places.
#[inline(always)]
fn shifted_left(Pair(low, high): Pair, places: u32) -> Pair {
    Pair(low.wrapping_shl(places), high.wrapping_shl(places) | (low >> 1).wrapping_shr(!places))
}
