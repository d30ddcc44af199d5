//! The history, from the keyboard. Its times are tested in the suite, with the HIP test library.

use crate::testing::Workbench;

const STORE: &str = include_str!("../../../samples/store.s");
/// It expects nothing, so only a baseline can tell that a save is wrong.
const LAUNCH: &str = "launches:
  - {name: one, grid: 1, workgroup: 1, args: [{name: out, type: f32, count: 1}, {name: value, type: f32, value: 6}]}
";

fn before_the_store(code: &str) -> String {
    STORE.replace("  global_store", &format!("  {code}\n  global_store"))
}

#[test]
fn a_baseline_guards_outputs_and_measures_later_saves() {
    let mut bench = Workbench::kernel(STORE, LAUNCH);
    bench.shows("○ unchecked").keys("*").shows("this is the baseline");
    bench.save_outside("k.s", &before_the_store("v_mov_b32 v1, 0"));
    bench.shows("✗ mismatch").shows("where the baseline has 6");
    bench.save_outside("k.s", &before_the_store("nonsense"));
    bench.save_outside("k.s", &before_the_store(".rept 7\ns_nop 0\n.endr"));
    bench.keys("r").shows("✓ pass").shows("against save 1: +0.4% estimated time");
    insta::assert_snapshot!(bench.keys("H").pane(), @r"
    estimate ▁××▂
    against save 1: +0.4% estimated time
    save               estimate  change  v/sgpr  occ
       4  ✓ pass        2.37 µs   +0.4%    2/13    8
       3  ✗ error
       2  ✗ mismatch                       2/13    8
      *1  ○ unchecked   2.36 µs            2/13    8
    ");
    bench.keys("Havalue<enter>7<enter>").shows("○ unchecked").shows("; with other");
    bench.shows("not compared");
    bench.keys("H<end>*").shows("there is no baseline now").lacks("against");
}

#[test]
fn the_findings_of_a_pinned_save_are_known() {
    let early = "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v1, 6.0";
    let mut bench = Workbench::kernel(&before_the_store(early), LAUNCH);
    bench.shows("✗ 1 error").keys("*").shows("1 known").shows("(known)").lacks("1 error");
    bench.save_outside("k.s", &before_the_store(&format!("s_nop 0\n{early}\n{early}")));
    bench.shows("✗ 1 error, 1 known");
}

#[test]
fn a_save_is_restored_byte_for_byte_and_that_can_be_undone() {
    let mut bench = Workbench::kernel(STORE, LAUNCH);
    let odd = [b"// caf\xe9\r\n", STORE.replace('\n', "\r\n").as_bytes()].concat();
    std::fs::write(bench.path("k.s"), &odd).unwrap();
    bench.save_outside("k.launch.yaml", LAUNCH);
    let later = before_the_store("s_nop 3");
    bench.save_outside("k.s", &later).keys("H<down>u").shows("restored k.s from save 2");
    assert_eq!(std::fs::read(bench.keys("w").path("k.s")).unwrap(), odd);
    assert_eq!(bench.keys("uw").file("k.s"), later);
}

#[test]
fn the_diff_covers_the_launch_file_and_steps_through_saves() {
    let mut bench = Workbench::kernel(STORE, LAUNCH);
    bench.save_outside("k.launch.yaml", &format!("{LAUNCH}target: gfx942\n"));
    bench.save_outside("k.s", &before_the_store("s_nop 3"));
    bench.keys("H<enter>").shows("the text is the same").keys("<left>").lacks("+ target");
    insta::assert_snapshot!(bench.keys("<left>").shows("Changes since save 1").resize(220, 40).pane(), @r"
    k.s:18
        s_waitcnt lgkmcnt(0)                  // nothing waits for a load unless we do
        v_mov_b32 v1, s6                      // stores take their data from VGPRs
    +   s_nop 3
        global_store_dword v0, v1, s[4:5]
        s_endpgm
    k.launch.yaml:1
      launches:
        - {name: one, grid: 1, workgroup: 1, args: [{name: out, type: f32, count: 1}, {name: value, type: f32, value: 6}]}
    + target: gfx942
    ");
    bench.keys("u").shows("restored k.s and k.launch.yaml from save 1");
}

#[test]
fn another_kernel_starts_another_history() {
    let mut bench = Workbench::kernel(STORE, LAUNCH);
    bench.keys("*Oreduce<enter>").lacks("baseline");
    assert!(bench.app.model.runs.request.baseline.is_none());
    assert_eq!(bench.app.model.runs.save_number, Some(1));
}

#[test]
fn a_baseline_shows_bank_conflicts_that_the_count_of_instructions_hides() {
    let with_stride = |shift: u32| {
        let code = format!(
            "v_mbcnt_lo_u32_b32 v1, -1, 0\nv_lshlrev_b32 v1, {shift}, v1\nds_write_b32 v1, v1"
        );
        let source = STORE.replace("  v_mov_b32 v1, s6", &format!("{code}\nv_mov_b32 v1, s6"));
        source.replace(".group_segment_fixed_size: 0", ".group_segment_fixed_size: 1024").replace(
            ".end_amdhsa_kernel",
            ".amdhsa_group_segment_fixed_size 1024\n.end_amdhsa_kernel",
        )
    };
    let launch = LAUNCH.replace("workgroup: 1", "workgroup: 32");
    let mut bench = Workbench::kernel(&with_stride(4), &launch);
    bench.keys("*4z").save_outside("k.s", &with_stride(2));
    bench.shows("+0.0% estimated time; conflicts 3→0");
}
