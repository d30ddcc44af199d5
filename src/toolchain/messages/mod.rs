//! Turns what the assembler and the linker print into findings at the user's own lines.

mod descriptor;
pub mod log;
mod metadata;
pub mod obsolete;
pub mod symbols;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashSet;

use super::assembler::Settings;
use super::codes::{DEFINE, LINK, SYNTAX, TOO_LARGE, TRUNCATED_OFFSET};
use super::source::{
    EXPANSION_LIMIT, EXPANSION_REFUSAL, Mark, OFFSET_WARNING, REPEAT_COUNT, Role, Source,
    Statement, words,
};
use crate::diagnostic::{Diagnostic, Origin, Severity, Span};
use log::Message;

pub use descriptor::DESCRIPTOR;
pub use metadata::METADATA;
pub use obsolete::{LISTING, VERSION_2};
pub use symbols::{ABSOLUTE, UNDEFINED};

const CALLED_HERE: &str = "in the macro called here";
const UNMATCHED_IF: &str = "unmatched .ifs";

/// More than this many findings from one build help nobody.
const FINDING_LIMIT: usize = 100;

/// What was being built.
pub struct Context<'a> {
    pub source: &'a Source,
    pub defines: &'a [(String, String)],
    pub settings: Settings,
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
        let mut findings = Vec::from_iter(main.and_then(|file| obsolete::preprocessor(file)));
        let mut names =
            if failed { symbols::defined_names(self.source) } else { FxHashSet::default() };
        names.extend(self.defines.iter().map(|(name, _)| name.as_str()));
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
        let (statement, finding) = (&self.source.statements[opening], self.finding(message));
        if statement.is(&[".amdhsa_kernel"]) {
            let block = self.source.descriptor(opening);
            return vec![descriptor::explain(finding, &block, self.settings.target)];
        }
        let causes =
            message.text.starts_with("invalid").then(|| metadata::explain(self.source, opening));
        match causes.filter(|causes| !causes.is_empty()) {
            Some(causes) => causes.into_iter().map(|it| self.with_calls(it, message)).collect(),
            None => {
                let finding = Diagnostic { code: metadata::METADATA.name.into(), ..finding };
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
        } else if text.starts_with(UNMATCHED_IF) {
            let opening = unclosed_if(self.source).map(|it| self.source.span(it));
            let message = "this `.if` has no `.endif`".into();
            return opening.map_or(finding.clone(), |at| Diagnostic { message, ..finding.at(at) });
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
        if let Some(name) = self.culprit(message, names) {
            let finding = symbols::undefined(self.source, names, name, finding.span);
            return self.with_calls(finding, message);
        }
        let mode = format!("{target} in wave{wave_size}");
        let message =
            text.replace("this GPU or mode", &mode).replace("this GPU", &target.to_string());
        Diagnostic { message, ..finding }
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

    /// The undefined symbol behind a message that speaks only of its operand.
    fn culprit<'s>(&'s self, message: &Message<'s>, names: &FxHashSet<&str>) -> Option<&'s str> {
        let is_unknown = |word: &&str| !names.contains(word) && !word.starts_with('.');
        let operands = self.code_of(message).split_once([' ', '\t'])?.1;
        if message.text.contains("absolute expression") {
            let column = message.place.map_or(0, |place| place.column.saturating_sub(1));
            let is_as_quoted =
                !message.quoted.contains('\t') && !message.quoted.contains(REPEAT_COUNT);
            let rest = message.quoted.get(column as usize..).filter(|_| is_as_quoted);
            let expression = rest.unwrap_or(operands).split([',', ';', ']']).next()?;
            // A letter alone may be a register file.
            return words(expression).filter(|it| !["v", "s", "a"].contains(it)).find(is_unknown);
        }
        let is_vague = ["invalid operand", "literal operands", "expected relocatable"];
        is_vague.iter().find(|it| message.text.starts_with(*it))?;
        // Registers and modifiers are in lower case, and their own constants follow `:` or `(`.
        let plain = operands.split('(').next()?.split(',').filter(|it| !it.contains('['));
        let name = plain
            .flat_map(|it| it.split(':').take(1).flat_map(words))
            .filter(is_unknown)
            .find(|it| it.contains(char::is_uppercase));
        name.filter(|_| !symbols::makes_names(self.source))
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
            _ if message.text == EXPANSION_REFUSAL => {
                let text = match statement.is(&[".fill", ".zero", ".space", ".skip"]) {
                    true => "this fills more than the limit of a gigabyte".into(),
                    false => format!("this expands past the limit of {EXPANSION_LIMIT} statements"),
                };
                Diagnostic::error(&TOO_LARGE, Origin::Assembler, text)
                    .with_help("a count must be a whole number; a fraction reads as a vast one")
            }
            _ if message.text.starts_with("macros cannot be nested") => {
                let text = format!("`{}` is called more than 20 macros deep", statement.head());
                Diagnostic::error(&TOO_LARGE, Origin::Assembler, text)
                    .with_help("a macro that calls itself needs an `.if` that stops it")
            }
            _ => obsolete::version_2(statement)
                .or_else(|| descriptor::intruder(statement))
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

/// The finding for a statement that LLVM does not know, if it starts a descriptor or metadata block
/// whose opening directive is missing or misspelt.
fn unopened(statement: &Statement, rest: &[Statement], said: &str) -> Option<Diagnostic> {
    let is_unknown = ["unknown directive", "unexpected token at start", "invalid instruction"];
    is_unknown
        .iter()
        .find(|it| said.starts_with(*it))
        .filter(|_| statement.role == Role::Ordinary)?;
    let edges =
        [".amdhsa_kernel", ".amdgpu_metadata", ".end_amdhsa_kernel", ".end_amdgpu_metadata"];
    let opener = rest.iter().find(|it| it.is(&edges))?.head().strip_prefix(".end_")?;
    let (code, opener) =
        (if opener == "amdhsa_kernel" { DESCRIPTOR } else { METADATA }, format!(".{opener}"));
    let head = statement.head();
    if strsim::osa_distance(head, &opener) <= 2 {
        let message = format!("unknown directive `{head}`; did you mean `{opener}`?");
        return Some(Diagnostic::error(&code, Origin::Assembler, message));
    }
    let is_inside =
        ["---", "amdhsa.", ".amdhsa_"].iter().any(|it| statement.code.trim().starts_with(it));
    let message = format!("this block needs `{opener}` above it");
    is_inside.then(|| Diagnostic::error(&code, Origin::Assembler, message))
}

/// The first conditional that is still open at the end of its macro, or of the source.
fn unclosed_if(source: &Source) -> Option<&Statement> {
    let mut open: Vec<&Statement> = Vec::new();
    for statement in &source.statements {
        if statement.is(&[".macro"]) || statement.is_conditional() {
            open.push(statement);
        } else if statement.is(&[".endif", ".endm", ".endmacro"]) {
            let closed = open.pop();
            if !statement.is(&[".endif"]) && closed.is_some_and(|it| !it.is(&[".macro"])) {
                return closed;
            }
        }
    }
    open.into_iter().find(|it| !it.is(&[".macro"]))
}

fn is_repetition(code: &str) -> bool {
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
