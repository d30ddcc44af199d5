//! What the two ways of using LLVM have in common: its library in a worker, or its programs.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::process::{Failure, Output};
use base::Cancel;
use isa::{Feature, Target, Words};

pub const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// The smallest source that holds code.
pub const PROBE_SOURCE: &str = ".text\nk:\ns_endpgm\n";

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

/// One instruction, as LLVM reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decoded {
    pub length_words: usize,
    pub text: String,
}

/// Turns text into a relocatable object, and code back into text. Both kinds give the same.
pub trait Assembler: Send {
    /// The library or program that disassembles, if it has one.
    fn decoder(&self) -> Option<&Path>;

    /// Gets ready for a call without waiting.
    fn warm_up(&mut self) {}

    fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Output, Failure>;

    /// Decodes the instruction at the start of each run of words, and gives one answer for each.
    fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Option<Decoded>>, Failure>;
}

impl Settings {
    /// The settings of a source that states none.
    pub fn plain(target: Target) -> Self {
        let version = if target.processor.is_generic() { 6 } else { 5 };
        Self { target, version, wave_size: target.processor.default_wave_size(), halves: true }
    }

    /// LLVM's subtarget features, such as `-xnack`.
    pub fn features(&self) -> Vec<String> {
        let switches = [
            ("sramecc", self.target.sramecc),
            ("xnack", self.target.xnack),
            ("wavefrontsize32", self.target.has(Feature::Wave32).then_some(self.wave_size == 32)),
            ("wavefrontsize64", self.target.has(Feature::Wave32).then_some(self.wave_size == 64)),
            ("real-true16", self.target.has(Feature::HalfRegisters).then_some(self.halves)),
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
    let Output { product, log } = assembler.assemble(PROBE_SOURCE, settings, cancel)?;
    let name = target.processor.name;
    match product {
        Some(object) if settings.describes(&object) => Ok(()),
        // A tool that fails without naming the processor or the triple has some other trouble.
        None if !log.contains(name) && !log.contains(TRIPLE) => {
            Err(Failure::Unusable(log.lines().next().unwrap_or("it fails in silence").into()))
        }
        _ => Err(Failure::UnknownTarget(name.into())),
    }
}

/// `s_nop 0`, which every target encodes alike.
pub const S_NOP: u32 = 0xbf80_0000;
