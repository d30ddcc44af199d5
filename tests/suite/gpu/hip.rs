//! One launch through HIP: which GPU it goes to, and what keeps it off the GPU.

use super::{LAUNCH, Rig, assert_says, each, store};
use crate::support::{Project, Ran, findings, verdicts};

const RUN: &[&str] = &["run", "k.s"];

#[test]
fn a_right_kernel_passes_and_a_wrong_one_does_not() {
    let rig = Rig::new("gpus=gfx1100,gfx942:xnack- us=25");
    let report = rig.report(&["run", "k.s", "-DN=2"]);
    assert_eq!((each(&report, "device"), verdicts(&report)), ("hip:1".into(), vec!["pass"]));
    assert!((report["launches"][0]["seconds"].as_f64().unwrap() - 50e-6).abs() < 1e-9);
    assert!(rig.log().contains("device=1 workgroups=2"));

    let report = rig.script("kernel=wrong").report(RUN);
    assert_eq!(verdicts(&report), ["mismatch"]);
    assert_says(&report, "mismatch", "out[0] is 7");
}

#[test]
fn a_hang_is_timed_by_the_worker_and_a_slow_link_is_none() {
    let rig = Rig::new("kernel=hang");
    assert_says(&rig.report(&["run", "k.s", "--timeout=0.2"]), "gpu-hang", "after 200ms");
    // Each of the worker's answers is held up for longer than the kernel may take.
    let slow = r#"sh -c '$0 | while dd bs=64k count=1 of=part status=none && [ -s part ]; do sleep 0.6; cat part; done'"#;
    assert_eq!(
        verdicts(&rig.script("").report(&["run", "k.s", "--timeout=0.5", "--remote", slow])),
        ["pass"]
    );
}

#[test]
fn static_errors_and_guesses_stay_off_the_gpu_unless_forced() {
    let unsound = store().replace("s_waitcnt lgkmcnt(0)", "s_nop 0");
    for (file, source, why) in [("k.s", unsound, "static errors"), ("lone.s", store(), "guessed")] {
        let rig = Rig::new("");
        rig.project.write(file, source);
        let report = rig.report(&["run", file, "--device=hip"]);
        assert_says(&report, "kept-off-gpu", why);
        assert_eq!((each(&report, "device"), rig.log()), ("emu".into(), String::new()));
        assert_eq!(each(&rig.report(&["run", file, "--force"]), "device"), "hip:0");
        assert!(rig.log().contains("launch"));
    }
}

#[test]
fn a_static_error_that_spoils_only_data_goes_to_the_gpu() {
    let rig = Rig::new("");
    let early = "global_load_dword v1, v0, s[0:1]\nglobal_store";
    rig.project.write("k.s", store().replace("global_store", early));
    let report = rig.report(&["run", "k.s", "--device=hip"]);
    assert_says(&report, "missing-wait", "v1");
    assert_eq!(each(&report, "device"), "hip:0");
}

#[test]
fn both_devices_are_compared_even_with_nothing_expected() {
    let rig = Rig::new("");
    let both = &["run", "k.s", "--device=both"];
    rig.project.write("k.launch.yaml", LAUNCH.replace(", expect: 6", ""));
    let report = rig.report(both);
    assert_eq!((each(&report, "device"), findings(&report)), ("emu hip:0".into(), vec![]));

    let report = rig.script("kernel=wrong").report(both);
    assert_eq!(verdicts(&report), ["unchecked", "mismatch"]);
    assert_says(&report, "devices-differ", "is 7.0 on the GPU, but 6.0 on the emulator");

    rig.project.write("k.s", store().replace("v_mov_b32 v0, 0 ", "v_mov_b32 v0, 0x7000000 "));
    assert_eq!(verdicts(&rig.report(both)), ["fault", "skipped"]);
}

#[test]
fn a_gpu_for_another_target_is_not_used() {
    let rig = Rig::new("gpus=gfx90a");
    assert_eq!(each(&rig.report(RUN), "device"), "emu");
    let report = rig.script("gpus=gfx942:xnack-").report(&[
        "run",
        "k.s",
        "--device=hip",
        "--target=gfx942:xnack+",
    ]);
    assert_eq!(report["diagnostics"][0]["help"], "set HSA_XNACK=1");
    rig.script("gpus=gfx90a");
    for (device, text) in [("hip", "runs code for gfx942; hip:0 is gfx90a"), ("hip:3", "no hip:3")]
    {
        let report = rig.report(&["run", "k.s", "--device", device]);
        assert_eq!(report["status"], "error");
        assert_says(&report, "no-device", text);
    }
}

#[test]
fn gfx1250_launches_through_hip_and_on_the_emulator() {
    let rig = Rig::new("gpus=gfx1250");
    let source = (store().replace("gfx942", "gfx1250").replace("  .amdhsa_accum_offset 4\n", ""))
        .replace("s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0")
        .replace("wavefront_size: 64", "wavefront_size: 32");
    rig.project.write("k.s", source);
    let report = rig.report(RUN);
    assert_eq!((each(&report, "device"), verdicts(&report)), ("hip:0".into(), vec!["pass"]));

    let report = rig.report(&["run", "k.s", "--device=emu"]);
    assert_eq!((each(&report, "device"), verdicts(&report)), ("emu".into(), vec!["pass"]));
}

#[test]
#[ignore = "needs libamdhip64"]
fn the_real_runtime_says_that_there_is_no_device() {
    let project = Project::with_kernel(&store(), LAUNCH);
    let run = |args| Ran::of(project.command(args).env("HIP_VISIBLE_DEVICES", "-1"));
    let report = run(&["run", "k.s", "--device=hip", "--json"]).report();
    assert_eq!((&report["status"], findings(&report).len()), (&"error".into(), 1));
    assert_says(&report, "no-device", "finds no GPU device on this machine");
    let doctor = run(&["doctor"]);
    assert!(
        doctor.stdout.contains("libamdhip64.so")
            && doctor.stdout.contains("HIP_VISIBLE_DEVICES is set")
    );
}

#[test]
fn a_second_run_tells_a_result_that_equals_the_poison_from_no_result() {
    let rig = Rig::new("");
    let launch = LAUNCH
        .replace("type: f32, count: 1, expect: 6", "type: u32, count: 1, expect: 0xdeadbeef")
        .replace("value: 6", "value: f32_from_bits(0xdeadbeef)");
    rig.project.write("k.launch.yaml", launch);
    assert_eq!(verdicts(&rig.report(RUN)), ["pass"]);
    assert_says(&rig.script("kernel=idle").report(RUN), "mismatch", "was never written");
}

#[test]
fn metadata_with_no_arguments_stops_only_a_launch_through_hip() {
    let rig = Rig::new("");
    let source = store();
    let (start, rest) = source.split_once("    .args:").unwrap();
    let end = &rest[rest.find("\n...").unwrap()..];
    rig.project.write("k.s", [start, end].concat());
    assert_says(&rig.report(RUN), "hip-error", "has no `.args`");
    assert_eq!(verdicts(&rig.report(&["run", "k.s", "--device=emu"])), ["pass"]);
}

#[test]
fn the_runtime_is_found_in_conda_and_in_pythons_packages() {
    let rig = Rig::new("");
    for (variable, folder) in
        [("CONDA_PREFIX", "lib"), ("VIRTUAL_ENV", "lib/python3.12/site-packages/torch/lib")]
    {
        let project = Project::new();
        project.write(&format!("{folder}/libamdhip64.so"), std::fs::read(rig.library).unwrap());
        let mut command = project.command(&["doctor", "--json"]);
        let report = Ran::of(command.env(variable, project.path(""))).report();
        assert!(
            report["hip"][0]["library"].as_str().unwrap().contains(&format!("/{folder}/")),
            "{report}"
        );
    }
}
