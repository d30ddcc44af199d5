//! Finds out what LLVM means by "invalid operand", by giving it the instruction again with one
//! thing changed at a time. The first change that it accepts names the cause.
//!
//! The changed lines go right after the statement, where its symbols have their values.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::log::{self, Message};
use super::operands::{self, Cause};
use crate::assembler::Settings;
use crate::source::{Mark, Role, Source};
use diagnostic::Severity;

/// LLVM's messages that name no cause.
const VAGUE: [&str; 5] = [
    "invalid operand for instruction",
    "operands are not valid",
    "instruction not supported",
    "not a valid operand",
    "invalid register class",
];
const TRIAL_LIMIT: usize = 16;
/// How often a statement in a macro or a repeat is tried. This bounds the size of the log.
const PASS_LIMIT: usize = 32;
const PASSES: &str = ".Lwavebench.trials";
const END_OF_TRIAL: &str = "tried";

/// The instructions of one failed build that are worth trying again.
#[derive(Default)]
pub struct Trials(Vec<Trial>);

struct Trial {
    statement: usize,
    /// The statement's line in the text.
    line: String,
    said: String,
    /// That line as LLVM quoted it, with a macro's arguments in place.
    quoted: String,
    /// Each changed instruction, with the cause if LLVM accepts it. The most likely come first.
    changes: Vec<(String, Cause)>,
    cause: Option<Cause>,
}

impl Trials {
    /// Picks the vague errors out of a log, one for each statement.
    pub fn of(source: &Source, log: &str, settings: Settings) -> Self {
        let mut seen = FxHashSet::default();
        let trial = |message: Message| {
            VAGUE.iter().find(|vague| message.text.starts_with(*vague))?;
            let (code, Mark::Statement(index)) = Mark::split(message.quoted)? else { return None };
            let statement = source.statements.get(index).filter(|it| it.role == Role::Ordinary)?;
            // A label must not be defined again.
            let code = code.splitn(statement.labels().count() + 1, ':').last()?;
            seen.insert(index).then(|| Trial {
                statement: index,
                line: format!("{};#{index}", statement.code),
                said: message.text.into(),
                quoted: message.quoted.into(),
                changes: operands::changes(code.trim(), settings),
                cause: None,
            })
        };
        Self(log::parse(log).into_iter().filter_map(trial).take(TRIAL_LIMIT).collect())
    }

    /// The text that failed with the changed lines added, if there are any.
    pub fn added_to(&self, text: &str) -> Option<String> {
        self.0.first()?;
        let mut whole = String::new();
        for trial in &self.0 {
            _ = writeln!(whole, ".set {PASSES}{}, 0", trial.statement);
        }
        for line in text.lines() {
            _ = writeln!(whole, "{line}");
            let Some(trial) = self.0.iter().find(|trial| trial.line == line) else { continue };
            let index = trial.statement;
            _ = writeln!(whole, ".if {PASSES}{index} < {PASS_LIMIT}");
            _ = writeln!(whole, ".set {PASSES}{index}, {PASSES}{index} + 1");
            for (number, (code, _)) in trial.changes.iter().enumerate() {
                _ = writeln!(whole, "{code};#{index};#T{number}");
            }
            _ = writeln!(whole, ".warning \"{END_OF_TRIAL}\";#{index}\n.endif");
        }
        Some(whole)
    }

    /// Takes in the log of that text.
    pub fn read(&mut self, log: &str) {
        let messages = log::parse(log);
        for trial in &mut self.0 {
            // Only the pass on which the statement itself failed tells anything.
            let Some(start) = messages.iter().position(|it| it.quoted == trial.quoted) else {
                continue;
            };
            let rest = &messages[start..];
            let Some(end) = rest.iter().position(|it| it.text == END_OF_TRIAL) else { continue };
            if Mark::split(rest[end].quoted).map(|it| it.1)
                != Some(Mark::Statement(trial.statement))
            {
                continue;
            }
            let errors = rest[..end].iter().filter(|it| it.severity == Severity::Error);
            let refused: FxHashSet<usize> = errors
                .filter_map(|it| it.quoted.rsplit_once(";#T")?.1.trim().parse().ok())
                .collect();
            let accepted = (0..trial.changes.len()).find(|number| !refused.contains(number));
            trial.cause = accepted.map(|number| trial.changes[number].1.clone());
        }
    }

    /// The cause of a message in the first log, if a trial found it.
    pub fn cause_of(&self, message: &Message) -> Option<&Cause> {
        let (_, mark) = Mark::split(message.quoted)?;
        let is_it = |it: &&Trial| mark == Mark::Statement(it.statement) && it.said == message.text;
        self.0.iter().find(is_it)?.cause.as_ref()
    }
}
