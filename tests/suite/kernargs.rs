//! `plan`, `new`, `layout` and `profile`, as a script would use them.

#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};

use crate::support::{Project, Ran, findings, fixture, line_of, verdicts};

fn words(text: &str) -> Vec<&str> {
    text.split(' ').collect()
}

/// One field of each argument of the first kernel.
fn each(report: &Value, field: &str) -> Value {
    report["kernels"][0]["args"].as_array().unwrap().iter().map(|arg| arg[field].clone()).collect()
}

#[test]
fn a_new_kernel_passes_as_written() {
    let project = Project::new();
    for target in ["gfx906", "gfx90a", "gfx1030", "gfx1201"] {
        let file = format!("{target}.s");
        let new = format!("new {file} a:f32 y:ptr:f16 n:u8 v:f32x4 x:ptr:f64 --target {target}");
        assert_eq!(project.run(&words(&new)).status, 0);
        let report = project.report(&["run", &file, "--entry", "both"]);
        assert_eq!((verdicts(&report), findings(&report)), (vec!["pass"], vec![]), "{target}");
        assert!(project.run(&words(&new)).stderr.contains("already exists"));
    }
}

#[test]
fn the_host_struct_has_the_kernels_offsets() {
    let project = Project::new();
    let report = project.report(&words("new k.s a:f32 p:ptr d:f64 type:u8 v:u32x4 --keep-order"));
    assert_eq!(each(&report, "offset"), json!([0, 8, 16, 24, 32]));
    let claims =
        [("a", 0), ("p", 8), ("d", 16), ("type_", 24), ("v", 32)].map(|(field, offset)| {
            format!("const _: () = assert!(std::mem::offset_of!(KArgs, {field}) == {offset});\n")
        });
    project
        .write("host.rs", report["host"]["rust"].as_str().unwrap().to_owned() + &claims.concat());
    let ran =
        Ran::of(project.program("rustc").args(words("host.rs --crate-type lib --emit metadata")));
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[test]
fn a_new_kernel_for_gfx1250_is_counted_and_not_estimated() {
    let project = Project::new();
    project.report(&words("new k.s y:ptr:f32 --target gfx1250"));
    let ran = project.run(&["profile", "k.s"]);
    assert!(ran.stdout.contains("total: ") && !ran.stdout.contains("estimate: "), "{ran:?}");
    assert!(ran.stderr.contains("gfx1250 has no published timings"), "{ran:?}");
}

#[test]
fn gfx1250_preloads_32_dwords_with_no_prologue() {
    let project = Project::new();
    let pointers: String = (0..17).map(|index| format!(" p{index}:ptr")).collect();
    let plan = project.report(&words(&format!("plan --target gfx1250{pointers}")));
    assert_eq!(plan["kernels"][0]["preload_length"], 30);
    project.report(&words(&format!("new k.s --target gfx1250{pointers}")));
    let map = project.report(&["layout", "k.s"]);
    assert_eq!((each(&map, "sgprs"), findings(&map)), (each(&plan, "sgprs"), vec![]));
}

#[test]
fn the_profile_counts_by_line() {
    let source =
        fixture("samples/reduce.s").replace("v[v_slot], 2, v[v_id]", "v[v_slot], 3, v[v_id]");
    let project = Project::with_kernel(&source, &fixture("samples/reduce.launch.yaml"));
    let report = project.report(&["profile", "k.s"]);
    let rows = report["profile"].as_array().unwrap();
    let counted: u64 = rows.iter().map(|row| row["count"].as_u64().unwrap()).sum();
    assert_eq!(report["launches"][0]["instructions"], counted);
    let line = line_of(&source, "s_waitcnt vmcnt(0)") + 1;
    let store = rows.iter().find(|row| row["line"] == line).unwrap();
    assert_eq!(store["bank_conflicts"], 2 * store["count"].as_u64().unwrap());
    assert!(project.run(&["profile", "k.s"]).stdout.contains("(2-way)"));
    assert_eq!(project.run(&words("profile k.s --device hip")).status, 2);
}
