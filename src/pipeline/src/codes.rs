//! The catalogue of every kind of finding.

use super::defines::UNUSED_DEFINE;
use super::findings::UNKNOWN_CODE;
use super::reference::BAD_REFERENCE;
use super::running::{DEVICES_DIFFER, ENTRIES_DIFFER, KEPT_OFF_GPU};
use super::sweep::{INPUT_CHANGED, NO_EFFECT};
use diagnostic::Code;

pub const NOT_FOUND: Code = Code {
    name: "not-found",
    summary: "The kernel or launch that was asked for does not exist.",
    explanation: "`--kernel` takes the name after `.amdhsa_kernel`, the metadata's `.name`, a \
        demangled name, or any part of one. `--only` takes the `name` of a launch.",
};

pub const NO_KERNEL: Code = Code {
    name: "no-kernel",
    summary: "The file builds, but holds no kernel.",
    explanation: "A kernel is a label together with an `.amdhsa_kernel` block of the same name. \
        `wavebench new` writes a complete one to start from.",
};

pub const GUESSED_LAUNCH: Code = Code {
    name: "guessed-launch",
    summary: "There is no launch file, so wavebench made up a small launch.",
    explanation: "The guess comes from the metadata: one workgroup of up to 64 work-items, 64 \
        for each integer, 2.0 for each float, and 16,384 elements of `iota` in each buffer. It \
        runs on the emulator only, and has nothing to compare with. What it finds may be the \
        guess's fault, so those findings are warnings, and if it goes wrong the exit status is \
        2. It gives up after two seconds; running past a `--timeout` of your own is the \
        kernel's error. Write `STEM.launch.yaml` beside the source to say what the kernel \
        should do.",
};

pub const USAGE: Code = Code {
    name: "usage",
    summary: "The command could not be carried out.",
    explanation: "Its arguments are wrong, it was interrupted, or it could not write its output. With \
        `--json` a script gets a report even then.",
};

pub const INTERNAL: Code = Code {
    name: "internal-error",
    summary: "wavebench met a bug of its own.",
    explanation: "It says nothing about the kernel. Please report it, with the file that shows it.",
};

/// The codes under a title for each stage.
pub fn by_stage() -> [(&'static str, Vec<Code>); 6] {
    [
        ("Building", [toolchain::CODES, &[UNUSED_DEFINE, NO_KERNEL]].concat()),
        ("Static checks", analysis::codes().copied().collect()),
        (
            "Launching",
            [launch::CODES, &[GUESSED_LAUNCH, BAD_REFERENCE, NO_EFFECT, INPUT_CHANGED]].concat(),
        ),
        (
            "Emulating",
            [emulator::FAULTS, inspect::CODES, &[emulator::APPROXIMATE, ENTRIES_DIFFER]].concat(),
        ),
        ("On a GPU", [device::CODES, &[KEPT_OFF_GPU, DEVICES_DIFFER]].concat()),
        ("wavebench itself", vec![NOT_FOUND, UNKNOWN_CODE, USAGE, INTERNAL]),
    ]
}

/// Every code.
pub fn all() -> impl Iterator<Item = Code> {
    by_stage().into_iter().flat_map(|(_, codes)| codes)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn names_are_unique_and_in_kebab_case() {
        let mut seen = BTreeSet::new();
        for code in super::all() {
            assert!(seen.insert(code.name), "{} is declared twice", code.name);
            assert!(code.name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-')));
        }
    }
}
