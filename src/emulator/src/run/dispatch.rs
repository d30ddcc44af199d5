//! A launch with named buffers: an address space is built for it, as a runtime would, and read back.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::{Context, LoadedKernel};
use super::faults::TRAP;
use super::packet::{Packet, Refusal, at_most};
use super::services::Services;
use crate::instructions::Code;
use crate::memory::{Memory, NewRegion, RegionKind};
use crate::state::{Machine, PRIVATE_APERTURE, SHARED_APERTURE};
use abi::{Hidden, HiddenValue};
use code_object::{Kernel, Program};
use dispatch::{Buffer, ByteSet, Data, Dispatch, End, Options, Outcome, Pointer};

/// What a kernel with a dynamic stack gets on top of its fixed scratch.
const STACK_BYTES: u32 = 16 << 10;
/// The code object, the kernarg segment, the packet, the queue and two buffers for `printf`.
const OTHER_REGIONS: u64 = 6;

impl<'a> Context<'a> {
    /// Prepares a launch in an address space of its own. The buffers' regions have their indices
    /// as ids.
    pub fn new(
        program: &'a Program,
        dispatch: &'a Dispatch,
        options: &Options,
    ) -> Result<Self, Refusal> {
        let object = &program.object;
        let kernel = object.kernel(&dispatch.kernel);
        let kernel = kernel.ok_or_else(|| Refusal::NoKernel(dispatch.kernel.clone()))?;
        let mut packet = sizes(kernel, dispatch)?;
        packet.check(object.target.processor)?;
        packet.scratch_bytes = packet.scratch_bytes.next_multiple_of(4);
        at_most("buffers", dispatch.buffers.len() as u64, Memory::SLOTS - OTHER_REGIONS)?;

        let mut memory = Memory::default();
        let addresses = map_buffers(dispatch, &mut memory, options.straddle)?;
        // The image is relocated for its address, so that is chosen first. Any image fits a slot.
        let base = memory.free_address(0, false)?;
        let image = match &dispatch.image {
            Some(earlier) => earlier.clone(),
            None => with_variables(object.image(base)?, dispatch, &memory).into(),
        };
        memory.map(base, NewRegion::holding(RegionKind::Image, "the code object", image))?;
        packet.descriptor = base.wrapping_add(kernel.descriptor_address);

        let services = Services::for_kernel(kernel, &mut memory)?;
        let queue = NewRegion::holding(RegionKind::Queue, "the queue", queue());
        packet.queue = memory.allocate(queue, false)?.base;
        let kernarg = kernarg_segment(kernel, dispatch, &addresses, &services, packet.queue);
        let mut add = |kind, name, bytes: Vec<u8>| {
            memory.allocate(NewRegion::holding(kind, name, bytes), false).map(|it| it.base)
        };
        packet.kernarg = add(RegionKind::Kernarg, "the kernarg segment", kernarg)?;
        let bytes = packet.to_bytes().into();
        packet.address = add(RegionKind::DispatchPacket, "the dispatch packet", bytes)?;

        let machine = Machine::new(object.target, kernel.wave_size());
        let code = Arc::new(Code::decode(program, base, machine));
        let loaded = LoadedKernel { program, kernel: Cow::Borrowed(kernel), base, machine, code };
        let mut context = Self::start(loaded, memory, &packet, options.entry);
        context.buffers = &dispatch.buffers;
        context.sample = dispatch.sample.as_deref();
        context.services = services;
        Ok(context)
    }

    /// Adds the named buffers, as they now stand, to an outcome.
    pub fn finish(self, mut outcome: Outcome) -> Outcome {
        outcome.approximation = super::approximation::note(&self);
        let printed = self.services.take_printed(&self.program.object);
        // A failed `assert` says what it is on standard error, and then traps.
        let trap = outcome.diagnostics.iter_mut().find(|it| it.code == TRAP.name);
        if let Some((trap, complaint)) = trap.zip(printed.last_error) {
            trap.message = format!("{}: {}", trap.message, complaint.trim());
        }
        outcome.printed = printed.text;
        let variables: Vec<_> = self.buffers.iter().map(|it| self.variable_now(it)).collect();
        // Even after a cancel this hands back the copies that the next launch can use.
        for region in self.memory.into_regions().filter_map(Arc::into_inner) {
            match region.kind {
                RegionKind::Buffer(_) => {
                    outcome.addresses.push(region.base);
                    outcome.written.push(region.written());
                    outcome.updated.push(region.has_atomics());
                    outcome.buffers.extend(region.into_data());
                }
                RegionKind::Image if region.has_stores() => outcome.image = region.into_data(),
                _ => {}
            }
        }
        for (index, variable) in variables.into_iter().enumerate() {
            if let Some((bytes, written, has_atomics)) = variable {
                outcome.buffers[index] = bytes;
                outcome.written[index] = written;
                outcome.updated[index] = has_atomics;
            }
        }
        if outcome.end == End::Cancelled {
            outcome.buffers.clear();
        }
        outcome
    }

    /// What a variable holds, which of its bytes were stored to, and whether by atomics, if any were.
    fn variable_now(&self, buffer: &Buffer) -> Option<(Data, ByteSet, bool)> {
        let start = buffer.variable.as_ref()?.address;
        let bytes = start..start + buffer.bytes.len() as u64;
        let image = self.memory.find(self.image_base)?;
        let written: ByteSet = bytes.clone().map(|offset| image.is_written(offset)).collect();
        (!written.is_empty()).then(|| (image.contents(bytes).into(), written, image.has_atomics()))
    }
}

/// Gives each buffer a region and the pointers that it holds their values, and returns the addresses.
fn map_buffers(
    dispatch: &Dispatch,
    memory: &mut Memory,
    straddle: bool,
) -> Result<Vec<u64>, Refusal> {
    let region = |index: usize, contents: Data| {
        let Buffer { name, poisoned, earlier_stores, .. } = &dispatch.buffers[index];
        let new = NewRegion::holding(RegionKind::Buffer(index), format!("`{name}`"), contents);
        NewRegion { is_blank: *poisoned, earlier_stores: earlier_stores.clone(), ..new }
    };
    let mut addresses = Vec::new();
    for (index, buffer) in dispatch.buffers.iter().enumerate() {
        addresses.push(memory.allocate(region(index, buffer.bytes.clone()), straddle)?.base);
    }
    let holders: BTreeSet<usize> = dispatch.pointers.iter().filter_map(|it| it.holder).collect();
    for index in holders {
        let pointers = Pointer::held_by(Some(index), &dispatch.pointers, &addresses);
        memory.unmap(addresses[index]);
        memory.map(
            addresses[index],
            region(index, dispatch.buffers[index].bytes.patched(pointers)),
        )?;
    }
    Ok(addresses)
}

/// The image, with what the launch gives its variables. Their own regions only carry that.
fn with_variables(mut image: Vec<u8>, dispatch: &Dispatch, memory: &Memory) -> Vec<u8> {
    for (buffer, region) in dispatch.buffers.iter().zip(memory.regions()) {
        if let Some(variable) = buffer.variable.as_ref().filter(|it| it.is_set) {
            put(&mut image, variable.address as usize, &region.contents(0..region.bytes));
        }
    }
    image
}

/// The launch's packet, with no addresses yet.
fn sizes(kernel: &Kernel, dispatch: &Dispatch) -> Result<Packet, Refusal> {
    let mut grid = [0; 3];
    for (axis, workitems) in grid.iter_mut().enumerate() {
        let wanted = u64::from(dispatch.grid[axis]) * u64::from(dispatch.workgroup[axis]);
        at_most("work-items along an axis", wanted, u32::MAX.into())?;
        *workitems = wanted as u32;
    }
    let stack_bytes = if kernel.descriptor.uses_dynamic_stack() { STACK_BYTES } else { 0 };
    Ok(Packet {
        grid,
        workgroup: dispatch.workgroup,
        lds_bytes: kernel.lds_bytes().saturating_add(dispatch.lds_bytes),
        scratch_bytes: kernel.scratch_bytes().saturating_add(stack_bytes),
        ..Packet::default()
    })
}

/// The arguments, with the addresses that only the device knows.
fn kernarg_segment(
    kernel: &Kernel,
    dispatch: &Dispatch,
    addresses: &[u64],
    services: &Services,
    queue: u64,
) -> Vec<u8> {
    let mut segment = dispatch.kernarg.clone();
    for (offset, address) in Pointer::held_by(None, &dispatch.pointers, addresses) {
        put(&mut segment, offset, &address);
    }
    for argument in kernel.args() {
        let offset = argument.offset as usize;
        match Hidden::of(&argument.value_kind).map(|hidden| hidden.value) {
            Some(HiddenValue::SharedBase) => {
                put(&mut segment, offset, &SHARED_APERTURE.to_le_bytes()[4..])
            }
            Some(HiddenValue::PrivateBase) => {
                put(&mut segment, offset, &PRIVATE_APERTURE.to_le_bytes()[4..])
            }
            Some(HiddenValue::Queue) => put(&mut segment, offset, &queue.to_le_bytes()),
            Some(service) => services
                .address(service)
                .into_iter()
                .for_each(|it| put(&mut segment, offset, &it.to_le_bytes())),
            None => {}
        }
    }
    segment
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
