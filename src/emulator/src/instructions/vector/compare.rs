//! What the comparisons mean.

use super::float;
use super::kernel::{Kernel, fast, slow, vector};
use super::value::Value;
use isa::{Condition, Type};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

/// A comparison of sources of type `ty`, which arrive extended or widened.
pub fn kernel(condition: Condition, ty: Type) -> Kernel {
    match (ty.bits(), ty.is_float(), ty.is_signed()) {
        (64, true, _) => any::<f64>(condition),
        (64, _, true) => any::<i64>(condition),
        (64, ..) => any::<u64>(condition),
        (_, true, _) => of_floats(condition),
        (.., true) => of_integers::<i32>(condition),
        _ => of_integers::<u32>(condition),
    }
}

fn of_floats(condition: Condition) -> Kernel {
    // One that holds for a NaN is the opposite of one that does not.
    let is_opposite = condition.unordered;
    match outcomes(condition, is_opposite) {
        LESS => known::<f32, LESS>(is_opposite),
        EQUAL => known::<f32, EQUAL>(is_opposite),
        GREATER => known::<f32, GREATER>(is_opposite),
        3 => known::<f32, { LESS | EQUAL }>(is_opposite),
        6 => known::<f32, { GREATER | EQUAL }>(is_opposite),
        _ => any::<f32>(condition),
    }
}

fn of_integers<T: Value + PartialOrd>(condition: Condition) -> Kernel {
    let is_opposite = outcomes(condition, false).count_ones() > 1;
    match outcomes(condition, is_opposite) {
        LESS => known::<T, LESS>(is_opposite),
        EQUAL => known::<u32, EQUAL>(is_opposite),
        GREATER => known::<T, GREATER>(is_opposite),
        _ => slow(move |_: u32| is_opposite),
    }
}

/// The orders of two numbers for which a condition, or its opposite, holds.
fn outcomes(condition: Condition, is_opposite: bool) -> u8 {
    let each = [(condition.less, LESS), (condition.equal, EQUAL), (condition.greater, GREATER)];
    each.into_iter().filter(|it| it.0 != is_opposite).map(|it| it.1).sum()
}

/// With the outcomes known to the compiler, it is one host instruction.
fn known<T: Value + PartialOrd, const OUTCOMES: u8>(is_opposite: bool) -> Kernel {
    let kernel = fast(|a: T, b: T| {
        let has = |outcome| OUTCOMES & outcome != 0;
        let condition = Condition {
            less: has(LESS),
            equal: has(EQUAL),
            greater: has(GREATER),
            unordered: false,
        };
        condition.holds(a, b)
    });
    kernel.opposite_if(is_opposite)
}

fn any<T: Value + PartialOrd>(condition: Condition) -> Kernel {
    vector(move |a: T, b: T| condition.holds(a, b))
}

/// `v_cmp_class`, which looks at its source's own bits.
pub fn class(ty: Type) -> Kernel {
    let listed = |class: u32, mask: u32| mask.wrapping_shr(class) & 1 != 0;
    match ty {
        // Below the quiet bit, it only matters whether any bit is set.
        Type::F64 => slow(move |a: u64, mask| {
            listed(float::class((a >> 32) as u32 | u32::from(a as u32 != 0), 11, 20), mask)
        }),
        Type::F32 => vector(move |a: u32, mask| listed(float::class(a, 8, 23), mask)),
        _ => slow(move |a: u32, mask| listed(float::class(a, 5, 10), mask)),
    }
}
