//! Matrix instructions: MFMA, WMMA and their sparse forms, in every shape and type.
//!
//! The inputs are first widened into one float for each element, still in their lanes. In every
//! layout a row of B and a row of D lie along consecutive lanes, so the product is then runs of
//! `d += a * b` over those lanes, at offsets that [`Layout`] gives once, when decoding. Each sum is
//! a chain of fused multiply-adds in the order of `k`, starting from C. EXEC is ignored.

mod elements;
#[cfg(test)]
mod tests;

use multiversion::multiversion;

use crate::instructions::operation::Compute;
use crate::instructions::vector::float::Float;
use crate::state::{MAX_LANES, Machine, Unsupported, Wave};
use isa::{Instruction, Layout, Place, Side, Type};

use elements::{Items, Operands};

/// A decoded matrix instruction. Offsets count elements in [`Items`].
struct Product {
    operands: Operands,
    /// The parts of D's rows that lie along consecutive lanes. Each four share their columns of B.
    runs: Vec<Run>,
    /// How far along A's row, and along B's column, each value of `k` is.
    a_steps: Vec<u32>,
    b_steps: Vec<u32>,
    /// For a sparse A, where each stored value's index is, given its row's first lane.
    indices: Vec<Place>,
}

/// Where a run of D starts, with its row of A and its columns of B.
#[derive(Clone, Copy)]
struct Run {
    d: u32,
    a: u32,
    b: u32,
}

/// Decodes a matrix instruction.
pub fn compile(instruction: &Instruction, machine: Machine) -> Result<Compute, Unsupported> {
    let layout = Layout::of(instruction).ok_or(Unsupported::Operands)?;
    let op = layout.op;
    let operands = Operands::new(instruction, &layout, machine)?;
    let steps =
        |side| (0..layout.depth(side)).map(|k| offset(layout.input(side, 0, 0, k))).collect();
    let stored = if op.sparse { layout.depth(Side::A) } else { 0 };
    let product = Product {
        operands,
        runs: runs(&layout),
        a_steps: steps(Side::A),
        b_steps: steps(Side::B),
        indices: (0..stored).map(|k| layout.index(0, k)).collect(),
    };
    // f64 holds every integer sum exactly, and scaled products that would overflow f32.
    let wide = op.result == Type::F64 || op.result == Type::I32 || op.scaled;
    Ok(match (wide, op.n) {
        (false, 4) => vectorised::<f32, 4>(product),
        (false, _) => vectorised::<f32, 16>(product),
        (true, 4) => vectorised::<f64, 4>(product),
        (true, _) => vectorised::<f64, 16>(product),
    })
}

fn offset(place: Place) -> u32 {
    place.item() * MAX_LANES as u32 + place.lane
}

fn runs(layout: &Layout) -> Vec<Run> {
    let [blocks, m, n] = [layout.op.blocks, layout.op.m, layout.op.n].map(u32::from);
    let mut runs = Vec::new();
    for (block, row) in (0..blocks).flat_map(|block| (0..m).map(move |row| (block, row))) {
        for column in (0..n).step_by(16) {
            let d = layout.output(block, row, column);
            // Each 16 lanes multiply their own copies, so a kernel that forgets one gets it wrong.
            let copy = if layout.is_replicated() { d.lane } else { 0 };
            let input = |side, line| offset(layout.input(side, block, line, 0)) + copy;
            runs.push(Run { d: offset(d), a: input(Side::A, row), b: input(Side::B, column) });
        }
    }
    runs.sort_by_key(|run| run.b);
    runs
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised<T: Float, const RUN: usize>(product: Product) -> Compute {
    Box::new(move |wave| product.run::<T, RUN>(wave))
}

impl Product {
    #[inline(always)]
    fn run<T: Float, const RUN: usize>(&self, wave: &mut Wave) {
        let mut matrices = [Items::<T>::new(), Items::new(), Items::new()];
        for (elements, items) in self.operands.sources.iter().zip(&mut matrices) {
            elements.read(wave, items);
        }
        let [a, b, d] = &mut matrices;
        let a = a.as_flattened();
        let b = b.as_flattened();
        let sums = d.as_flattened_mut();
        if !self.indices.is_empty() {
            self.sparse::<T, RUN>(a, b, sums, wave.vgpr(self.operands.indices));
        } else if self.a_steps.len().is_multiple_of(4) {
            self.dense::<T, RUN, 4>(a, b, sums);
        } else {
            self.dense::<T, RUN, 1>(a, b, sums);
        }
        self.operands.write(wave, d);
    }

    /// Takes `DEPTH` values of `k` at a time, whose rows of B stay in the host's registers.
    #[inline(always)]
    fn dense<T: Float, const RUN: usize, const DEPTH: usize>(
        &self,
        a: &[T],
        b: &[T],
        sums: &mut [T],
    ) {
        let a_steps = self.a_steps.as_chunks::<DEPTH>().0;
        let b_steps = self.b_steps.as_chunks::<DEPTH>().0;
        for (a_steps, b_steps) in a_steps.iter().zip(b_steps) {
            for runs in self.runs.as_chunks::<4>().0 {
                let mut rows = [[T::ZERO; RUN]; DEPTH];
                for k in 0..DEPTH {
                    rows[k] = *along(b, runs[0].b + b_steps[k]);
                }
                for run in runs {
                    let mut factors = [T::ZERO; DEPTH];
                    for k in 0..DEPTH {
                        factors[k] = a[(run.a + a_steps[k]) as usize];
                    }
                    accumulate(&mut sums[run.d as usize..], factors, &rows);
                }
            }
        }
    }

    /// Each stored value of A goes with the row of B that its index picks from a group of four.
    #[inline(always)]
    fn sparse<T: Float, const RUN: usize>(
        &self,
        a: &[T],
        b: &[T],
        sums: &mut [T],
        indices: &[u32; MAX_LANES],
    ) {
        for (k, (&a_step, place)) in self.a_steps.iter().zip(&self.indices).enumerate() {
            for run in &self.runs {
                let index = indices[(run.a + place.lane) as usize % MAX_LANES] >> place.first_bit;
                let row = along::<T, RUN>(b, run.b + self.b_steps[k / 2 * 4 + index as usize % 4]);
                accumulate(&mut sums[run.d as usize..], [a[(run.a + a_step) as usize]], &[*row]);
            }
        }
    }
}

#[inline(always)]
fn accumulate<T: Float, const RUN: usize, const DEPTH: usize>(
    sums: &mut [T],
    factors: [T; DEPTH],
    rows: &[[T; RUN]; DEPTH],
) {
    for (lane, sum) in sums[..RUN].iter_mut().enumerate() {
        for k in 0..DEPTH {
            *sum = factors[k].mul_add(rows[k][lane], *sum);
        }
    }
}

#[inline(always)]
fn along<T, const RUN: usize>(elements: &[T], offset: u32) -> &[T; RUN] {
    &elements[offset as usize..][..RUN].as_chunks().0[0]
}
