//! `wavebench doctor`, and its self-test.

use std::fs;

use super::{Rig, assert_says};
use crate::support::{findings, verdicts};

#[test]
fn doctor_lists_the_gpus_and_says_which_is_used() {
    let rig = Rig::new("gpus=gfx1100,gfx942:xnack-");
    let text = rig.run(&["doctor", "--target=gfx942"]).stdout;
    assert!(text.contains("gfx942:xnack-  Test GPU, 304 compute units"), "{text}");
    assert!(text.contains("Launches for gfx942 run on hip:1."), "{text}");
    assert_eq!(rig.report(&["doctor"])["toolchain"]["target"], "gfx1100");
}

#[test]
fn the_emulator_passes_on_every_generation() {
    let rig = Rig::new("gpus=");
    for target in ["gfx908", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let report = rig.report(&["doctor", "--self-test", "--target", target]);
        assert_eq!(findings(&report), [("no-device", 0)], "{target}: {}", report["diagnostics"]);
        let verdicts = verdicts(&report);
        assert!(verdicts.len() > 35 && verdicts.iter().all(|it| *it == "pass"), "{target}");
    }
}

/// The library's GPU copies `a` to `out`, whatever the kernel.
#[test]
fn the_report_says_where_the_devices_differ() {
    let rig = Rig::new("kernel=copy");
    let report = rig.report(&["doctor", "--self-test"]);
    assert_eq!(report["status"], "failed");
    assert_says(&report, "devices-differ", "on the emulator");
    let written = fs::read_to_string(rig.project.path("wavebench-self-test.txt")).unwrap();
    for part in [
        "HIP 6.3",
        "global          emulator 4 of 4 pass  GPU 1 of 4 pass",
        "launch matrix/mfma_f32: mismatch on hip:0",
    ] {
        assert!(written.contains(part), "no `{part}` in\n{written}");
    }
    assert!(!written.contains('\x1b') && !written.contains("launch global/copy"));
}
