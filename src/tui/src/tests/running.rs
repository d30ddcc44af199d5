//! Choosing what runs, and starting and stopping it.

use super::BROKEN;
use crate::testing::Workbench;

#[test]
fn a_long_run_shows_progress_and_can_be_cancelled() {
    let mut bench = Workbench::sample("saxpy");
    let source = bench.file("k.s");
    let endless =
        source.replace(".Ldone:", ".Ldone:\n  s_cmp_eq_u32 s7, 3\n  s_cbranch_scc1 .Ldone");
    bench.keys("p").save_outside("k.s", &endless).shows("paused").shows("(stale)");
    bench.press_until('r', "█████████░░░ 3 of 4 workgroups").shows("c cancels");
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

#[test]
fn the_top_line_is_green_only_for_everything_as_it_stands() {
    let mut bench = Workbench::sample("store");
    let source = bench.file("k.s");
    let mut top =
        |keys: &str| bench.keys(keys).screen().split("  ").next().unwrap().trim().to_owned();
    assert_eq!(top(""), "✓ pass");
    assert_eq!([top("i;<esc>"), top("w")], ["○ edits not run", "✓ pass"]);
    assert_eq!(
        [top("p"), top("i;<esc>w"), top("p")],
        ["○ last run matched", "○ not launched", "✓ pass"]
    );
    assert_eq!(
        [top("Lseven<enter>"), top("Lall<enter>")],
        ["○ only 1 of 2 launches ran", "✓ pass"]
    );
    assert_eq!(top("agrid<enter><ctrl-u>1<enter>"), "○ matches with changed arguments");
    assert_eq!(top("areset<enter>"), "✓ pass");

    let second = ".text\n.globl b\n.p2align 8\n.type b,@function\nb: s_endpgm\n.rodata\n.p2align 6
        .amdhsa_kernel b\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.amdhsa_accum_offset 4
        .end_amdhsa_kernel\n";
    let launch = bench.file("k.launch.yaml").replace("  - name:", "  - kernel: store\n    name:");
    let mut bench = Workbench::kernel(&format!("{source}{second}"), &launch);
    bench.keys("Kstore<enter>").shows("○ only 1 of 2 kernels ran");
}

#[test]
fn the_top_line_counts_the_errors_beside_a_mismatch() {
    let mut bench = Workbench::sample("bug_hunt");
    let errors = bench.app.model.count(diagnostic::Severity::Error);
    bench.shows(&format!("✗ mismatch, {errors} errors")).shows(&format!("✗ {errors}"));
}

#[test]
fn occupancy_is_that_of_the_launch() {
    let mut bench = Workbench::sample("store");
    let launch = bench.file("k.launch.yaml").replace("  - name:", "  - lds: 65536\n    name:");
    bench.save_outside("k.launch.yaml", &launch).shows("65536 B LDS · 1 wave/SIMD");
    bench.keys("R").shows("as launched: 1 of 8 waves");
}
