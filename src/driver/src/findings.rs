//! The findings that only a run on the virtual GPU has.

use diagnostic::Code;

/// Every kind of finding that this crate raises.
pub const CODES: &[Code] = &[DRIVER_LACKS, UNFINISHED_LAUNCH, GPU_UNUSED];

pub const DRIVER_LACKS: Code = Code {
    name: "driver-lacks",
    summary: "The program asked for something that the virtual GPU does not have.",
    explanation: "The finding names the ioctl or the packet. A refused ioctl is a warning, since the \
        program gets an error and may do without. A refused packet stops its queue. Sharing memory \
        between processes, graphics interop, debugging and performance counters are not provided.",
};

pub const UNFINISHED_LAUNCH: Code = Code {
    name: "unfinished-launch",
    summary: "A kernel was still running when its process ended.",
    explanation: "The launch was abandoned, and the sanitizer's findings with it. Wait for the GPU \
        before exiting. If the kernel never ends, `--timeout SECONDS` shows where it spins.",
};

pub const GPU_UNUSED: Code = Code {
    name: "gpu-unused",
    summary: "The program launched no kernel on the virtual GPU, so nothing was checked.",
    explanation: "`wavebench exec` stands in for the kernel driver alone, and the program still needs \
        AMD's HIP runtime. It reaches the program through `LD_PRELOAD`, so it misses one that is \
        static or setuid, or whose environment was cleared on the way.",
};
