//! Launches of several kernels, and the pointers and variables that they share.

use serde_json::Value;

use crate::support::{Project, findings, fixture, line_of, verdicts};

/// `out[i] = (*table[1])[i] + bias`, and each run adds 1 to `calls`.
pub const GATHER: &str = "tests/kernels/gather.s";

/// Three runs, of which the second reads what the first wrote, through a table, from its element 64.
pub const GATHERS: &str = "
launches:
  - name: chain
    buffers:
      - {name: x, type: u32, count: 64, fill: iota}
      - {name: y, type: u32, count: 128, fill: 0, expect: 'i % 64 + (i < 64 ? 200 : 100)'}
      - {name: first, pointers: [null, x]}
      - {name: second, type: u8, count: 16, fill: 9, pointers: {8: {buffer: y, at: 64}}}
    variables:
      bias: {type: u32, value: 100}
      calls: {type: u32, expect: 8}
    steps:
      - {grid: 1, workgroup: 64, args: [{buffer: y, at: 64}, {buffer: first}]}
      - {grid: 1, workgroup: 64, args: [{buffer: y}, {buffer: second}]}
      - {grid: 1, workgroup: 64, args: [{name: z, type: u32, count: 64, expect: i + 200}, {buffer: second}]}
";

fn split_k(edit: impl Fn(String) -> String) -> (Project, String) {
    let source = edit(fixture("samples/split_k.s"));
    (Project::with_kernel(&source, &edit(fixture("samples/split_k.launch.yaml"))), source)
}

fn each<'a>(report: &'a Value, key: &str) -> Vec<&'a Value> {
    report["launches"][0]["steps"].as_array().unwrap().iter().map(|step| &step[key]).collect()
}

#[test]
fn a_split_gemm_and_its_reduction_pass_as_one_launch() {
    let (project, _) = split_k(|text| text);
    let report = project.report(&["run", "k.s", "--require-pass", "--deny-warnings"]);
    assert_eq!((verdicts(&report), &report["status"]), (vec!["pass"], &"ok".into()));
    assert_eq!(each(&report, "name"), ["part", "reduce"]);
    let sampled = project.report(&["run", "k.s", "--sample", "2"]);
    assert_eq!(verdicts(&sampled), ["partial"]);
    assert!(sampled["launches"][0]["reason"].as_str().unwrap().ends_with("compared 128 elements"));
}

#[test]
fn a_fault_in_the_first_step_fails_the_launch_at_its_line() {
    let (project, source) = split_k(|text| text.replace("v0, v3, s[4:5] ", "v0, v3, s[10:11] "));
    let report = project.report(&["run", "k.s"]);
    assert_eq!(verdicts(&report), ["fault"]);
    assert_eq!(findings(&report), [("wild-address", line_of(&source, "s[10:11]"))]);
    assert_eq!(each(&report, "finished"), [false, false]);
    assert_eq!(report["diagnostics"][0]["step"], 0);
}

#[test]
fn a_later_step_may_not_read_what_an_earlier_one_left_unwritten() {
    let (project, source) = split_k(|text| text.replace("grid: S", "grid: S - 1"));
    let report = project.report(&["run", "k.s"]);
    assert!(
        findings(&report).contains(&("uninitialised", line_of(&source, "// c[row"))),
        "{report}"
    );
}

#[test]
fn the_estimate_is_the_sum_of_the_steps_and_each_can_be_profiled() {
    let (project, source) = split_k(|text| text);
    let report = project.report(&["profile", "k.s", "--step", "reduce"]);
    let cycles: u64 =
        each(&report, "estimate").iter().map(|it| it["cycles"].as_u64().unwrap()).sum();
    assert_eq!(report["launches"][0]["estimate"]["cycles"], cycles);
    let counted = report["profile"].as_array().unwrap().iter().filter(|it| it["count"] != 0);
    let first = counted.map(|it| it["line"].as_u64().unwrap()).min();
    assert_eq!(first, Some(line_of(&source, "// out, in")));
}

#[test]
fn a_trace_goes_back_through_the_steps() {
    let (project, source) = split_k(|text| text);
    let trace = &project.report(&["trace", "k.s", "c[1, 2]"])["trace"];
    assert_eq!(trace["line"], line_of(&source, "// c[row"));
    assert_eq!(trace["earlier"][0]["line"], line_of(&source, "// ws[slice"));
    assert!(trace["earlier"][0]["summary"].as_str().unwrap().contains("ws[0, 1, 2]"), "{trace}");
}

#[test]
fn a_step_from_another_file_is_checked_there() {
    let (project, source) =
        split_k(|text| text.replace("kernel: part", "kernel: part\n        file: other.s"));
    project.write("other.s", &source);
    assert_eq!(verdicts(&project.report(&["run", "k.s"])), ["pass"]);
    let broken = source.replacen("s_waitcnt vmcnt(0)", "", 1);
    project.write("other.s", &broken);
    let report = project.report(&["run", "k.s"]);
    assert_eq!(findings(&report)[0], ("missing-wait", line_of(&broken, "v_fmac_f32")));
    assert_eq!(report["diagnostics"][0]["file"], "other.s");
    project.write("other.s", "nonsense");
    assert_eq!(verdicts(&project.report(&["run", "k.s"])), ["skipped"]);
}

#[test]
fn tables_offsets_and_variables_last_through_the_steps() {
    let project = Project::with_kernel(&fixture(GATHER), GATHERS);
    let report = project.report(&["run", "k.s"]);
    assert_eq!((verdicts(&report), findings(&report)), (vec!["pass"], vec![]), "{report}");
    let buffers = report["launches"][0]["buffers"].as_array().unwrap().iter();
    let changed: Vec<_> =
        buffers.filter(|it| it["changed"] == true).map(|it| &it["name"]).collect();
    assert_eq!(changed, ["y", "calls", "z"]);
    project.write("k.launch.yaml", GATHERS.replace("expect: 8", "expect: 7"));
    assert_eq!(verdicts(&project.report(&["run", "k.s"])), ["mismatch"]);
}

#[test]
fn large_buffers_keep_what_every_step_wrote() {
    let launch = GATHERS.replace(
        "count: 128, fill: 0, expect: '",
        "count: 1 << 24, fill: 0, expect: 'i > 127 ? 0 : ",
    );
    let report = Project::with_kernel(&fixture(GATHER), &launch).report(&["run", "k.s"]);
    assert_eq!(verdicts(&report), ["pass"], "{report}");
}
