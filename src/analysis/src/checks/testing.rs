//! Runs a check on a small kernel, and holds it to the findings that are marked there.

use super::Check;
use crate::{Options, analyse_with};
use diagnostic::testing::{assert_marked, describe};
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
    assert_marked(source, &found);
    found
}

/// The findings of one check on every kernel of a source.
pub fn run(check: Check, source: &str) -> Vec<Diagnostic> {
    let program = &assemble(source);
    let options = &Options { strict_waits: source.contains("// strict") };
    let kernels = program.object.kernels.iter();
    kernels.flat_map(|kernel| analyse_with(program, kernel, options, check).diagnostics).collect()
}
