//! A program that has been loaded, from which any number of launches may start.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::packet::Refusal;
use crate::instructions::Code;
use crate::memory::Memory;
use crate::state::Machine;
use code_object::{Descriptor, Kernel, Program};

/// A program at its place in an address space. It is decoded once for all its launches.
///
/// The program needs no ELF file behind it: its instructions and its target are enough.
pub struct Module {
    pub program: Arc<Program>,
    /// Where the program's address 0 lies.
    pub base: u64,
    /// For wave32, and for wave64.
    code: [OnceLock<Arc<Code>>; 2],
}

impl Module {
    pub fn new(program: Arc<Program>, base: u64) -> Self {
        Self { program, base, code: Default::default() }
    }

    /// The kernel whose descriptor lies at `address`. Like hardware, this goes by the bytes in
    /// memory. The program adds a name and metadata, if it has them.
    pub fn kernel_at(&self, memory: &Memory, address: u64) -> Result<Cow<'_, Kernel>, Refusal> {
        let object = &self.program.object;
        let bytes = memory.read(address, 64).and_then(|bytes| bytes.try_into().ok());
        let bytes = bytes.ok_or(Refusal::NoDescriptor(address))?;
        let descriptor_address = address.wrapping_sub(self.base);
        let known = object.kernels.iter().find(|it| it.descriptor_address == descriptor_address);
        if let Some(kernel) = known.filter(|it| *it.descriptor.bytes() == bytes) {
            return Ok(Cow::Borrowed(kernel));
        }
        let descriptor = Descriptor::new(bytes, object.target.processor);
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset());
        let last = self.program.code.last();
        let end_of_code = last.map_or(0, |it| it.address + it.instruction.size_bytes());
        Ok(Cow::Owned(Kernel {
            name: known.map_or_else(|| format!("kernel_{address:x}"), |it| it.name.clone()),
            entry,
            end: end_of_code.max(entry),
            descriptor_address,
            descriptor,
            metadata: known.and_then(|it| it.metadata.clone()),
        }))
    }

    pub(super) fn code(&self, machine: Machine) -> Arc<Code> {
        let decode = || Arc::new(Code::decode(&self.program, self.base, machine));
        self.code[usize::from(machine.wave_size == 64)].get_or_init(decode).clone()
    }
}
