//! Turns what the assembler and the linker print into findings at the user's own lines.

pub mod log;

use super::assembler::Settings;
use super::codes::{DEFINE, LINK, SYNTAX, TOO_LARGE};
use super::source::{Mark, REPEAT_LIMIT, REPEAT_REFUSAL, Role, Source};
use crate::diagnostic::{Diagnostic, Origin, Severity, Span};
use log::Message;

/// More than this many findings from one build help nobody.
const FINDING_LIMIT: usize = 100;

/// What was being built.
pub struct Context<'a> {
    pub source: &'a Source,
    pub defines: &'a [(String, String)],
    pub settings: Settings,
}

impl Context<'_> {
    /// The findings in the assembler's log.
    pub fn assembler(&self, log: &str) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        for message in log::parse(log).iter().filter(|message| !is_noise(message)) {
            if let Some(refusal) = self.refusal(message) {
                // Assembly was made to stop here, and complains of whatever it had open.
                findings.push(refusal);
                break;
            }
            add(&mut findings, self.finding(message));
        }
        findings
    }

    /// The finding for a place where the instrumented text stops the assembler.
    fn refusal(&self, message: &Message) -> Option<Diagnostic> {
        let statement = match Mark::split(message.quoted)?.1 {
            Mark::Statement(index) => self.source.statements.get(index)?,
            Mark::Define(index) => {
                let (name, value) = self.defines.get(index)?;
                let text = format!("cannot define `{name}={value}`: {}", message.text);
                return Some(Diagnostic::blocked(&DEFINE, Origin::Assembler, text));
            }
        };
        let finding = match &statement.role {
            Role::Refused(finding) => (**finding).clone(),
            _ if message.text == REPEAT_REFUSAL => {
                let text = format!("this repeats its block more than {REPEAT_LIMIT} times in all");
                Diagnostic::error(&TOO_LARGE, Origin::Assembler, text)
            }
            _ => return None,
        };
        Some(self.with_calls(finding.at(self.source.span(statement)), message))
    }

    fn finding(&self, message: &Message) -> Diagnostic {
        let finding = Diagnostic::new(message.severity, &SYNTAX, Origin::Assembler, message.text);
        self.with_calls(finding.at(self.span(message)), message)
    }

    /// The line that a message quotes, and the column too unless a macro's arguments moved it.
    fn span(&self, message: &Message) -> Option<Span> {
        let (quoted, Mark::Statement(index)) = Mark::split(message.quoted)? else { return None };
        let statement = self.source.statements.get(index)?;
        let span = self.source.span(statement);
        let offset = message.place?.column.saturating_sub(1) as usize;
        let before = statement.code.get(..offset).filter(|before| !before.contains('\\'));
        let is_own_text = quoted.trim_start().starts_with(statement.head());
        Some(match before.filter(|_| is_own_text) {
            Some(before) => span.with_column(before.chars().count() as u32 + 1),
            None => span,
        })
    }

    fn with_calls(&self, mut finding: Diagnostic, message: &Message) -> Diagnostic {
        for note in &message.notes {
            let code = Mark::split(note.quoted).map_or("", |(code, _)| code.trim());
            let text = match note.text {
                "while in macro instantiation" if is_repetition(code) => continue,
                "while in macro instantiation" => "in the macro called here",
                text => text,
            };
            let span = self.span(note);
            if !finding.related.iter().any(|related| Some(&related.span) == span.as_ref()) {
                finding = finding.with_related(span, text);
            }
        }
        finding
    }
}

/// The findings in the linker's log.
pub fn linker(log: &str) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for Message { severity, text, .. } in log::parse(log) {
        let text = text.replace("/dev/stdin:", "");
        add(&mut findings, Diagnostic::new(severity, &LINK, Origin::Assembler, text.trim()));
    }
    findings
}

fn is_repetition(code: &str) -> bool {
    [".rep", ".irp"].iter().any(|directive| code.starts_with(directive))
}

fn is_noise(message: &Message) -> bool {
    message.severity == Severity::Note
}

/// Adds a finding, or counts it if it is one more expansion of the same line.
pub fn add(findings: &mut Vec<Diagnostic>, finding: Diagnostic) {
    let line = |it: &Diagnostic| it.span.clone().map(|span| (span.file, span.line));
    let is_same =
        |it: &&mut Diagnostic| it.message == finding.message && line(it) == line(&finding);
    if let Some(same) = findings.iter_mut().find(is_same) {
        same.count += 1;
    } else if findings.len() < FINDING_LIMIT
        || !findings.iter().any(Diagnostic::is_error) && finding.is_error()
    {
        findings.push(finding);
    }
}
