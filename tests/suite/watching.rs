//! `run --watch`: every save of anything that a launch depends on gives a new report.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Project, findings, fixture, verdicts};
use crate::verdicts::{DOUBLES, RANDOM, TRIPLES, TWICE_X, kernel, launch};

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
    thread::sleep(Duration::from_millis(500));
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

#[test]
fn a_reference_that_is_saved_while_the_kernel_is_broken_is_built_again() {
    let text = launch("type: f32, count: 64", RANDOM, "reference: {file: ref.s}");
    let project = Project::with_kernel(&kernel(DOUBLES), &text);
    project.write("ref.s", kernel(DOUBLES));
    let mut watch = project.watch(&["k.s"]);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
    for (file, contents) in [("k.s", "nonsense".into()), ("ref.s", kernel(TRIPLES))] {
        project.save_by_rename(file, contents);
        assert_eq!(watch.next_report()["status"], "failed");
    }
    project.save_by_rename("k.s", kernel(DOUBLES));
    assert_eq!(verdicts(&watch.next_report()), ["mismatch"]);
}

/// Sets its flag when it is dropped, so that a failed assertion ends the threads that wait for it.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn after_a_burst_of_saves_under_load_the_verdict_is_that_of_the_bytes_on_disk() {
    // The two bodies have one length, so that only their contents tell them apart.
    let bodies = [DOUBLES.replacen("v2, v2, v2", "v2, v2,  v2", 1), TRIPLES.to_owned()];
    let whole = |body: &str| kernel(&format!("{body}\n.include \"part.inc\""));
    let project = Project::with_kernel(&whole(&bodies[0]), &launch(TWICE_X, RANDOM, ""));
    project.write("part.inc", "");
    let mut watch = project.watch(&["k.s"]);
    let mut last = watch.next_report();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[13; 32]);
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let _end = SetOnDrop(&is_over);
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        for burst in 0..24 {
            // Every other burst is in the include, whose store comes last and so decides.
            let is_in_include = burst % 2 == 1;
            project.write("part.inc", "");
            let mut is_wrong = random.next_u32() % 2 == 1;
            for _ in 0..6 + random.next_u32() % 6 {
                is_wrong = !is_wrong;
                let body = &bodies[usize::from(is_wrong)];
                let (file, text) = match is_in_include {
                    true => ("part.inc", format!("s_waitcnt vmcnt(0)\n{RELOAD}\n{body}")),
                    false => ("k.s", whole(body)),
                };
                match burst % 3 {
                    0 => project.write(file, text),
                    _ => project.save_by_rename(file, text),
                }
                thread::sleep(Duration::from_micros((random.next_u32() % 4000).into()));
            }
            // A wrong verdict is waited out at length. A right one must then stay.
            let verdict = [if is_wrong { "mismatch" } else { "pass" }];
            loop {
                let is_right = verdicts(&last) == verdict;
                match watch.report_within(Duration::from_millis(if is_right {
                    150
                } else {
                    60_000
                })) {
                    Some(report) => last = report,
                    None if is_right => break,
                    None => panic!("burst {burst} should end on {verdict:?}: {last}"),
                }
            }
        }
    });
}

const RELOAD: &str = "global_load_dword v2, v1, s[6:7]\ns_waitcnt vmcnt(0)";
