//! Products of narrow floats, whose sums go in steps by a family's own rule.

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::elements::Operands;
use super::in_place::InPlace;
use super::routines::{Recipe, Routines, Source};
use super::tiles::{TILE, Tiling, along};
use crate::host::{this_host, vectorised};
use crate::instructions::operation::Compute;
use crate::instructions::sums::{MODERATE_FACTORS, MODERATE_SUMS, is_moderate};
use crate::state::{Lanes, MAX_LANES, Wave};
use isa::Type;

thread_local! {
    /// Room for the factors of the running instruction.
    static ROOM: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) };
}

/// What all instructions of one kind share, so that a loop of many keeps little in the host's caches.
struct Shared {
    recipe: Recipe,
    /// In singles, and in doubles.
    routines: [OnceLock<Routines>; 2],
    in_place: OnceLock<Routines>,
}

/// There are only so many opcodes and formats.
static KINDS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

vectorised! {
    pub fn compile(operands: Operands, recipe: Recipe) -> Compute {
        let host = this_host!();
        let in_place = operands.in_place().filter(|_| recipe.suits_rows());
        let shared = Shared::of(recipe);
        let by_items = {
            let shared = shared.clone();
            Box::new(move |wave: &mut Wave| operands.with_matrices::<f32>(host, wave, #[inline(always)] |wave, [a, b, d]| {
                let scales = operands.scales(wave, [a, b]);
                let [a, b, d] = [a.as_flattened_mut(), b.as_flattened_mut(), d.as_flattened_mut()];
                let is_moderate = shared.recipe.format.ty != Type::F16
                    && are_moderate(a, &scales[0])
                    && are_moderate(b, &scales[1])
                    && is_moderate(d, MODERATE_SUMS);
                shared.run(is_moderate, [a, b, d], &scales, operands.indices(wave));
            })) as Compute
        };
        let Some(in_place) = in_place else { return by_items };
        Box::new(move |wave| match in_place.is_moderate(host, wave) {
            true => shared.run_in_place(&in_place, wave),
            false => by_items(wave),
        })
    }
}

#[inline(always)]
fn are_moderate(values: &[f32], scales: &[i32]) -> bool {
    let furthest = scales.iter().fold(0, |all, scale| all.max(scale.abs()));
    furthest < MODERATE_FACTORS && is_moderate(values, MODERATE_FACTORS - furthest)
}

impl Shared {
    fn of(recipe: Recipe) -> Arc<Self> {
        let mut kinds = KINDS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kinds.iter().find(|it| it.recipe == recipe).cloned();
        known.unwrap_or_else(|| {
            kinds
                .push_mut(Arc::new(Self {
                    recipe,
                    routines: Default::default(),
                    in_place: Default::default(),
                }))
                .clone()
        })
    }

    fn run_in_place(&self, in_place: &InPlace, wave: &mut Wave) {
        let routines = self.in_place.get_or_init(|| self.recipe.routines::<1>(Source::Rows));
        let mut room = room_for(routines);
        in_place.multiply(wave, routines, bytemuck::cast_slice_mut(&mut room));
        ROOM.set(room);
    }

    fn run(
        &self,
        is_moderate: bool,
        [a, b, d]: [&mut [f32]; 3],
        scales: &[Vec<i32>; 2],
        indices: &[Lanes],
    ) {
        let routines = match is_moderate {
            true => self.routines[0].get_or_init(|| self.recipe.routines::<1>(Source::Items)),
            false => self.routines[1].get_or_init(|| self.recipe.routines::<2>(Source::Items)),
        };
        let mut room = room_for(routines);
        let factors: &mut [u32] = bytemuck::cast_slice_mut(&mut room);
        let tiling = &self.recipe.tiling;
        let b = if tiling.indices.is_empty() { b } else { &mut chosen_rows(tiling, b, indices) };
        for ((prepare, values), scales) in routines.prepare.iter().zip([a, b]).zip(scales) {
            factors[routines.scales_offset..][..scales.len()]
                .copy_from_slice(bytemuck::cast_slice(scales));
            prepare.run(bytemuck::cast_slice_mut(values), factors);
        }
        routines.steps.run(bytemuck::cast_slice_mut(d), factors);
        ROOM.set(room);
    }
}

/// Takes this thread's, which must be put back.
fn room_for(routines: &Routines) -> Vec<Lanes> {
    let mut room = ROOM.take();
    let rows = routines.room_dwords.div_ceil(MAX_LANES);
    if room.len() < rows {
        room.resize(rows, Lanes::splat(0));
    }
    room
}

/// For each row of each tile of a sparse A, the rows of B that its values multiply.
fn chosen_rows(tiling: &Tiling, b: &[f32], indices: &[Lanes]) -> Vec<f32> {
    let mut chosen: Vec<[f32; TILE]> = Vec::new();
    for tile in &tiling.tiles {
        for &(row, _) in &tile.rows {
            let step = |k| tiling.sparse_step(tile.a + row as u32, k, indices);
            chosen.extend((0..tiling.a_steps.len()).map(|k| along(b, tile.b + step(k))));
        }
    }
    chosen.into_flattened()
}
