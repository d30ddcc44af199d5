//! f16 to and from f32 on any host, written without branches so that lane loops vectorise.

pub const SIGN: u32 = 0x8000;
pub const INFINITY: u32 = 0x7c00;
/// The difference between the two exponent biases, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// 2^-14.
pub const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;

/// The f16 in the low half. A signaling NaN stays one.
#[inline(always)]
pub fn widen(bits: u32) -> f32 {
    let shifted = (bits & 0x7fff) << 13;
    let magnitude = match bits & INFINITY {
        0 => ((bits & 0x3ff) as i32 as f32 * (SMALLEST_NORMAL / 1024.0)).to_bits(),
        INFINITY => shifted + 2 * REBIAS,
        _ => shifted + REBIAS,
    };
    f32::from_bits(magnitude | (bits & SIGN) << 16)
}

/// The nearest f16, ties to even.
#[inline(always)]
pub fn nearest(value: f32) -> u32 {
    let bits = value.abs().to_bits();
    let magnitude = if value.is_nan() {
        INFINITY | 0x200 | bits >> 13 & 0x3ff
    } else if value.abs() < SMALLEST_NORMAL {
        // The last place of 0.5 is that of an f16 denormal, so the host's addition rounds for us.
        (value.abs() + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        ((bits - REBIAS + 0xfff + (bits >> 13 & 1)) >> 13).min(INFINITY)
    };
    magnitude | value.to_bits() >> 16 & SIGN
}
