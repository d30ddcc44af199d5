//! Sources as people and compilers write them.

use serde_json::Value;

use crate::support::{Project, findings, verdicts};

const LAUNCH: &str =
    "launches: [{grid: 1, workgroup: 1, args: [{name: y, type: u32, count: 1, expect: 7}]}]";

/// The source of a kernel for gfx942 that stores what `body` leaves in `v1`. Lines keep their numbers.
fn kernel(body: &str) -> String {
    format!(
        "k: s_load_dwordx2 s[4:5], s[0:1], 0\n{body}\n\
         s_waitcnt lgkmcnt(0)\nglobal_store_dword v0, v1, s[4:5]\ns_endpgm\n\
         .globl k\n.type k,@function\n.p2align 8, 0, 1\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
         .amdhsa_kernarg_size 8\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n\
         .amdhsa_accum_offset 8\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n\
         - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, \
         .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, \
         .sgpr_count: 14, .vgpr_count: 8, .max_flat_workgroup_size: 64, \
         .args: [{{.name: y, .offset: 0, .size: 8, .value_kind: global_buffer}}]}}\n\
         ...\n.end_amdgpu_metadata\n"
    )
}

/// A project with that kernel as `src/k.S`. Its body starts on line 2.
fn project(body: &str) -> Project {
    let project = Project::new();
    project.write("src/k.S", kernel(body));
    project.write("src/k.launch.yaml", LAUNCH);
    project
}

/// The code, file and line of each error and warning.
fn places(report: &Value) -> Vec<String> {
    let all = report["diagnostics"].as_array().unwrap().iter();
    let place =
        |it: &Value| format!("{} {}:{}", it["code"], it["file"], it["line"]).replace('"', "");
    all.filter(|it| it["severity"] != "note").map(place).collect()
}

#[test]
#[ignore = "needs clang"]
fn a_capital_s_is_preprocessed() {
    for (body, flags) in [
        ("#ifdef __gfx942__\nv_mov_b32 v1, 7\n#else\nv_mov_b32 v1, 8\n#endif", ""),
        ("v_mov_b32 v1, 7\n#ifdef __gfx942__\nv_mov_b32 v1, 8\n#endif", "--target gfx90a"),
        (
            "#define SET(r, x) \\\n v_mov_b32 r, x\nSET(REG, N + 2) ; it's 7\n# a comment",
            "-DN=5 -DREG=v1",
        ),
        ("#ifndef N\n#define N 8\n#endif\nv_mov_b32 v1, N\n#undef N", "-DN=7"),
        (".ifndef N\n.set N, 8\n.endif\nv_mov_b32 v1, N", "-DN=7"),
        (".include \"n.inc\"", "-DN=7"),
        ("#include \"beside.h\"\n#include <far.h>\nv_mov_b32 v1, BESIDE + FAR", "-Iinc"),
        (
            "#if 0\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n#endif\nv_mov_b32 v1, 6 + __gfx942__",
            "",
        ),
    ] {
        let project = project(body);
        project.write("src/n.inc", "v_mov_b32 v1, N");
        project.write("src/beside.h", "#pragma once\n#define BESIDE 3");
        project.write("beside.h", "#error the working folder is not searched");
        project.write("inc/far.h", "#define FAR 4");
        let args: Vec<&str> =
            ["run", "src/k.S"].into_iter().chain(flags.split_whitespace()).collect();
        let report = project.report(&args);
        assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]), "{body}");
    }
}

#[test]
#[ignore = "needs clang"]
fn findings_land_on_the_users_own_lines() {
    let gap = format!("#if 0\n{}#endif", "s_trap 2\n".repeat(20));
    for (body, header, expected) in [
        (&*format!("{gap}\n#include <a.h>\nv_bogus"), "\n\n", "assembler src/k.S:25"),
        ("#line 500 \"other.c\"\nv_bogus", "", "assembler src/k.S:3"),
        ("#include <a.h>", "/*\n*/\nv_mov_b32 v1, s4", "missing-wait inc/a.h:3"),
        ("#include <a.h>\nCOPY", "#define COPY v_mov_b32 v1, s4", "missing-wait src/k.S:3"),
        ("#include <a.h>", "\n#error no", "preprocessor inc/a.h:2"),
        ("#include <b.h>", "", "include src/k.S:2"),
        (".include \"a.h\"", "#if 0\n#endif", "preprocessor inc/a.h:1"),
        ("#include <a.h>\nTWO", "#define TWO v_mov_b32 v1, 7; s_nop 0", "preprocessor src/k.S:3"),
        ("#include <a.h>", "\n#define N 8", "bad-define inc/a.h:2"),
        ("#undef N\n#ifdef N\n#endif", "", "bad-define src/k.S:2"),
        (".set N, 8", "", "bad-define src/k.S:2"),
    ] {
        let project = project(body);
        project.write("inc/a.h", header);
        let mut args = vec!["check", "src/k.S", "-Iinc"];
        args.extend(expected.starts_with("bad-define").then_some("-DN=7"));
        assert_eq!(places(&project.report(&args)), [expected], "{body}");
    }
}

#[test]
#[ignore = "needs clang"]
fn headers_are_watched_before_they_exist() {
    let project = project("#include \"n.h\"\nv_mov_b32 v1, N");
    project.write("inc/other.h", "");
    let mut watch = project.watch(&["src/k.S", "-Iinc"]);
    assert_eq!(findings(&watch.next_report()), [("include", 2)]);
    for (header, value, verdict) in
        [("inc/n.h", 7, "pass"), ("inc/n.h", 8, "mismatch"), ("src/n.h", 7, "pass")]
    {
        project.save_by_rename(header, format!("#define N {value}"));
        while verdicts(&watch.next_report()) != [verdict] {}
    }
}

#[test]
#[ignore = "needs clang"]
fn a_compiled_source_may_not_override_a_define() {
    let project = Project::new();
    project.write("k.cl", "\n#define N 8\nkernel void k(global int *y) { *y = N; }");
    assert_eq!(places(&project.report(&["check", "k.cl", "-DN=7"])), ["bad-define k.cl:2"]);
}

#[test]
fn a_conditional_in_a_lower_case_s_stops_the_build() {
    let project = project("");
    project.write("src/k.s", kernel("v_mov_b32 v1, 7\n#if 0\nv_mov_b32 v1, 8\n#endif"));
    let report = project.report(&["run", "src/k.s"]);
    assert_eq!((findings(&report), verdicts(&report)), (vec![("preprocessor", 3)], vec![]));
}

#[test]
fn a_tile_size_in_the_metadata_can_be_swept() {
    let source = kernel("v_mov_b32 v1, 7")
        .replace("group_segment_fixed_size: 0", "group_segment_fixed_size: TILE * 4")
        .replace(
            ".amdhsa_kernarg_size",
            ".amdhsa_group_segment_fixed_size TILE * 4\n.amdhsa_kernarg_size",
        );
    let report =
        Project::with_kernel(&source, LAUNCH).report(&["bench", "k.s", "--sweep=TILE=16,64"]);
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"; 2]));
    assert_eq!([0, 1].map(|row| &report["launches"][row]["resources"]["lds"]), [64, 256]);
}

#[test]
fn a_swept_value_that_the_source_overrides_does_not_pass() {
    let project = Project::with_kernel(&kernel(".set N, 7\nv_mov_b32 v1, N"), LAUNCH);
    let report = project.report(&["bench", "k.s", "--sweep=N=7,8"]);
    assert_eq!(
        (findings(&report), verdicts(&report)),
        (vec![("bad-define", 2)], vec!["pass", "skipped"])
    );
}

#[test]
fn a_source_over_a_limit_exits_with_2() {
    let project = Project::with_kernel(&kernel(".rept 9000000\ns_nop 0\n.endr"), LAUNCH);
    assert_eq!(project.run(&["run", "k.s"]).status, 2);
}

#[test]
fn a_define_that_nothing_uses_is_a_warning() {
    let source = kernel(".ifndef VALUE\n.set VALUE, 7\n.endif\nv_mov_b32 v1, VALUE");
    let project = Project::with_kernel(&source, &LAUNCH.replace("grid: 1", "grid: GROUPS"));
    let run = |define| project.report(&["run", "k.s", "-D", "GROUPS=1", "-D", define]);
    assert_eq!(findings(&run("VALUE=7")), []);
    let report = run("VALEU=8");
    assert_eq!(findings(&report), [("unused-define", 0)]);
    assert_eq!(report["diagnostics"][0]["help"], "did you mean `VALUE`?");
}

/// Some builds of LLVM end the process over this.
#[test]
fn a_size_across_sections_is_an_error_at_its_line() {
    let project = project("v_mov_b32 v1, 7\n.data\n.size k, . - k\n.text");
    project.write("k.s", std::fs::read(project.path("src/k.S")).unwrap());
    let report = project.report(&["check", "k.s"]);
    assert_eq!(places(&report), ["assembler k.s:4"]);
    assert!(report.to_string().contains("two places in one section"), "{report}");
}
