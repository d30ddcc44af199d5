//! The floats of eight bits or fewer. [`Minifloat`] says what they mean, and the formulas here leave
//! to it all that is not a number in range.

use super::typed::Unless;
use dispatch::{Minifloat, Overflow};
use formula::{Mask, Single, Uint};
use isa::{Feature, Processor, Type};

/// The encoding that a processor means by a small float type.
pub fn minifloat(ty: Type, processor: &Processor) -> Option<Minifloat> {
    let fnuz = processor.has(Feature::FnuzFloats);
    Some(match ty {
        Type::Fp8 if fnuz => Minifloat::FP8_FNUZ,
        Type::Bf8 if fnuz => Minifloat::BF8_FNUZ,
        Type::Fp8 => Minifloat::FP8,
        Type::Bf8 => Minifloat::BF8,
        Type::Fp6 => Minifloat::FP6,
        Type::Bf6 => Minifloat::BF6,
        Type::Fp4 => Minifloat::FP4,
        _ => return None,
    })
}

/// The power of two that an E8M0 scale stands for.
#[inline(always)]
pub fn scale_factor(exponent: u8) -> f64 {
    if exponent == 0xff {
        f64::NAN
    } else {
        f64::from_bits((u64::from(exponent) + 1023 - 127) << 52)
    }
}

/// An unsigned float with five bits of exponent, no infinity and one NaN.
pub fn e5m3(code: u8) -> f64 {
    let exponent = i32::from(code >> 3);
    let mantissa = f64::from(code & 7) / 8.0 + f64::from(exponent > 0);
    if code == u8::MAX { f64::NAN } else { mantissa * 2_f64.powi(exponent.max(1) - 15) }
}

/// The value of the code in the low bits.
pub fn decoded(format: Minifloat, code: Uint) -> Unless<Single> {
    let sign = 1 << (format.bits() - 1);
    let magnitude = (code & (sign - 1)).signed();
    let least = format.least_exponent();
    let normal = (magnitude << (23 - format.mantissa_bits)) + ((least - 1 + Single::BIAS) << 23);
    let denormal = Single::from_int(magnitude) * 2_f64.powi(least - format.mantissa_bits as i32);
    let size =
        magnitude.below(1 << format.mantissa_bits).choose(denormal.dword(), normal.unsigned());
    let is_special = match has_one_zero(format) {
        true => (code & (2 * sign - 1)).equals(sign),
        false => magnitude.above(i32::from(format.encode(f64::INFINITY, Overflow::Saturate))),
    };
    Unless(is_special, Single::of_dword(size | (code & sign) << (32 - format.bits())))
}

/// The code of the nearest value.
pub fn encoded(format: Minifloat, value: Single, overflow: Overflow) -> Unless<Uint> {
    let nearest_to_infinity =
        |overflow| f64::from(format.decode(format.encode(f64::INFINITY, overflow)));
    let largest = nearest_to_infinity(Overflow::Saturate);
    let is_special = match nearest_to_infinity(overflow) == largest {
        true => value.is_nan(),
        false => !Single::from(largest).at_least(value.abs()),
    };
    let size = value.abs().if_less(largest);
    let least = Single::from(2_f64.powi(format.least_exponent()));
    let power = (size & f64::INFINITY).if_greater(least).dword();
    // The last place of this number is the format's, so the host's addition rounds for us.
    let dropped = 23 - format.mantissa_bits;
    let shifter = power + (dropped << 23);
    let steps = (size + Single::of_dword(shifter)).dword() - shifter;
    let code = ((power - least.dword()) >> dropped) + steps;
    let sign = value.sign().dword() >> (32 - format.bits());
    Unless(is_special, code | sign.only_in(!(Mask::from(has_one_zero(format)) & code.equals(0))))
}

/// Whether the code of -0 is a NaN instead.
pub fn has_one_zero(format: Minifloat) -> bool {
    format.encode(-0.0, Overflow::Saturate) == 0
}

#[cfg(test)]
mod tests {
    use super::super::testing::evaluator;
    use super::*;
    use formula::Pair;

    #[test]
    fn the_formulas_agree_with_each_format_at_every_value_and_every_tie() {
        use Minifloat as M;
        for format in [M::FP8, M::BF8, M::FP8_FNUZ, M::BF8_FNUZ, M::FP6, M::BF6, M::FP4] {
            let with_flag = |Unless(is_special, bits): Unless<Uint>| Pair(bits, is_special.one());
            let decode = evaluator(|[code]| {
                let Unless(is_special, value) = decoded(format, code);
                with_flag(Unless(is_special, value.dword()))
            });
            let encodes = [Overflow::Saturate, Overflow::NonFinite].map(|it| {
                (it, evaluator(move |[a]| with_flag(encoded(format, Single::of_dword(a), it))))
            });
            for code in 0..=u8::MAX {
                let value = format.decode(code);
                let found = decode([code.into()]);
                assert!(if value.is_finite() {
                    found == u64::from(value.to_bits())
                } else {
                    found >> 32 == 1
                });
                let tie = (value + format.decode(code.wrapping_add(1))) / 2.0;
                for x in [value, tie.next_down(), tie, tie.next_up(), 1.2 * value, 1e-40] {
                    for (overflow, encode) in &encodes {
                        let found = encode([x.to_bits()]);
                        let is_right = found == u64::from(format.encode(x.into(), *overflow));
                        assert!(
                            is_right || found >> 32 == 1 && (x != value || !x.is_finite()),
                            "{format:?}: {x}"
                        );
                    }
                }
            }
        }
    }
}
