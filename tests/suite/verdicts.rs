//! A wrong kernel never passes, and neither does a launch that could not have shown it.

use serde_json::Value;

use crate::support::{Project, findings, verdicts};

/// A kernel `k(y, x)` that loads `x[i]` into `v2`, with its byte offset in `v1`, and then runs `body`.
pub fn kernel(body: &str) -> String {
    format!(
        r#".amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl k
.p2align 8
.type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshl_add_u32 v0, s2, 6, v0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  global_load_dword v2, v1, s[6:7]
  s_waitcnt vmcnt(0)
  {body}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 22, .vgpr_count: 8, .max_flat_workgroup_size: 64, .args: [
       {{.name: y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}},
       {{.name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}}]}}
...
.end_amdgpu_metadata
"#
    )
}

pub const DOUBLES: &str = "v_add_f32 v2, v2, v2\n  global_store_dword v1, v2, s[4:5]";
pub const TRIPLES: &str = "v_mul_f32 v2, 3.0, v2\n  global_store_dword v1, v2, s[4:5]";
const STORES_ZERO: &str = "v_mov_b32 v2, 0\n  global_store_dword v1, v2, s[4:5]";
const STORES_NAN: &str = "v_mov_b32 v2, -1\n  global_store_dword v1, v2, s[4:5]";
const STORES_NOTHING: &str = "";
pub const RANDOM: &str = "type: f32, count: 64, fill: random";
pub const TWICE_X: &str = "type: f32, count: 64, expect: '2 * x[i]'";

/// One wave, with `y` on line 6 and `x` on line 7. `more` holds other keys of the launch.
pub fn launch(y: &str, x: &str, more: &str) -> String {
    format!(
        "launches:\n- name: a\n  grid: 1\n  workgroup: 64\n  args:\n  - {{name: y, {y}}}\n  \
         - {{name: x, {x}}}\n  {more}\n"
    )
}

fn codes(report: &Value) -> Vec<&str> {
    findings(report).into_iter().map(|(code, _)| code).collect()
}

fn message(report: &Value) -> &str {
    report["diagnostics"][0]["message"].as_str().unwrap()
}

#[test]
fn an_element_that_nothing_wrote_never_passes() {
    let half =
        "v_lshrrev_b32 v2, 16, v2\n  v_add_u32 v1, 2, v1\n  global_store_short v1, v2, s[4:5]";
    for (body, y, problem) in [
        (STORES_NOTHING, "type: u8, count: 64, expect: 239", "never written"),
        (STORES_NOTHING, "type: u32, count: 64, expect: 0xdeadbeef", "never written"),
        (STORES_NOTHING, "type: fp8, count: 64, expect: nan", "never written"),
        (half, "type: f32, count: 64, expect: 'x[i]', tolerance: {rel: 0.01}", "partly written"),
    ] {
        let report =
            Project::with_kernel(&kernel(body), &launch(y, RANDOM, "")).report(&["run", "k.s"]);
        assert_eq!(verdicts(&report), ["mismatch"], "{y}");
        assert!(message(&report).contains(problem), "{report}");
    }
}

#[test]
fn a_value_that_equals_the_poison_passes_where_it_was_written() {
    let body = "v_mov_b32 v2, 0xdeadbeef\n  global_store_dword v1, v2, s[4:5]";
    let y = "type: u32, count: 80, expect: 'i < 64 ? 0xdeadbeef : y[i]'";
    let report =
        Project::with_kernel(&kernel(body), &launch(y, RANDOM, "")).report(&["run", "k.s"]);
    assert_eq!((verdicts(&report), codes(&report)), (vec!["pass"], vec![]));
}

#[test]
fn elements_that_the_reference_left_unwritten_too_prove_nothing() {
    let text = launch("type: f32, count: 256", RANDOM, "reference: {file: ref.s}");
    let project = Project::with_kernel(&kernel(DOUBLES), &text);
    project.write("ref.s", kernel(&DOUBLES.replace("v_add_f32 v2, v2,", "v_mul_f32 v2, 2.0,")));
    let report = project.report(&["run", "k.s"]);
    assert_eq!((verdicts(&report), codes(&report)), (vec!["unchecked"], vec!["unwritten-output"]));

    project.write("k.launch.yaml", text.replace("count: 256", "count: 256, fill: zero"));
    assert_eq!(verdicts(&project.report(&["run", "k.s"])), ["pass"]);
}

#[test]
fn a_kernel_is_not_its_own_reference_on_the_same_grid() {
    let y = "type: f32, count: 64";
    for reference in ["k", "{grid: [1, 1]}", "{file: ./k.s}", "{file: link.s, lds: 64}"] {
        let text = launch(y, RANDOM, &format!("reference: {reference}"));
        let project = Project::with_kernel(&kernel(TRIPLES), &text);
        std::os::unix::fs::symlink("k.s", project.path("link.s")).unwrap();
        let report = project.report(&["run", "k.s"]);
        assert_eq!(report["status"], "error", "{reference}");
        assert_eq!(findings(&report), [("bad-reference", 8)]);
        assert_ne!(verdicts(&report), ["pass"]);
    }
}

#[test]
fn a_launch_that_a_trivial_kernel_meets_is_unchecked() {
    let negative = "type: f32, count: 64, fill: 'random(-2.0, -1.0)'";
    let kept = "type: f32, count: 64, fill: random, expect: 'x[i]'";
    for (body, y, x, reason) in [
        (STORES_ZERO, "expect: '1 / 64 * x[i]'", RANDOM, "is expected to be 0.0"),
        (STORES_ZERO, "expect: 'sum(k, 64, x[k]) * (1 / 64)'", RANDOM, "is expected to be 0.0"),
        (STORES_ZERO, "expect: 'i / 64'", RANDOM, "is expected to be 0.0"),
        (STORES_NAN, "expect: 'sqrt(x[i])'", negative, "is expected to be NaN"),
        (STORES_ZERO, "expect: 'x[i] / 4096', tolerance: {abs: 1e-3}", RANDOM, "its tolerance"),
        (DOUBLES, "expect: '2 * x[i]', tolerance: {rel: 1}", RANDOM, "its tolerance"),
        (DOUBLES, "expect: '2 * x[i]', tolerance: {ulp: 1e9}", RANDOM, "its tolerance"),
        (DOUBLES, "expect: '2 * x[i]'", "type: f32, count: 64, fill: 1", "is expected to be 2.0"),
        (TRIPLES, "", kept, "nothing is expected of `y`"),
        (TRIPLES, "fill: zero", kept, "nothing is expected of `y`"),
        (STORES_NOTHING, "fill: zero, expect: 0", RANDOM, "stores nothing"),
        (STORES_NOTHING, "expect: 'y[i]'", RANDOM, "stores nothing"),
        (
            STORES_NOTHING,
            "fill: iota, expect: 'y[i] + x[i] / 1e4', tolerance: {abs: 1e-3}",
            RANDOM,
            "stores nothing",
        ),
    ] {
        let text = launch(&format!("type: f32, count: 64, {y}"), x, "");
        let report = Project::with_kernel(&kernel(body), &text).report(&["run", "k.s"]);
        assert_eq!(
            (verdicts(&report), &report["status"]),
            (vec!["unchecked"], &"ok".into()),
            "{y}"
        );
        assert!(report["launches"][0]["reason"].as_str().unwrap().contains(reason), "{report}");
        assert!(codes(&report).contains(&"weak-check"), "{report}");
    }
}

#[test]
fn results_that_are_one_value_by_their_nature_pass() {
    let first = "v_readfirstlane_b32 s8, v2\n  s_nop 4\n  v_mov_b32 v2, s8\n  global_store_dword v1, v2, s[4:5]";
    for (body, y) in [
        (STORES_ZERO, "count: 64, expect: 0"),
        (STORES_ZERO, "count: 80, fill: 1, expect: 'i < 64 ? 0 : y[i]'"),
        (first, "count: 64, expect: 'x[0]'"),
        (STORES_NOTHING, "count: 64, fill: iota, expect: 'i < 0 ? x[i] : y[i]'"),
    ] {
        let text = launch(&format!("type: f32, {y}"), RANDOM, "");
        let report = Project::with_kernel(&kernel(body), &text).report(&["run", "k.s"]);
        assert_eq!((verdicts(&report), codes(&report)), (vec!["pass"], vec![]), "{y}");
    }
}

#[test]
fn integer_arithmetic_in_an_expectation_gets_its_warning() {
    for expect in ["1 / 64 * x[i]", "5 / 2 * x[i]", "2 * x[i] + sqrt(1 / 2)"] {
        let text = launch(&format!("type: f32, count: 64, expect: '{expect}'"), RANDOM, "");
        let report = Project::with_kernel(&kernel(DOUBLES), &text).report(&["run", "k.s"]);
        assert!(findings(&report).contains(&("integer-arithmetic", 6)), "{expect}: {report}");
    }
}

#[test]
fn a_pass_shows_its_largest_error_and_which_buffers_changed() {
    let y = "type: f32, count: 64, expect: '2 * x[i] + 1.0 / 1024', tolerance: {abs: 2e-3}";
    let text = launch(y, "type: f32, count: 64, fill: iota", "");
    let project = Project::with_kernel(&kernel(DOUBLES), &text);
    let buffers = &project.report(&["run", "k.s"])["launches"][0]["buffers"];
    assert_eq!(buffers[0]["max_error"]["abs"], 1.0 / 1024.0);
    assert_eq!(buffers[0]["tolerance"]["abs"], 2e-3);
    assert_eq!([&buffers[0]["changed"], &buffers[1]["changed"]], [true, false]);
    let text = project.run(&["run", "k.s"]).stdout;
    assert!(text.contains("changed; largest error abs 9.8e-4, tolerance abs 2e-3"), "{text}");
}

#[test]
fn a_script_can_demand_a_pass_and_no_warnings() {
    let unchecked = "type: f32, count: 64";
    let warned = "type: f32, count: 64, expect: '5 / 2 * x[i]'";
    for (y, flag, status) in [
        (TWICE_X, "--require-pass", 0),
        (TWICE_X, "--deny-warnings", 0),
        (unchecked, "--require-pass", 1),
        (unchecked, "--deny-warnings", 0),
        (warned, "--require-pass", 0),
        (warned, "--deny-warnings", 1),
    ] {
        let project = Project::with_kernel(&kernel(DOUBLES), &launch(y, RANDOM, ""));
        for command in ["run", "bench"] {
            let ran = project.run(&[command, "k.s", flag]);
            assert_eq!(ran.status, status, "{command} {flag} with {y}");
            assert_eq!(ran.stdout.contains(&format!("{flag} is not met")), status == 1);
        }
    }
}

#[test]
fn a_launch_file_that_is_lost_is_not_replaced_by_a_guess() {
    let text = launch(TWICE_X, RANDOM, "");
    for (name, text, flags, said) in [
        ("k.s.launch.yaml", &text[..], &[][..], "looks meant to be it"),
        ("k.yaml", &text, &[], "looks meant to be it"),
        ("k.launch.yaml", "launches: []", &[], "lists no launches"),
        ("e.yaml", "target: gfx942", &["--launch", "e.yaml"], "lists no launches"),
        ("k.launch.yaml", "target: gfx942", &["--only", "a"], "no launch `a`"),
    ] {
        let project = Project::new();
        project.write("k.s", kernel(TRIPLES));
        project.write(name, text);
        let report = project.report(&[&["run", "k.s"], flags].concat());
        assert_eq!((&report["status"], verdicts(&report)), (&"error".into(), vec![]), "{name}");
        assert!(message(&report).contains(said), "{report}");
    }
}

#[test]
fn a_link_to_a_source_finds_its_launch_file() {
    let project = Project::new();
    project.write("real/k.s", kernel(TRIPLES));
    project.write("real/k.launch.yaml", launch(TWICE_X, RANDOM, ""));
    std::os::unix::fs::symlink("real/k.s", project.path("link.s")).unwrap();
    assert_eq!(verdicts(&project.report(&["run", "link.s"])), ["mismatch"]);
}

#[test]
fn a_slow_expectation_shows_progress_and_keeps_to_the_limit() {
    let y = "type: f32, count: 64, expect: 'sum(k, 20000000, sin(k + x[i]))'";
    let project = Project::with_kernel(&kernel(DOUBLES), &launch(y, RANDOM, ""));
    let ran = project.run(&["run", "k.s", "--timeout", "2"]);
    assert_eq!(ran.status, 2, "{ran:?}");
    assert!(ran.stderr.contains("working out `expect` of `y`: "), "{ran:?}");
    assert!(ran.stderr.contains("still being worked out after 2s"), "{ran:?}");
}

#[test]
fn advice_on_a_mismatch_is_given_only_where_it_is_true() {
    let y = "type: f32, count: 64, fill: zero, expect: '16 + x[i]'";
    let inexact = "v_rcp_f32 v3, v2\n  s_nop 1\n  ";
    for (body, help) in [
        (STORES_ZERO, "the kernel stored to `y`, but only what it already held"),
        (STORES_NOTHING, "the kernel left `y` as it was"),
    ] {
        let project =
            Project::with_kernel(&kernel(&[inexact, body].concat()), &launch(y, RANDOM, ""));
        let report = project.report(&["run", "k.s"]);
        assert_eq!(report["diagnostics"][0]["help"], help);
        assert!(!report.to_string().contains("last bits"), "{report}");
    }
}

#[test]
fn occupancy_counts_the_lds_that_the_launch_asks_for() {
    let project = Project::with_kernel(&kernel(DOUBLES), &launch(TWICE_X, RANDOM, "lds: 65536"));
    assert_eq!(project.report(&["run", "k.s"])["kernels"][0]["resources"]["occupancy"], 1);
}
