//! Estimates through the command line: the tunable sample, real sizes, models and traces.

use serde_json::Value;

use crate::support::{Project, findings, fixture, line_of, verdicts};

fn gemm() -> Project {
    Project::with_kernel(&fixture("samples/gemm.s"), &fixture("samples/gemm.launch.yaml"))
}

fn seconds(launch: &Value) -> f64 {
    launch["estimate"]["seconds"].as_f64().unwrap_or_else(|| panic!("{launch}"))
}

#[test]
fn each_of_the_guides_edits_is_right_and_makes_the_sample_faster() {
    let project = gemm();
    let mut arguments = vec!["bench", "k.s", "-DM=2048", "-DN=2048", "-DK=256", "--sample=1"];
    let mut times = vec![seconds(&project.report(&arguments)["launches"][0])];
    for edit in ["-DTILE=128", "-DPAD=8", "-DPREFETCH=1", "-DBUFFERS=2"] {
        arguments.push(edit);
        let report = project.report(&arguments);
        assert_eq!((verdicts(&report), findings(&report)), (vec!["partial"], vec![]), "{report}");
        times.push(seconds(&report["launches"][0]));
    }
    assert!(times.is_sorted_by(|a, b| a > b), "{times:?}");
}

#[test]
fn a_sweep_takes_the_variant_with_fewer_conflicts_though_the_counts_are_level() {
    let ran = gemm().run(&["bench", "k.s", "--sweep", "PAD=0,8", "--device", "emu"]);
    assert!(ran.stdout.contains("fastest by the estimate in gemm: PAD=8\n"), "{ran:?}");
    assert!(ran.stdout.contains("a model of mi300x, and not from a GPU"), "{ran:?}");
}

#[test]
fn a_sampled_variant_does_not_win_by_leaving_its_work_undone() {
    let project = gemm();
    let store =
        ".if n < KEPT\nglobal_store_dwordx4 v6, a[4*n:4*n+3], s[4:5] offset:n%BLOCKS*64\n.endif //";
    project.write("k.s", fixture("samples/gemm.s").replace("global_store_dwordx4", store));
    let ran = project.run(&["bench", "k.s", "--sweep", "KEPT=0,2,4", "--sample=1"]);
    assert!(ran.stdout.contains("fastest by the estimate in gemm: KEPT=4\n"), "{ran:?}");
}

#[test]
fn a_profile_of_a_large_launch_samples_by_itself_and_estimates_all_of_it() {
    let project = gemm();
    let profile = |size: u32| {
        let sizes = ["M", "N"].map(|name| format!("-D{name}={size}"));
        project.report(&["profile", "k.s", &sizes[0], &sizes[1]])
    };
    let [large, larger] = [4096, 8192].map(profile);
    assert_eq!(verdicts(&large), ["partial"], "{large}");
    let ratio = seconds(&larger["launches"][0]) / seconds(&large["launches"][0]);
    assert!((3.4..4.2).contains(&ratio), "{ratio}");
    let source = fixture("samples/gemm.s");
    let estimate = &large["launches"][0]["estimate"];
    assert_eq!((&estimate["bound"], &estimate["validated"]), (&"lds".into(), &true.into()));
    assert_eq!(estimate["loops"][0]["line"], line_of(&source, "s_cbranch_scc1 .Ltrip"));
    assert_eq!(large["gains"][0]["change"], "remove the bank conflicts");
    let rows = large["profile"].as_array().unwrap();
    let wait =
        rows.iter().find(|row| row["line"] == line_of(&source, "s_waitcnt vmcnt(0)")).unwrap();
    assert!(wait["stalls"]["memory"].as_u64() > Some(0) && wait["stalls"]["lds"] == 0, "{wait}");
    assert_eq!(wait["waits_for"][0], line_of(&source, "global_load_dwordx4 v[STAGED+4"));
}

#[test]
fn the_flag_wins_over_the_launch_file_and_a_model_must_fit_the_target() {
    let launch = |gpu| format!("gpu: {gpu}\n{}", fixture("samples/saxpy.launch.yaml"));
    let project = Project::with_kernel(&fixture("samples/saxpy.s"), &launch("MI308X"));
    let profile = |flags: &[&str]| project.report(&[&["profile", "k.s"], flags].concat());
    assert_eq!(profile(&[])["launches"][0]["estimate"]["gpu"], "mi308x");
    assert_eq!(profile(&["--gpu=mi325x"])["launches"][0]["estimate"]["gpu"], "mi325x");
    let other = profile(&["--gpu=mi210"]);
    assert_eq!((&other["status"], findings(&other)[0].0), (&"error".into(), "no-estimate"));
    project.write("k.launch.yaml", launch("mi3000"));
    assert_eq!(findings(&profile(&[])), [("bad-launch-file", 1)]);
    let rdna = ["s", "launch.yaml"].map(|end| fixture(&format!("samples/saxpy_gfx1201.{end}")));
    let report = Project::with_kernel(&rdna[0], &rdna[1]).report(&["profile", "k.s"]);
    assert_eq!(report["launches"][0]["estimate"]["validated"], false);
}

#[test]
fn a_trace_has_a_thread_for_each_wave_and_replaces_no_work() {
    let project = gemm();
    assert_eq!(project.run(&["profile", "k.s", "--trace", "t.json"]).status, 0);
    let trace: Value =
        serde_json::from_slice(&std::fs::read(project.path("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let names = events.iter().filter_map(|event| event["args"]["name"].as_str());
    assert_eq!(names.filter(|name| name.starts_with("wave")).count(), 4);
    assert!(events.iter().any(|it| it["name"] == "wait: barrier" && it["dur"].as_u64() > Some(0)));
    project.write("notes.txt", "mine");
    for path in ["notes.txt", "k.s"] {
        assert_eq!(project.run(&["profile", "k.s", "--trace", path]).status, 2);
    }
}

#[test]
fn workgroups_that_all_wait_for_each_other_must_fit_the_gpu() {
    let folder = "tests/cases/grid_not_resident";
    let source = fixture(&format!("{folder}/bad.s"));
    let run = |count: &str| {
        let launch = fixture(&format!("{folder}/launch.yaml")).replace("600", count);
        Project::with_kernel(&source, &launch).report(&["bench", "k.s", "--gpu=mi308x"])
    };
    let fits = run("80");
    assert!(verdicts(&fits) == ["pass"] && seconds(&fits["launches"][0]) < 1e-5, "{fits}");
    let too_many = run("81");
    assert_eq!(findings(&too_many), [("grid-not-resident", line_of(&source, "global_load"))]);
}
