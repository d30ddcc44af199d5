//! What the runtime and the dispatcher prepare: the segments that a kernel can read, and each
//! wave's registers at entry.

use std::collections::TryReserveError;
use std::ops::Range;

use super::Context;
use super::context::coordinates;
use crate::memory::{Region, RegionKind, SCRATCH_BASE, scratch_offset_of_wave};
use crate::state::{
    Lanes, Mode, PRIVATE_APERTURE, SHARED_APERTURE, Slot, UNDEFINED, Wave, low_bits,
};
use abi::{EntryState, EntryValue, Hidden, HiddenValue, Place};
use code_object::UserSgpr;
use dispatch::Entry;
use isa::Feature;

/// The state at entry, with whatever all workgroups share worked out once.
#[derive(Default)]
pub struct EntryTemplate {
    pc: usize,
    mode: Mode,
    sgprs: Vec<(Slot, u32)>,
    /// Fields of scalar registers that differ from wave to wave, each with its shift.
    varying: Vec<(Slot, u32, EntryValue)>,
    /// For each wave, the rows from `v0` on that hold work-item ids.
    workitem_ids: Vec<Vec<Lanes>>,
}

/// Maps the kernarg segment, the dispatch packet and the queue. Buffers are mapped already.
pub fn map_segments(context: &mut Context) -> Result<(), TryReserveError> {
    let kernarg = kernarg_segment(context);
    let queue = queue();
    let packet = dispatch_packet(context, context.memory.next_base());
    for (kind, name, contents) in [
        (RegionKind::Kernarg, "the kernarg segment", kernarg),
        (RegionKind::DispatchPacket, "the dispatch packet", packet),
        (RegionKind::Queue, "the queue", queue),
    ] {
        context.memory.map(kind, name.into(), &contents, false)?;
    }
    Ok(())
}

fn kernarg_segment(context: &Context) -> Vec<u8> {
    let mut segment = context.dispatch.kernarg.clone();
    for (buffer, region) in context.dispatch.buffers.iter().zip(context.memory.regions()) {
        put(&mut segment, buffer.pointer_offset, &region.base.to_le_bytes());
    }
    for argument in context.kernel.args() {
        let aperture = match Hidden::of(&argument.value_kind).map(|hidden| hidden.value) {
            Some(HiddenValue::SharedBase) => SHARED_APERTURE,
            Some(HiddenValue::PrivateBase) => PRIVATE_APERTURE,
            _ => continue,
        };
        put(&mut segment, argument.offset as usize, &aperture.to_le_bytes()[4..]);
    }
    segment
}

/// HSA's `hsa_kernel_dispatch_packet_t`.
fn dispatch_packet(context: &Context, kernarg_address: u64) -> Vec<u8> {
    /// A kernel dispatch with a barrier, and system scope for both fences.
    const HEADER: u16 = 2 | 1 << 8 | 2 << 9 | 2 << 11;
    let dispatch = context.dispatch;
    let mut packet = vec![0; 64];
    put(&mut packet, 0, &HEADER.to_le_bytes());
    put(&mut packet, 2, &(dispatch.dimensions() as u16).to_le_bytes());
    for (axis, (side, groups)) in dispatch.workgroup.into_iter().zip(dispatch.grid).enumerate() {
        put(&mut packet, 4 + 2 * axis, &(side as u16).to_le_bytes());
        put(&mut packet, 12 + 4 * axis, &side.wrapping_mul(groups).to_le_bytes());
    }
    put(&mut packet, 24, &context.scratch_bytes.to_le_bytes());
    put(&mut packet, 28, &context.lds_bytes.to_le_bytes());
    let descriptor = context.image_base.wrapping_add(context.kernel.descriptor_address);
    put(&mut packet, 32, &descriptor.to_le_bytes());
    put(&mut packet, 40, &kernarg_address.to_le_bytes());
    packet
}

/// ROCm's `amd_queue_t`, of which kernels read only the apertures.
fn queue() -> Vec<u8> {
    let mut queue = vec![0; 256];
    put(&mut queue, 0x40, &SHARED_APERTURE.to_le_bytes()[4..]);
    put(&mut queue, 0x44, &PRIVATE_APERTURE.to_le_bytes()[4..]);
    queue
}

fn put(segment: &mut [u8], offset: usize, bytes: &[u8]) {
    if let Some(place) = segment.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len())) {
        place.copy_from_slice(bytes);
    }
}

impl EntryTemplate {
    pub fn new(context: &Context) -> Self {
        let kernel = context.kernel;
        let preloads = context.entry == Entry::Preload;
        let address = kernel.preload_entry().filter(|_| preloads).unwrap_or(kernel.entry);

        let mut template = Self {
            // A wave that enters where no instruction starts faults as one that runs off the end.
            pc: context.program.index_of(address).unwrap_or(context.program.code.len()),
            mode: Mode::at_entry(&kernel.descriptor),
            workitem_ids: vec![Vec::new(); context.waves()],
            ..Self::default()
        };
        for register in EntryState::of(kernel).registers {
            match (register.place, register.value) {
                (Place::Sgprs(range), EntryValue::User(user)) => {
                    template.set(range, user_sgprs(context, user));
                }
                (Place::Sgprs(range), EntryValue::Preloaded { offset_bytes }) if preloads => {
                    let dwords = preloaded(context, offset_bytes.into(), range.len());
                    template.set(range, dwords);
                }
                (_, EntryValue::Preloaded { .. }) => {}
                (Place::Sgprs(range), value) => template.vary(Slot(range.start as u8), 0, value),
                (Place::Ttmp { index, bits }, value) => {
                    template.vary(Slot::TTMP.plus(index as u8), bits.start, value);
                }
                (Place::Vgpr { index, bits }, EntryValue::WorkitemId(axis)) => {
                    template.add_workitem_ids(context, axis, index as usize, bits.start);
                }
                (Place::Vgpr { .. }, _) => {}
            }
        }
        template
    }

    fn set(&mut self, sgprs: Range<u32>, values: impl IntoIterator<Item = u32>) {
        self.sgprs.extend(sgprs.map(|sgpr| Slot(sgpr as u8)).zip(values));
    }

    fn vary(&mut self, slot: Slot, shift: u32, value: EntryValue) {
        self.sgprs.push((slot, 0));
        self.varying.push((slot, shift, value));
    }

    fn add_workitem_ids(&mut self, context: &Context, axis: usize, row: usize, shift: u32) {
        let lanes = context.machine.wave_size as usize;
        for item in 0..context.workitems() as usize {
            let rows = &mut self.workitem_ids[item / lanes];
            rows.resize(rows.len().max(row + 1), Lanes::splat(0));
            let id = coordinates(item as u64, context.dispatch.workgroup)[axis];
            rows[row].0[item % lanes] |= id << shift;
        }
    }

    /// Puts `wave` at the entry of the workgroup `id`. Nothing of its last workgroup is left, so
    /// that a result never depends on which thread ran what.
    pub fn start(&self, context: &Context, id: [u32; 3], wave: &mut Wave) {
        wave.pc = self.pc;
        wave.steps = 0;
        wave.mode = self.mode;
        wave.scratch.clear();
        wave.reset_scalars();
        for &row in &context.code.rows_written {
            wave.vgpr_mut(row).fill(UNDEFINED);
        }
        let ids = &self.workitem_ids[wave.index as usize];
        wave.vgprs[..ids.len()].copy_from_slice(ids);
        let earlier_items = wave.index * context.machine.wave_size;
        let exec = low_bits(context.workitems() as u32 - earlier_items) & wave.all_lanes;
        wave.set_sgpr64(Slot::EXEC, exec);
        let scratch_offset = scratch_offset_of_wave(wave, context.scratch_bytes);
        if context.machine.processor.has(Feature::ArchitectedScratch) {
            wave.set_sgpr64(Slot::FLAT_SCRATCH, SCRATCH_BASE + scratch_offset);
        }
        for &(slot, value) in &self.sgprs {
            wave.set_sgpr(slot, value);
        }
        for &(slot, shift, value) in &self.varying {
            let field = match value {
                EntryValue::WorkgroupId(axis) => id[axis],
                EntryValue::WorkgroupInfo => workgroup_info(context, wave.index),
                EntryValue::ScratchWaveOffset => scratch_offset as u32,
                _ => wave.index,
            };
            wave.set_sgpr(slot, wave.sgpr(slot) | field << shift);
        }
    }
}

/// The first-wave flag and the number of waves. RDNA, gfx942 and gfx950 add the wave's index.
fn workgroup_info(context: &Context, wave: u32) -> u32 {
    let processor = context.machine.processor;
    let has_index = processor.has(Feature::WaveIndexInInfo);
    let index = if has_index { wave << 20 } else { 0 };
    u32::from(wave == 0) << 31 | index | context.waves() as u32
}

fn region<'a>(context: &'a Context, kind: RegionKind) -> Option<&'a Region> {
    context.memory.regions().iter().rfind(|region| region.kind == kind)
}

fn preloaded(context: &Context, offset: u64, dwords: usize) -> Vec<u32> {
    let kernarg = region(context, RegionKind::Kernarg);
    let mut bytes = kernarg.map(|it| it.contents(offset..u64::MAX)).unwrap_or_default();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().take(dwords).map(|&dword| u32::from_le_bytes(dword)).collect()
}

fn user_sgprs(context: &Context, user: UserSgpr) -> [u32; 4] {
    let base = |kind| region(context, kind).map_or(0, |region| region.base);
    let value = match user {
        UserSgpr::PrivateSegmentBuffer => {
            return crate::instructions::scratch_descriptor(context.machine, SCRATCH_BASE);
        }
        UserSgpr::DispatchPtr => base(RegionKind::DispatchPacket),
        UserSgpr::QueuePtr => base(RegionKind::Queue),
        UserSgpr::KernargPtr => base(RegionKind::Kernarg),
        UserSgpr::DispatchId => 0,
        UserSgpr::FlatScratchInit => SCRATCH_BASE,
        UserSgpr::PrivateSegmentSize => context.scratch_bytes.into(),
    };
    [value as u32, (value >> 32) as u32, 0, 0]
}
