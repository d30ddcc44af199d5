//! What each atomic makes of the value in memory.

use half::{bf16, f16};

use crate::state::Mode;
use isa::{Atomic, Type};

/// A decoded atomic.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub function: Atomic,
    pub ty: Type,
    /// The row of the value to combine or swap in.
    pub data: u16,
    /// The row of the value to compare with, or of the second value of `mskor` and `wrap`.
    pub other: u16,
    pub denormals: Denormals,
    /// Whether a float minimum or maximum is gfx12's, which passes over any NaN and gives what it compared.
    pub is_numeric: bool,
}

/// What a float atomic does with denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    Keep,
    Flush,
    ByMode,
}

impl Update {
    /// The new value, from the old one and a lane's operands.
    #[inline(always)]
    pub fn apply(&self, old: u64, data: u64, other: u64, mode: Mode) -> u64 {
        // The commonest, where nothing is flushed and no NaN is passed on.
        if (self.function, self.ty) == (Atomic::Add, Type::F32) {
            let [a, b] = [old, data].map(|it| f32::from_bits(it as u32));
            if [a, b, a + b].into_iter().all(|it| it.is_normal() || it == 0.0) {
                return (a + b).to_bits().into();
            }
        }
        if self.ty.is_float() {
            return self.apply_float(old, data, other, mode);
        }
        // Flipping the sign bit makes an unsigned comparison order signed values.
        let order = |value: u64| value ^ u64::from(self.ty.is_signed()) << (self.ty.bits() - 1);
        match self.function {
            Atomic::Swap => data,
            Atomic::CompareSwap if old == other => data,
            Atomic::CompareSwap => old,
            Atomic::Add => old.wrapping_add(data),
            Atomic::Sub => old.wrapping_sub(data),
            Atomic::ReverseSub => data.wrapping_sub(old),
            Atomic::SubClamp => old.saturating_sub(data),
            Atomic::SubIf => old.checked_sub(data).unwrap_or(old),
            Atomic::Min => order(order(old).min(order(data))),
            Atomic::Max => order(order(old).max(order(data))),
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::Increment if old >= data => 0,
            Atomic::Increment => old + 1,
            Atomic::Decrement if old == 0 || old > data => data,
            Atomic::Decrement => old - 1,
            Atomic::SwapMarked => {
                const MARKS: u64 = 1 << 63 | 1 << 31;
                // Each dword whose top bit is set becomes a mask of 32 ones.
                let marked = ((data & MARKS) >> 31) * 0xffff_ffff;
                old & !marked | data & marked & !MARKS
            }
            Atomic::Arrive => arrived(old, data as u32),
            Atomic::ArriveAfterCopies => arrived(old, 1),
            Atomic::MaskOr => old & !data | other,
            Atomic::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(other)),
        }
    }

    fn apply_float(&self, old: u64, data: u64, other: u64, mode: Mode) -> u64 {
        let mode = if self.ty == Type::F32 { mode.single() } else { mode.half_and_double() };
        let (flush_inputs, flush_results) = match self.denormals {
            Denormals::ByMode => (mode.flush_inputs, mode.flush_results),
            fixed => (fixed == Denormals::Flush, fixed == Denormals::Flush),
        };
        let value = |bits| widen(self.ty, flush(self.ty, bits, flush_inputs));
        // A double has over twice the digits of the narrower types, so rounding twice is harmless.
        let add = |a, b| flush(self.ty, narrow(self.ty, value(a) + value(b)), flush_results);
        match self.function {
            Atomic::Add if self.ty.bits() == 16 => {
                add(old & 0xffff, data & 0xffff) | add(old >> 16, data >> 16) << 16
            }
            Atomic::Add => add(old, data),
            Atomic::CompareSwap if value(old) == value(other) => flush(self.ty, data, flush_inputs),
            Atomic::Min | Atomic::Max => {
                let order = value(data).total_cmp(&value(old));
                let wins = if self.function == Atomic::Min { order.is_lt() } else { order.is_gt() };
                let takes_data = !value(data).is_nan() && (wins || value(old).is_nan());
                let chosen = if takes_data { data } else { old };
                if self.is_numeric {
                    return flush(self.ty, chosen, flush_inputs);
                }
                // The one bit by which a quiet NaN differs from infinity.
                let quiet = narrow(self.ty, f64::NAN) & !narrow(self.ty, f64::INFINITY);
                let is_signalling = |bits: &u64| value(*bits).is_nan() && bits & quiet == 0;
                [old, data].into_iter().find(is_signalling).map_or(chosen, |nan| nan | quiet)
            }
            _ => old,
        }
    }
}

fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::Bf16 => bf16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn narrow(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f32(value as f32).to_bits().into(),
        Type::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Turns a denormal into a zero of its sign, if `wanted`.
fn flush(ty: Type, bits: u64, wanted: bool) -> u64 {
    let exponent = narrow(ty, f64::INFINITY);
    if wanted && bits & exponent == 0 { bits & 1 << (ty.bits() - 1) } else { bits }
}

/// A barrier in LDS once `count` more have arrived. Its low dword is the phase above the count of
/// those to come, less one, and its high dword has the count that each phase starts with.
fn arrived(barrier: u64, count: u32) -> u64 {
    // The guide leaves the count's width to the driver. This is the one that Triton relies on.
    const PENDING: u32 = (1 << 29) - 1;
    let state = (barrier as u32).wrapping_sub(count);
    let has_run_out = state & PENDING > PENDING / 2;
    let restarted = state & !PENDING | (barrier >> 32) as u32 & 0xffff;
    barrier >> 32 << 32 | u64::from(if has_run_out { restarted } else { state })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_maximum_treats_nans_and_denormals_as_its_generation_does() {
        let [one, minus_one, signalling, denormal] = [0x3f80_0000, 0xbf80_0000, 0x7f80_0001, 5];
        for (is_numeric, expected) in [(false, [0x7fc0_0001, denormal]), (true, [one, 0])] {
            let function = Atomic::Max;
            let ty = Type::F32;
            let denormals = Denormals::Flush;
            let update = Update { function, ty, data: 0, other: 0, denormals, is_numeric };
            let max = |(old, data)| update.apply(old, data, 0, Mode::default());
            assert_eq!([(one, signalling), (minus_one, denormal)].map(max), expected);
        }
    }
}
