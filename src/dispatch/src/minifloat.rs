//! Floating-point formats of eight bits or fewer, for buffers and for the emulator alike.
//!
//! gfx942 reads `fp8` and `bf8` as the FNUZ formats; gfx950 and gfx12 read them as the OCP ones.

/// One format: a sign bit, an exponent and a mantissa, with subnormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

/// Which encodings are not finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// All ones is NaN, with either sign.
    TopNan,
    /// What would be negative zero is the only NaN.
    Fnuz,
    None,
}

/// What becomes of a magnitude beyond the largest finite one, infinity included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The largest finite value.
    Saturate,
    /// Infinity if the format has it, else NaN. A format with neither saturates.
    NonFinite,
}

impl Minifloat {
    /// OCP E4M3.
    pub const FP8: Self = Self::new(4, 3, 7, Specials::TopNan);
    /// OCP E5M2.
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::Fnuz);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::Fnuz);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u32, mantissa_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { exponent_bits, mantissa_bits, bias, specials }
    }

    /// The width of an encoding, sign included.
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.mantissa_bits
    }

    /// The exponent of its smallest normal value.
    pub const fn least_exponent(self) -> i32 {
        1 - self.bias
    }

    /// The value of the low [`Self::bits`] of `code`. It is always exact.
    pub fn decode(self, code: u8) -> f32 {
        let negative = code & self.sign() != 0;
        let magnitude = code & (self.sign() - 1);
        let value = match self.specials {
            Specials::Fnuz if negative && magnitude == 0 => return f32::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f32::INFINITY,
            _ if magnitude > self.largest() => f32::NAN,
            _ => {
                let exponent = (magnitude >> self.mantissa_bits).max(1);
                let steps = magnitude - ((exponent - 1) << self.mantissa_bits);
                (f64::from(steps) * self.step(exponent.into())) as f32
            }
        };
        if negative { -value } else { value }
    }

    /// Rounds to the nearest value, ties to even.
    #[inline(always)]
    pub fn encode(self, value: f64, overflow: Overflow) -> u8 {
        self.encode_rounding(value, overflow, f64::round_ties_even)
    }

    /// Rounds as `round` does, which takes the magnitude in units of the last place to a whole
    /// number. Stochastic rounding is `|steps| (steps + noise).floor()`, with noise in 0..1.
    #[inline(always)]
    pub fn encode_rounding(self, value: f64, overflow: Overflow, round: impl Fn(f64) -> f64) -> u8 {
        // Choices in place of branches let a loop over lanes vectorise.
        let is_fnuz = self.specials == Specials::Fnuz;
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let nan = if is_fnuz { self.sign() } else { sign | (self.sign() - 1) };
        let beyond = match (overflow, self.specials) {
            (Overflow::Saturate, _) | (_, Specials::None) => Some(self.largest()),
            (_, Specials::Ieee) => Some(self.largest() + 1),
            _ => None,
        };
        let unbiased = (value.abs().to_bits() >> 52) as i32 - 1023;
        let exponent = (unbiased + self.bias).min(1 << self.exponent_bits).max(1);
        let per_step = f64::from_bits(2 * 1f64.to_bits() - self.step(exponent).to_bits());
        // A mantissa that rounds up to the next power of two carries into the exponent by itself.
        let magnitude =
            f64::from((exponent - 1) << self.mantissa_bits) + round(value.abs() * per_step);
        // Adding this leaves a small whole number in the low bits.
        let code = (magnitude + (1u64 << 52) as f64).to_bits() as u8;
        let finite = if is_fnuz & (code == 0) { 0 } else { sign | code };
        let other = beyond.filter(|_| !value.is_nan()).map_or(nan, |code| sign | code);
        if magnitude <= f64::from(self.largest()) { finite } else { other }
    }

    #[inline(always)]
    const fn sign(self) -> u8 {
        1 << (self.bits() - 1)
    }

    /// The encoding of the largest finite value.
    #[inline(always)]
    const fn largest(self) -> u8 {
        let top = self.sign() - 1;
        match self.specials {
            Specials::Ieee => top - (1 << self.mantissa_bits),
            Specials::TopNan => top - 1,
            Specials::Fnuz | Specials::None => top,
        }
    }

    /// The distance between neighbours that have this biased exponent.
    #[inline(always)]
    fn step(self, exponent: i32) -> f64 {
        f64::from_bits(((exponent - self.bias - self.mantissa_bits as i32 + 1023) as u64) << 52)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each format with its published largest value and smallest subnormal.
    const FORMATS: [(Minifloat, f32, f32); 7] = [
        (Minifloat::FP8, 448.0, 1.0 / 512.0),
        (Minifloat::BF8, 57344.0, 1.0 / 65536.0),
        (Minifloat::FP8_FNUZ, 240.0, 1.0 / 1024.0),
        (Minifloat::BF8_FNUZ, 57344.0, 1.0 / 131072.0),
        (Minifloat::FP6, 7.5, 0.125),
        (Minifloat::BF6, 28.0, 0.0625),
        (Minifloat::FP4, 6.0, 0.5),
    ];

    #[test]
    fn ranges_are_the_published_ones() {
        for (format, largest, smallest) in FORMATS {
            assert_eq!(format.decode(format.encode(1e300, Overflow::Saturate)), largest);
            assert_eq!(format.decode(1), smallest);
        }
    }

    #[test]
    fn bf8_is_the_top_byte_of_a_half() {
        for code in 0..=255 {
            let half = half::f16::from_bits(u16::from(code) << 8).to_f32();
            let ours = Minifloat::BF8.decode(code);
            assert!(ours.to_bits() == half.to_bits() || ours.is_nan() && half.is_nan());
        }
    }

    #[test]
    fn every_gap_rounds_to_the_nearer_end_and_ties_to_even() {
        for (format, ..) in FORMATS {
            for code in 0..format.largest() {
                let [low, high] = [code, code + 1].map(|code| f64::from(format.decode(code)));
                let middle = (low + high) / 2.0;
                let rounded = [low, middle.next_down(), middle, middle.next_up(), -high]
                    .map(|value| format.encode(value, Overflow::NonFinite));
                let negative = format.sign() | (code + 1);
                assert_eq!(rounded, [code, code, code + code % 2, code + 1, negative]);
            }
        }
    }

    #[test]
    fn special_values_follow_the_format() {
        let encode = |format: Minifloat| {
            [f64::INFINITY, -1e6, f64::NAN, -0.0].map(|x| format.encode(x, Overflow::NonFinite))
        };
        assert_eq!(encode(Minifloat::FP8), [0x7f, 0xff, 0x7f, 0x80]);
        assert_eq!(encode(Minifloat::BF8), [0x7c, 0xfc, 0x7f, 0x80]);
        assert_eq!(encode(Minifloat::FP8_FNUZ), [0x80, 0x80, 0x80, 0]);
        assert!(Minifloat::BF8_FNUZ.decode(0x80).is_nan());
    }
}
