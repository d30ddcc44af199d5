//! The statistics, on times that the library makes up.

use serde_json::Value;

use super::{LAUNCH, Rig, each, store};
use crate::pty::Pty;
use crate::support::verdicts;

const BENCH: &[&str] = &["bench", "k.s"];

#[track_caller]
fn assert_near(value: &Value, expected: f64, share: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() <= share, "{value} is not {expected}");
}

#[test]
fn outliers_are_counted_and_move_neither_median_nor_spread() {
    let report = Rig::new("us=100 jitter_us=1 outlier_every=9").report(BENCH);
    let timing = &report["launches"][0]["timing"];
    assert_near(&report["launches"][0]["seconds"], 100e-6, 0.011);
    assert_near(&timing["spread"], 1e-6, 0.6);
    assert_near(&timing["max"], 50e-3, 0.001);
    let runs = timing["runs"].as_u64().unwrap();
    let outliers = timing["outliers"].as_u64().unwrap();
    assert!(runs >= 10 && (runs / 9..=runs.div_ceil(9)).contains(&outliers), "{timing}");
}

#[test]
fn a_ramp_is_waited_out_even_if_it_outlasts_the_warm_up() {
    for script in ["us=100 ramp_ms=400", "us=100 ramp_ms=900"] {
        let report = Rig::new(script).report(BENCH);
        assert_near(&report["launches"][0]["timing"]["median"], 100e-6, 1e-4);
        assert_eq!(each(&report, "timing/steady"), "true");
    }
}

#[test]
fn a_time_that_never_settles_is_marked() {
    let text = Rig::new("drift=0.005").run(BENCH).stdout;
    assert!(text.contains("  ~") && text.contains("still drifting"), "{text}");
}

#[test]
fn stated_work_gives_rates() {
    let rig = Rig::new("us=10");

    rig.project
        .write("k.launch.yaml", LAUNCH.to_owned() + "    work: {bytes: 4e6, flops: N * 3e8}\n");
    let report = rig.report(BENCH);
    assert_eq!(verdicts(&report), ["pass"]);
    assert_near(&report["launches"][0]["bytes_per_second"], 400e9, 1e-4);
    assert_near(&report["launches"][0]["flops_per_second"], 30e12, 1e-4);
}

#[test]
fn the_emulator_counts_the_work_and_gives_no_time() {
    let rig = Rig::new("us=1");
    rig.project.write("k.s", store().replace("v_mov_b32 v1, s6", "v_fma_f32 v1, s6, 1.0, 0"));
    let report = rig.report(&["bench", "k.s", "--device=both"]);
    let [emulated, timed] = [0, 1].map(|index| &report["launches"][index]);
    assert_eq!((&emulated["instructions"], emulated.get("timing")), (&7.into(), None));
    assert!(timed["estimate"].is_object() && timed["estimate"] == emulated["estimate"], "{report}");
    // It loads 12 bytes of arguments, and stores 4.
    assert_near(&timed["bytes_per_second"], 16e6, 1e-4);
    assert_near(&timed["flops_per_second"], 2e6, 1e-4);
    let text = rig.run(&["bench", "k.s", "--device=emu"]).stdout;
    assert!(text.contains("and not from a GPU") && !text.contains("time"));
}

#[test]
fn a_wrong_kernel_is_not_timed() {
    let report = Rig::new("kernel=wrong").report(BENCH);
    assert_eq!((verdicts(&report), each(&report, "timing")), (vec!["mismatch"], "-".into()));
}

#[test]
fn the_workbench_says_whether_a_change_is_beyond_the_noise() {
    let rig = Rig::new("us=100 jitter_us=4");
    let mut screen = Pty::spawn(&rig.command(&["k.s"]), 150, 50);
    screen.wait_for("µs in one run").send("F").wait_for("% over");
    screen.send("*").wait_for("this is the baseline");
    rig.script("us=101 jitter_us=4").save();
    screen.wait_for("time, within the noise");
    rig.script("us=50").save();
    screen.wait_for("time, beyond the noise").wait_for("50.00 µs ±0.0%");
    screen.send("H").wait_for("History of six").wait_for("*1");
}
