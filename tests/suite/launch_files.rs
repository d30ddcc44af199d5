//! Launch files from the outside: as people type them, past their limits, absent, and with a reference.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

use crate::support::{BINARY, Project, Ran, findings, fixture, line_of, verdicts};

const ARGS: &str = "      - {name: y, type: f32, count: 6, fill: 1, expect: 'a * x[i] + y[i]'}
      - {name: x, type: f32, shape: [2, 3], fill: iota}
      - {name: a, type: f32, value: 2}
      - {name: n, type: u32, value: 6}
";

fn launch() -> String {
    format!("launches:\n  - name: small\n    grid: [1]\n    workgroup: [256]\n    args:\n{ARGS}")
}

fn saxpy(launch: &str) -> Project {
    Project::with_kernel(&fixture("samples/saxpy.s"), launch)
}

/// The elements of `y` after a run that passes.
#[track_caller]
fn dumped(project: &Project) -> Vec<f32> {
    let report = project.report(&["run", "k.s", "--dump", "out"]);
    assert_eq!((verdicts(&report), findings(&report)), (vec!["pass"], vec![]), "{report}");
    let bytes = fs::read(project.path("out/small/y.npy")).unwrap();
    npyz::NpyFile::new(&bytes[..]).unwrap().into_vec().unwrap()
}

const RESULT: [f32; 6] = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0];

#[test]
fn a_file_as_people_type_it_gives_the_same_buffers() {
    let typed = "\u{feff}# mine\r\nlaunches:\r\n- name: small\r\n  grid:\u{a0}1, 1\r\n  workgroup: 0x100\r\n  args:\r\n\
        \x20 - {name: n, type: uint32_t, value: '6'}\r\n  - {name: a, type: float, value: 2.0f}\r\n\
        \x20 - {name: x, type: F32, values: [[0, 1., 2e0], [3, 4, +5]]}\r\n  - name: y\r\n    type: Float32\r\n\
        \x20   count: n\r\n    fill: 1\r\n    expect: a*x[i]+y[i]\r\n    tolerance: {rel: 1e-6}\r\n";
    assert_eq!(dumped(&saxpy(&launch())), RESULT);
    let project = saxpy(typed);
    fs::rename(project.path("k.launch.yaml"), project.path("k.launch.yml")).unwrap();
    assert_eq!(dumped(&project), RESULT);
}

#[test]
fn npy_files_are_read_in_any_order_and_endianness_and_so_is_a_dump() {
    let project = saxpy(&launch().replace("fill: iota", "file: x.npy"));
    for (kind, order) in [("<f4", "False"), (">f4", "False"), ("<f4", "True"), (">f4", "True")] {
        let header =
            format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': (2, 3), }}\n");
        let values: [u8; 6] = if order == "True" { [0, 3, 1, 4, 2, 5] } else { [0, 1, 2, 3, 4, 5] };
        let data = values.map(f32::from).map(if kind == "<f4" {
            f32::to_le_bytes
        } else {
            f32::to_be_bytes
        });
        let length = (header.len() as u16).to_le_bytes();
        project.write(
            "x.npy",
            [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data.as_flattened()].concat(),
        );
        assert_eq!(dumped(&project), RESULT, "{kind} {order}");
    }
    fs::rename(project.path("out/small/x.npy"), project.path("x.npy")).unwrap();
    assert_eq!(dumped(&project), RESULT);
}

/// Runs `k.s` in a gigabyte.
fn run_capped(project: &Project) -> Ran {
    let mut capped = Command::new("sh");
    capped.args(["-c", "ulimit -d 1000000 && exec \"$0\" run k.s --json", BINARY]);
    Ran::of(capped.current_dir(project.path("")).envs(project.environment()))
}

#[test]
fn what_is_past_a_limit_is_refused_under_a_cap_on_memory() {
    for (from, to, text) in [
        ("count: 6", "count: 25e12", "over the limit"),
        ("shape: [2, 3]", "shape: [5000000, 5000000]", "past 1024 GiB"),
        ("fill: iota", "file: huge.bin", "over the limit of 4096 MiB"),
        ("fill: iota", "file: /dev/zero", "not a regular file"),
        (
            "grid: [1]\n    workgroup: [256]",
            "grid: [1000000000]\n    workgroup: 1",
            "the most is 268435456",
        ),
        ("grid: [1]", "grid: [1000, 1000, 1000]", "the most is 268435456"),
        ("value: 2", "value: 'sum(p, 1000000, sum(q, 1000000, p * q))'", "steps"),
        ("count: 6, fill: 1", "count: 50000000, fill: 'sum(k, i, k)'", "steps"),
    ] {
        let launch = launch().replace(from, to);
        let project = saxpy(&launch);
        fs::File::create(project.path("huge.bin")).unwrap().set_len(5 << 30).unwrap();
        let ran = run_capped(&project);
        let finding = &ran.report()["diagnostics"][0];
        assert!(ran.status == 2 && finding["message"].as_str().unwrap().contains(text), "{ran:?}");
        assert_eq!(finding["line"], line_of(&launch, to.lines().next().unwrap()));
    }
    let large = launch().replace("count: 6", "count: 5e8").replace("[2, 3]", "[5e8]");
    let ran = run_capped(&saxpy(&large));
    assert!(ran.status == 2 && ran.stdout.contains("not enough memory"), "{ran:?}");
}

#[test]
fn a_guess_that_goes_wrong_neither_clears_nor_blames_the_kernel() {
    let project = Project::new();
    let store = fixture("samples/store.s");
    project.write("wild.s", store.replace("v_mov_b32 v0, 0 ", "v_mov_b32 v0, 0x7000000 "));
    project.write(
        "endless.s",
        store.replace("  s_endpgm", ".L: s_cmp_lg_u32 s6, 0\ns_cbranch_scc1 .L\ns_endpgm"),
    );
    for file in ["wild.s", "endless.s"] {
        let report = project.report(&["run", file]);
        assert_eq!(
            (&report["status"], verdicts(&report)),
            (&"error".into(), vec!["skipped"]),
            "{report}"
        );
        assert_eq!(report["diagnostics"][0]["code"], "guessed-launch");
        assert_eq!(report["diagnostics"][1]["severity"], "warning");
        assert_eq!(report["launches"][0]["guessed"], true);
    }
    assert_eq!(verdicts(&project.report(&["run", "endless.s", "--timeout=0.05"])), ["timeout"]);
}

#[test]
fn a_reference_kernel_says_what_to_expect() {
    let launch =
        launch().replace(", expect: 'a * x[i] + y[i]'", "") + "    reference: {file: slow.s}\n";
    let project = saxpy(&launch);
    let source = fixture("samples/saxpy.s");
    project.write("slow.s", &source);
    let mut watch = project.watch(&["k.s"]);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);

    let wrong = source.replace("v_fmac_f32 v2, s6, v1", "v_add_f32 v2, v2, v1");
    project.save_by_rename("k.s", &wrong);
    let report = watch.next_report();
    let message = report["diagnostics"][0]["message"].as_str().unwrap();
    assert!(message.starts_with("y[1] is 2.0, where the reference has 3.0"), "{message}");
    project.save_by_rename("slow.s", &wrong);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);

    project.save_by_rename("slow.s", "nonsense");
    let report = watch.next_report();
    assert_eq!(report["status"], "error");
    assert!(findings(&report).contains(&("bad-reference", line_of(&launch, "reference"))));
}
