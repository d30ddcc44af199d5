//! Turns what the assembler and the linker print into findings at the user's own lines.

mod blocks;
mod descriptor;
mod list;
pub mod log;
pub mod metadata;
mod obsolete;
mod operands;
mod rules;
pub mod symbols;
#[cfg(test)]
mod tests;
mod trials;

use rustc_hash::FxHashSet;

use super::assembler::Settings;
use super::codes::{DEFINE, LINK, METADATA, SYNTAX, TOO_LARGE, TRUNCATED_OFFSET};
use super::defines::{self};
use super::source::{
    Define, EARLY_END, EXPANSION_LIMIT, EXPANSION_REFUSAL, GIVEN_VALUE, Mark, OFFSET_WARNING,
    REPEAT_COUNT, Role, Source, Statement,
};
use blocks::{unclosed_if, unopened, unplaced};
use diagnostic::{Diagnostic, Origin, Severity, Span};
use log::Message;

pub use descriptor::DESCRIPTOR;
pub use list::add;
use list::{CALLED_HERE, FINDING_LIMIT, is_repetition};
pub use obsolete::{LISTING, VERSION_2};
pub use symbols::ABSOLUTE;
pub use trials::Trials;

const UNMATCHED_IF: &str = "unmatched .ifs";

/// What was being built.
pub struct Context<'a> {
    pub source: &'a Source,
    pub defines: &'a [Define],
    pub settings: Settings,
    pub trials: Trials,
}

impl Context<'_> {
    /// The findings in the assembler's log, less those that only follow from an earlier one.
    pub fn assembler(&self, log: &str) -> Vec<Diagnostic> {
        let messages = log::parse(log);
        let failed = messages.iter().any(|message| message.severity == Severity::Error);
        let main = self.source.files.first().filter(|_| failed);
        if let Some(other) = main.and_then(|it| obsolete::listing(it).or(obsolete::launch_file(it)))
        {
            return vec![other];
        }
        let mut findings: Vec<Diagnostic> = Vec::new();
        let names = if failed {
            symbols::known_names(self.source, self.defines)
        } else {
            FxHashSet::default()
        };
        let mut broken_block = None;
        for message in messages.iter().filter(|message| message.severity != Severity::Note) {
            if let Some(refusal) = self.refusal(message) {
                // A count that cannot be worked out trips the guard on its size too.
                let line = |it: &Diagnostic| it.span.as_ref().map(|span| span.line);
                let is_echo =
                    findings.last().is_some_and(|it| it.is_error() && line(it) == line(&refusal));
                findings.extend((!is_echo).then_some(refusal));
                break;
            }
            if let Some(cause) = self.in_value(message, &names) {
                add(&mut findings, cause);
                continue;
            }
            let block = self.block_of(message).filter(|_| message.severity == Severity::Error);
            let is_late = block.is_some() || self.span(message).is_none();
            if is_late && let Some(cause) = symbols::unresolved(self.source, &names, message.text) {
                findings.push(cause);
                break;
            }
            match block {
                // After one fault, LLVM takes the rest of a block for ordinary statements.
                Some(_) if block == broken_block => {}
                Some(opening) => self
                    .in_block(message, opening)
                    .into_iter()
                    .for_each(|it| add(&mut findings, it)),
                // An `.if` that failed leaves its `.endif` unmatched.
                None if message.text.starts_with(UNMATCHED_IF)
                    && findings.iter().any(Diagnostic::is_error) => {}
                None => add(&mut findings, self.explained(message, &names)),
            }
            broken_block = block;
            if findings.len() >= FINDING_LIMIT && findings.iter().any(Diagnostic::is_error) {
                break;
            }
        }
        // The subprocess also prints its YAML reader's own words, with no place.
        if findings.iter().any(|it| it.code == METADATA.name) {
            findings.retain(|it| it.code != SYNTAX.name || it.span.is_some());
        }
        findings
    }

    /// The finding for a message about an expression in the metadata. No other line of that block
    /// has a mark, and this one reads `.quad KEY, (EXPRESSION)`.
    fn in_value(&self, message: &Message, names: &FxHashSet<&str>) -> Option<Diagnostic> {
        let (code, Mark::Statement(index)) = Mark::split(message.quoted)? else { return None };
        self.source.statements.get(index).filter(|it| it.role == Role::Metadata)?;
        let expression = code.split_once(", (")?.1.strip_suffix(')')?;
        let finding = metadata::unevaluated(self.source, names, index, expression, None);
        Some(self.with_calls(finding, message))
    }

    /// The statement that opens the descriptor or metadata block that a message is about.
    fn block_of(&self, message: &Message) -> Option<usize> {
        let statements = &self.source.statements;
        let Some((_, Mark::Statement(index))) = Mark::split(message.quoted) else {
            let is_metadata = |it: &Statement| it.is(&[".amdgpu_metadata"]);
            return message
                .text
                .contains("metadata")
                .then(|| statements.iter().rposition(is_metadata))?;
        };
        let statement = statements.get(index)?;
        if statement.role == Role::Ordinary && !statement.head().starts_with(".end_amd") {
            return None;
        }
        let opening = statements[..index].iter().rposition(|it| it.role == Role::Ordinary)?;
        statements[opening].is(&[".amdhsa_kernel", ".amdgpu_metadata"]).then_some(opening)
    }

    fn in_block(&self, message: &Message, opening: usize) -> Vec<Diagnostic> {
        let statement = &self.source.statements[opening];
        let finding = self.finding(message);
        if statement.is(&[".amdhsa_kernel"]) {
            let block = self.source.descriptor(opening);
            return vec![descriptor::explain(finding, &block, self.settings.target)];
        }
        let causes =
            message.text.starts_with("invalid").then(|| metadata::explain(self.source, opening));
        match causes.filter(|causes| !causes.is_empty()) {
            Some(causes) => causes.into_iter().map(|it| self.with_calls(it, message)).collect(),
            None => {
                let finding = Diagnostic { code: METADATA.name.into(), ..finding };
                vec![finding.at(self.source.span(statement))]
            }
        }
    }

    /// A message about an ordinary statement, with what LLVM leaves out.
    fn explained(&self, message: &Message, names: &FxHashSet<&str>) -> Diagnostic {
        let finding = self.finding(message);
        let Settings { target, wave_size, .. } = self.settings;
        let text = message.text;
        if text == OFFSET_WARNING {
            return Diagnostic { code: TRUNCATED_OFFSET.name.into(), ..finding }
                .with_help("put the rest in the SGPR offset, or in the VGPR");
        } else if text == EARLY_END {
            return finding.with_help("a macro ends with `.endm`, and a conditional with `.endif`");
        } else if self.statement(message).is_some_and(|it| it.is(&[".print"]))
            && !finding.is_error()
        {
            return Diagnostic { severity: Severity::Note, ..finding };
        } else if text.starts_with(UNMATCHED_IF) {
            let opening = unclosed_if(self.source).map(|it| self.source.span(it));
            let message = "this `.if` has no `.endif`".into();
            return opening.map_or(finding.clone(), |at| Diagnostic { message, ..finding.at(at) });
        }
        if let Some(cause) = unplaced(self.source, text).filter(|_| finding.span.is_none()) {
            return cause;
        }
        let prefixes = ["undefined label", "Undefined temporary symbol"];
        if let Some(name) = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)) {
            let name = name.trim_matches([' ', '\'']);
            return self
                .with_calls(symbols::undefined(self.source, names, name, finding.span), message);
        }
        let code = self.code_of(message);
        if let Some(stray) = code.chars().find(|c| !c.is_ascii()).filter(|_| !code.contains('"')) {
            let message = match stray {
                '\u{fffd}' => "this line has a byte that is not UTF-8 outside its comment".into(),
                _ => format!("U+{:04X} is not ASCII; it may have come with a paste", stray as u32),
            };
            return Diagnostic { message, ..finding };
        }
        if let Some(name) = symbols::culprit(self.source, names, message, code) {
            let finding = symbols::undefined(self.source, names, name, finding.span);
            return self.with_calls(finding, message);
        }
        if let Some(cause) = self.trials.cause_of(message) {
            return cause.applied_to(finding);
        }
        let mode = format!("{target} in wave{wave_size}");
        let message =
            text.replace("this GPU or mode", &mode).replace("this GPU", &target.to_string());
        rules::explain(Diagnostic { message, ..finding }, code, self.settings)
    }

    fn statement(&self, message: &Message) -> Option<&Statement> {
        let (_, Mark::Statement(index)) = Mark::split(message.quoted)? else { return None };
        self.source.statements.get(index)
    }

    /// The code that a message quotes, or that of its statement where the line is one of our guards.
    fn code_of<'s>(&'s self, message: &Message<'s>) -> &'s str {
        match Mark::split(message.quoted) {
            Some((code, Mark::Statement(index))) if code.contains(REPEAT_COUNT) => {
                self.source.statements.get(index).map_or("", |it| it.code.trim_ascii())
            }
            other => other.map_or("", |(code, _)| code.trim_ascii()),
        }
    }

    /// The finding for a message after which no other means anything.
    fn refusal(&self, message: &Message) -> Option<Diagnostic> {
        let (statement, rest) = match Mark::split(message.quoted)?.1 {
            Mark::Statement(index) => self.source.statements.get(index..)?.split_first()?,
            Mark::Define(index) => {
                let (name, value) = self.defines.get(index)?;
                let text = format!("cannot define `{name}={value}`: {}", message.text);
                return Some(Diagnostic::blocked(&DEFINE, Origin::Assembler, text));
            }
        };
        let finding = match &statement.role {
            Role::Refused(finding) => (**finding).clone(),
            _ if let Some((_, rest)) = message.quoted.split_once(GIVEN_VALUE) => {
                let index = rest.split(|c: char| !c.is_ascii_digit()).next()?;
                defines::overridden_symbol(self.defines.get(index.parse::<usize>().ok()?)?)
            }
            _ if message.text == EXPANSION_REFUSAL => {
                let text = match statement.is(&[".fill", ".zero", ".space", ".skip"]) {
                    true => "this fills more than the limit of a gigabyte".into(),
                    false => format!("this expands past the limit of {EXPANSION_LIMIT} statements"),
                };
                Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, text)
                    .with_help("a count must be a whole number; a fraction reads as a vast one")
            }
            _ if message.text.starts_with("macros cannot be nested") => {
                let text = format!("`{}` is called more than 20 macros deep", statement.head());
                Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, text)
                    .with_help("a macro that calls itself needs an `.if` that stops it")
            }
            _ => obsolete::version_2(statement)
                .or_else(|| descriptor::misplaced(statement))
                .or_else(|| unopened(statement, rest, message.text))?,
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
        // The preprocessor may have changed the line, if only its spaces.
        let written = self.source.files[statement.file].line(statement.line).unwrap_or_default();
        let is_unmoved = |before: &&str| {
            statement.file >= self.source.preprocessed || written.starts_with(before)
        };
        Some(match before.filter(is_unmoved).filter(|_| is_own_text) {
            Some(before) => span.with_column(before.chars().count() as u32 + 1),
            None => span,
        })
    }

    fn with_calls(&self, mut finding: Diagnostic, message: &Message) -> Diagnostic {
        for note in &message.notes {
            let code = Mark::split(note.quoted).map_or("", |(code, _)| code.trim());
            let text = match note.text {
                "while in macro instantiation" if is_repetition(code) => continue,
                "while in macro instantiation" => CALLED_HERE,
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
