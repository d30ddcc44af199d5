//! Writes the one text that either assembler is given.
//!
//! The in-process assembler has no `-g`, `-I` or `-defsym`, so the text carries its own: a `.loc`
//! before each statement that can emit bytes, includes written out, and a `.set` for each `-D`.
//! Each line ends in a comment that numbers its statement. LLVM quotes that comment back in its
//! messages, even from inside a macro, where it reports no line of its own.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use rustc_hash::FxHashSet;

use super::expansion::{self, Cost, EXPANSION_LIMIT};
use super::offsets::{LARGEST_OFFSET, OFFSET_WARNING, doubtful_offset};
use super::{Role, Source, Statement, quoted};
use crate::isa::Target;

/// What the assembler says on reaching a statement that would expand past the limit.
pub const EXPANSION_REFUSAL: &str = "expands too far";

/// How the symbols start in which the guards on nested repeats multiply their counts.
pub const REPEAT_COUNT: &str = ".Lwavebench.repeats";

/// The columns of a `.loc` that open and close a macro call. A plain statement has column 0.
pub(super) const CALL: u32 = 1;
pub(super) const RETURN: u32 = 2;

/// Directives that put bytes in the code, be it an encoding written by hand or padding.
const DATA: &[&str] = &[
    ".long",
    ".int",
    ".4byte",
    ".quad",
    ".8byte",
    ".short",
    ".2byte",
    ".byte",
    ".octa",
    ".float",
    ".double",
    ".fill",
    ".zero",
    ".space",
    ".skip",
    ".org",
    ".incbin",
    ".align",
    ".p2align",
    ".p2alignl",
    ".balign",
    ".balignl",
];

/// What a line of the text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Statement(usize),
    Define(usize),
}

impl Mark {
    /// Splits a line that LLVM quoted into its code and its mark.
    pub fn split(line: &str) -> Option<(&str, Self)> {
        let (code, mark) = line.trim_end().rsplit_once(";#")?;
        match mark.strip_prefix('D') {
            Some(index) => Some((code, Self::Define(index.parse().ok()?))),
            None => Some((code, Self::Statement(mark.parse().ok()?))),
        }
    }
}

impl Source {
    /// The text to assemble for `target`. With `guards_offsets`, it warns of offsets that do not fit.
    pub fn instrumented(
        &self,
        target: Target,
        defines: &[(String, String)],
        guards_offsets: bool,
    ) -> String {
        let mut writer = Writer {
            text: String::with_capacity(self.statements.len() * 64),
            macros: self.find(&[".macro"]).map(Statement::first_name).collect(),
            target,
            guards_offsets,
            repeat_depth: 0,
            costs: expansion::costs(&self.statements),
        };
        for (number, file) in (1..).zip(&self.files) {
            let name = quoted(file.path.as_os_str().as_bytes());
            _ = writeln!(writer.text, ".file {number} {name}");
        }
        for (index, (name, value)) in defines.iter().enumerate() {
            _ = writeln!(writer.text, ".set {name}, {value};#D{index}");
        }
        for (index, statement) in self.statements.iter().enumerate() {
            writer.statement(index, statement);
        }
        writer.text
    }
}

struct Writer<'a> {
    text: String,
    macros: FxHashSet<&'a str>,
    target: Target,
    guards_offsets: bool,
    repeat_depth: usize,
    /// By statement.
    costs: Vec<Cost>,
}

impl Writer<'_> {
    fn statement(&mut self, index: usize, statement: &Statement) {
        if self.costs[index].statements > EXPANSION_LIMIT {
            self.stop(index, EXPANSION_REFUSAL);
        }
        match statement.role {
            Role::Ordinary => self.ordinary(index, statement),
            Role::Descriptor => self.line(index, &statement.code),
            Role::Metadata => self.metadata(statement),
            Role::Refused(_) => self.stop(index, "refused"),
        }
    }

    /// These lines take no mark, as LLVM would read it into a value that ends in a quote.
    fn metadata(&mut self, statement: &Statement) {
        _ = match statement.code.split_once("amdhsa.target:").filter(|it| it.0.trim().is_empty()) {
            Some((indent, value)) if !value.is_empty() => {
                writeln!(self.text, "{indent}amdhsa.target: amdgcn-amd-amdhsa--{}", self.target)
            }
            _ => writeln!(self.text, "{}", statement.code),
        };
    }

    fn ordinary(&mut self, index: usize, statement: &Statement) {
        let head = statement.head();
        if head.is_empty() || statement.is_assignment() {
            self.line(index, &statement.code);
        } else if self.macros.contains(head) || head.contains('\\') {
            self.loc(statement, CALL);
            self.line(index, &statement.code);
            self.loc(statement, RETURN);
        } else if head.starts_with('.') {
            self.directive(index, statement);
        } else {
            self.guard_offset(index, statement);
            self.loc(statement, 0);
            self.line(index, &statement.code);
        }
    }

    fn directive(&mut self, index: usize, statement: &Statement) {
        if is_ours(statement) {
            return self.line(index, statement.label_text());
        }
        if statement.is(&[".end"]) {
            self.line(index, statement.label_text());
            return self.text.push_str(".end\n");
        }
        if statement.is(DATA) {
            // A `.loc` waits for an instruction, unless a second one pushes it out.
            self.loc(statement, 0);
            self.loc(statement, 0);
        } else if statement.is(&[".rept", ".rep"]) && !statement.operands().is_empty() {
            self.guard_repeat(index, statement.operands());
        } else if statement.is(&[".irp", ".irpc"]) {
            self.guard_repeat(index, "1");
        } else if statement.is(&[".endr"]) {
            self.repeat_depth = self.repeat_depth.saturating_sub(1);
        }
        self.line(index, &statement.code);
    }

    /// Has the assembler multiply the counts of nested blocks before it expands any of them.
    fn guard_repeat(&mut self, index: usize, count: &str) {
        let outer = match self.repeat_depth {
            0 => "1".into(),
            depth => format!("{REPEAT_COUNT}{depth}"),
        };
        self.repeat_depth += 1;
        let product = format!("{REPEAT_COUNT}{}", self.repeat_depth);
        self.line(index, &format!(".set {product}, {outer} * ({count})"));
        let most = EXPANSION_LIMIT / self.costs[index].block_lines.max(1) as u64;
        self.line(index, &format!(".if {product} > {most}"));
        self.stop(index, EXPANSION_REFUSAL);
        self.line(index, ".endif");
    }

    fn guard_offset(&mut self, index: usize, statement: &Statement) {
        if let Some(offset) = doubtful_offset(statement).filter(|_| self.guards_offsets) {
            self.line(index, &format!(".if ({offset}) & ~{LARGEST_OFFSET}"));
            self.line(index, &format!(".warning \"{OFFSET_WARNING}\""));
            self.line(index, ".endif");
        }
    }

    fn stop(&mut self, index: usize, reason: &str) {
        self.line(index, &format!(".error \"{reason}\""));
        self.line(index, ".end");
    }

    fn loc(&mut self, statement: &Statement, column: u32) {
        _ = writeln!(self.text, ".loc {} {} {column}", statement.file + 1, statement.line);
    }

    fn line(&mut self, index: usize, code: &str) {
        _ = writeln!(self.text, "{code};#{index}");
    }
}

/// Whether wavebench has already acted on a directive, so that LLVM must not.
fn is_ours(statement: &Statement) -> bool {
    let operands = statement.operands();
    statement.is(&[".loc", ".file", ".amdgcn_target"])
        || statement.is(&[".include"]) && operands.starts_with('"') && operands.ends_with('"')
        || statement.is(&[".amdhsa_code_object_version"]) && operands.parse::<u32>().is_ok()
}
