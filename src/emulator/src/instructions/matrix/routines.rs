//! A stepped product as routines: two that turn A and B into factors, and one that takes the steps.
//!
//! The factors are kept in blocks, one for each 16 rows of A or columns of B. A block has the
//! factors of each `k` in turn, and those have each of their dwords for all 16 together.

use std::array::from_fn;

use super::tiles::{TILE, Tiling};
use crate::instructions::sums::{self, Factor, Format, Product};
use crate::instructions::vector::decoded;
use crate::state::MAX_LANES;
use dispatch::Minifloat;
use formula::{
    Area, GROUP, Index, Place, Routine, Shape, Single, Stage, Store, Uint, Walk, with_graph,
};
use isa::Summation;

/// All that the routines of an instruction depend on.
#[derive(PartialEq, Eq)]
pub struct Recipe {
    pub tiling: Tiling,
    pub rule: Summation,
    /// How many products a step takes.
    pub step: usize,
    pub format: Format,
    /// The exponent of the smallest normal value of A, and of B.
    pub least: [i32; 2],
    pub is_scaled: bool,
    pub wave_size: u32,
    /// The types of A and B, if they are such.
    pub in_rows: Option<[Packed; 2]>,
}

/// The second area of each is the room for factors.
pub struct Routines {
    /// Their first areas are A, and B or the rows of it that a sparse A chooses.
    pub prepare: [Routine; 2],
    /// Its first area is C, which becomes D.
    pub steps: Routine,
    /// Where in the room the scales of the matrix that is being prepared must be.
    pub scales_offset: usize,
    pub room_dwords: usize,
}

/// Where routines find A, B and C.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Widened, as [`super::elements::Items`].
    Items,
    /// In their registers, as [`Recipe::in_rows`] says. C is f32.
    Rows,
}

/// A type that routines take from the registers themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packed {
    F16,
    Bf16,
    Bytes(Minifloat),
}

impl Packed {
    /// The values in a dword, which must be finite.
    fn values(self, dword: Uint) -> Vec<Single> {
        match self {
            Self::F16 => [false, true].map(|it| Single::from_half(dword, it)).into(),
            Self::Bf16 => [dword << 16, dword & 0xffff_0000].map(Single::of_dword).into(),
            Self::Bytes(format) => [0, 8, 16, 24].map(|it| decoded(format, dword >> it).1).into(),
        }
    }

    fn in_dword(self) -> usize {
        if matches!(self, Self::Bytes(_)) { 4 } else { 2 }
    }
}

/// For each `k`, where a block's 16 values start in their matrix.
type Block = Vec<u32>;

impl Recipe {
    /// For sums in floats of `N` dwords.
    pub fn routines<const N: usize>(&self, source: Source) -> Routines {
        let Tiling { tiles, a_steps, b_steps, indices, .. } = &self.tiling;
        let depth = a_steps.len();
        let stride = (Factor::<N>::DWORDS * TILE) as u32;
        let mut blocks: [Vec<Block>; 2] = Default::default();
        let mut find = |side: usize, block: Block| {
            let known = blocks[side].iter().position(|it| *it == block);
            let number = known.unwrap_or(blocks[side].len());
            blocks[side].extend(known.is_none().then_some(block));
            (number * depth) as u32 * stride
        };
        // Where each group of D is, with its row of A and its columns of B among their side's factors.
        let mut groups = Vec::new();
        for (number, (tile, &(row, d))) in
            tiles.iter().flat_map(|it| it.rows.iter().map(move |row| (it, row))).enumerate()
        {
            let a = find(0, a_steps.iter().map(|step| tile.a + step).collect());
            let b = find(
                1,
                match indices.is_empty() {
                    true => b_steps.iter().map(|step| tile.b + step).collect(),
                    false => (0..depth).map(|k| ((number * depth + k) * TILE) as u32).collect(),
                },
            );
            let d = self.in_source(source, d as u32, 1);
            groups.extend(self.firsts().map(|lane| [d + lane, a + row as u32, b + lane]));
        }
        let sizes = blocks.each_ref().map(|it| (it.len() * depth) as u32 * stride);
        let scales_offset = sizes[0] + sizes[1];
        let steps = (0..depth as u32).step_by(self.step).flat_map(|k| {
            groups.iter().map(move |[d, a, b]| [*d, a + k * stride, sizes[0] + b + k * stride])
        });
        let independent = if self.tiling.is_narrow { 1 } else { groups.len() };
        let walk = Walk { rounds: steps.collect(), independent };
        let prepare = from_fn(|side| {
            let first = sizes[0] * side as u32;
            with_graph(|| self.prepare::<N>((source, side), &blocks[side], [first, scales_offset]))
        });
        // No matrix has more elements than a block of factors for each of its tiles.
        let room_dwords = 2 * scales_offset as usize;
        Routines {
            prepare,
            steps: with_graph(|| self.steps::<N>(walk)),
            scales_offset: scales_offset as usize,
            room_dwords,
        }
    }

    /// Where an element is, given its place among the items and how many a dword has.
    fn in_source(&self, source: Source, offset: u32, in_dword: u32) -> u32 {
        let (item, lane) = (offset / self.wave_size, offset % self.wave_size);
        if source == Source::Items { offset } else { item / in_dword * MAX_LANES as u32 + lane }
    }

    /// Whether each dword of A and B holds successive values of `k`, as [`Source::Rows`] takes them.
    pub fn suits_rows(&self) -> bool {
        let Tiling { a_steps, b_steps, indices, is_narrow, .. } = &self.tiling;
        let is_packed = |(steps, packed): (&Vec<u32>, Packed)| {
            steps.chunks(packed.in_dword()).all(|steps| {
                let items = (steps[0]..).step_by(self.wave_size as usize).take(packed.in_dword());
                (steps[0] / self.wave_size).is_multiple_of(steps.len() as u32)
                    && items.eq(steps.iter().copied())
            })
        };
        indices.is_empty()
            && !is_narrow
            && self.in_rows.is_some_and(|it| [a_steps, b_steps].into_iter().zip(it).all(is_packed))
    }

    /// The first lane of each group in a row of a tile.
    fn firsts(&self) -> impl Iterator<Item = u32> {
        (0..if self.tiling.is_narrow { 1 } else { TILE as u32 }).step_by(GROUP)
    }

    fn prepare<const N: usize>(
        &self,
        (source, side): (Source, usize),
        blocks: &[Block],
        [first, scales]: [u32; 2],
    ) -> Routine {
        let dword = Uint::load(Shape::Group, place(Area::First, 0, Index::First));
        let values = match (source, self.in_rows) {
            (Source::Rows, Some(types)) => types[side].values(dword),
            _ => vec![Single::of_dword(dword)],
        };
        let least = self.least[side];
        let stride = Factor::<N>::DWORDS * TILE;
        let places = blocks.iter().flatten().zip((first..).step_by(stride)).step_by(values.len());
        let rounds: Vec<_> = places
            .map(|(&from, to)| (self.in_source(source, from, values.len() as u32), to))
            .flat_map(|(from, to)| self.firsts().map(move |lane| [from + lane, to + lane, 0]))
            .collect();
        let scale = Uint::load(Shape::Group, place(Area::Second, scales as usize, Index::First));
        let scale = scale.signed().only_in(self.is_scaled.into());
        let dwords = values.into_iter().flat_map(|value| {
            Factor::<N>::new(value, scale, least).dwords().into_iter().take(Factor::<N>::DWORDS)
        });
        let stores = dwords.enumerate().map(|(dword, value)| {
            Store::Value(Shape::Group, place(Area::Second, dword * TILE, Index::Second), value)
        });
        Routine::new(vec![Stage::new(
            Walk { independent: rounds.len(), rounds: rounds.into() },
            stores,
        )])
    }

    fn steps<const N: usize>(&self, walk: Walk) -> Routine {
        fn products<const N: usize>(count: usize) -> Vec<Product<N>> {
            let factor = |k: usize, shape, index| {
                let offset = |dword| (k * Factor::<N>::DWORDS + dword) * TILE;
                Factor::from_dwords(from_fn(|it| {
                    Uint::load(shape, place(Area::Second, offset(it), index))
                }))
            };
            (0..count)
                .map(|k| {
                    Product(
                        factor(k, Shape::Dword, Index::Second),
                        factor(k, Shape::Group, Index::Third),
                    )
                })
                .collect()
        }
        let sums = place(Area::First, 0, Index::First);
        let c = Single::of_dword(Uint::load(Shape::Group, sums));
        let columns = self.tiling.columns();
        let is_own = Uint::group(from_fn(|lane| (lane < columns).into())).is_nonzero();
        let d = match N {
            1 => sums::finite_step::<1>(self.rule, &products(self.step), c, self.format),
            _ => sums::step(self.rule, &products(self.step), c, self.format, is_own),
        };
        let store = Store::Value(Shape::Group, sums, is_own.choose(d, c).dword());
        Routine::new(vec![Stage::new(walk, [store])])
    }
}

fn place(area: Area, offset: usize, index: Index) -> Place {
    Place { area, offset: offset as u32, index: Some(index) }
}
