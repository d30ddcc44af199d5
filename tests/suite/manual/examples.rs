//! Runs the manual's examples, and holds the product to what the pages show.

use std::path::Path;
use std::{env, iter};

use launch::FUNCTIONS;
use serde_json::Value;

use super::{blocks, pages};
use crate::support::{BINARY, Project, Ran, findings, fixture, verdicts};

/// In a page's output, this stands for any text in a line. On a line by itself, for any lines.
const GAP: &str = "…";

fn line_fits(shown: &str, line: &str) -> bool {
    match shown.split_once(GAP) {
        None => shown == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|tail| line_fits(rest, tail))
        }),
    }
}

fn fits(shown: &[&str], lines: &[&str]) -> bool {
    match (shown, lines) {
        ([GAP, rest @ ..], _) => (0..=lines.len()).any(|at| fits(rest, &lines[at..])),
        ([first, rest @ ..], [line, lines @ ..]) => line_fits(first, line) && fits(rest, lines),
        _ => shown.is_empty() && lines.is_empty(),
    }
}

/// What a line of shell prints, on both streams, with the binary under test on its path.
fn shell(project: &Project, command: &str) -> String {
    let folder = Path::new(BINARY).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(iter::once(folder).chain(env::split_paths(&path))).unwrap();
    let script = format!("exec 2>&1\n{command}");
    Ran::of(project.program("sh").env("PATH", path).args(["-c", &script])).stdout
}

/// A page's `console` blocks run in order, in one folder.
#[test]
fn commands_print_what_the_pages_show() {
    let mut ran_on = Vec::new();
    for (path, text) in pages() {
        let project = Project::new();
        let session = format!("\n{}", blocks(&text, "console").concat());
        for step in session.split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let output = shell(&project, command);
            let shown: Vec<_> = shown.lines().collect();
            let lines: Vec<_> = output.lines().map(str::trim_end).collect();
            assert!(fits(&shown, &lines), "in {}, `{command}` prints:\n{output}", path.display());
            ran_on.push(path.clone());
        }
    }
    assert!(ran_on.iter().any(|path| path.ends_with("tutorial.md")));
}

#[test]
fn only_a_gap_hides_a_difference() {
    assert!(fits(&["a … c", GAP, "z"], &["a b c", "x", "y", "z"]));
    assert!(!fits(&["a … c"], &["a b d"]));
    assert!(!fits(&["a"], &["a", "b"]));
    assert!(!fits(&[GAP, "z"], &["z", "y"]));
}

#[test]
fn the_guides_launch_files_pass() {
    let page = fixture("docs/guides/launch-files.md");
    let examples = blocks(&page, "yaml");
    let samples = ["saxpy", "split_k", "mfma_tile"];
    assert_eq!(examples.len(), samples.len());
    for (launch, sample) in examples.into_iter().zip(samples) {
        let project = Project::with_kernel(&fixture(&format!("samples/{sample}.s")), launch);
        let report = project.report(&["run", "k.s"]);
        assert_eq!(findings(&report), []);
        assert_eq!(verdicts(&report), ["pass"]);
    }
}

#[test]
fn every_listed_function_can_be_called() {
    let names = "let a = 1; let b = 2; let c = 3; let low = 0; let high = 4; \
                 let start = 1; let end = 3; let body = 5;";
    let calls: Vec<&str> = FUNCTIONS.iter().flat_map(|&(calls, _)| calls).copied().collect();
    let fill = format!("fill: \"{names} {}\"}}", calls.join(" + "));
    let launch = fixture("samples/saxpy.launch.yaml").replace("fill: random}", &fill);
    assert!(launch.contains(names));
    let report = Project::with_kernel(&fixture("samples/saxpy.s"), &launch).report(&["run", "k.s"]);
    assert_eq!(report["status"], "ok", "{report}");
}

/// The keys of every object in a report, but for those whose keys are data.
fn fields(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        Value::Object(object) => {
            let is_data = |key: &str| ["define", "mix", "workgroup_id_sgprs"].contains(&key);
            let inner = object.iter().filter(|(key, _)| !is_data(key));
            object.keys().map(String::as_str).chain(inner.flat_map(|it| fields(it.1))).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_guide_names_every_field_of_these_reports() {
    let page = fixture("docs/guides/scripts.md");
    let project = Project::new();
    project.run(&["sample", "bug_hunt"]);
    project.run(&["sample", "saxpy"]);
    let commands: [&[&str]; 5] = [
        &["run", "bug_hunt.s"],
        &["trace", "saxpy.s", "y[3]"],
        &["profile", "saxpy.s"],
        &["bench", "saxpy.s", "--sweep", "n=10,1000"],
        &["export", "saxpy.s"],
    ];
    for args in commands {
        let report = project.report(args);
        assert!(!report["kernels"].as_array().unwrap().is_empty(), "{report}");
        let mut missing = fields(&report);
        missing.retain(|field| !page.contains(&format!("`{field}`")));
        assert!(missing.is_empty(), "{args:?}: {missing:?}");
    }
}
