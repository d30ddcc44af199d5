//! `wavebench trace`, as text and as JSON.

use serde_json::{Value, json};

use crate::support::{Project, fixture, line_of};

fn sample(name: &str, old: &str, new: &str) -> (Project, String) {
    let source = fixture(&format!("samples/{name}.s"));
    assert!(source.contains(old));
    let source = source.replace(old, new);
    (Project::with_kernel(&source, &fixture(&format!("samples/{name}.launch.yaml"))), source)
}

fn lines(trace: &Value) -> Vec<u64> {
    trace["steps"].as_array().unwrap().iter().map(|step| step["line"].as_u64().unwrap()).collect()
}

#[test]
fn the_trace_of_a_wrong_element_of_a_gemm_passes_through_the_planted_line() {
    for (old, planted, symptom) in [
        ("v_add_u32 v3, 4*4, v3", "v_add_u32 v3, 3*4, v3", "a[0, 0] to a[0, 24] (25 elements)"),
        ("v_add_u32 v4, 4*16*4, v4", "v_add_u32 v4, 4*15*4, v4", "b[3, 12]"),
        ("v_lshl_add_u32 v1, v2, 6, v1", "v_lshl_add_u32 v1, v1, 4, v2", "a["),
    ] {
        let (project, source) = sample("mfma_tile", old, planted);
        let report = project.report(&["trace", "k.s", "c"]);
        let trace = &report["trace"];
        assert_ne!(trace["value"], trace["expected"]);
        assert!(lines(trace).contains(&line_of(&source, planted)), "{trace}");
        assert!(!lines(trace).contains(&line_of(&source, "s_cmp_gt_i32")), "{trace}");
        assert!(trace["inputs"].to_string().contains(symptom), "{trace}");
    }
}

#[test]
fn a_right_element_comes_from_its_row_and_its_column() {
    let (project, source) = sample("mfma_tile", "", "");
    let trace = &project.report(&["trace", "k.s", "c[5, 2]"])["trace"];
    let store = [&trace["line"], &trace["workgroup"], &trace["wave"], &trace["lane"]];
    assert_eq!(json!(store), json!([line_of(&source, "global_store_dword"), [0, 0, 0], 0, 18]));
    let inputs = [
        "a[5, 0] to a[5, 31] (32 elements)",
        "b[0, 2] to b[31, 2] in steps of 16 (32 elements)",
        "arguments: c, a, b, depth",
        "ids: work-item id x",
    ];
    assert_eq!(trace["inputs"], json!(inputs));
    let text = project.run(&["trace", "k.s", "c[82]"]);
    assert!(text.stdout.contains("c[5, 2] was written") && text.stdout.contains("×8"), "{text:?}");
}

#[test]
fn an_unwritten_element_says_so() {
    let (project, _) = sample("mfma_tile", "0, 1, 2, 3\n  global", "0, 1, 2\n  global");
    let trace = &project.report(&["trace", "k.s", "c[3, 0]"])["trace"];
    assert_eq!(json!([trace["written"], trace["line"], trace["steps"]]), json!([false, null, []]));
    assert!(project.run(&["trace", "k.s", "c[3, 0]"]).stdout.contains("Nothing wrote c[3, 0]."));
}

#[test]
fn a_wrong_name_or_index_is_a_usage_error_that_helps() {
    let (project, _) = sample("saxpy", "", "");
    for (element, says) in [("z[0]", "no buffer `z`"), ("y[-1]", "its last is"), ("y", "'y[0]'")] {
        let ran = project.run(&["trace", "k.s", element]);
        assert!(ran.status == 2 && ran.stderr.contains(says), "{ran:?}");
    }
}
