//! Products of narrow floats, whose sums go in steps of `N` by a family's own [`Rule`].

use super::elements::Operands;
use super::tiles::{TILE, Tiling, along};
use crate::host::{Host, this_host, vectorised};
use crate::instructions::operation::Compute;
use crate::instructions::sums::{
    self, Factors, MODERATE_FACTORS, MODERATE_SUMS, Product, Products, Row, Rule, Term, is_moderate,
};
use crate::state::{MAX_LANES, Wave};
use isa::Type;

/// One matrix, as steps take it.
struct Input<'a> {
    values: &'a [f32],
    /// The power of two by which each is scaled, if any is.
    scales: &'a [i32],
    least: i32,
}

/// One product, in the middle of its instruction.
struct Work<'a> {
    tiling: &'a Tiling,
    a: Input<'a>,
    b: Input<'a>,
    indices: &'a [u32; MAX_LANES],
    d: &'a mut [f32],
}

/// The products of one row of a tile, in one step.
#[derive(Clone, Copy)]
struct OfRow<'a, const N: usize, T> {
    columns: &'a [Factors<T>; N],
    row: usize,
    rows: &'a [Factors<T>; N],
}

vectorised! {
    pub fn compile<const N: usize, R: Rule<N>>(operands: Operands, tiling: Tiling) -> Compute {
        let host = this_host!();
        Box::new(move |wave| run::<N, R>(host, &operands, &tiling, wave))
    }
}

#[inline(always)]
fn run<const N: usize, R: Rule<N>>(
    host: impl Host,
    operands: &Operands,
    tiling: &Tiling,
    wave: &mut Wave,
) {
    operands.with_matrices::<f32>(
        host,
        wave,
        #[inline(always)]
        |wave, [a, b, d]| {
            let [a_scales, b_scales] = operands.scales(wave, [a, b]);
            let [a_least, b_least, _] = operands.least_exponents;
            let a = Input { values: a.as_flattened(), scales: &a_scales, least: a_least };
            let b = Input { values: b.as_flattened(), scales: &b_scales, least: b_least };
            let format = operands.format(wave);
            let is_moderate = format.ty != Type::F16
                && a.is_moderate()
                && b.is_moderate()
                && is_moderate(d.as_flattened(), MODERATE_SUMS);
            let work = Work {
                tiling,
                a,
                b,
                indices: wave.vgpr(operands.indices),
                d: d.as_flattened_mut(),
            };
            match is_moderate {
                true => work.run::<N, f32>(
                    #[inline(always)]
                    |products, _, c| sums::moderate_step::<N, R>(host, products, c, format),
                ),
                false => work.run::<N, f64>(
                    #[inline(always)]
                    |products, has_exceptions, c| {
                        sums::step::<N, R>(host, products, has_exceptions, c, format)
                    },
                ),
            }
        },
    );
}

impl Work<'_> {
    #[inline(always)]
    fn run<const N: usize, T: Term>(self, step: impl Fn(OfRow<N, T>, bool, &Row<f32>) -> Row<f32>) {
        let Self { tiling, a, b, indices, d } = self;
        let is_sparse = !tiling.indices.is_empty();
        let mut columns = [Factors::default(); N];
        let mut rows = [Factors::default(); N];
        for first in (0..tiling.a_steps.len()).step_by(N) {
            for tile in &tiling.tiles {
                let mut has_exceptions = false;
                for (k, column) in columns.iter_mut().enumerate() {
                    has_exceptions |= a.load(tile.a + tiling.a_steps[first + k], column);
                }
                // Only a sparse A has other rows of B for each of its own.
                for sharing in tile.rows.chunks(if is_sparse { 1 } else { TILE }) {
                    for (k, factors) in rows.iter_mut().enumerate() {
                        let step = match is_sparse {
                            true => {
                                tiling.sparse_step(tile.a + sharing[0].0 as u32, first + k, indices)
                            }
                            false => tiling.b_steps[first + k],
                        };
                        has_exceptions |= b.load(tile.b + step, factors);
                    }
                    for &(row, at) in sharing {
                        let products = OfRow { columns: &columns, row: row % TILE, rows: &rows };
                        let new = step(products, has_exceptions, along(d, at as u32));
                        tiling.put(&new, &mut d[at..]);
                    }
                }
            }
        }
    }
}

impl Input<'_> {
    #[inline(always)]
    fn load<T: Term>(&self, offset: u32, into: &mut Factors<T>) -> bool {
        let scales = (!self.scales.is_empty()).then(|| along(self.scales, offset));
        into.load(along(self.values, offset), scales, self.least)
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        let furthest = self.scales.iter().fold(0, |all, scale| all.max(scale.abs()));
        furthest < MODERATE_FACTORS && is_moderate(self.values, MODERATE_FACTORS - furthest)
    }
}

impl<const N: usize, T: Term> Products<T> for OfRow<'_, N, T> {
    #[inline(always)]
    fn get(self, k: usize, lane: usize) -> Product<T> {
        Product(self.columns[k].get(self.row), self.rows[k].get(lane))
    }
}
