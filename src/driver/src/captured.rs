//! What the tap saw of a program.

use std::path::PathBuf;
use std::sync::Arc;

use code_object::CodeObject;
use diagnostic::Diagnostic;
use dispatch::Pointer;

/// The most that the memory of one recorded launch may take.
pub const MOST_CAPTURED_BYTES: u64 = 2 << 30;

/// All launches, in brief.
#[derive(Debug, Default)]
pub struct Tapped {
    /// In the order of their first launches.
    pub launches: Vec<Noticed>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Launches of one kernel that followed each other with the same sizes, whatever others came between.
#[derive(Clone, Debug)]
pub struct Noticed {
    /// As its source has it. A second kernel of the same name gets `-2`.
    pub name: String,
    /// The place of the first among that kernel's launches, counted from 1.
    pub first: u64,
    pub count: u64,
    /// In workgroups.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Dynamic LDS alone.
    pub lds_bytes: u32,
    pub was_replaced: bool,
}

/// One launch, with all that it takes to run it again.
pub struct Captured {
    /// Its name and its sizes.
    pub launch: Noticed,
    pub object: Arc<CodeObject>,
    /// The kernel's symbol.
    pub kernel: String,
    /// The segment, as far as the kernel's own arguments go.
    pub kernarg: Vec<u8>,
    pub memory: Vec<Memory>,
    /// Each address in the segment or in that memory. Its own bytes have been zeroed.
    pub pointers: Vec<Pointer>,
    /// Where Triton would keep what it compiled for this program.
    pub triton_cache: PathBuf,
    /// What may keep it from running as it did.
    pub caveats: Vec<String>,
}

/// An allocation, or a device variable.
pub struct Memory {
    /// A variable's symbol.
    pub variable: Option<String>,
    pub before: Vec<u8>,
    /// Absent if the kernel left it as it was, or put addresses in it.
    pub after: Option<Vec<u8>>,
}
