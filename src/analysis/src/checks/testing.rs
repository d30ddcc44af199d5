//! Tests whose expected findings are written under the offending line:
//!
//! ```text
//! v_add_u32 v7, v4, v5
//! //^ error missing-wait: part of the message ... another part
//! ```
//!
//! The parts are looked for, in order, in the message, then `help: TEXT`, `fix: TITLE` and
//! `count: N`. A finding that no line expects fails the test.

use super::Check;
use crate::{Options, analyse_with};
use diagnostic::{Diagnostic, apply_fixes};
use toolchain::testing::{assemble, kernel};

/// Runs one check on a kernel with this body.
#[track_caller]
pub fn check(check: Check, target: &str, body: &str) {
    check_source(check, &kernel(target, body));
}

/// Runs one check on a whole source. If its findings offer fixes, those must silence them.
#[track_caller]
pub fn check_source(check: Check, source: &str) {
    let found = check_findings(check, source);
    if !found.is_empty() && found.iter().all(|finding| finding.fix.is_some()) {
        let left: Vec<_> =
            run(check, &apply_fixes(source, found.iter().flat_map(|it| &it.fix)).unwrap())
                .iter()
                .map(describe)
                .collect();
        assert!(left.is_empty(), "after the fixes: {left:#?}");
    }
}

/// Runs one check on a whole source, and leaves the fixes untried.
#[track_caller]
pub fn check_findings(check: Check, source: &str) -> Vec<Diagnostic> {
    let found = run(check, source);
    let mut unexpected: Vec<_> = found.iter().map(|it| (line(it), describe(it))).collect();
    let mut above = 0;
    for (number, text) in (1..).zip(source.lines()) {
        let Some((_, expected)) = text.split_once("//^ ") else {
            above = number;
            continue;
        };
        let place = unexpected.iter().position(|it| it.0 == above && fits(&it.1, expected));
        let place = place.unwrap_or_else(|| panic!("line {above}: {expected}\n{unexpected:#?}"));
        unexpected.remove(place);
    }
    assert!(unexpected.is_empty(), "{unexpected:#?}");
    found
}

/// The findings of one check on every kernel of a source.
pub fn run(check: Check, source: &str) -> Vec<Diagnostic> {
    let program = &assemble(source);
    let options = &Options { strict_waits: source.contains("// strict") };
    let kernels = program.object.kernels.iter();
    kernels.flat_map(|kernel| analyse_with(program, kernel, options, check).diagnostics).collect()
}

fn line(finding: &Diagnostic) -> u32 {
    finding.span.as_ref().map_or(0, |span| span.line)
}

fn describe(finding: &Diagnostic) -> String {
    let Diagnostic { severity, code, message, count, .. } = finding;
    let help = finding.help.as_deref().unwrap_or_default();
    let fix = finding.fix.as_ref().map_or("none", |fix| &fix.title);
    format!("{} {code}: {message} help: {help} fix: {fix} count: {count}", severity.name())
}

fn fits(description: &str, expected: &str) -> bool {
    let (kind, parts) = expected.split_once(": ").unwrap_or((expected, ""));
    let rest = description.strip_prefix(kind.trim());
    let find = |rest: &'_ str, part: &str| Some(rest.split_once(part.trim())?.1.to_owned());
    rest.is_some_and(|rest| {
        parts.split("...").try_fold(rest.to_owned(), |r, p| find(&r, p)).is_some()
    })
}
