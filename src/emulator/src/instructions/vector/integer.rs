//! What the integer and bitwise instructions mean.
//!
//! Narrower sources arrive extended to 32 bits, and narrower results are cut to size afterwards.

use super::step::{Kernel, fast, slow};
use isa::{Condition, Extreme, Type, VectorFunction as F};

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
        (F::Add, _) => fast(u32::wrapping_add),
        (F::Sub, _) => fast(u32::wrapping_sub),
        (F::Mul, _) => fast(u32::wrapping_mul),
        (F::MulHigh, false) => fast(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        (F::MulHigh, true) => fast(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        (F::Mad, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        (F::Add3, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        (F::XorAdd, _) => slow(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        (F::ShiftAdd, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        (F::AddShift, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        (F::Median, false) => slow(|a: u32, b: u32, c: u32| c.clamp(a.min(b), a.max(b))),
        (F::Median, true) => fast(|a: i32, b: i32, c: i32| c.max(a.min(b)).min(a.max(b))),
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
        (F::Not, _) => fast(|a: u32| !a),
        (F::And, _) => fast(|a: u32, b: u32| a & b),
        (F::Or, _) => fast(|a: u32, b: u32| a | b),
        (F::Xor, _) => fast(|a: u32, b: u32| a ^ b),
        (F::Xnor, _) => slow(|a: u32, b: u32| !(a ^ b)),
        (F::Or3, _) => fast(|a: u32, b: u32, c: u32| a | b | c),
        (F::Xor3, _) => fast(|a: u32, b: u32, c: u32| a ^ b ^ c),
        (F::AndOr, _) => fast(|a: u32, b: u32, c: u32| a & b | c),
        (F::ShiftOr, _) => fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        (F::ShiftLeft, _) => fast(|a: u32, b: u32| b.wrapping_shl(a)),
        (F::ShiftRight, false) => fast(|a: u32, b: u32| b.wrapping_shr(a)),
        (F::ShiftRight, true) => fast(|a: u32, b: i32| b.wrapping_shr(a)),
        (F::BitFieldExtract, false) => fast(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & ones(c)),
        (F::BitFieldExtract, true) => fast(|a: i32, b: u32, c: u32| {
            let spare = 32 - c % 32;
            if spare == 32 { 0 } else { a.wrapping_shr(b) << spare >> spare }
        }),
        (F::BitFieldInsert, _) => fast(|a: u32, b: u32, c: u32| a & b | !a & c),
        (F::BitFieldMask, _) => slow(|a: u32, b: u32| ones(a).wrapping_shl(b)),
        (F::AlignBits, _) => fast(|a: u32, b: u32, c: u32| (join(a, b) >> (c % 32)) as u32),
        (F::AlignBytes, _) => slow(|a: u32, b: u32, c: u32| (join(a, b) >> (c % 4 * 8)) as u32),
        (F::PermuteBytes, _) => fast(|a: u32, b: u32, c: u32| {
            let byte = |i| permuted_byte(join(a, b), field(c, 8, i)) << (8 * i);
            byte(0) | byte(1) | byte(2) | byte(3)
        }),
        (F::Reverse, _) => slow(u32::reverse_bits),
        (F::CountBits, _) => slow(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        (F::CountTrailing, _) => slow(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        (F::Random, _) => slow(next_random),
        _ => return None,
    })
}

fn wide(function: F, ty: Type) -> Option<Kernel> {
    Some(match (function, ty.is_signed()) {
        (F::ShiftLeft, _) => fast(|a: u32, b: u64| b.wrapping_shl(a)),
        (F::ShiftRight, false) => fast(|a: u32, b: u64| b.wrapping_shr(a)),
        (F::ShiftRight, true) => fast(|a: u32, b: i64| b.wrapping_shr(a)),
        // The shifter stops at four places, and takes more as none.
        (F::ShiftAdd, _) => {
            fast(|a: u64, b: u32, c: u64| (a << if b % 8 > 4 { 0 } else { b % 8 }).wrapping_add(c))
        }
        _ => return None,
    })
}

/// The meaning of an operation that writes a mask beside its result.
pub fn with_carry(function: F, ty: Type, carries_in: bool) -> Option<Kernel> {
    Some(match (function, carries_in) {
        (F::Add, false) => fast(|a: u32, b: u32| (a.wrapping_add(b), a > !b)),
        (F::Sub, false) => fast(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        (F::Add, true) => fast(|a: u32, b: u32, carry: bool| {
            (a.wrapping_add(b).wrapping_add(carry.into()), (a > !b) | carry & (a == !b))
        }),
        (F::Sub, true) => fast(|a: u32, b: u32, borrow: bool| {
            (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | borrow & (a == b))
        }),
        (F::Mad, _) if ty.is_signed() => fast(|a: i32, b: i32, c: i64| {
            // Bit 64 of a signed sum is its true sign.
            let product = i64::from(a) * i64::from(b);
            (product.wrapping_add(c), product.saturating_add(c) < 0)
        }),
        (F::Mad, _) => fast(|a: u32, b: u32, c: u64| {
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

pub fn compare(condition: Condition, ty: Type) -> Kernel {
    match (ty.bits(), ty.is_signed()) {
        (64, false) => fast(move |a: u64, b: u64| condition.holds(a, b)),
        (64, true) => fast(move |a: i64, b: i64| condition.holds(a, b)),
        (_, false) => fast(move |a: u32, b: u32| condition.holds(a, b)),
        (_, true) => fast(move |a: i32, b: i32| condition.holds(a, b)),
    }
}

pub fn extreme(extreme: Extreme, ty: Type) -> Kernel {
    match (extreme == Extreme::Min, ty.is_signed()) {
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
    fast(move |a: u32, b: u32, c: u32| {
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
        return fast(move |a: u32, b: u32, c: i32| {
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
fn permuted_byte(both: u64, selector: u32) -> u32 {
    match selector {
        0..=7 => (both >> (8 * selector)) as u32 & 0xff,
        8..=11 => ((both >> (16 * (selector - 8) + 15)) as u32 & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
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

#[inline(always)]
fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
