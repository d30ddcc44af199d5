//! Products of narrow floats, whose sums go in steps of `N` by a family's own [`Rule`].

use std::array::from_fn;

use multiversion::multiversion;

use super::elements::Operands;
use super::tiles::{TILE, Tiling, along};
use crate::instructions::operation::Compute;
use crate::instructions::sums::{Factor, Product, Rule, narrowed};
use crate::state::Wave;
use isa::Type;

/// One matrix, as steps take it.
struct Input<'a> {
    values: &'a [f32],
    /// The power of two by which each is scaled, if any is.
    scales: &'a [i32],
    least: i32,
}

/// The factors of 16 lanes, field by field as vector code wants them.
#[derive(Clone, Copy)]
struct Factors {
    values: [f32; TILE],
    mantissas: [i32; TILE],
    exponents: [i32; TILE],
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn compile<const N: usize, R: Rule<N>>(operands: Operands, tiling: Tiling) -> Compute {
    Box::new(move |wave| run::<N, R>(&operands, &tiling, wave))
}

#[inline(always)]
fn run<const N: usize, R: Rule<N>>(operands: &Operands, tiling: &Tiling, wave: &mut Wave) {
    let [mut a, mut b, mut d] = operands.read::<f32>(wave);
    let [a_scales, b_scales] = operands.scales(wave, [&mut a, &mut b]);
    let [a_least, b_least, least] = operands.least_exponents;
    let a = Input { values: a.as_flattened(), scales: &a_scales, least: a_least };
    let b = Input { values: b.as_flattened(), scales: &b_scales, least: b_least };
    let result = operands.result();
    let beyond = operands.beyond_f16(wave);
    let indices = wave.vgpr(operands.indices);
    let mut columns = [Factors::ZERO; N];
    let mut rows = [Factors::ZERO; N];
    for first in (0..tiling.a_steps.len()).step_by(N) {
        for tile in &tiling.tiles {
            let mut is_exceptional = false;
            for (k, column) in columns.iter_mut().enumerate() {
                is_exceptional |= column.load(&a, tile.a + tiling.a_steps[first + k]);
            }
            for (index, &(row, at)) in tile.rows.iter().enumerate() {
                // Only a sparse A has other rows of B for each of its own.
                let is_sparse = !tiling.indices.is_empty();
                for (k, factors) in rows.iter_mut().enumerate().filter(|_| index == 0 || is_sparse)
                {
                    let step = match is_sparse {
                        true => tiling.sparse_step(tile.a + row as u32, first + k, indices),
                        false => tiling.b_steps[first + k],
                    };
                    is_exceptional |= factors.load(&b, tile.b + step);
                }
                let sums = &mut d.as_flattened_mut()[at..][..TILE];
                let mut exact = [0.0; TILE];
                let mut is_exceptional = is_exceptional;
                for lane in 0..TILE {
                    exact[lane] = R::sum(products(&columns, row, &rows, lane), sums[lane], least);
                    is_exceptional |= !sums[lane].is_finite();
                }
                let mut new = match result {
                    Type::F16 => each(|lane| narrowed::<N, R>(exact[lane], Type::F16, beyond)),
                    Type::Bf16 => each(|lane| narrowed::<N, R>(exact[lane], Type::Bf16, beyond)),
                    _ => each(|lane| R::round(exact[lane])),
                };
                if is_exceptional {
                    replace_exceptional::<N, R>((&columns, row), &rows, sums, result, &mut new);
                }
                for lane in 0..TILE {
                    sums[lane] = if lane < tiling.width { new[lane] } else { sums[lane] };
                }
            }
        }
    }
    operands.write(wave, &d);
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f32) -> [f32; TILE] {
    let mut values = [0.0; TILE];
    for (lane, to) in values.iter_mut().enumerate() {
        *to = value(lane);
    }
    values
}

#[inline(always)]
fn products<const N: usize>(
    columns: &[Factors; N],
    row: usize,
    rows: &[Factors; N],
    lane: usize,
) -> [Product; N] {
    from_fn(
        #[inline(always)]
        |k| Product(columns[k].get(row % TILE), rows[k].get(lane)),
    )
}

#[cold]
#[inline(never)]
fn replace_exceptional<const N: usize, R: Rule<N>>(
    (columns, row): (&[Factors; N], usize),
    rows: &[Factors; N],
    old: &[f32],
    result: Type,
    new: &mut [f32; TILE],
) {
    for (lane, (new, &c)) in new.iter_mut().zip(old).enumerate() {
        let exceptional = R::exceptional(products(columns, row, rows, lane), c, result);
        *new = if exceptional.is_finite() { *new } else { exceptional };
    }
}

impl Factors {
    const ZERO: Self = Self { values: [0.0; _], mantissas: [0; _], exponents: [0; _] };

    /// Takes 16 elements apart, and says whether any may make a sum infinite or NaN.
    #[inline(always)]
    fn load(&mut self, input: &Input, offset: u32) -> bool {
        let values = along(input.values, offset);
        let scales = if input.scales.is_empty() { &[0; _] } else { along(input.scales, offset) };
        let mut is_exceptional = false;
        for lane in 0..TILE {
            let mut factor = Factor::new(values[lane], input.least);
            factor.exponent += scales[lane];
            self.values[lane] = factor.value;
            self.mantissas[lane] = factor.mantissa;
            self.exponents[lane] = factor.exponent;
            is_exceptional |= factor.may_be_exceptional();
        }
        is_exceptional
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> Factor {
        Factor {
            value: self.values[lane],
            mantissa: self.mantissas[lane],
            exponent: self.exponents[lane],
        }
    }
}
