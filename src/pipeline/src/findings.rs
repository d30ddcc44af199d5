//! Turns what every stage found into the list that the user sees: silenced findings go, repeats of
//! one cause become one, and the worst come first.

use rustc_hash::FxHashMap;

use super::codes::{self, UNKNOWN_CODE};
use code_object::SourceMap;
use diagnostic::{Diagnostic, Origin, Related, Span, closest};
use launch::MISMATCH;

/// The codes that the user has asked not to hear of.
#[derive(Debug, Default)]
pub struct Silences {
    /// Each code with where it was named, and whether it holds for that line alone.
    codes: Vec<(String, Span, bool)>,
}

impl Silences {
    /// Those of the `wavebench: silence CODE, CODE` comments in a source. Each holds for its own
    /// line, and for everything that a macro called there expands to.
    pub fn in_comments(source: &SourceMap) -> Self {
        let mut silences = Self::default();
        let has_mark =
            |text: &str| memchr::memmem::find(text.as_bytes(), MARK.as_bytes()).is_some();
        for file in source.files.iter().filter(|file| has_mark(file.text())) {
            for (line, text) in (1..).zip(file.lines()) {
                let span = || Span::line(file.path.clone(), line);
                silences.codes.extend(named_in(text).map(|code| (code.to_owned(), span(), true)));
            }
        }
        silences
    }

    /// Adds a code that is silenced everywhere.
    pub fn add_everywhere(&mut self, code: &str, named_at: Span) {
        self.codes.push((code.to_owned(), named_at, false));
    }

    fn covers(&self, finding: &Diagnostic, source: &SourceMap) -> bool {
        let calls = finding.address.map(|address| source.macro_calls(address)).unwrap_or_default();
        let on_line = |line: &Span| {
            finding.span.iter().chain(&calls).any(|at| at.line == line.line && at.file == line.file)
        };
        // With no build or no launch there is no result, and the user must still be told why.
        let explains_a_stop =
            finding.blocking || finding.is_error() && finding.origin == Origin::Assembler;
        !explains_a_stop
            && self
                .codes
                .iter()
                .any(|(code, at, local)| *code == finding.code && (!local || on_line(at)))
    }

    fn misspelt(&self) -> impl Iterator<Item = Diagnostic> {
        let known = || codes::all().map(|code| code.name);
        let unknown = self.codes.iter().filter(move |(code, ..)| !known().any(|name| name == code));
        unknown.map(move |(code, span, _)| {
            let help = match closest(code, known()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "`wavebench explain` lists the codes".to_owned(),
            };
            let message = format!("no finding has the code `{code}`");
            Diagnostic::warning(&UNKNOWN_CODE, Origin::Static, message)
                .at(span.clone())
                .with_help(help)
        })
    }
}

const MARK: &str = "wavebench:";

/// The codes in a line's comment. A reason may follow them.
fn named_in(line: &str) -> impl Iterator<Item = &str> {
    let list =
        line.split_once(MARK).and_then(|(_, rest)| rest.trim_start().strip_prefix("silence"));
    let mut ended = false;
    list.into_iter().flat_map(|list| list.split(',')).map_while(move |item| {
        let item = item.trim_start_matches([' ', '\t', '(']);
        let code = item.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next()?;
        let last = !item[code.len()..].trim().is_empty();
        (!std::mem::replace(&mut ended, last) && !code.is_empty()).then_some(code)
    })
}

/// The findings to show, and how many were silenced.
pub fn for_display(
    mut findings: Vec<Diagnostic>,
    silences: &Silences,
    source: &SourceMap,
) -> (Vec<Diagnostic>, usize) {
    // Silencing one place of a fault that has many leaves the others.
    let is_partly_silenced = |it: &Diagnostic| {
        let covered = it.members.iter().filter(|it| silences.covers(it, source)).count();
        (1..it.members.len()).contains(&covered)
    };
    let groups: Vec<_> = findings.extract_if(.., |it| is_partly_silenced(it)).collect();
    for Diagnostic { members, kernel, .. } in groups {
        findings.extend(members.into_iter().map(|it| Diagnostic { kernel: kernel.clone(), ..it }));
    }
    let found = findings.len();
    findings.retain(|finding| !silences.covers(finding, source));
    let silenced = found - findings.len();
    findings.extend(silences.misspelt());
    let mut findings = merged(findings);
    // A mismatch is a symptom, so its causes come first.
    findings.sort_by_cached_key(|it| (it.severity, it.code == MISMATCH.name, it.span.clone()));
    (findings, silenced)
}

/// Turns an edit of assembly into advice, for an input that has no assembly to edit.
pub fn withdraw_assembly_fix(finding: &mut Diagnostic) {
    if let Some(fix) = finding.fix.take_if(|_| finding.origin != Origin::Launch) {
        finding.help.get_or_insert(fix.title);
    }
}

/// Joins findings of one cause: those that two launches or two kernels both raise, and a static
/// finding with the emulator's sight of it.
fn merged(findings: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut kept: Vec<Diagnostic> = Vec::new();
    let mut repeats = FxHashMap::default();
    for finding in findings {
        let line = finding.span.as_ref().map(|span| (span.file.clone(), span.line));
        let address = finding.address.filter(|_| line.is_none());
        let key = (finding.code.clone(), line, address, finding.message.clone());
        let suspected = (finding.origin == Origin::Emulator)
            .then(|| kept.iter().position(|old| confirms(&finding, old)))
            .flatten();
        let index = suspected.unwrap_or_else(|| *repeats.entry(key).or_insert(kept.len()));
        let Some(old) = kept.get_mut(index) else {
            kept.push(finding);
            continue;
        };
        if suspected.is_none() {
            old.count = old.count.saturating_add(finding.count);
        }
        old.severity = old.severity.min(finding.severity);
        if old.site.is_none() && finding.site.is_some() {
            let elsewhere = finding.span.filter(|span| Some(span) != old.span.as_ref());
            old.related.retain(|related| Some(&related.span) != elsewhere.as_ref());
            old.related.extend(elsewhere.map(|span| Related { span, message: finding.message }));
            old.site = finding.site;
            old.launch = finding.launch;
        }
    }
    kept
}

/// The emulator's codes, each with the static codes that name a cause of it.
const CAUSES: [(&str, &[&str]); 3] = [
    ("out-of-bounds", &["kernarg-undeclared", "unwritten-register"]),
    ("bad-instruction-fetch", &["runs-off-end", BAD_ENTRY]),
    (
        "uninitialised",
        &[
            "unwritten-register",
            "id-not-enabled",
            "kernarg-pointer",
            "fallback-mismatch",
            BAD_ENTRY,
        ],
    ),
];
/// A kernel that is entered at the wrong place may go wrong on any line.
const BAD_ENTRY: &str = "missing-prologue";

/// Whether the emulator has seen what a static check suspected. The two may blame different ends
/// of one fault, so it is enough that one's line takes part in the other.
fn confirms(seen: &Diagnostic, suspected: &Diagnostic) -> bool {
    let is_cause =
        |(code, causes): &(&str, &[&str])| seen.code == *code && causes.contains(&&*suspected.code);
    let is_on = |of: &Diagnostic, at: &Span| {
        of.span.as_ref().is_some_and(|span| span.line == at.line && span.file == at.file)
    };
    let takes_part = |one: &Diagnostic, other: &Diagnostic| {
        let members = other.members.iter().flat_map(|it| &it.span);
        let mut lines =
            other.span.iter().chain(other.related.iter().map(|it| &it.span)).chain(members);
        lines.any(|line| is_on(one, line))
    };
    suspected.origin == Origin::Static
        && (seen.code == suspected.code || CAUSES.iter().any(is_cause))
        && (takes_part(seen, suspected)
            || takes_part(suspected, seen)
            || suspected.code == BAD_ENTRY && suspected.kernel == seen.kernel
            || seen.span.is_none() && seen.address == suspected.address)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use diagnostic::{Severity, Site};

    #[test]
    fn a_comment_names_codes_and_then_its_reason() {
        for (line, expected) in [
            ("s_nop 0 // wavebench: silence lds-race", &["lds-race"][..]),
            ("; wavebench:silence a-b, c because, well, it works", &["a-b", "c"]),
            ("/* wavebench: silence(a, b) */", &["a", "b"]),
            ("// wavebench: a fine tool", &[]),
        ] {
            assert_eq!(named_in(line).collect::<Vec<_>>(), expected, "{line}");
        }
    }

    #[test]
    fn the_emulator_confirms_a_static_finding_and_does_not_repeat_it() {
        let at = Span::line(Path::new("k.s"), 3);
        let site = Some(Site { workgroup: [1, 0, 0], wave: 0, lanes: 1, step: 7 });
        let suspected = Diagnostic::warning(&UNKNOWN_CODE, Origin::Static, "may").at(at.clone());
        let seen =
            Diagnostic { site, ..Diagnostic::error(&UNKNOWN_CODE, Origin::Emulator, "did").at(at) };
        let [one] = merged(vec![suspected, seen]).try_into().unwrap();
        assert_eq!(
            (one.severity, one.origin, one.site, one.count),
            (Severity::Error, Origin::Static, site, 1)
        );
    }
}
