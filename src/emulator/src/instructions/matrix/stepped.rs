//! Products of narrow floats, whose sums go in steps of `N` by a family's own [`Rule`].

use multiversion::multiversion;

use super::elements::Operands;
use super::tiles::{TILE, Tiling, along};
use crate::instructions::operation::Compute;
use crate::instructions::sums::{self, Factors, Product, Products, Rule};
use crate::state::Wave;

/// One matrix, as steps take it.
struct Input<'a> {
    values: &'a [f32],
    /// The power of two by which each is scaled, if any is.
    scales: &'a [i32],
    least: i32,
}

/// The products of one row of a tile, in one step.
#[derive(Clone, Copy)]
struct OfRow<'a, const N: usize> {
    columns: &'a [Factors; N],
    row: usize,
    rows: &'a [Factors; N],
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn compile<const N: usize, R: Rule<N>>(operands: Operands, tiling: Tiling) -> Compute {
    Box::new(move |wave| run::<N, R>(&operands, &tiling, wave))
}

#[inline(always)]
fn run<const N: usize, R: Rule<N>>(operands: &Operands, tiling: &Tiling, wave: &mut Wave) {
    let mut matrices = Default::default();
    operands.read::<f32>(wave, &mut matrices);
    let [a, b, d] = &mut matrices;
    let [a_scales, b_scales] = operands.scales(wave, [a, b]);
    let a =
        Input { values: a.as_flattened(), scales: &a_scales, least: operands.least_exponents[0] };
    let b =
        Input { values: b.as_flattened(), scales: &b_scales, least: operands.least_exponents[1] };
    let format = operands.format(wave);
    let indices = wave.vgpr(operands.indices);
    let is_sparse = !tiling.indices.is_empty();
    let mut columns = [Factors::default(); N];
    let mut rows = [Factors::default(); N];
    for first in (0..tiling.a_steps.len()).step_by(N) {
        for tile in &tiling.tiles {
            let mut has_exceptions = false;
            for (k, column) in columns.iter_mut().enumerate() {
                has_exceptions |= a.load(tile.a + tiling.a_steps[first + k], column);
            }
            for (index, &(row, at)) in tile.rows.iter().enumerate() {
                // Only a sparse A has other rows of B for each of its own.
                if index == 0 || is_sparse {
                    for (k, factors) in rows.iter_mut().enumerate() {
                        let step = match is_sparse {
                            true => tiling.sparse_step(tile.a + row as u32, first + k, indices),
                            false => tiling.b_steps[first + k],
                        };
                        has_exceptions |= b.load(tile.b + step, factors);
                    }
                }
                let products = OfRow { columns: &columns, row: row % TILE, rows: &rows };
                let d = d.as_flattened_mut();
                let new = sums::step::<N, R>(products, has_exceptions, along(d, at as u32), format);
                tiling.put(&new, &mut d[at..]);
            }
        }
    }
    operands.write(wave, d);
}

impl Input<'_> {
    #[inline(always)]
    fn load(&self, offset: u32, into: &mut Factors) -> bool {
        let scales = if self.scales.is_empty() { &[0; _] } else { along(self.scales, offset) };
        into.load(along(self.values, offset), scales, self.least)
    }
}

impl<const N: usize> Products for OfRow<'_, N> {
    #[inline(always)]
    fn get(self, k: usize, lane: usize) -> Product {
        Product(self.columns[k].get(self.row), self.rows[k].get(lane))
    }
}
