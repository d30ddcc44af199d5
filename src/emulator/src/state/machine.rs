//! The kind of GPU that a launch runs on.

use isa::{Processor, Target};

/// What decoding needs to know besides the instruction.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub processor: &'static Processor,
    /// 32 or 64.
    pub wave_size: u32,
    /// Whether SRAM ECC may be on. Code that does not rule it out has to allow for it.
    pub has_sram_ecc: bool,
}

impl Machine {
    /// The machine that code for `target` must be ready for.
    pub fn new(target: Target, wave_size: u32) -> Self {
        let processor = target.processor;
        let has_sram_ecc = processor.has_sramecc && target.sramecc != Some(false);
        Self { processor, wave_size, has_sram_ecc }
    }
}
