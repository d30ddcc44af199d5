//! What the dispatcher does: it gives each wave its registers at entry.

use std::ops::Range;

use super::overwritten::overwritten;
use super::packet::{Packet, coordinates, volume};
use crate::host::vectorised;
use crate::instructions::scratch_descriptor;
use crate::memory::{Memory, SCRATCH_BASE, scratch_offset_of_wave};
use crate::state::{Lanes, Machine, Mode, RowSet, Slot, Wave, low_bits};
use abi::{EntryState, EntryValue, Place};
use code_object::{Kernel, Program, UserSgpr};
use dispatch::Entry;
use isa::Feature;

/// The state at entry, with whatever all workgroups share worked out once.
pub struct EntryTemplate {
    machine: Machine,
    scratch_bytes: u32,
    pc: usize,
    mode: Mode,
    /// The rows that need not be made undefined, if every lane is active.
    overwritten: RowSet,
    sgprs: Vec<(Slot, u32)>,
    /// Fields of scalar registers that differ from wave to wave, each with its shift.
    varying: Vec<(Slot, u32, EntryValue)>,
    /// How many workgroups a cluster has along each axis.
    pub cluster: [u32; 3],
    pub named_barriers: usize,
    /// How many workgroups along each axis are whole. One with that id is cut short.
    whole: [u32; 3],
    /// By the axes along which a workgroup is cut short, a bit for each.
    shapes: [Shape; 8],
}

/// The work-items of a workgroup. One that is cut short is packed into fewer waves.
pub struct Shape {
    size: [u32; 3],
    /// For each wave, the rows from `v0` on that hold work-item ids.
    workitem_ids: Vec<Vec<Lanes>>,
}

impl Shape {
    fn new(packet: &Packet, cut_axes: usize, wave_size: u32) -> Self {
        let size = [0, 1, 2].map(|axis| match cut_axes >> axis & 1 {
            0 => packet.workgroup[axis],
            _ => packet.grid[axis] % packet.workgroup[axis],
        });
        let waves = volume(size).div_ceil(wave_size.into()) as usize;
        Self { size, workitem_ids: vec![Vec::new(); waves] }
    }

    pub fn waves(&self) -> usize {
        self.workitem_ids.len()
    }

    fn add_workitem_ids(&mut self, lanes: usize, axis: usize, row: usize, shift: u32) {
        for item in 0..volume(self.size) as usize {
            let rows = &mut self.workitem_ids[item / lanes];
            rows.resize(rows.len().max(row + 1), Lanes::splat(0));
            rows[row].0[item % lanes] |= coordinates(item as u64, self.size)[axis] << shift;
        }
    }
}

impl EntryTemplate {
    pub fn new(
        program: &Program,
        kernel: &Kernel,
        machine: Machine,
        memory: &Memory,
        packet: &Packet,
        entry: Entry,
    ) -> Self {
        let preloads = entry == Entry::Preload;
        let address = kernel.preload_entry().filter(|_| preloads).unwrap_or(kernel.entry);
        // A wave that enters where no instruction starts faults as one that runs off the end.
        let pc = program.index_of(address).unwrap_or(program.code.len());
        let mut template = Self {
            machine,
            scratch_bytes: packet.scratch_bytes,
            pc,
            overwritten: overwritten(&program.code[pc..]),
            mode: Mode::at_entry(&kernel.descriptor),
            sgprs: Vec::new(),
            varying: Vec::new(),
            cluster: kernel
                .metadata
                .as_ref()
                .and_then(|it| it.cluster)
                .filter(|_| machine.processor.has(Feature::Clusters))
                .unwrap_or([1; 3]),
            // The descriptor counts them in fours.
            named_barriers: 4 * kernel.descriptor.field("named_barrier_count").unwrap_or(0)
                as usize,
            whole: [0, 1, 2].map(|axis| packet.grid[axis] / packet.workgroup[axis]),
            shapes: std::array::from_fn(|cut| Shape::new(packet, cut, machine.wave_size)),
        };
        for register in EntryState::of(kernel).registers {
            match (register.place, register.value) {
                (Place::Sgprs(range), EntryValue::User(user)) => {
                    template.set(range, user_sgprs(machine, packet, user));
                }
                (Place::Sgprs(range), EntryValue::Preloaded { offset_bytes }) if preloads => {
                    let address = packet.kernarg.wrapping_add(offset_bytes.into());
                    let dwords = preloaded(memory, address, range.len());
                    template.set(range, dwords);
                }
                (_, EntryValue::Preloaded { .. }) => {}
                (Place::Sgprs(range), value) => template.vary(Slot(range.start as u8), 0, value),
                (Place::Ttmp { index, bits }, value) => {
                    template.vary(Slot::TTMP.plus(index as u8), bits.start, value);
                }
                (Place::Vgpr { index, bits }, EntryValue::WorkitemId(axis)) => {
                    let lanes = machine.wave_size as usize;
                    for shape in &mut template.shapes {
                        shape.add_workitem_ids(lanes, axis, index as usize, bits.start);
                    }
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

    /// That of the workgroup `id`.
    #[inline]
    pub fn shape(&self, id: [u32; 3]) -> &Shape {
        let cut = |axis: usize| usize::from(id[axis] == self.whole[axis]) << axis;
        &self.shapes[cut(0) | cut(1) | cut(2)]
    }

    #[inline(always)]
    fn start_wave(&self, id: [u32; 3], wave: &mut Wave, rows: &RowSet) {
        let shape = self.shape(id);
        wave.pc = self.pc;
        wave.steps = 0;
        wave.mode = self.mode;
        wave.scratch.clear();
        wave.calls.clear();
        wave.reset_scalars();
        let earlier_items = wave.index * self.machine.wave_size;
        let exec = low_bits(volume(shape.size) as u32 - earlier_items) & wave.all_lanes;
        wave.set_sgpr64(Slot::EXEC, exec);
        match exec == wave.all_lanes {
            true => wave.reset_vectors(rows, &self.overwritten),
            false => wave.reset_vectors(rows, &RowSet::default()),
        }
        for (row, ids) in (0..).zip(&shape.workitem_ids[wave.index as usize]) {
            *wave.vgpr_mut(row) = ids.0;
        }
        let scratch_offset = scratch_offset_of_wave(wave, self.scratch_bytes);
        if self.machine.processor.has(Feature::ArchitectedScratch) {
            wave.set_sgpr64(Slot::FLAT_SCRATCH, SCRATCH_BASE + scratch_offset);
        }
        for &(slot, value) in &self.sgprs {
            wave.set_sgpr(slot, value);
        }
        for &(slot, shift, value) in &self.varying {
            let field = match value {
                EntryValue::WorkgroupId(axis) => id[axis] / self.cluster[axis],
                EntryValue::ClusterPlace => self.place_in_cluster(id, wave),
                EntryValue::WorkgroupInfo => workgroup_info(self.machine, shape, wave.index),
                EntryValue::ScratchWaveOffset => scratch_offset as u32,
                _ => wave.index,
            };
            wave.set_sgpr(slot, wave.sgpr(slot) | field << shift);
        }
    }

    /// Four bits each for the workgroup's place and the last place along each axis, and for the last
    /// of all. It also tells the wave's hardware register.
    fn place_in_cluster(&self, id: [u32; 3], wave: &mut Wave) -> u32 {
        let [width, height, depth] = self.cluster;
        let [x, y, z] = [0, 1, 2].map(|axis| id[axis] % self.cluster[axis]);
        let last = width * height * depth - 1;
        wave.set_sgpr(
            Slot::CLUSTER,
            u32::from(last > 0) << 6 | (x + width * (y + height * z)) << 21,
        );
        [last, depth - 1, height - 1, width - 1, z, y, x]
            .iter()
            .fold(0, |all, it| all << 4 | it & 15)
    }
}

vectorised! {
    /// Puts some waves of a program that uses these `rows` at the entry of the workgroup `id`. Nothing
    /// of their last workgroup can show, so that a result never depends on which thread ran what.
    pub fn start(template: &EntryTemplate, id: [u32; 3], waves: &mut [Wave], rows: &RowSet) {
        for wave in waves {
            template.start_wave(id, wave, rows);
        }
    }
}

/// The first-wave flag and the number of waves. RDNA, gfx942 and gfx950 add the wave's index.
fn workgroup_info(machine: Machine, shape: &Shape, wave: u32) -> u32 {
    let index = if machine.processor.has(Feature::WaveIndexInInfo) { wave << 20 } else { 0 };
    u32::from(wave == 0) << 31 | index | shape.waves() as u32
}

/// As many of the dwords at `address` as its region holds. The rest stay undefined.
fn preloaded(memory: &Memory, address: u64, dwords: usize) -> Vec<u32> {
    let Some(region) = memory.find(address) else { return Vec::new() };
    let offset = address - region.base;
    let mut bytes = region.contents(offset..offset + 4 * dwords as u64);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect()
}

fn user_sgprs(machine: Machine, packet: &Packet, user: UserSgpr) -> [u32; 4] {
    let value = match user {
        UserSgpr::PrivateSegmentBuffer => return scratch_descriptor(machine, SCRATCH_BASE),
        UserSgpr::DispatchPtr => packet.address,
        UserSgpr::QueuePtr => packet.queue,
        UserSgpr::KernargPtr => packet.kernarg,
        UserSgpr::DispatchId => packet.dispatch_id,
        UserSgpr::FlatScratchInit => SCRATCH_BASE,
        UserSgpr::PrivateSegmentSize => packet.scratch_bytes.into(),
    };
    [value as u32, (value >> 32) as u32, 0, 0]
}
