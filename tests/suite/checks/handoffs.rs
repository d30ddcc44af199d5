//! The sanitizer against clang's acquires and releases: they must be silent, and must not be once a
//! wait or a cache instruction that they need is cut.

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran, verdicts};

const KERNELS: [&str; 8] = [
    "LANE_FLAGS",
    "ONE_FLAG",
    "LAST_ONE_SUMS",
    "CHAIN",
    "LOCK",
    "BARRIER",
    "LDS_FLAG",
    "RELAXED_ONLY",
];
const LAUNCH: &str = "launches: [{grid: 4, workgroup: 128, args: [
    {name: out, type: i32, count: 128, expect: i + 1},
    {name: data, type: i32, count: 512, fill: zero},
    {name: flags, type: i32, count: 128, fill: zero}]}]";

fn compile(kernel: &str, target: &str) -> String {
    let project = Project::new();
    project.write("k.cl", include_str!("handoffs.cl"));
    let flags = format!(
        "--target=amdgcn-amd-amdhsa -cl-std=CL2.0 -cl-kernel-arg-info -nogpulib -w -O2 -D{kernel} \
         -S k.cl -o - -mcpu={target}"
    );
    let mut clang = Command::new("clang-22");
    let ran = Ran::of(clang.args(flags.split_whitespace()).current_dir(project.path("")));
    assert_eq!(ran.status, 0, "{flags}: {}", ran.stderr);
    ran.stdout
}

/// The errors and warnings of a launch that must give the right answer.
fn complaints(assembly: &str) -> Vec<Value> {
    let report = Project::with_kernel(assembly, LAUNCH).report(&[
        "run",
        "k.s",
        "--device",
        "emu",
        "--threads",
        "1",
    ]);
    assert_eq!(verdicts(&report), ["pass"], "{report}");
    let findings = report["diagnostics"].as_array().unwrap().iter();
    findings.filter(|it| it["severity"] != "note").cloned().collect()
}

/// Whether a statement is a wait for vector memory or a cache instruction that something relies on.
/// clang also leaves many that nothing does: an invalidate with no cached load after it, or with a
/// second one before that load, and a wait for loads with none in flight.
fn is_needed_fence(lines: &[&str], index: usize) -> bool {
    let has = |line: &str, words: &[&str]| words.iter().any(|word| line.contains(word));
    let statement = lines[index];
    if has(statement, &["_inv", "wbinvl1"]) {
        let is_cached_load =
            |line: &&&str| has(line, &["global_load"]) && !has(line, &["glc", "sc1", "scope:"]);
        let is_end =
            |line: &&&str| is_cached_load(line) || **line == statement || **line == "s_endpgm";
        return lines[index + 1..].iter().find(is_end).is_some_and(|it| is_cached_load(&it));
    } else if has(statement, &["loadcnt"]) {
        let mut earlier = lines[..index].iter().rev();
        let last = earlier.find(|it| has(it, &["global_load", "ATOMIC_RETURN", "loadcnt 0x0"]));
        return last.is_some_and(|it| it.starts_with("global_"));
    }
    has(statement, &["buffer_wbl2", "vmcnt", "vscnt", "storecnt"])
}

/// Whether a finding is of the kind that a cut causes, and on the first line to suffer from it.
fn is_right(finding: &Value, lines: &[&str], index: usize) -> bool {
    let line = finding["line"].as_u64().unwrap() as usize - 1;
    let mnemonic = lines[index].split(' ').next().unwrap();
    let is_put_back =
        finding["fix"]["insert_before"].as_str().is_some_and(|it| it.contains(mnemonic));
    let is_soon = (index + 1..index + 6).contains(&line);
    match finding["code"].as_str().unwrap() {
        "missing-acquire" => is_put_back && line > index && lines[line].starts_with("global_load"),
        "missing-release" => is_put_back && is_soon,
        "missing-wait" => is_soon && mnemonic.starts_with("s_wait"),
        _ => false,
    }
}

#[test]
#[ignore = "needs clang-22"]
fn other_modes_and_targets_are_silent() {
    for target in ["gfx950 -mtgsplit", "gfx1030", "gfx1201 -mcumode"] {
        for kernel in KERNELS {
            let found = complaints(&compile(kernel, target));
            assert!(found.is_empty(), "{kernel} on {target}: {found:#?}");
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_needed_fence_that_is_cut_is_missed_at_most_once_in_twenty() {
    let mut tried = 0;
    let mut survivors = Vec::new();
    for target in ["gfx90a", "gfx942", "gfx1100", "gfx1201"] {
        for kernel in KERNELS {
            let assembly = compile(kernel, target);
            let found = complaints(&assembly);
            assert!(found.is_empty(), "{kernel} on {target}: {found:#?}");
            let original: Vec<_> = assembly.lines().collect();
            let statements: Vec<_> = original.iter().map(|line| line.trim()).collect();
            // After the kernel, clang adds a copy that nothing calls.
            let end = statements.iter().position(|it| it.starts_with(".amdhsa_kernel")).unwrap();
            for index in (0..end).filter(|&it| is_needed_fence(&statements, it)) {
                let mut lines = original.clone();
                lines[index] = "";
                let found = complaints(&lines.join("\n"));
                tried += 1;
                if !matches!(&found[..], [finding] if is_right(finding, &statements, index)) {
                    let said: Vec<_> = found.iter().map(|it| &it["message"]).collect();
                    survivors.push(format!("{kernel} on {target}, line {}: {said:?}", index + 1));
                }
            }
        }
    }
    println!("{} of {tried} were missed: {survivors:#?}", survivors.len());
    assert!(tried > 100 && survivors.len() * 20 <= tried);
}
