//! What the preloaded library and the server agree on. Both are built from this file.

#![allow(dead_code)]

/// Names a folder that holds [`SOCKET`], [`TOPOLOGY`], [`GPU_NAME`] and [`GPU_FAMILY`].
pub const FOLDER_VARIABLE: &str = "WAVEBENCH_VIRTUAL_GPU";
pub const SOCKET: &str = "socket";
/// Stands for the driver's folder in `/sys`.
pub const TOPOLOGY: &str = "topology";
pub const GPU_NAME: &str = "name";
/// libdrm's number for the family, in decimal.
pub const GPU_FAMILY: &str = "family";
/// The last render node that ROCr accepts, which leaves a real GPU's to the desktop.
pub const RENDER_MINOR: i32 = 255;
/// How fast the GPU's timestamps count.
pub const GPU_CLOCK_HZ: u64 = 100_000_000;

/// A pointer into one of this many latest frees is known to be stale.
pub const REMEMBERED_FREES: usize = 1024;

/// More than any ioctl that is answered takes.
pub const ARGUMENT_BYTES: usize = 128;

/// A request, or its answer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Message {
    /// In a request, one of the constants below. In an answer, an `errno` or 0.
    pub kind: u32,
    pub ioctl: u32,
    pub address: u64,
    pub bytes: u64,
    pub arguments: [u8; ARGUMENT_BYTES],
}

impl Message {
    /// A process's first. It comes with two descriptors: the file that is to hold device memory,
    /// and `/proc/self/mem`. Its connection is then silent, and closes when either side ends.
    pub const OPEN: u32 = 1;
    /// If it is made for an allocation, `bytes` and any `address` are what the program asked for.
    pub const IOCTL: u32 = 2;
    /// The code object in the `bytes` at `address` is about to be loaded.
    pub const CODE_OBJECT: u32 = 3;
    /// A queue may have work. This has no answer.
    pub const RING: u32 = 4;

    pub fn new(kind: u32) -> Self {
        Self { kind, ioctl: 0, address: 0, bytes: 0, arguments: [0; ARGUMENT_BYTES] }
    }

    #[allow(unsafe_code)]
    pub fn as_bytes(&mut self) -> &mut [u8; size_of::<Self>()] {
        // SAFETY: it holds only integers, with no padding.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }
}
