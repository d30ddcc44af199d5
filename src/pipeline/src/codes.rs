//! The pipeline's own kinds of finding, and the catalogue of those of every stage.

use super::config::BAD_CONFIG;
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

pub const UNUSED_DEFINE: Code = Code {
    name: "unused-define",
    summary: "A `-D`, or a launch file's `define`, has no effect.",
    explanation: "The source, its includes and the launch file never mention the name, so the \
        result is that of a build without it. It is most likely misspelt.",
};

pub const UNKNOWN_CODE: Code = Code {
    name: "unknown-code",
    summary: "A silenced code does not exist.",
    explanation: "A `wavebench: silence` comment, or the launch file's `silence` key, names a code \
        that no finding has, so it silences nothing. `wavebench explain` lists the codes.",
};

pub const BAD_REFERENCE: Code = Code {
    name: "bad-reference",
    summary: "The launch's reference kernel gave no results to compare with.",
    explanation: "The reference is built for the same target and run with the same arguments on the \
        same device, or on the emulator if it has static errors. The findings beside this one say why it \
        failed. A kernel cannot be its own reference on the same grid, since it always agrees with \
        itself; to compare with an earlier version, keep a copy of the file, or pin a save.",
};

pub const KEPT_OFF_GPU: Code = Code {
    name: "kept-off-gpu",
    summary: "The launch was not sent to the GPU.",
    explanation: "A broken kernel can hang a GPU or the desktop on it. A kernel with a static error, \
        a guessed launch, and under `--device both` a launch that faults or hangs on the emulator, \
        therefore stay on the emulator. `--force` sends them anyway. A missing wait or wait state \
        counts only if its value can reach an address, a branch or EXEC.",
};

pub const NO_ESTIMATE: Code = Code {
    name: "no-estimate",
    summary: "The launch's time on a GPU could not be estimated.",
    explanation: "An estimate needs a few workgroups that the emulator can run to their end, within \
        the limits that the message gives. It is an error if `--gpu`, or `gpu` in the launch file, \
        names a model of another processor than the kernel's.",
};

pub const BAD_BASELINE: Code = Code {
    name: "bad-baseline",
    summary: "The file given to `--baseline` does not build.",
    explanation: "It is built with the same target, defines and launch file as the kernel. Run \
        `wavebench check` on it to see why it fails.",
};

pub const DEVICES_DIFFER: Code = Code {
    name: "devices-differ",
    summary: "The emulator and the GPU gave different results.",
    explanation: "They are compared within each buffer's `tolerance`. Races, the order of atomics, \
        missing waits and approximate instructions such as `v_rcp_f32` can all differ. If none \
        applies, the emulator is wrong: please report it, with `wavebench doctor --self-test`.",
};

pub const ENTRIES_DIFFER: Code = Code {
    name: "entries-differ",
    summary: "The two entries of a preloading kernel gave different results.",
    explanation: "Firmware that preloads starts at byte 256 with the SGPRs filled. Older firmware \
        starts at byte 0, and the code there must load the same arguments into the same SGPRs.",
};

pub const NO_EFFECT: Code = Code {
    name: "sweep-no-effect",
    summary: "A swept symbol changes neither the code nor the launch.",
    explanation: "Either the name is misspelt, or these values all lead to the same code, as when \
        the symbol is used only in an arm of a conditional that is not assembled.",
};

pub const INPUT_CHANGED: Code = Code {
    name: "sweep-input-changed",
    summary: "A file changed during a sweep, which stopped so as not to mix two revisions.",
    explanation: "A sweep reads an assembly source, its `.include` files, the launch file and its \
        data once, so you may go on editing those. A change to any other input, such as a compiled \
        source or a C header, ends it. The rows that it shows are all from before the change.",
};

/// The codes under a title for each stage.
pub fn by_stage() -> [(&'static str, Vec<Code>); 7] {
    [
        ("Building", [toolchain::CODES, &[UNUSED_DEFINE, NO_KERNEL]].concat()),
        ("Static checks", analysis::codes().copied().collect()),
        (
            "Launching",
            [
                launch::CODES,
                &[
                    python::PYTHON_LAUNCH_FILE,
                    GUESSED_LAUNCH,
                    BAD_REFERENCE,
                    NO_EFFECT,
                    INPUT_CHANGED,
                ],
            ]
            .concat(),
        ),
        (
            "Emulating",
            emulator::FAULTS
                .iter()
                .chain(inspect::codes())
                .chain(&[emulator::APPROXIMATE, ENTRIES_DIFFER, NO_ESTIMATE])
                .copied()
                .collect(),
        ),
        ("On a GPU", [device::CODES, &[KEPT_OFF_GPU, DEVICES_DIFFER]].concat()),
        ("In other programs", driver::CODES.to_vec()),
        (
            "wavebench itself",
            vec![NOT_FOUND, BAD_BASELINE, UNKNOWN_CODE, BAD_CONFIG, USAGE, INTERNAL],
        ),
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
