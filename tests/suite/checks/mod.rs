//! The static checks against clang: its output must be silent, and must not be once a wait is cut.
//!
//! docs/contributing/testing.md tells how to run more than the quick slice.

mod handoffs;
mod mutation;

use std::process::Command;

use serde_json::Value;

use crate::differential::MACHINES;
use crate::support::{Project, Ran};

/// clang's assembly for `idioms.cl`.
fn idioms(target: &str, wave_size: u32, level: u64) -> String {
    let project = Project::new();
    project.write("idioms.cl", include_str!("idioms.cl"));
    let wave = if wave_size == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" };
    let flags = format!(
        "--target=amdgcn-amd-amdhsa -cl-std=CL2.0 -nogpulib -mcpu={target} {wave} -O{level} \
         -DWAVE={wave_size} -S idioms.cl -o -"
    );
    let mut clang = Command::new("clang-22");
    let ran = Ran::of(clang.args(flags.split(' ')).current_dir(project.path("")));
    assert_eq!(ran.status, 0, "{flags}: {}", ran.stderr);
    ran.stdout
}

/// The errors and warnings that `wavebench check` gives, and the notes about what clang pads.
fn complaints(assembly: &str) -> Vec<Value> {
    let project = Project::new();
    project.write("k.s", assembly);
    let report = project.report(&["check", "k.s"]);
    let findings = report["diagnostics"].as_array().unwrap().iter();
    findings
        .filter(|finding| {
            finding["severity"] != "note"
                || ["unsafe-replay", "disputed-wait-states"].iter().any(|it| finding["code"] == *it)
        })
        .cloned()
        .collect()
}

/// Whether to take every machine and every mutant, and not only a slice.
fn is_thorough() -> bool {
    std::env::var_os("CHECKS_THOROUGH").is_some()
}

#[test]
#[ignore = "needs clang-22"]
fn matrix_lds_atomic_and_buffer_kernels_from_clang_are_silent() {
    let every = MACHINES.iter();
    let every = every.flat_map(|&(target, wave)| (0..4).map(move |level| (target, wave, level)));
    // Unoptimised, clang 22 writes a scaled MFMA that its own assembler refuses.
    let every = every.filter(|&(target, _, level)| (target, level) != ("gfx950", 0));
    let slice = vec![("gfx908", 64, 3), ("gfx1012", 32, 1), ("gfx1100", 64, 2)];
    let mut wrong = Vec::new();
    for (target, wave, level) in if is_thorough() { every.collect() } else { slice } {
        wrong.extend(complaints(&idioms(target, wave, level)).iter().map(|it| {
            format!("{target} wave{wave} -O{level}, line {}: {}", it["line"], it["message"])
        }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
