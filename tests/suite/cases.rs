//! The kernels in `tests/cases`: each bug is caught at its line, and each correct twin is silent.

use serde_json::Value;

use crate::support::{Project, findings, fixture, line_of, verdicts};

/// Runs a source under a case's launch file, by both entries.
fn run(case: &str, source: &str, flags: &[&str]) -> Value {
    let project =
        Project::with_kernel(source, &fixture(&format!("tests/cases/{case}/launch.yaml")));
    project.report(&[&["run", "k.s", "--entry", "both", "--device", "emu"], flags].concat())
}

/// Everything that the findings of a report say, fixes included.
fn words(report: &Value) -> String {
    report["diagnostics"].to_string()
}

#[test]
fn every_correct_kernel_is_silent_by_both_entries() {
    let folders = std::fs::read_dir(crate::support::repository("tests/cases")).unwrap();
    let cases: Vec<_> = folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    assert!(cases.len() >= 8);
    for case in cases {
        let report = run(&case, &fixture(&format!("tests/cases/{case}/good.s")), &["--straddle"]);
        assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]), "{case}");
    }
}

#[test]
fn every_bug_is_caught_once_at_its_line() {
    for (case, code, line, says) in [
        ("waitcnt_off_by_one", "missing-wait", 20, &["v5", "line 17", "lgkmcnt(1)"][..]),
        ("mfma_early_read", "missing-wait-states", 15, &["a3", "line 13", "s_nop 6"]),
        (
            "lds_reuse_race",
            "lds-race",
            17,
            &["wave 0 writes LDS bytes 0 to 255 that wave 1 reads on line 14"],
        ),
        (
            "tail_overread",
            "out-of-bounds",
            14,
            &["bytes 400 to 511 of `src`, which has 400", "workgroup 1", "lanes 36 to 63"],
        ),
        ("kernarg_missing_arg", "kernarg-undeclared", 10, &["12 to 15", "line 14", "`start`"]),
        ("preload_prologue_offset", "fallback-mismatch", 9, &["s4", "`start`", "`step`"]),
        ("handoff_no_flag", "workgroup-race", 23, &["workgroup 0 writes on line 17"]),
        ("handoff_no_wait", "missing-release", 19, &["buffer_wbl2 on line 18", "vmcnt(0)"]),
        ("handoff_no_acquire", "missing-acquire", 28, &["line 17", "buffer_inv sc1"]),
        ("global_swap_no_barrier", "wave-race", 14, &["wave 0 writes on line 11"]),
        ("scalar_store_unflushed", "scalar-store-unflushed", 11, &["s_dcache_wb"]),
        ("dma_loose_wait", "lds-at-barrier", 20, &["line 17", "vmcnt(1)"]),
        ("expert_mode_wait", "rdna-hazard", 12, &["s_wait_alu"]),
        ("mfma_mixed_chain", "disputed-wait-states", 17, &["line 16"]),
        ("scc_overwritten", "scc-overwritten", 18, &["line 17", "line 19"]),
        ("records_overflow", "size-overflow", 13, &["size of 0", "line 15"]),
        ("offset_wraps", "offset-overflow", 14, &["0x100001000", "line 17", "`src`"]),
        ("grid_not_resident", "grid-not-resident", 15, &["304", "600"]),
        ("wmma_halves_differ", "wmma-halves-differ", 17, &["v8", "lanes 0 and 16"]),
    ] {
        let report = run(case, &fixture(&format!("tests/cases/{case}/bad.s")), &[]);
        let in_source = |it: &&Value| {
            it["file"] == "k.s" && it["code"] != "entries-differ" && it["code"] != "mismatch"
        };
        let found: Vec<_> =
            report["diagnostics"].as_array().unwrap().iter().filter(in_source).collect();
        assert_eq!(found.len(), 1, "{case}: {report}");
        assert_eq!((&found[0]["code"], &found[0]["line"]), (&code.into(), &line.into()), "{case}");
        let is_sure = !["disputed-wait-states", "scc-overwritten"].contains(&code);
        assert_eq!(found[0]["severity"], if is_sure { "error" } else { "warning" }, "{case}");
        for part in says {
            assert!(words(&report).contains(part), "{case} does not say {part}: {report}");
        }
    }
}

#[test]
fn every_edit_to_scale_is_caught_once_at_its_line() {
    let good = fixture("tests/cases/scale/good.s");
    for (old, new, code, at, says) in [
        ("s_waitcnt vmcnt(0)", "", "missing-wait", "ds_write_b32", "v4"),
        ("s_nop 4", "", "missing-wait-states", "global_load_dword", "s2"),
        ("v7", "v40", "register-allocation", "v40", "next_free_vgpr"),
        ("0x14", "0x40", "kernarg-undeclared", "0x40", "past the end"),
        (".offset: 20", ".offset: 16", "argument-overlap", ".name: a,", "`count`"),
        ("scale.kd", "scal.kd", "kernel-symbol", "scal.kd", "`scale.kd`"),
        (".p2align 8\n.Lbody", "\n.Lbody", "missing-prologue", "s_load_dword s9", "256"),
        ("size 256", "size 16", "out-of-bounds", "ds_write_b32", "of LDS, which has 16"),
        ("s_endpgm", "", "runs-off-end", "global_store_dword", "s_endpgm"),
        ("v_mov_b32 v5, 0", "v_mov_b32 v5, vv5", "undefined-symbol", "vv5", "`v5`"),
        (".sgpr_count: 16", "", "invalid-metadata", "- .name: scale", ".sgpr_count"),
        ("accum_offset 8", "accum_offset 6", "invalid-descriptor", "accum_offset", "4"),
    ] {
        assert!(good.contains(old), "{old}");
        // The metadata repeats the descriptor's size of LDS, after a colon.
        let source = good
            .replace(old, new)
            .replace(&old.replace("size ", "size: "), &new.replace("size ", "size: "));
        let report = run("scale", &source, &[]);
        // An argument that has moved leaves its old bytes undeclared, and its launch out of date.
        let follows =
            |other: &str| other == "mismatch" || code == "argument-overlap" && other != code;
        let found: Vec<_> = findings(&report).into_iter().filter(|it| !follows(it.0)).collect();
        assert_eq!(found, [(code, line_of(&source, at))], "{old}: {report}");
        assert!(words(&report).contains(says), "{old} does not say {says}: {report}");
    }
}

#[test]
fn the_sanitizer_can_be_turned_off_or_silenced() {
    let bad = fixture("tests/cases/tail_overread/bad.s");
    assert_eq!(findings(&run("tail_overread", &bad, &["--no-sanitize"])), []);
    let silenced = bad.replace("s[4:5]\n", "s[4:5] // wavebench: silence out-of-bounds\n");
    assert_eq!(findings(&run("tail_overread", &silenced, &[])), []);
}

#[test]
fn an_unwritten_register_is_one_finding_though_two_checks_see_it() {
    let source = fixture("tests/cases/scale/good.s")
        .replace("s9, v7, v5", "s9, v7, v9")
        .replace("offset 8\n", "offset 12\n")
        .replace("vgpr 12", "vgpr 16")
        .replace("count: 12", "count: 16");
    let report = run("scale", &source, &[]);
    let found: Vec<_> = findings(&report).into_iter().filter(|it| it.0 != "mismatch").collect();
    assert_eq!(found, [("unwritten-register", line_of(&source, "v_fma_f32"))]);
    assert!(words(&report).contains("is stored to `out`"), "{report}");
}

#[test]
fn straddling_shows_a_dropped_carry() {
    let source = fixture("tests/cases/tail_overread/good.s").replace(
        "global_store_dword v2, v3, s[6:7]",
        "v_add_u32 v0, s6, v2\nv_mov_b32 v1, s7\nglobal_store_dword v[0:1], v3, off",
    );
    assert_eq!(verdicts(&run("tail_overread", &source, &[])), ["pass"]);
    let report = run("tail_overread", &source, &["--straddle"]);
    assert!(findings(&report).contains(&("wild-address", line_of(&source, "v[0:1]"))), "{report}");
    assert!(words(&report).contains("4 GiB short"), "{report}");
}

#[test]
fn the_idioms_of_shipped_kernels_are_no_errors() {
    for (name, severity, code) in [
        ("mfma_read_in_order", "warning", "disputed-wait-states"),
        ("mfma_then_packed", "warning", "disputed-wait-states"),
        ("readlane_then_move", "warning", "disputed-wait-states"),
        ("m0_then_global_lds", "warning", "disputed-wait-states"),
        ("lds_read_long_before", "warning", "missing-wait"),
        ("m0_then_buffer_lds", "note", "disputed-wait-states"),
        ("compare_then_select", "note", "disputed-wait-states"),
    ] {
        let file = |extension| fixture(&format!("tests/shipped/{name}.{extension}"));
        let project = Project::with_kernel(&file("s"), &file("launch.yaml"));
        let report = project.report(&["run", "k.s", "--device", "emu"]);
        let found = report["diagnostics"].as_array().unwrap().iter();
        let found: Vec<_> = found
            .filter(|it| it["file"] == "k.s")
            .map(|it| (&it["severity"], &it["code"]))
            .collect();
        assert_eq!(found, [(&severity.into(), &code.into())], "{name}: {report}");
    }
}

#[test]
fn a_baseline_leaves_only_the_new_findings_to_count() {
    let load = |n: u32| {
        format!("global_load_dword v{n}, v1, s[4:5]\ns_waitcnt vmcnt(0)\nv_add_u32 v3, v3, v{n}\n")
    };
    let good = fixture("tests/cases/tail_overread/bad.s").replace(
        "  s_endpgm",
        &format!("v_mov_b32 v1, 0\n{}s_endpgm", [4, 5, 6, 7, 4].map(load).concat()),
    );
    // The vendor reads past a buffer, and lacks four waits of five.
    let vendors =
        good.replace("s_waitcnt vmcnt(0)\nv_add_u32 v3, v3", "v_add_u32 v3, v3").replacen(
            "v_add_u32 v3, v3, v4",
            "s_waitcnt vmcnt(0) // the fifth\nv_add_u32 v3, v3, v4",
            1,
        );
    let project = Project::with_kernel(&vendors, &fixture("tests/cases/tail_overread/launch.yaml"));
    assert_eq!(project.run(&["build", "k.s", "-o", "vendor.co"]).status, 0);
    let new_lines = |source: &str, status| {
        project.write("k.s", source);
        let flags = ["run", "k.s", "--device", "emu", "--baseline", "vendor.co", "--deny-warnings"];
        let report = project.report(&flags);
        assert_eq!(report["status"], status, "{report}");
        let all = report["diagnostics"].as_array().unwrap();
        assert_eq!(all.iter().filter(|it| it["known"] == true).count(), 2, "{report}");
        let new = all.iter().filter(|it| it["known"].is_null());
        new.map(|it| it["line"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let moved = vendors.replace("  s_load_dword", "\n// Mine.\ns_nop 0\n  s_load_dword");
    assert_eq!(new_lines(&moved, "ok"), [0; 0]);
    let broken = moved.replace("s_waitcnt vmcnt(0) // the fifth", "// the fifth");
    assert_eq!(new_lines(&broken, "failed"), [line_of(&broken, "the fifth") + 1]);
    project.write("vendor.co", "nonsense");
    let report = project.report(&["check", "k.s", "--baseline", "vendor.co"]);
    assert!(report["status"] == "error" && words(&report).contains("bad-baseline"), "{report}");
}
