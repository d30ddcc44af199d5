//! The kernarg pane.

use crate::testing::Workbench;

/// Puts the cursor on the first line that holds `text`.
pub fn go_to<'a>(bench: &'a mut Workbench, text: &str) -> &'a mut Workbench {
    let line = bench.file("k.s").lines().position(|line| line.contains(text)).unwrap() + 1;
    bench.keys(&format!("1g{line}<enter>"))
}

#[test]
fn arguments_entry_registers_and_strips() {
    let mut bench = Workbench::sample("saxpy");
    insta::assert_snapshot!("stacked", bench.keys("2").pane());
    insta::assert_snapshot!("in_a_column", bench.resize(160, 30).pane());
    insta::assert_snapshot!("on_rdna", Workbench::sample("saxpy_gfx1201").keys("2").pane());
}

#[test]
fn the_sgprs_follow_the_cursor() {
    let mut bench = Workbench::sample("saxpy");
    insta::assert_snapshot!(go_to(bench.resize(140, 44), "v_fmac_f32").keys("2").pane());
    go_to(&mut bench, "s_load_dwordx2 s[4:5]")
        .shows("without preloading")
        .shows("s0 kernarg─y███████·");
    go_to(&mut bench, ".Lbody:").shows("x███████a███wgx─").lacks("  s8 n░░░");

    let sometimes = bench.file("k.s").replace("  v_fmac", "  s_mov_b32 s8, 0\n  v_fmac");
    go_to(bench.save_outside("k.s", &sometimes), "s_endpgm").shows("s8?").shows("s8 n???");
}

#[test]
fn selecting_an_argument_marks_its_loads_and_uses() {
    let mut bench = Workbench::sample("saxpy");
    bench.resize(150, 44).lacks("uses y").keys("2").shows("loads y, if it is not preloaded");
    assert_eq!(bench.screen().matches("uses y").count(), 2);
    bench.keys("<end>").lacks("uses y").shows("loads n").shows("uses n");
    bench.keys("<enter><enter>").shows("which reads n").keys("1").lacks("uses n");
    bench.keys("2<space>1").shows("uses n");
}

#[test]
fn a_save_says_what_moved() {
    let mut bench = Workbench::sample("saxpy");
    let longer = bench.lacks("moved").file("k.s").replace("preload_length 5", "preload_length 6");
    bench.save_outside("k.s", &longer).shows("moved: workgroup id x: s7 to s8; n: s8 to s7");
    bench.keys("r").shows("moved");
    bench.save_outside("k.s", &longer.replace("s_endpgm", "s_endpg")).shows("Kernarg (stale)");
    bench.save_outside("k.s", &format!("{longer}\n")).lacks("moved");
}

#[test]
fn the_plan_says_what_reordering_would_gain() {
    let mut bench = Workbench::sample("mfma_tile");
    insta::assert_snapshot!(bench.resize(140, 44).keys("2v").pane());
    bench.keys("<enter>").shows("loads a");
}
