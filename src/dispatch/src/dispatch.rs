//! One launch with its buffers, and its outcome.

use std::ops::Range;
use std::sync::Arc;

use super::Element;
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
}

/// Global memory that a kernel gets a pointer to.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: String,
    pub element: Element,
    /// Row-major. Its product is the number of elements.
    pub shape: Vec<usize>,
    /// The contents before the launch.
    pub bytes: Arc<Vec<u8>>,
    /// Whether it was given no contents, and holds [`Element::poison`].
    pub poisoned: bool,
    /// Where in the kernarg segment its address goes.
    pub pointer_offset: usize,
}

/// What a launch left behind.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub end: End,
    /// The contents afterwards, in the order of [`Dispatch::buffers`]. Empty if they were lost.
    pub buffers: Vec<Vec<u8>>,
    /// Which bytes of each buffer were stored to. Empty if the device cannot tell.
    pub written: Vec<Written>,
    /// The same for the poisoned buffers alone, where a second run has shown it.
    pub inferred: Vec<Option<Written>>,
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

/// How a launch ended. Each end but the first and the last comes with a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Finished,
    Fault,
    Timeout,
    /// The device could not run it: an instruction that the emulator lacks, a lost connection.
    Unsupported,
    Cancelled,
}

/// One bit per byte of a buffer: byte `n` is bit `n % 64` of word `n / 64`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written(pub Vec<u64>);

impl Buffer {
    /// An element as the user would write it: `y[3]`, or `c[1, 2]`.
    pub fn label(&self, index: usize) -> String {
        label(&self.name, &self.shape, index)
    }

    /// How many elements it holds.
    pub fn count(&self) -> usize {
        self.bytes.len() / self.element.size()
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

impl Written {
    /// Whether any of these bytes was stored to.
    pub fn any(&self, mut bytes: Range<usize>) -> bool {
        bytes.any(|byte| self.has(byte))
    }

    /// Whether all of these bytes were stored to.
    pub fn all(&self, mut bytes: Range<usize>) -> bool {
        bytes.all(|byte| self.has(byte))
    }

    /// Whether nothing was stored.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    fn has(&self, byte: usize) -> bool {
        self.0.get(byte / 64).is_some_and(|word| word >> (byte % 64) & 1 != 0)
    }
}

impl FromIterator<bool> for Written {
    fn from_iter<I: IntoIterator<Item = bool>>(bytes: I) -> Self {
        let mut words = Vec::new();
        for (byte, is_written) in bytes.into_iter().enumerate() {
            words.resize(byte / 64 + 1, 0);
            words[byte / 64] |= u64::from(is_written) << (byte % 64);
        }
        Self(words)
    }
}
