//! One launch with its buffers, and its outcome.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ByteSet, Data, Element};
use diagnostic::Diagnostic;

/// How many dimensions HIP says that a launch has, however many it uses.
pub const DIMENSIONS: u32 = 3;

/// One launch, complete but for the addresses of its buffers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dispatch {
    /// The kernel's name.
    pub kernel: String,
    /// In workgroups. No dimension is zero.
    pub grid: [u32; 3],
    /// In work-items. No dimension is zero.
    pub workgroup: [u32; 3],
    /// Dynamic LDS, on top of the kernel's fixed size.
    pub lds_bytes: u32,
    /// The whole segment, with scalars and hidden arguments in place and zero for each pointer.
    pub kernarg: Vec<u8>,
    pub buffers: Vec<Buffer>,
    /// Each place where the device is to put a buffer's address.
    pub pointers: Vec<Pointer>,
    /// Its place among the steps of a launch. Each but the first finds the buffers where the one
    /// before left them.
    pub step: usize,
    /// The loaded code object, if an earlier step has changed its variables.
    pub image: Option<Data>,
    /// The only workgroups to emulate, by their places in dispatch order, in that order.
    pub sample: Option<Vec<u64>>,
}

/// Global memory that a kernel gets a pointer to.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: String,
    pub element: Element,
    /// Row-major. Its product is the number of elements.
    pub shape: Vec<usize>,
    /// The contents before the launch.
    pub bytes: Data,
    /// Whether it was given no contents, and holds [`Element::poison`].
    pub poisoned: bool,
    /// The bytes that earlier steps have stored to, if the device could tell.
    pub earlier_stores: Option<Arc<ByteSet>>,
    /// Present if it is a device variable, and so lies in the code object.
    pub variable: Option<Variable>,
}

/// Where a device variable is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub symbol: String,
    /// In the code object.
    pub address: u64,
    /// Whether the launch gives it contents, in place of those that it is loaded with.
    pub is_set: bool,
}

/// Eight bytes that are to hold an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    /// The buffer that has those bytes, unless the kernarg segment does.
    pub holder: Option<usize>,
    pub offset: usize,
    /// The buffer that it points into, and how many bytes in.
    pub buffer: usize,
    pub skipped_bytes: u64,
}

/// One step of a launch, as it ran.
#[derive(Clone, Debug)]
pub struct StepRun {
    /// With the buffers as the step before left them.
    pub dispatch: Dispatch,
    pub end: End,
    pub instructions: Option<u64>,
    pub seconds: f64,
}

/// What a launch left behind.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub end: End,
    /// The contents afterwards, in the order of [`Dispatch::buffers`]. Empty if they were lost.
    pub buffers: Vec<Data>,
    /// Where each lay.
    pub addresses: Vec<u64>,
    /// The loaded code object, if the kernel stored to it and the device can tell.
    pub image: Option<Data>,
    /// Those that ran, if the launch has steps.
    pub steps: Vec<StepRun>,
    /// Which bytes of each buffer were stored to. Empty if the device cannot tell.
    pub written: Vec<ByteSet>,
    /// Whether atomics reached each buffer. Empty if the device cannot tell.
    pub updated: Vec<bool>,
    /// The bytes stored to in the poisoned buffers alone, where a second run has shown it.
    pub inferred: Vec<Option<ByteSet>>,
    pub diagnostics: Vec<Diagnostic>,
    /// What the kernel printed, if the device can tell.
    pub printed: String,
    /// A note for beside an inexact comparison, if the device only approximates the hardware.
    pub approximation: Option<Diagnostic>,
    /// Wave-instructions executed, if the device counts them.
    pub instructions: Option<u64>,
    /// Bytes that active lanes loaded from and stored to global memory, if counted.
    pub bytes_moved: Option<u64>,
    /// The execution alone.
    pub seconds: f64,
}

/// How a launch ended. Each end but the first and the last two comes with a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Finished,
    Fault,
    Timeout,
    /// The device could not run it: an instruction that the emulator lacks, a lost connection.
    Unsupported,
    /// It was getting on, but needs more time or memory than there is.
    TooLarge,
    /// A sample's workgroups wait for others that are not in it.
    Waiting,
    Cancelled,
}

impl Dispatch {
    /// How many workgroups the whole grid has.
    pub fn workgroups(&self) -> u64 {
        self.grid.iter().fold(1, |all, &size| u64::saturating_mul(all, size.into()))
    }
}

impl Pointer {
    /// What it holds, given where each buffer lies.
    pub fn value(&self, addresses: &[u64]) -> Option<[u8; 8]> {
        Some(addresses.get(self.buffer)?.wrapping_add(self.skipped_bytes).to_le_bytes())
    }

    /// The offset and the value of each of these pointers that `holder` has.
    pub fn held_by(
        holder: Option<usize>,
        pointers: &[Self],
        addresses: &[u64],
    ) -> Vec<(usize, [u8; 8])> {
        let held = pointers.iter().filter(|pointer| pointer.holder == holder);
        held.filter_map(|pointer| Some((pointer.offset, pointer.value(addresses)?))).collect()
    }
}

impl Buffer {
    /// One that starts with these contents.
    pub fn new(name: impl Into<String>, element: Element, shape: Vec<usize>, bytes: Data) -> Self {
        let name = name.into();
        Self { name, element, shape, bytes, poisoned: false, earlier_stores: None, variable: None }
    }

    /// An element as the user would write it: `y[3]`, or `c[1, 2]`.
    pub fn label(&self, index: usize) -> String {
        label(&self.name, &self.shape, index)
    }

    /// How many elements it holds.
    pub fn count(&self) -> usize {
        self.element.count_in(self.bytes.len())
    }
}

/// The element at `index` of a row-major array, as in `c[1, 2]`.
pub fn label(name: &str, shape: &[usize], mut index: usize) -> String {
    let mut indices = vec![0; shape.len()];
    for (slot, &extent) in indices.iter_mut().zip(shape).rev() {
        *slot = index % extent.max(1);
        index /= extent.max(1);
    }
    format!("{name}{indices:?}")
}

impl Outcome {
    /// A launch that gave no results, and why.
    pub fn stopped(end: End, finding: Diagnostic) -> Self {
        Self { end, diagnostics: vec![finding], ..Self::default() }
    }
}
