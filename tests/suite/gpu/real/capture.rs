//! Launches caught in running programs, and kernels put back into them.

use std::fs;

use super::{Hip, Machine};
use crate::support::{BINARY, Ran, findings, line_of, verdicts};

impl Machine {
    fn with_batches() -> Self {
        Self::with_built("batch.hip", "gfx942", &["-g"])
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.project.path(path)).unwrap()
    }

    #[track_caller]
    fn assert_verdict(&self, source: &str, verdict: &str) {
        let report = self.project.report(&["run", source]);
        assert_eq!(verdicts(&report), [verdict], "{report}");
    }
}

#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn a_launch_with_a_struct_is_caught_edited_and_put_back() {
    const SOURCE: &str = "out/add_rows/kernel.s";
    const CAPTURE: &[&str] = &["capture", "-o", "out", "--nth", "2", "--list", "--", "./program"];
    let machine = Machine::with_batches();
    let project = &machine.project;
    let ran = project.run(CAPTURE);
    assert_eq!((ran.status, &*ran.stdout), (0, "408.5 after 3\n"), "{ran:?}");
    assert!(ran.stderr.contains("add_rows     1-3"), "{}", ran.stderr);
    machine.assert_verdict(SOURCE, "pass");
    assert!(machine.text("out/add_rows/kernel.launch.yaml").contains("value: 0x40400000"));
    assert!(machine.text("out/add_rows/origin/batch.hip").contains("struct Batch"));

    let edited = machine.text(SOURCE).replace("v_add_f32", "v_sub_f32");
    project.write(SOURCE, &edited);
    machine.assert_verdict(SOURCE, "mismatch");
    let replace = format!("--replace=add_rows={SOURCE}");
    let ran = project.run(&["exec", &replace, "--", "./program"]);
    assert_eq!((ran.status, &*ran.stdout), (0, "-399.5 after 3\n"), "{ran:?}");

    assert_eq!(project.run(CAPTURE).status, 2);
    assert_eq!(machine.text(SOURCE), edited);

    // The findings of a replacement are at its own lines.
    let broken = edited.replace("s_waitcnt vmcnt(0)", "");
    project.write(SOURCE, &broken);
    assert_eq!(project.run(&["exec", &replace, "--report=exec.json", "--", "./program"]).status, 1);
    let seen = machine.seen();
    assert!(findings(&seen).contains(&("missing-wait", line_of(&broken, "v_sub_f32"))), "{seen}");
}

/// Under an outer `exec`, `capture` finds a GPU and so does all that it would on a real one.
#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn capture_needs_only_rocr_where_there_is_a_gpu() {
    let machine = Machine::with_batches();
    let capture = |flags: &[&str]| {
        Ran::of(machine.wavebench(&["capture"]).args(flags).args(["--", "./program"]))
    };
    let ran = capture(&[]);
    assert!(ran.status == 0 && ran.stderr.contains("on the GPU"), "{ran:?}");
    machine.assert_verdict("captured/add_rows/kernel.s", "pass");
    let source = machine.text("captured/add_rows/kernel.s");
    machine.project.write("edit.s", source.replace("v_add_f32", "v_sub_f32"));
    assert_eq!(capture(&["--replace=add_rows=edit.s"]).stdout, "-399.5 after 3\n");
    machine.project.write("edit.s", source.replace("s_waitcnt lgkmcnt(0)", ""));
    let ran = capture(&["--replace=add_rows=edit.s"]);
    assert!(ran.stdout.is_empty() && ran.stderr.contains("kept off the GPU"), "{ran:?}");
}

#[test]
#[ignore = "needs HIP 5.2 and 6.3"]
fn both_layouts_of_rocrs_tables_are_tapped() {
    for machine in Machine::with_each_runtime() {
        let mut command = machine.project.command(&["capture", "--target", machine.target, "--"]);
        command.args([BINARY, "run", "k.s", "--device=hip"]);
        let ran = Ran::of(command.env("WAVEBENCH_HIP_LIBRARY", machine.hip.library()));
        assert_eq!(ran.status, 0, "{ran:?}");
        machine.assert_verdict("captured/store/kernel.s", "pass");
    }
}

#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn what_cannot_be_done_is_refused_and_the_program_goes_on() {
    let machine = Machine::with_batches();
    for (flags, bytes, reason) in [
        (&["capture"][..], "3000000000", "reaches 2862 MiB, and the limit is 2048"),
        (&["capture", "--nth=4"], "800", "no launch 4 of any kernel"),
        (&["exec", "--replace=add_rows=k.s"], "800", "has nothing like"),
        (&["exec", "--replace=absent=k.s"], "800", "launched no kernel `absent`"),
    ] {
        let moved = machine.text("k.s").replace(".offset: 8, .size: 4", ".offset: 24, .size: 4");
        machine
            .project
            .write("k.s", moved.replace("size: 12", "size: 28").replace("_size 12", "_size 28"));
        let ran = machine.project.run(&[flags, &["--", "./program", bytes]].concat());
        assert_eq!((ran.status, &*ran.stdout), (2, "408.5 after 3\n"), "{ran:?}");
        assert!(ran.stderr.contains(reason), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs HIP 6.3 and Triton"]
fn tritons_attention_is_caught_with_its_names_and_put_back() {
    const SOURCE: &str = "captured/attention/kernel.s";
    let machine = Machine::new(Hip::V6_3, "gfx942");
    let run = |flags: &[&str]| machine.jit(machine.project.command(flags).arg("--"), "attention");
    let ran = run(&["capture"]);
    assert_eq!((ran.status, &*ran.stdout), (0, "off by 0.0\n"), "{ran:?}");
    machine.assert_verdict(SOURCE, "pass");
    let launch = machine.text("captured/attention/kernel.launch.yaml");
    assert!(
        launch.contains("{name: q, type: f16") && launch.contains("type: i32, value: 100"),
        "{launch}"
    );
    assert!(machine.text("captured/attention/origin/attention.ttir").contains("tt.dot"));
    assert!(machine.text("captured/attention/origin/kernels.py").contains("def attention"));

    machine.project.write(SOURCE, machine.text(SOURCE).replace("v_exp_f32", "v_mov_b32"));
    let ran = run(&["exec", &format!("--replace=attention={SOURCE}")]);
    assert!(ran.stdout.starts_with("off by") && ran.stdout != "off by 0.0\n", "{ran:?}");

    // The dump in Triton's cache opens with no launch file.
    let folders = fs::read_dir(machine.project.path(".home/.triton/cache")).unwrap();
    let dump = folders.map(|it| it.unwrap().path().join("attention.amdgcn")).find(|it| it.exists());
    let report = machine.project.report(&["run", dump.unwrap().to_str().unwrap()]);
    let buffer = &report["launches"][0]["buffers"][1];
    assert_eq!(
        (findings(&report), &buffer["name"], &buffer["type"]),
        (vec![], &"q".into(), &"f16".into())
    );
}
