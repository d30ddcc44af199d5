//! Samples of a grid, buffers that exist only as far as they are touched, and launches too large.

use serde_json::Value;

use crate::support::{Project, findings, verdicts};
use toolchain::testing::kernel_with;

/// `body` runs with the two buffers in s[4:5] and s[6:7], the workgroup's ids in s2 and s3, and in
/// v1 the offset of the work-item's dword along x.
fn project(body: &str, grid: &str, buffers: [&str; 2]) -> Project {
    let body = format!(
        "s_load_dwordx4 s[4:7], s[0:1], 0
        v_lshl_add_u32 v1, s2, 6, v0
        v_lshlrev_b32 v1, 2, v1
        s_waitcnt lgkmcnt(0)
        {body}
        s_endpgm"
    );
    let directives = ".amdhsa_system_sgpr_workgroup_id_y 1";
    let args = ".args: [{.offset: 0, .size: 8, .value_kind: global_buffer}, {.offset: 8, .size: 8, .value_kind: global_buffer}]";
    let [x, y] = buffers;
    let launch = format!(
        "launches: [{{grid: {grid}, workgroup: 64, args: [{{name: x, type: u32, {x}}}, {{name: y, type: u32, {y}}}]}}]"
    );
    Project::with_kernel(&kernel_with("gfx942", &body, directives, args), &launch)
}

fn run(project: &Project, flags: &[&str]) -> Value {
    project.report(&[&["run", "k.s", "--device", "emu"], flags].concat())
}

fn codes(report: &Value) -> Vec<&str> {
    findings(report).into_iter().map(|it| it.0).collect()
}

const LOAD: &str = "global_load_dword v2, v1, s[4:5]\ns_waitcnt vmcnt(0)";
const STORE: &str = "global_store_dword v1, v2, s[6:7]";

#[test]
fn a_sample_is_partial_at_best_and_finds_what_is_wrong_at_an_edge() {
    let buffers = ["count: 64000, fill: random", "count: 64000, expect: 'x[i]'"];
    let copy = project(&format!("{LOAD}\n{STORE}"), "1000", buffers);
    let report = run(&copy, &["--sample", "4"]);
    assert_eq!((verdicts(&report), codes(&report)), (vec!["partial"], vec![]), "{report}");
    assert_eq!(report["status"], "ok");
    assert_eq!(
        report["launches"][0]["reason"],
        "a sample ran 4 of 1000 workgroups, and compared 256 elements"
    );
    assert_eq!(verdicts(&run(&copy, &["--sample", "5000"])), ["partial"]);
    assert_eq!(run(&copy, &["--sample", "4", "--require-pass"])["status"], "failed");

    let spoilt = format!(
        "{LOAD}\ns_cmp_eq_u32 s2, 999\ns_cselect_b32 s8, 1, 0\nv_add_u32 v2, s8, v2\n{STORE}"
    );
    let report = run(&project(&spoilt, "1000", buffers), &["--sample", "2"]);
    assert_eq!(verdicts(&report), ["mismatch"]);
    assert_eq!(report["launches"][0]["buffers"][1]["first_wrong"], 999 * 64);
    assert_eq!(report["launches"][0]["buffers"][1]["wrong"], 64);
}

#[test]
fn workgroups_that_add_into_the_same_elements_run_together() {
    let body = format!("{LOAD}\nglobal_atomic_add v1, v2, s[6:7]");
    let split = |factor| {
        let y = format!("count: 64000, fill: zero, expect: '{factor} * x[i]'");
        run(&project(&body, "[1000, 4]", ["count: 64000, fill: iota", &y]), &["--sample", "8"])
    };
    let report = split(4);
    assert_eq!((verdicts(&report), codes(&report)), (vec!["partial"], vec![]), "{report}");
    assert_eq!(report["launches"][0]["sample"], serde_json::json!({"workgroups": 8, "of": 4000}));
    assert_eq!(verdicts(&split(5)), ["mismatch"]);
}

#[test]
fn a_sum_over_the_whole_grid_is_not_blamed_on_the_kernel() {
    let body = format!("{LOAD}\nv_lshlrev_b32 v1, 2, v0\nglobal_atomic_add v1, v2, s[6:7]");
    let buffers = [
        "count: 64000, fill: iota",
        "count: 64, fill: zero, expect: 'sum(k, 1000, x[64 * k + i])'",
    ];
    let project = project(&body, "1000", buffers);
    assert_eq!(verdicts(&run(&project, &[])), ["pass"]);
    let report = run(&project, &["--sample", "8"]);
    assert_eq!(
        (verdicts(&report), codes(&report)),
        (vec!["partial"], vec!["cannot-sample"]),
        "{report}"
    );
}

#[test]
fn workgroups_that_wait_for_each_other_run_together_or_are_refused() {
    // Each counts itself in at `place`, and waits for `count`.
    let waiting = |place: &str, count: u32, grid| {
        let body = format!(
            "s_mov_b64 exec, 1\nv_lshlrev_b32_e64 v1, 2, {place}\nv_mov_b32 v2, 1
            global_atomic_add v1, v2, s[4:5]
            again: global_load_dword v2, v1, s[4:5] sc0 sc1\ns_waitcnt vmcnt(0)
            v_cmp_gt_u32 vcc, {count}, v2\ns_cbranch_vccnz again"
        );
        run(
            &project(&body, grid, ["count: 500, fill: zero", "count: 1, fill: zero"]),
            &["--sample", "4"],
        )
    };
    let report = waiting("s2", 3, "[500, 3]");
    assert_eq!((verdicts(&report), codes(&report)), (vec!["partial"], vec![]), "{report}");
    let report = waiting("0", 300, "300");
    assert_eq!(
        (verdicts(&report), codes(&report)),
        (vec!["skipped"], vec!["cannot-sample"]),
        "{report}"
    );
}

#[test]
fn buffers_of_64_gib_launch() {
    let body = format!("s_add_u32 s5, s5, 15\ns_add_u32 s7, s7, 15\n{LOAD}\n{STORE}");
    let buffers = ["count: 1 << 34, fill: 'i / 8'", "count: 1 << 34, expect: 'x[i]'"];
    let report = run(&project(&body, "100", buffers), &["--sample", "3"]);
    assert_eq!((verdicts(&report), codes(&report)), (vec!["partial"], vec![]), "{report}");
    assert!(
        report["launches"][0]["reason"].as_str().unwrap().ends_with("192 elements"),
        "{report}"
    );
}

#[test]
fn a_fill_that_fails_only_once_it_is_read_is_the_launch_files_mistake() {
    let buffers = ["count: 1 << 24, fill: '7 / (i - 100)'", "count: 256, expect: 'i'"];
    let report = run(&project(&format!("{LOAD}\n{STORE}"), "4", buffers), &[]);
    assert_eq!(
        (verdicts(&report), codes(&report)),
        (vec!["skipped"], vec!["bad-launch-file"]),
        "{report}"
    );
    assert!(report["diagnostics"].to_string().contains("at i = 100"), "{report}");
}

#[test]
fn a_launch_that_is_only_too_large_is_not_called_wrong() {
    let buffers = ["count: 1, fill: zero", "count: 1, fill: zero"];
    let report = run(&project("", "[200000, 1000]", buffers), &["--timeout", "0.5"]);
    assert_eq!(
        (verdicts(&report), codes(&report)),
        (vec!["partial"], vec!["launch-too-large"]),
        "{report}"
    );
    assert_eq!(report["status"], "error");
    let hangs = "s_cmp_eq_u32 s2, 3\nagain: s_cbranch_scc1 again";
    let report = run(&project(hangs, "[200000, 1000]", buffers), &["--timeout", "0.5"]);
    assert_eq!(verdicts(&report), ["timeout"], "{report}");
}
