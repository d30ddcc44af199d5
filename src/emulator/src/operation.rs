//! What an instruction is decoded into, once, before a launch.

use isa::Processor;

use super::wave::Wave;

/// A decoded instruction that touches nothing but its own wave's registers, and cannot fail.
///
/// Whatever the instruction's text settles is settled when the closure is made. A closure written
/// inside a multiversioned function takes on that function's host features, so running one costs
/// a single indirect call.
pub type Compute = Box<dyn Fn(&mut Wave) + Send + Sync>;

/// What decoding needs to know besides the instruction.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub processor: &'static Processor,
    /// 32 or 64.
    pub wave_size: u32,
}

/// Why an instruction cannot be emulated. It stops a launch only if a wave reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("the emulator does not have this instruction")]
    Instruction,
    #[error("image, export and graphics instructions are out of scope")]
    Graphics,
    #[error("the emulator does not have this form of its operands")]
    Operands,
    /// Names a modifier or a facility, as in "the emulator does not have *the global data share*".
    #[error("the emulator does not have {0}")]
    Feature(&'static str),
}
