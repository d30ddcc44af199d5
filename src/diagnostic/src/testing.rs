//! The one notation in which tests state the findings that they expect. A mark goes under the
//! offending line, as `//^` in assembly and `#^` in YAML:
//!
//! ```text
//! v_add_u32 v7, v4, v5
//! //^ error missing-wait: part of the message ... another part
//! ```
//!
//! The severity and the code may be left out. The parts are looked for, in order, in the message,
//! then in `help: TEXT`, `fix: TITLE` or `no fix`, and `count: N`. A finding with no mark fails the
//! test. A test that edits a larger file quotes the line and puts the mark after the quote.

use crate::Diagnostic;

const MARKS: [&str; 2] = ["//^ ", "#^ "];

/// Holds the findings for `text` to the marks in it.
#[track_caller]
pub fn assert_marked(text: &str, findings: &[Diagnostic]) {
    let mut unmarked: Vec<_> = findings.iter().map(|it| (line(it), describe(it))).collect();
    let mut above = 0;
    for (number, content) in (1..).zip(text.lines()) {
        let Some((_, expected)) = split_at_mark(content) else {
            above = number;
            continue;
        };
        let index = unmarked.iter().position(|it| it.0 == above && fits(&it.1, expected));
        let index =
            index.unwrap_or_else(|| panic!("line {above}: {expected}\n{unmarked:#?}\n{text}"));
        unmarked.remove(index);
    }
    assert!(unmarked.is_empty(), "{unmarked:#?}\n{text}");
}

/// Holds the findings for `text` to `PART OF A LINE //^ FINDING`, or to none if `quoted` is empty.
#[track_caller]
pub fn assert_quoted(text: &str, findings: &[Diagnostic], quoted: &str) {
    let content = |finding| text.lines().nth((line(finding) as usize).wrapping_sub(1));
    let found: Vec<_> =
        findings.iter().map(|it| (content(it).unwrap_or(""), describe(it))).collect();
    let agrees = match (split_at_mark(quoted), &found[..]) {
        (Some((quote, expected)), [only]) => {
            only.0.contains(quote.trim()) && fits(&only.1, expected)
        }
        _ => quoted.is_empty() && found.is_empty(),
    };
    assert!(agrees, "expected {quoted:?}, and found {found:#?}");
}

/// The text in which a mark's parts are looked for.
pub fn describe(finding: &Diagnostic) -> String {
    let Diagnostic { severity, code, message, count, .. } = finding;
    let help = finding.help.as_deref().unwrap_or_default();
    let fix = finding.fix.as_ref().map_or("no fix".into(), |fix| format!("fix: {}", fix.title));
    format!("{} {code}: {message} help: {help} {fix} count: {count}", severity.name())
}

fn split_at_mark(line: &str) -> Option<(&str, &str)> {
    MARKS.iter().find_map(|mark| line.split_once(mark))
}

fn line(finding: &Diagnostic) -> u32 {
    finding.span.as_ref().map_or(0, |span| span.line)
}

fn fits(description: &str, expected: &str) -> bool {
    let (head, tail) = expected.split_once(": ").unwrap_or((expected, ""));
    let has_head = matches!(head.split(' ').next(), Some("error" | "warning" | "note"));
    let (rest, parts) = match has_head {
        true => (description.strip_prefix(head.trim()), tail),
        false => (Some(description), expected),
    };
    let after = |rest, part: &str| Some(str::split_once(rest, part.trim())?.1);
    rest.is_some_and(|rest| parts.split(" ... ").try_fold(rest, after).is_some())
}
