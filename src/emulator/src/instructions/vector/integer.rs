//! What the integer and bitwise instructions mean.
//!
//! Narrower sources arrive extended to 32 bits, and narrower results are cut to size afterwards.

use super::kernel::{Kernel, formula, slow};
use super::typed::Unless;
use formula::{Int, Mask, Pair, Single, Uint};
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
        (F::Add, _) => formula(|a: Uint, b: Uint| a + b),
        (F::Sub, _) => formula(|a: Uint, b: Uint| a - b),
        (F::Mul, _) => formula(|a: Uint, b: Uint| a * b),
        (F::MulHigh, false) => formula(|a: Uint, b| a.widening_mul(b).1),
        (F::MulHigh, true) => formula(|a: Int, b| a.widening_mul(b).1),
        (F::Mad, _) => formula(|a: Uint, b: Uint, c: Uint| a * b + c),
        (F::Add3, _) => formula(|a: Uint, b: Uint, c: Uint| a + b + c),
        (F::XorAdd, _) => formula(|a: Uint, b: Uint, c: Uint| (a ^ b) + c),
        (F::ShiftAdd, _) => formula(|a: Uint, b, c: Uint| a.wrapping_shl(b) + c),
        (F::AddShift, _) => formula(|a: Uint, b: Uint, c| (a + b).wrapping_shl(c)),
        (F::Median, false) => formula(|a: Uint, b: Uint, c: Uint| c.max(a.min(b)).min(a.max(b))),
        (F::Median, true) => formula(|a: Int, b: Int, c: Int| c.max(a.min(b)).min(a.max(b))),
        (F::Average, _) => slow(|a: u32, b: u32, c: u32| {
            bytes(|i| ((field(a, 8, i) + field(b, 8, i) + (field(c, 8, i) & 1)) / 2) as u8)
        }),
        (F::SaturateBytes, _) => slow(|a: u32| {
            let byte = |half: u32| (half as i16).clamp(0, 255) as u32;
            byte(a >> 16) << 8 | byte(a)
        }),
        (F::SaturateNibbles { signed }, _) => slow(move |a: u32| {
            let nibble =
                |byte: u8| if signed { (byte as i8).clamp(-8, 7) as u8 & 15 } else { byte.min(15) };
            a.to_be_bytes().into_iter().fold(0, |all, byte| all << 4 | u32::from(nibble(byte)))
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
        (F::Select, _) => formula(|a: Uint, b: Uint, set: Mask| set.choose(b, a)),
        (F::Not, _) => formula(|a: Uint| !a),
        (F::And, _) => formula(|a: Uint, b: Uint| a & b),
        (F::Or, _) => formula(|a: Uint, b: Uint| a | b),
        (F::Xor, _) => formula(|a: Uint, b: Uint| a ^ b),
        (F::Xnor, _) => formula(|a: Uint, b: Uint| !(a ^ b)),
        (F::Or3, _) => formula(|a: Uint, b: Uint, c: Uint| a | b | c),
        (F::Xor3, _) => formula(|a: Uint, b: Uint, c: Uint| a ^ b ^ c),
        (F::AndOr, _) => formula(|a: Uint, b: Uint, c: Uint| a & b | c),
        (F::ShiftOr, _) => formula(|a: Uint, b, c: Uint| a.wrapping_shl(b) | c),
        (F::ShiftLeft, _) => formula(|a, b: Uint| b.wrapping_shl(a)),
        (F::ShiftRight, false) => formula(|a, b: Uint| b.wrapping_shr(a)),
        (F::ShiftRight, true) => formula(|a, b: Int| b.wrapping_shr(a)),
        (F::BitFieldExtract, false) => formula(|a: Uint, b, c| a.wrapping_shr(b) & ones(c)),
        (F::BitFieldExtract, true) => formula(|a: Int, b, c: Uint| {
            let spare = Uint::from(32) - (c & 31);
            a.wrapping_shr(b) << spare >> spare
        }),
        (F::BitFieldInsert, _) => formula(pick),
        (F::BitFieldMask, _) => formula(|a, b| ones(a).wrapping_shl(b)),
        (F::AlignBits, _) => formula(funnel),
        (F::AlignBytes, _) => formula(|a, b, c: Uint| funnel(a, b, c << 3)),
        (F::PermuteBytes, _) => formula(permuted_bytes)
            .or_else(|a: u32, b: u32, c: u32| bytes(|i| permuted_byte(a, b, field(c, 8, i)) as u8)),
        (F::Reverse, _) => formula(|a: Uint| {
            let reversed = std::array::from_fn(|nibble| (nibble as u8).reverse_bits());
            let bytes = a.bytes_named(0x0001_0203.into());
            let [low, high] =
                [bytes, bytes >> 4].map(|it| Uint::look_up_bytes(reversed, it & 0x0f0f_0f0f));
            low | high >> 4
        }),
        (F::CountBits, _) => formula(|a: Uint, b: Uint| {
            let counts = std::array::from_fn(|nibble| nibble.count_ones() as u8);
            let [low, high] = [a, a >> 4].map(|it| Uint::look_up_bytes(counts, it & 0x0f0f_0f0f));
            // The product adds the four bytes into the top one.
            (((low + high) * 0x0101_0101) >> 24) + b
        }),
        (F::CountTrailing, _) => formula(|a: Uint| top_bit(a.without(a - 1)) | a.equals(0).bits()),
        (F::Random, _) => formula(next_random),
        _ => return None,
    })
}

fn wide(function: F, ty: Type) -> Option<Kernel> {
    Some(match (function, ty.is_signed()) {
        (F::ShiftLeft, _) => formula(|a: Uint, b: Pair| b.shifted_left(a & 63)),
        (F::ShiftRight, signed) => formula(move |a: Uint, b: Pair| b.shifted_right(a & 63, signed)),
        (F::Add, _) => formula(|a: Pair, b: Pair| a + b),
        (F::Sub, _) => formula(|a: Pair, b: Pair| a - b),
        (F::Mul, _) => formula(|a: Pair, b: Pair| a * b),
        (F::Mad, false) => formula(|a: Uint, b, c: Pair| a.widening_mul(b) + c),
        (F::Mad, true) => formula(|a: Int, b, c: Pair| a.widening_mul(b) + c),
        // The shifter stops at four places, and takes more as none.
        (F::ShiftAdd, _) => formula(|a: Pair, b: Uint, c: Pair| {
            a.shifted_left((b & 7).only_in((b & 7).signed().below(5))) + c
        }),
        _ => return None,
    })
}

/// The meaning of an operation that writes a mask beside its result.
pub fn with_carry(function: F, ty: Type, carries_in: bool) -> Option<Kernel> {
    Some(match (function, carries_in) {
        (F::Add, false) => formula(|a: Uint, b: Uint| (a + b, (a + b).below(a))),
        (F::Sub, false) => formula(|a: Uint, b: Uint| (a - b, a.below(b))),
        (F::Add, true) => formula(|a: Uint, b: Uint, carry: Mask| {
            (a + b + carry.one(), (a + b).below(a) | carry & (a + b).equals(u32::MAX))
        }),
        (F::Sub, true) => formula(|a: Uint, b: Uint, borrow: Mask| {
            (a - b - borrow.one(), a.below(b) | borrow & a.equals(b))
        }),
        (F::Mad, _) if ty.is_signed() => formula(|a: Int, b, c: Pair| {
            let product = a.widening_mul(b);
            let sum = product + c;
            // Bit 64 of a signed sum is its true sign: that of both terms, or else that of bit 63.
            (sum, pick(product.1 ^ c.1, sum.1, c.1).signed().below(0))
        }),
        (F::Mad, _) => formula(|a: Uint, b, c: Pair| {
            let sum = a.widening_mul(b) + c;
            (sum, sum.below(c, false))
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
        (F::Add | F::Sub, _) => formula(move |a: Uint, b: Uint, carry: Mask| {
            let [a, b] = [a, b].map(|it| widened(it, ty.is_signed()));
            let carry = Pair::from(carry.one());
            let exact = if function == F::Add { a + b + carry } else { a - b - carry };
            (
                saturated(exact, ty),
                (exact.shifted_right(ty.bits().into(), false).0 & 1).is_nonzero(),
            )
        })
        .or_else(move |a: u32, b: u32, carry: bool| narrow(result(a, b, carry.into()))),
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
        (true, signed) if ty.bits() == 64 => {
            formula(move |a: Pair, b| a.below(b, signed).choose(a, b))
        }
        (false, signed) if ty.bits() == 64 => {
            formula(move |a: Pair, b| a.below(b, signed).choose(b, a))
        }
        (true, false) => formula(|a: Uint, b: Uint| a.min(b)),
        (true, true) => formula(|a: Int, b: Int| a.min(b)),
        (false, false) => formula(|a: Uint, b: Uint| a.max(b)),
        (false, true) => formula(|a: Int, b: Int| a.max(b)),
    }
}

/// Counts leading zeros, or for a signed source the leading copies of its sign.
pub fn count_leading(source: Type) -> Kernel {
    formula(move |a: Uint| {
        let bits = a ^ (a.signed() >> 31).unsigned().only_in(source.is_signed().into());
        (Uint::from(31) - top_bit(bits)) | bits.equals(0).bits()
    })
}

/// The place of the highest bit that is set, which is the exponent of a float.
fn top_bit(a: Uint) -> Uint {
    let [high, low] = [a >> 16, a & 0xffff].map(|half| Single::from_int(half.signed()));
    ((high * 65536.0).if_greater(low).exponent() - Single::BIAS).unsigned()
}

/// Bit `a << 2 | b << 1 | c` of `table`, for each place.
pub fn truth_table(table: u32) -> Kernel {
    formula(move |a: Uint, b: Uint, c: Uint| {
        let entry = |at: u32| Uint::from((table >> at & 1).wrapping_neg());
        let two = |at| pick(c, entry(at + 1), entry(at));
        let four = |at| pick(b, two(at + 2), two(at));
        pick(a, four(4), four(0))
    })
}

/// The dot product of elements this wide, plus `c`. `signed` is for each of the two sources.
pub fn dot(bits: u32, signed: [bool; 2], result: Type, clamp: bool) -> Kernel {
    formula(move |a: Uint, b: Uint, c: Uint| {
        let element = |packed: Uint, index: u32, signed: bool| {
            let top = packed << (32 - bits * (index + 1));
            if signed { (top.signed() >> (32 - bits)).unsigned() } else { top >> (32 - bits) }
        };
        let term =
            |i| widened(element(a, i, signed[0]) * element(b, i, signed[1]), signed != [false; 2]);
        let sum = (0..32 / bits).map(term).fold(widened(c, result.is_signed()), |sum, it| sum + it);
        // The high dword costs nothing unless it is used.
        if clamp { saturated(sum, result) } else { sum.0 }
    })
}

/// A dword in 64 bits.
pub fn widened(dword: Uint, signed: bool) -> Pair {
    Pair(dword, (dword.signed() >> 31).unsigned().only_in(signed.into()))
}

/// [`saturate`] as a formula, for a type of up to 32 bits.
pub fn saturated(exact: Pair, ty: Type) -> Uint {
    let is_beyond = !exact.1.equals(widened(exact.0, ty.is_signed()).1);
    let widest = if ty.is_signed() { i32::MAX as u32 } else { u32::MAX };
    let dword = is_beyond.choose((exact.1.signed() >> 31).unsigned() ^ widest, exact.0);
    let [lowest, highest] = [i128::MIN, i128::MAX].map(|it| saturate(it, ty));
    match (ty.bits(), ty.is_signed()) {
        (32, _) => dword,
        (_, true) => dword.signed().max(lowest as i32).min(highest as i32).unsigned(),
        (_, false) => dword.min(highest as u32),
    }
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
fn extended(bits: u32, ty: Type) -> i128 {
    if ty.is_signed() { (bits as i32).into() } else { bits.into() }
}

/// The generator of `v_prng_b32`, which stochastic rounding also steps between elements.
pub fn next_random(state: Uint) -> Uint {
    state << 1 ^ (state.signed() >> 31).unsigned() & 197
}

/// `v_perm_b32`, for the selectors that name a byte or a constant in four bits.
fn permuted_bytes(high: Uint, low: Uint, selectors: Uint) -> Unless<Uint> {
    let by_selector = |entry: fn(u8) -> u8| {
        Uint::look_up_bytes(std::array::from_fn(|it| entry(it as u8)), selectors)
    };
    let from_low = low.bytes_named(by_selector(|it| if it < 4 { it } else { 0x80 }));
    let from_high = high.bytes_named(by_selector(|it| if it / 4 == 1 { it % 4 } else { 0x80 }));
    let constant = by_selector(|it| if it > 12 { 0xff } else { 0 });
    let others = by_selector(|it| u8::from(it / 4 == 2)) | selectors & 0xf0f0_f0f0;
    Unless(others.is_nonzero(), from_low | from_high | constant)
}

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

fn ones(count: Uint) -> Uint {
    Uint::from(1).wrapping_shl(count) - 1
}

/// The bits of `set` where `by` has them, and else those of `clear`.
fn pick(by: Uint, set: Uint, clear: Uint) -> Uint {
    (set ^ clear) & by ^ clear
}

/// The low dword of a pair that is shifted right by under 32 places.
fn funnel(high: Uint, low: Uint, places: Uint) -> Uint {
    low.wrapping_shr(places) | high << (Uint::from(32) - (places & 31))
}
