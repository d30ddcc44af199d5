//! Choosing what runs, and starting and stopping it.

use super::BROKEN;
use crate::tui::testing::Workbench;

#[test]
fn a_long_run_shows_progress_and_can_be_cancelled() {
    let mut bench = Workbench::sample("saxpy");
    let source = bench.file("k.s");
    let endless =
        source.replace(".Ldone:", ".Ldone:\n  s_cmp_eq_u32 s7, 3\n  s_cbranch_scc1 .Ldone");
    bench.keys("p").save_outside("k.s", &endless).shows("paused").shows("(stale)");
    bench.press_until('r', "█████████░░░ 3/4 workgroups").shows("c cancels");
    bench.keys("c").shows("cancelled").shows("(stale)");
    bench.save_outside("k.s", &source).keys("p").shows("✓ pass").lacks("(stale)");
}

#[test]
fn right_values_do_not_hide_an_error() {
    let mut bench = Workbench::sample("saxpy");
    let too_weak = bench.lacks("despite").file("k.s").replace("vmcnt(0)", "vmcnt(1)");
    bench.save_outside("k.s", &too_weak).shows("✓ pass  small  emulator  despite 1 error");
}

#[test]
fn the_last_result_stays_while_the_source_is_broken() {
    let mut bench = Workbench::sample("store");
    bench.shows("2 VGPRs · 13 SGPRs · 8 waves/SIMD");
    bench.save_outside("k.s", BROKEN).shows("✗ 1 error").shows("Results (stale)").shows("6.0");
    bench.shows("save 2 in").lacks("waves/SIMD");
}

#[test]
fn keys_choose_the_launch_the_target_and_the_entry() {
    let mut bench = Workbench::sample("store");
    bench.keys("Lseven<enter>").shows("7.5").lacks("six");
    bench.keys("Tgfx90a<enter>").shows("k.s · gfx90a");

    let mut bench = Workbench::sample("saxpy");
    let wrong_prologue = bench.file("k.s").replace("s6, s[0:1], 0x10", "s6, s[0:1], 0x14");
    bench.save_outside("k.s", &wrong_prologue).lacks("✗ mismatch");
    bench.keys(":entry<enter>fall<enter>").shows("fallback entry").shows("✗ mismatch");
}

#[test]
fn a_new_launch_file_starts_from_the_guess() {
    let source = Workbench::sample("store").file("k.s");
    let mut bench = Workbench::open(&[("k.s", &source)]);
    bench.shows("guessed-launch").keys("o<enter>").shows("launches:").keys("w");
    bench.lacks("guessed-launch").shows("unchecked");
}
