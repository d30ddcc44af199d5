//! Our own launches, through the real runtime.

use std::fs;

use super::{Hip, Machine};
use crate::gpu::remote::Sshd;
use crate::gpu::{LAUNCH, assert_says, each};
use crate::pty::Pty;
use crate::support::{BINARY, Ran, Watch, findings, fixture, verdicts};

const RUN: &[&str] = &["run", "k.s", "--device=hip"];

impl Machine {
    fn source(&self) -> String {
        fs::read_to_string(self.project.path("k.s")).unwrap()
    }

    fn edit(&self, old: &str, new: &str) {
        assert!(self.source().contains(old), "{old}");
        self.project.write("k.s", self.source().replace(old, new));
    }
}

fn self_test(hip: Hip, target: &'static str) {
    let machine = Machine::new(hip, target);
    let report = machine.report(&["doctor", "--self-test"]);
    assert_eq!((findings(&report), findings(&machine.seen())), (vec![], vec![]), "{target}");
    assert!(verdicts(&report).iter().all(|it| *it == "pass"), "{target}");
    assert!(each(&report, "device").matches("hip:0").count() > 35, "{target}");
    let units = [("gfx90a", 104), ("gfx942", 304), ("gfx1100", 96), ("gfx1201", 64)];
    assert!(
        units.contains(&(target, report["hip"][0]["gpus"][0]["compute_units"].as_u64().unwrap()))
    );
}

#[test]
#[ignore = "needs HIP 5.2"]
fn the_self_test_passes_on_5_2() {
    self_test(Hip::V5_2, "gfx90a");
}

#[test]
#[ignore = "needs HIP 6.3"]
fn the_self_test_passes_on_6_3() {
    for target in ["gfx90a", "gfx942", "gfx1100", "gfx1201"] {
        self_test(Hip::V6_3, target);
    }
}

#[test]
#[ignore = "needs HIP 5.2 and 6.3"]
fn every_disaster_is_a_finding_and_the_next_save_works() {
    for machine in Machine::with_each_runtime() {
        let good = machine.source();
        let mut watch = Watch::of(&mut machine.wavebench(&[
            "run",
            "k.s",
            "--device=hip",
            "--force",
            "--timeout=2",
        ]));
        assert_eq!(verdicts(&watch.next_report()), ["pass"]);
        for (before_the_store, verdict, code, text) in [
            ("v_mov_b32 v1, 0", "mismatch", "mismatch", "out[0] is 0"),
            ("v_mov_b32 v0, 0x100000", "fault", "gpu-fault", "bytes past the end of `out`"),
            ("s_trap 2", "fault", "gpu-fault", "HSA_STATUS_ERROR_EXCEPTION"),
            (
                "global_store_dword v0, v1, s[4:5] offset:8",
                "fault",
                "guard-damaged",
                "bytes 8 to 11",
            ),
            ("s_branch .", "timeout", "gpu-hang", "after 2s"),
        ] {
            let broken =
                good.replace("  global_store", &format!("{before_the_store}\nglobal_store"));
            machine.project.save_by_rename("k.s", broken);
            let report = watch.next_report();
            assert_eq!(verdicts(&report), [verdict], "{:?}: {report}", machine.hip);
            assert_says(&report, code, text);
            machine.project.save_by_rename("k.s", &good);
            assert_eq!(verdicts(&watch.next_report()), ["pass"], "after {before_the_store}");
        }
        assert!(!machine.project.path("core").exists());
    }
}

#[test]
#[ignore = "needs HIP 5.2 and 6.3"]
fn both_devices_agree_and_a_sweep_is_timed() {
    for machine in Machine::with_each_runtime() {
        let report = machine.report(&["run", "k.s", "--device=both"]);
        assert_eq!(
            (each(&report, "device"), verdicts(&report)),
            ("emu hip:0".into(), vec!["pass"; 2])
        );
        machine.edit(
            "  global_store",
            "s_mov_b32 s0, TRIPS\n1: s_sub_u32 s0, s0, 1\ns_cbranch_scc0 1b\nglobal_store",
        );
        let report = machine.report(&[
            "bench",
            "k.s",
            "--device=hip",
            "--sweep=TRIPS=20000,1",
            "--sort=time",
        ]);
        assert_eq!(
            (each(&report, "define/TRIPS"), verdicts(&report)),
            ("1 20000".into(), vec!["pass"; 2])
        );
        assert!(report["launches"][1]["timing"]["runs"].as_u64() >= Some(10), "{report}");
    }
}

#[test]
#[ignore = "needs HIP 6.3"]
fn a_buffer_that_is_updated_in_place_is_restored_between_timed_runs() {
    let machine = Machine::new(Hip::V6_3, "gfx942");
    machine.project.write("k.launch.yaml", LAUNCH.replace("count: 1", "count: 1, fill: zero"));
    let traps_unless_zero = "global_load_dword v2, v0, s[4:5]\ns_waitcnt vmcnt(0)\n\
        v_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz 1f\ns_trap 2\n1: global_store";
    machine.edit("  global_store", traps_unless_zero);
    let report = machine.report(&["bench", "k.s", "--device=hip", "--force"]);
    assert_eq!(verdicts(&report), ["pass"], "{report}");
    assert!(report["launches"][0]["timing"].is_object());
}

#[test]
#[ignore = "needs HIP 5.2 and 6.3"]
fn code_that_is_too_new_for_the_runtime_is_named() {
    let [old, new] = Machine::with_each_runtime();
    old.edit("\n.text", "\n.amdhsa_code_object_version 5\n.text");
    let report = old.report(RUN);
    assert_says(
        &report,
        "hip-error",
        "HIP 5.2 loads code objects up to version 4, and this one is version 5",
    );
    assert_eq!(report["diagnostics"][0]["fix"]["title"], "use version 4");
    new.edit(".amdhsa_accum_offset 4", "");
    let generic = Machine { target: "gfx906", ..new };
    assert_says(
        &generic.report(&["run", "k.s", "--device=hip", "--target=gfx9-generic"]),
        "hip-error",
        "need HIP 6.4",
    );
}

#[test]
#[ignore = "needs HIP 5.2 and 6.3, and clang"]
fn lds_offsets_and_hidden_arguments_are_the_same_on_both_devices() {
    for machine in Machine::with_each_runtime() {
        machine.project.write("k.cl", fixture("tests/hip/arguments.cl"));
        machine.project.write("k.launch.yaml", fixture("tests/hip/arguments.launch.yaml"));
        let report = machine.report(&["run", "k.cl", "--device=both"]);
        assert_eq!(verdicts(&report), ["pass", "pass", "unchecked", "unchecked"], "{report}");
    }
    let machine = Machine::new(Hip::V6_3, "gfx942");
    machine.project.write(
        "k.cl",
        "kernel void dims(global uint *out) {\n\
        *out = ((constant ushort *)__builtin_amdgcn_implicitarg_ptr())[32]; }",
    );
    machine.project.write(
        "k.launch.yaml",
        "launches: [{grid: 1, workgroup: 1, args: [{name: out, type: u32, count: 1, expect: 3}]}]",
    );
    assert_eq!(verdicts(&machine.report(&["run", "k.cl", "--device=both"])), ["pass"; 2]);
}

#[test]
#[ignore = "needs HIP 6.3"]
fn the_workbench_runs_each_save_on_the_gpu() {
    let machine = Machine::new(Hip::V6_3, "gfx942");
    let mut screen = Pty::spawn(&machine.wavebench(&["k.s"]), 150, 50);
    screen.wait_for("hip:0").wait_for("✓ pass");
    machine.edit("v_mov_b32 v1, s6", "v_mov_b32 v1, 0");
    screen.wait_for("✗ mismatch").wait_for("hip:0").send("q");
    assert!(screen.finish().success());
}

#[test]
#[ignore = "needs HIP 6.3 and sshd"]
fn a_launch_and_a_fault_go_through_ssh() {
    let machine = Machine::new(Hip::V6_3, "gfx942");
    let sshd = Sshd::start(&machine.project, &[("WAVEBENCH_HIP_LIBRARY", machine.hip.library())]);
    let remote = format!("{} {BINARY} exec --", sshd.prefix);
    let report = machine.project.report(&["run", "k.s", "--remote", &remote]);
    assert_eq!((each(&report, "device"), verdicts(&report)), ("hip:0".into(), vec!["pass"]));
    machine.edit("v_mov_b32 v0, 0 ", "v_mov_b32 v0, 0x100000 ");
    assert_says(
        &machine.project.report(&["run", "k.s", "--remote", &remote]),
        "gpu-fault",
        "past the end of `out`",
    );
}

#[test]
#[ignore = "needs HIP 5.2, and the build that links it"]
fn the_build_that_links_hip_passes_the_self_test() {
    let linked =
        std::env::var("LINKED_WAVEBENCH").expect("LINKED_WAVEBENCH is built with `hip-link`");
    let ran =
        Ran::of(&mut Machine::new(Hip::V5_2, "gfx90a").exec(&[&linked, "doctor", "--self-test"]));
    assert!(ran.status == 0 && ran.stdout.contains("libamdhip64 (linked)"), "{ran:?}");
}

#[test]
#[ignore = "needs AMD's HIP runtimes"]
fn steps_share_buffers_pointers_and_variables_as_on_the_emulator() {
    use crate::steps::{GATHER, GATHERS};

    let launches =
        [(GATHER, GATHERS.into()), ("samples/split_k.s", fixture("samples/split_k.launch.yaml"))];
    for machine in Machine::with_each_runtime() {
        for (source, launch) in &launches {
            machine.project.write("k.s", fixture(source).replace("gfx942", machine.target));
            machine.project.write("k.launch.yaml", launch);
            let report = machine.report(&["run", "k.s", "--device", "both"]);
            assert_eq!(
                (verdicts(&report), findings(&report)),
                (vec!["pass"; 2], vec![]),
                "{report}"
            );
        }
        let timed = machine.report(&["bench", "k.s", "--device", "hip"]);
        assert!(timed["launches"][0]["timing"]["runs"].as_u64().unwrap() >= 10, "{timed}");
    }
}
