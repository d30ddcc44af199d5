//! Why a wave cannot go on, as a value.

use diagnostic::Site;

/// Why a wave cannot go on. It is boxed to keep the results of instructions small.
pub type Stop = Box<(Cause, u64)>;

/// A wave that cannot go on. It stands just before the instruction at fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub cause: Cause,
    /// The index of the instruction at fault.
    pub pc: usize,
    /// If that has no line of its own, the innermost call on the way to it that has.
    pub caller: Option<usize>,
    pub site: Site,
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    WildAddress {
        kind: AccessKind,
        address: u64,
    },
    ScratchOverrun {
        kind: AccessKind,
        offset: i64,
    },
    /// `FLAT_SCRATCH` does not point at the wave's scratch.
    ScratchUnset,
    MisalignedAtomic {
        address: u64,
        bytes: u32,
    },
    BadJump {
        address: u64,
    },
    RanOffEnd,
    Undecodable,
    /// `s_trap` with this id, or else a halt.
    Trap {
        id: Option<u8>,
    },
    Deadlock,
    Unsupported(Unsupported),
}

impl Cause {
    /// Says which lanes are to blame; none, if it is the wave as a whole.
    #[cold]
    pub fn in_lanes(self, lanes: u64) -> Stop {
        Box::new((self, lanes))
    }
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

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

impl AccessKind {
    /// What a message says that it does.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Load => "reads",
            Self::Store => "writes",
            Self::Atomic => "updates",
        }
    }
}
