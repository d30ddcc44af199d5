//! The commands, their exit statuses and their JSON.

use serde_json::json;

use crate::support::{Project, findings, fixture, line_of, repository, verdicts};

fn saxpy() -> Project {
    Project::with_kernel(&fixture("samples/saxpy.s"), &fixture("samples/saxpy.launch.yaml"))
}

/// The saxpy project, with one change to its source.
fn saxpy_with(old: &str, new: &str) -> (Project, String) {
    let project = saxpy();
    let source = fixture("samples/saxpy.s").replace(old, new);
    project.write("k.s", &source);
    (project, source)
}

#[test]
fn every_sample_is_built_in_and_passes_by_both_entries() {
    let project = Project::new();
    for entry in repository("samples").read_dir().unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".s").filter(|&name| name != "bug_hunt") else {
            continue;
        };
        assert_eq!(project.run(&["sample", name]).status, 0, "{name}");
        let report = project.report(&["run", &file, "--entry", "both"]);
        assert_eq!(findings(&report), [], "{name}");
        assert!(!verdicts(&report).is_empty() && verdicts(&report).iter().all(|&it| it == "pass"));
    }
    let names_entries = |file| {
        let ran = project.run(&["run", file, "--entry", "both", "--device", "emu"]);
        ran.stdout.contains("by both entries")
    };
    assert!(names_entries("saxpy.s") && !names_entries("saxpy_gfx1100.s"));
}

#[test]
fn the_bug_hunt_goes_as_its_guide_says() {
    let mut source = fixture("samples/bug_hunt.s");
    let project = Project::with_kernel(&source, &fixture("samples/bug_hunt.launch.yaml"));
    let steps = [
        ("missing-wait", "s_waitcnt vmcnt(1)\n", "s_waitcnt vmcnt(0)\n"),
        ("lds-race", "\n  v_xor_b32 v4", "  s_barrier\n  v_xor_b32 v4"),
        ("mismatch", "v4, 126, v0", "v4, 127, v0"),
        ("mismatch", "v2, s2, 8, v1", "v2, s2, 9, v1"),
    ];
    for (code, bug, fixed) in steps {
        let report = project.report(&["run", "k.s"]);
        assert!(findings(&report).iter().any(|found| found.0 == code), "no {code} in {report}");
        source = source.replacen(bug, fixed, 1);
        project.write("k.s", &source);
    }
    let report = project.report(&["run", "k.s"]);
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]));
}

#[test]
fn the_report_has_the_documented_fields() {
    let report = saxpy().report(&["run", "k.s"]);
    let expected = [
        ("/schema", json!(1)),
        ("/kernels/0/name", json!("saxpy")),
        ("/kernels/0/target", json!("gfx942")),
        ("/kernels/0/kernarg_size", json!(24)),
        ("/kernels/0/preload_length", json!(5)),
        ("/kernels/0/kernarg_ptr_sgprs", json!([0, 1])),
        ("/kernels/0/workgroup_id_sgprs", json!({"x": 7})),
        ("/kernels/0/resources/vgprs", json!(3)),
        ("/kernels/0/resources/occupancy", json!(8)),
        ("/kernels/0/args/0/how", json!("preloaded")),
        ("/kernels/0/args/0/sgprs", json!([2, 3])),
        ("/kernels/0/args/3/how", json!("loaded")),
        ("/kernels/0/args/3/line", json!(line_of(&fixture("samples/saxpy.s"), "s_load_dword s8"))),
        ("/launches/0/device", json!("emu")),
        ("/launches/0/instructions", json!(16 * 13)),
    ];
    for (field, value) in expected {
        assert_eq!(report.pointer(field), Some(&value), "{field}");
    }
}

#[test]
fn a_wrong_kernel_exits_with_1_and_names_its_line() {
    let (project, source) = saxpy_with("v_fmac_f32", "v_fmax_f32");
    let report = project.report(&["check", "k.s"]);
    assert_eq!(report["status"], "failed");
    assert_eq!(findings(&report).len(), 1);
    assert_eq!(findings(&report)[0].1, line_of(&source, "v_fmax_f32"));

    let (project, _) = saxpy_with("v_fmac_f32", "v_mul_f32");
    let report = project.report(&["run", "k.s"]);
    assert_eq!((&report["status"], verdicts(&report)), (&json!("failed"), vec!["mismatch"]));
}

#[test]
fn bad_input_gets_one_message() {
    let (project, _) = saxpy_with("  s_endpgm", "  s_branch .Ldone");
    project.write("empty.s", "");
    project.write("broken.yaml", "launches:\n  - gird: [4]\n");
    let cases: [(&[&str], _, _); 7] = [
        (&["run", "."], "error", "folder"),
        (&["run", "absent.s"], "error", "absent.s"),
        (&["run", "empty.s"], "failed", "empty"),
        (&["run", "k.s", "--launch", "broken.yaml"], "error", "gird"),
        (&["run", "k.s", "--target", "gfx9999"], "error", "gfx9999"),
        (&["run", "k.s", "--kernel", "daxpy"], "error", "daxpy"),
        (&["run", "k.s", "--timeout", "0.2"], "failed", "still running"),
    ];
    for (args, status, cause) in cases {
        let report = project.report(args);
        let errors = report["diagnostics"].as_array().unwrap().iter();
        let errors: Vec<_> = errors.filter(|finding| finding["severity"] == "error").collect();
        assert_eq!((errors.len(), &report["status"]), (1, &json!(status)), "{args:?}: {report}");
        assert!(errors[0].to_string().contains(cause), "{args:?}: {report}");
    }
}

#[test]
fn likely_slips_are_named() {
    let (project, _) =
        saxpy_with("v_lshlrev_b32 v0, 2, v0", "#define BY 2\nv_lshlrev_b32 v0, BY, v0");
    let ran = project.run(&["check", "k.s"]);
    assert_eq!(ran.stderr.matches("needs the C preprocessor").count(), 1, "{ran:?}");
    assert!(project.run(&["chek", "k.s"]).stderr.contains("did you mean `check`?"));
    project.write("rdna.s", "s_clause 1\n".repeat(6));
    assert!(project.run(&["check", "rdna.s"]).stderr.contains("if this is not for gfx942"));
}

#[test]
fn with_no_launch_file_the_launch_is_guessed_and_unchecked() {
    let project = Project::new();
    project.write("k.s", fixture("samples/saxpy.s"));
    let report = project.report(&["run", "k.s"]);
    assert_eq!((&report["status"], verdicts(&report)), (&json!("ok"), vec!["unchecked"]));
    assert_eq!(report["launches"][0]["guessed"], true);
}

#[test]
fn flags_win_over_the_launch_file() {
    let (project, _) = saxpy_with("v_lshlrev_b32 v0, 2, v0", "v_lshlrev_b32 v0, SHIFT, v0");
    let launch = format!("define: {{SHIFT: 1}}\n{}", fixture("samples/saxpy.launch.yaml"));
    project.write("k.launch.yaml", launch);
    assert_eq!(project.report(&["run", "k.s"])["status"], "failed");
    assert_eq!(verdicts(&project.report(&["run", "k.s", "-D", "SHIFT=2"])), ["pass"]);
}

#[test]
fn a_comment_or_the_launch_file_silences_a_code() {
    let unwaited = |comment: &str| {
        let fixed = format!("v_fmac_f32 v2, s6, v1 {comment}\n  s_waitcnt vmcnt(0)");
        saxpy_with("s_waitcnt vmcnt(0)\n  v_fmac_f32 v2, s6, v1", &fixed)
    };
    let (project, source) = unwaited("");
    let line = line_of(&source, "v_fmac_f32");
    assert_eq!(findings(&project.report(&["run", "k.s"])), [("missing-wait", line)]);

    let launch = format!("silence: [missing-wait]\n{}", fixture("samples/saxpy.launch.yaml"));
    project.write("k.launch.yaml", launch);
    assert_eq!(findings(&project.report(&["run", "k.s"])), []);
    let (project, _) = unwaited("// wavebench: silence missing-wait");
    assert_eq!(findings(&project.report(&["run", "k.s"])), []);
}

#[test]
fn a_built_object_runs_and_a_failed_build_keeps_the_old_one() {
    let project = saxpy();
    assert_eq!(project.run(&["build", "k.s", "-o", "k.co"]).status, 0);
    assert_eq!(verdicts(&project.report(&["run", "k.co"])), ["pass"]);

    let built = std::fs::read(project.path("k.co")).unwrap();
    assert_eq!(project.run(&["build", "k.s", "-o", "k.s"]).status, 2);
    project.write("k.s", "nonsense\n");
    assert_eq!(project.run(&["build", "k.s", "-o", "k.co"]).status, 1);
    assert_eq!(std::fs::read(project.path("k.co")).unwrap(), built);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let project = Project::new();
    project.write("a\x1b[31m.s", "  v_oops \x1b]0;title\x07 v1\n");
    let ran = project.run(&["check", "a\x1b[31m.s"]);
    assert_eq!(ran.status, 1);
    assert!(ran.stderr.contains("title") && !(ran.stdout + &ran.stderr).contains(['\x1b', '\x07']));
}

#[test]
fn doctor_completions_and_the_man_page_print() {
    let project = Project::new();
    let cases: [(&[&str], _); 3] =
        [(&["doctor"], "emu"), (&["completions", "bash"], "--no-sanitize"), (&["man"], ".TH")];
    for (args, text) in cases {
        let ran = project.run(args);
        assert!(ran.status == 0 && ran.stdout.contains(text), "{ran:?}");
    }
}

#[test]
fn the_log_says_what_was_chosen_and_leaves_the_report_alone() {
    let project =
        Project::with_kernel(&fixture("samples/saxpy.s"), &fixture("samples/saxpy.launch.yaml"));
    let run = |level| {
        let mut command = project.command(&["run", "k.s", "--json", "--device", "emu"]);
        crate::support::Ran::of(command.env("WAVEBENCH_LOG", level))
    };
    let logged = run("debug");
    assert_eq!(logged.report()["status"], "ok");
    assert!(logged.stderr.contains("assembled for gfx942"), "{logged:?}");
    assert_eq!(run("").stderr, "");
    assert!(run("dbug").stdout.contains("must be a level"));
}
