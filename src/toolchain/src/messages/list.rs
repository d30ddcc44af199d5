//! Adds findings to a list, with each cause once.

use crate::codes::UNDEFINED;
use diagnostic::Diagnostic;

pub(super) const CALLED_HERE: &str = "in the macro called here";

/// More than this many findings from one build help nobody.
pub(super) const FINDING_LIMIT: usize = 100;

pub(super) fn is_repetition(code: &str) -> bool {
    [".rep", ".irp"].iter().any(|directive| code.starts_with(directive))
}

/// Adds a finding, or counts it if it is one more expansion of the same line, or one more use of
/// the same undefined symbol.
pub fn add(findings: &mut Vec<Diagnostic>, finding: Diagnostic) {
    let line = |it: &Diagnostic| it.span.clone().map(|span| (span.file, span.line));
    let is_same = |it: &&mut Diagnostic| {
        it.message == finding.message && (it.code == UNDEFINED.name || line(it) == line(&finding))
    };
    if let Some(same) = findings.iter_mut().find(is_same) {
        same.count += 1;
        if line(same).is_none() && line(&finding).is_some() {
            *same = finding;
        }
    } else if findings.len() < FINDING_LIMIT
        || !findings.iter().any(Diagnostic::is_error) && finding.is_error()
    {
        findings.push(finding);
    }
}
