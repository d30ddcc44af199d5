//! The findings that only a run of another program has.

use diagnostic::Code;

/// Every kind of finding that this crate raises.
pub const CODES: &[Code] =
    &[DRIVER_LACKS, UNFINISHED_LAUNCH, GPU_UNUSED, CANNOT_CAPTURE, CANNOT_REPLACE];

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

pub const CANNOT_CAPTURE: Code = Code {
    name: "cannot-capture",
    summary: "A launch was not recorded, or its record may not run as the program's did.",
    explanation: "A launch is recorded with every allocation that its arguments and the device \
        variables lead to, whole. These may take 2 GiB in all, so run the program on a smaller problem \
        if it is refused. A framework that cuts tensors from large blocks can be told not to: for \
        PyTorch, set `PYTORCH_NO_HIP_MEMORY_CACHING=1`.\n\n\
        Pointers are found by their values, at multiples of 8 bytes. One that points at managed \
        memory or at a variable is recorded as null. A buffer to which the kernel stores a new address \
        gets no `expect`, since addresses differ from run to run.",
};

pub const CANNOT_REPLACE: Code = Code {
    name: "cannot-replace",
    summary: "A kernel given with `--replace` did not run in place of the program's.",
    explanation: "The runtime fills the kernarg segment for the program's own kernel. So ours must \
        have the same target, may take no more bytes, and must declare its arguments \
        where the program's has them. Its registers, LDS and scratch may differ. After a refusal the \
        program goes on with its own kernel.",
};
