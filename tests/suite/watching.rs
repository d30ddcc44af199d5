//! `run --watch`: every save of anything that a launch depends on gives a new report.

use crate::support::{Project, findings, fixture, verdicts};

const LAUNCH: &str = "launches:
  - grid: [1]
    workgroup: [64]
    args:
      - {name: y, type: f32, count: 2, fill: 1, expect: [3, 5]}
      - {name: x, type: f32, file: x.bin}
      - {name: a, type: f32, value: 2}
      - {name: n, type: u32, value: 2}
";
const MULTIPLY: &str = "v_fmac_f32 v2, s6, v1\n";

fn floats(values: [f32; 2]) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// saxpy, with its arithmetic in an included file and `x` in a data file.
fn project() -> (Project, String) {
    let source = fixture("samples/saxpy.s").replace(MULTIPLY, ".include \"parts/op.inc\"\n");
    let project = Project::with_kernel(&source, LAUNCH);
    project.write("x.bin", floats([1.0, 2.0]));
    (project, source)
}

#[test]
fn the_source_an_include_the_launch_file_and_a_data_file_are_watched() {
    let (project, source) = project();
    project.write("parts/op.inc", MULTIPLY);
    let mut watch = project.watch(&["k.s"]);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
    let saves = [
        ("parts/op.inc", b"v_mul_f32 v2, s6, v1\n".to_vec(), "mismatch"),
        ("x.bin", floats([1.5, 2.5]), "pass"),
        ("k.launch.yaml", LAUNCH.replace("[3, 5]", "[3, 1]").into_bytes(), "mismatch"),
        ("k.s", source.replace("vcc, s8, v0", "vcc, 1, v0").into_bytes(), "pass"),
    ];
    for (file, contents, verdict) in saves {
        project.save_by_rename(file, contents);
        assert_eq!(verdicts(&watch.next_report()), [verdict], "after saving {file}");
    }
}

#[test]
fn an_include_that_was_missing_is_noticed_when_it_appears() {
    let (project, _) = project();
    let mut watch = project.watch(&["k.s"]);
    assert_eq!(findings(&watch.next_report()).len(), 1);
    project.write("parts/.saving", MULTIPLY);
    std::fs::rename(project.path("parts/.saving"), project.path("parts/op.inc")).unwrap();
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
}

#[test]
fn a_save_cancels_an_endless_kernel() {
    let (project, _) = project();
    project.write("parts/op.inc", "nonsense\n");
    let mut watch = project.watch(&["k.s", "--timeout", "1000"]);
    assert_eq!(watch.next_report()["status"], "failed");
    project.save_by_rename("parts/op.inc", ".Lspin: s_branch .Lspin\n");
    // Nothing says that the launch has begun. If it has not, the test only proves less.
    std::thread::sleep(std::time::Duration::from_millis(500));
    project.save_by_rename("parts/op.inc", MULTIPLY);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
}

#[test]
fn a_launch_file_is_noticed_under_its_short_name_too() {
    let project = Project::new();
    project.write("k.s", fixture("samples/saxpy.s"));
    let mut watch = project.watch(&["k.s", "--device", "emu"]);
    assert_eq!(verdicts(&watch.next_report()), ["unchecked"]);
    project.save_by_rename("k.launch.yml", fixture("samples/saxpy.launch.yaml"));
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
}
