//! What the two ways of using LLVM have in common: its library in a worker, or its programs.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::process::{Failure, Output};
use crate::cancel::Cancel;
use crate::isa::{Generation, Target};

pub const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// All that LLVM needs to know beside the text or the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub target: Target,
    /// The code object version.
    pub version: u32,
    pub wave_size: u32,
    /// Whether 16-bit operands name halves of registers, on gfx11 and later.
    pub halves: bool,
}

/// One instruction's length in bytes and its text, which is empty for a word that is none.
pub type Decoded = (usize, String);

/// Turns text into a relocatable object, and code back into text. Both kinds give the same.
pub trait Assembler: Send {
    /// The library or program.
    fn path(&self) -> &Path;

    fn is_in_process(&self) -> bool;

    /// Gets ready for a call without waiting.
    fn warm_up(&mut self) {}

    fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Output, Failure>;

    /// Decodes from the start of `code`, for at least `wanted` bytes.
    fn disassemble(
        &mut self,
        code: &[u8],
        wanted: usize,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Decoded>, Failure>;
}

impl Settings {
    /// The settings of a source that states none.
    pub fn plain(target: Target) -> Self {
        let version = if target.processor.is_generic() { 6 } else { 5 };
        Self { target, version, wave_size: target.processor.default_wave_size(), halves: true }
    }

    /// LLVM's subtarget features, such as `-xnack`.
    pub fn features(&self) -> Vec<String> {
        let generation = self.target.processor.generation;
        let switches = [
            ("sramecc", self.target.sramecc),
            ("xnack", self.target.xnack),
            ("wavefrontsize32", (generation > Generation::Gfx9).then_some(self.wave_size == 32)),
            ("wavefrontsize64", (generation > Generation::Gfx9).then_some(self.wave_size == 64)),
            ("real-true16", (generation >= Generation::Gfx11).then_some(self.halves)),
        ];
        let sign = |on| if on { '+' } else { '-' };
        switches.iter().filter_map(|(name, on)| Some(format!("{}{name}", sign((*on)?)))).collect()
    }

    /// Whether an object is for this target. An LLVM that does not know a processor may only warn.
    pub fn describes(&self, object: &[u8]) -> bool {
        const ELF_FLAGS_OFFSET: usize = 48;
        object.get(ELF_FLAGS_OFFSET) == Some(&self.target.processor.elf_mach)
    }
}

/// Checks that an assembler knows a target by giving it a tiny kernel. Version numbers prove
/// nothing, since vendors number their own and a build may leave AMDGPU out.
pub fn probe(
    assembler: &mut dyn Assembler,
    target: Target,
    cancel: &Cancel,
) -> Result<(), Failure> {
    let settings = Settings::plain(target);
    match assembler.assemble(".text\nk:\ns_endpgm\n", settings, cancel)?.product {
        Some(object) if settings.describes(&object) => Ok(()),
        _ => Err(Failure::Unusable(format!("does not know {}", target.processor.name))),
    }
}
