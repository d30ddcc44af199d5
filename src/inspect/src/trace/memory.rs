//! The walk back through loads, stores and atomics.
//!
//! A load passes a demand from registers to bytes of memory, and the store that wrote those bytes
//! passes it on to its data. Both also want their address, which is where an index goes wrong.

use super::demand::{Byte, Consumer, Moved};
use super::dependence::{Bits, lanes_in, row_of};
use super::history::{Event, Visit};
use super::sweep::{Sweep, Wanted};
use crate::effect::Area;
use crate::facts::Transfer;
use emulator::instructions::Transpose;
use emulator::memory::AccessKind;
use emulator::state::{Wave, lanes_of, low_bits};
use isa::{Action, Atomic, Half, Register};

impl Visit {
    fn byte(&self, wave: &Wave, lane: usize, index: u32) -> Byte {
        let owner = if self.area == Area::Scratch { (wave.index, lane as u8) } else { (0, 0) };
        Byte { area: self.area, owner, offset: self.offsets[lane] + i64::from(index) }
    }
}

impl Sweep<'_> {
    pub fn transfer(
        &mut self,
        wave: &Wave,
        event: &Event,
        transfer: &Transfer,
        wanted: Option<Wanted>,
    ) {
        let stored = self.take_stored(wave, event, transfer);
        // Of the lanes that store to the element itself, the last is the one that the trace names.
        let by_store = stored.iter().min_by_key(|(moved, consumer)| {
            (!consumer.is_shown, if consumer.node.is_none() { !moved.lane } else { moved.lane })
        });
        let by_load = wanted.as_ref().map(|it| (it.shown.1, it.shown.2));
        let Some((lane, consumer)) = by_load.or(by_store.map(|it| (it.0.lane, it.1))) else {
            return;
        };
        let (node, is_new) = self.steps.enter(wave, consumer);
        let consumer = |of: usize| Consumer { is_shown: is_new && of == lane, node: Some(node) };

        let results = wanted.map(|it| it.bits).unwrap_or_default();
        let stored: Vec<Moved> = stored.into_iter().map(|it| it.0).collect();
        let mut loaded = self.loaded(event, transfer, &results);
        // What a lane stores to LDS is what it loaded in the visit before, or zeros if it made none.
        for &moved in stored.iter().filter(|_| transfer.roles.is_copy()) {
            let source = moved.visit.checked_sub(1).map(|visit| (visit, &event.visits[visit]));
            let source = source
                .filter(|(_, it)| it.kind == AccessKind::Load && it.lanes >> moved.lane & 1 != 0);
            loaded.extend(source.map(|(visit, it)| Moved {
                visit,
                index: moved.index.min(it.bytes - 1),
                ..moved
            }));
        }
        for moved in &loaded {
            self.want_byte(
                event.visits[moved.visit].byte(wave, moved.lane, moved.index),
                consumer(moved.for_lane),
            );
        }

        let mut sources: Vec<(usize, u32, usize, usize)> = Vec::new();
        for moved in stored.iter().filter(|_| !transfer.roles.is_copy()) {
            let data = data_bits(&event.visits[moved.visit], transfer, moved.index);
            sources
                .extend(data.into_iter().map(|(slot, bits)| (slot, bits, moved.lane, moved.lane)));
        }
        // A lane that a range check dropped made no visit, but its address is why it read zero.
        let dropped = results.iter().flat_map(|it| lanes_of(lanes_in(&it.1)));
        let moving = stored.iter().chain(&loaded).map(|it| (it.lane, it.for_lane));
        let is_transposed = matches!(transfer.op.action, Action::Transpose { .. });
        for (lane, for_lane) in moving.chain(dropped.filter(|_| !is_transposed).map(|it| (it, it)))
        {
            sources.extend(
                transfer.address.iter().map(|&(slot, bits)| (slot.into(), bits, lane, for_lane)),
            );
        }
        sources.sort_unstable();
        sources.dedup();
        let bits = |&(slot, bits, lane, _): &(usize, u32, usize, usize)| {
            (slot, row_of(if slot < Register::SCALARS { 1 } else { 1 << lane }, bits))
        };
        for source in &sources {
            let (slot, row) = bits(source);
            self.want(wave, slot, &row, consumer(source.3));
        }
        if is_new {
            let shown: Vec<Bits> = sources.iter().filter(|it| it.3 == lane).map(bits).collect();
            let [stored, loaded] = [stored, loaded]
                .map(|all| all.into_iter().filter(|it| it.for_lane == lane).collect::<Vec<_>>());
            let lane = (!transfer.op.space.is_scalar()).then_some(lane);
            self.steps.show_transfer(
                node,
                wave,
                event,
                lane,
                (&results, &shown),
                [&stored, &loaded],
            );
        }
    }

    /// Takes the demands that an instruction's stores meet. Where lanes overlap the highest wins, and
    /// an atomic leaves the old value wanted.
    fn take_stored(
        &mut self,
        wave: &Wave,
        event: &Event,
        transfer: &Transfer,
    ) -> Vec<(Moved, Consumer)> {
        let replaces =
            matches!(transfer.op.action, Action::Atomic(Atomic::Swap, _) | Action::SwapPair { .. });
        let mut found = Vec::new();
        for (visit, it) in event.visits.iter().enumerate().rev() {
            if it.kind == AccessKind::Load || self.bytes.is_empty() {
                continue;
            }
            for lane in (0..it.offsets.len()).rev().filter(|lane| it.lanes >> lane & 1 != 0) {
                for index in 0..it.bytes {
                    let byte = it.byte(wave, lane, index);
                    let consumer = match it.kind == AccessKind::Store || replaces {
                        true => self.bytes.remove(&byte),
                        false => self.bytes.get(&byte).copied(),
                    };
                    found.extend(
                        consumer.map(|consumer| {
                            (Moved { visit, lane, index, for_lane: lane }, consumer)
                        }),
                    );
                }
            }
        }
        found
    }

    /// The bytes that the wanted bits of a load's results were loaded from.
    fn loaded(&self, event: &Event, transfer: &Transfer, results: &[Bits]) -> Vec<Moved> {
        let first = transfer.roles.destination.map_or(0, |run| run.slots().start);
        let mut loaded = Vec::new();
        for (visit, it) in event.visits.iter().enumerate() {
            for (slot, for_lane, bits) in each_lane(results) {
                let bytes = (0..4).filter(|byte| bits >> (8 * byte) & 0xff != 0);
                let places: Vec<(usize, u32)> = match (transfer.op.action, it.register) {
                    (Action::Transpose { bytes: size, element_bits }, _) => {
                        let transpose = Transpose::new(
                            self.context.machine,
                            transfer.op.space,
                            size,
                            element_bits,
                        );
                        let bits = (0..32).filter(|bit| bits >> bit & 1 != 0);
                        let origins = bits.map(|bit| {
                            transpose.origin_of_bit(for_lane, 32 * (slot - first) + bit)
                        });
                        origins.map(|(lane, bit)| (lane, bit as u32 / 8)).collect()
                    }
                    (Action::Append | Action::Consume, _) => lanes_of(it.lanes)
                        .flat_map(|lane| (0..4).map(move |index| (lane, index)))
                        .collect(),
                    (_, Some(run)) if !run.slots().contains(&slot) => Vec::new(),
                    (_, Some(run)) if it.bytes >= 4 => bytes
                        .map(|byte| (for_lane, 4 * (slot - run.slots().start) as u32 + byte))
                        .collect(),
                    (_, Some(_)) if bits & self.filled_bits(transfer, slot) == 0 => Vec::new(),
                    _ => (0..it.bytes).map(|index| (for_lane, index)).collect(),
                };
                let made = places.into_iter().filter(|(lane, _)| it.lanes >> lane & 1 != 0);
                loaded.extend(made.map(|(lane, index)| Moved { visit, lane, index, for_lane }));
            }
        }
        loaded
    }

    /// The bits of a register that depend on the byte or the short that is loaded into it.
    fn filled_bits(&self, transfer: &Transfer, slot: usize) -> u32 {
        let data = transfer.data();
        let mut bits = 0;
        let value = if data.signed { u32::MAX } else { low_bits(8 * u32::from(data.bytes)) as u32 };
        transfer.placement(self.context, slot).put(&mut bits, value);
        bits
    }

    /// Asks where a byte came from. One in global memory that nothing has stored to is an input.
    fn want_byte(&mut self, byte: Byte, consumer: Consumer) {
        if let Area::Region(id) = byte.area
            && !self.context.memory[id].is_written(byte.offset as u64)
        {
            return self.inputs.add_byte(self.context, byte);
        }
        let known = self.bytes.entry(byte).or_insert(consumer);
        if consumer.is_shown || !known.is_shown {
            *known = consumer;
        }
    }
}

fn each_lane(results: &[Bits]) -> impl Iterator<Item = (usize, usize, u32)> {
    let lanes = results
        .iter()
        .flat_map(|(slot, row)| row.iter().enumerate().map(|(lane, &bits)| (*slot, lane, bits)));
    lanes.filter(|it| it.2 != 0)
}

/// The slots and bits that gave one byte of a store. An atomic or a change of format uses them all.
fn data_bits(visit: &Visit, transfer: &Transfer, index: u32) -> Vec<(usize, u32)> {
    match (visit.kind, visit.register) {
        (AccessKind::Store, Some(run)) => {
            let skip = if transfer.data().half == Some(Half::High) { 16 } else { 0 };
            vec![(run.slots().start + index as usize / 4, 0xff << (index % 4 * 8 + skip))]
        }
        _ => {
            let slots = transfer.roles.data.iter().flatten().flat_map(|run| run.slots());
            slots.map(|slot| (slot, u32::MAX)).collect()
        }
    }
}
