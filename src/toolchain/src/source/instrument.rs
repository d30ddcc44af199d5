//! Writes the one text that either assembler is given.
//!
//! The in-process assembler has no `-g`, `-I` or `-defsym`, so the text carries its own: a `.loc`
//! before each statement that can emit bytes, includes written out, and a `.set` for each `-D`.
//! Each line ends in a comment that numbers its statement. LLVM quotes that comment back in its
//! messages, even from inside a macro, where it reports no line of its own.

use std::fmt::Write;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use rustc_hash::FxHashSet;

use super::expansion::{self, Cost, EXPANSION_LIMIT};
use super::offsets::{LARGEST_OFFSET, OFFSET_WARNING, unchecked_offset};
use super::overrides::{GIVEN_VALUE, Overrides};
use super::records::record;
use super::values::{self, Value};
use super::{Role, Source, Statement, newer, quoted, strings};
use crate::source::Define;
use isa::Target;

/// What the assembler says on reaching a statement that would expand past the limit.
pub const EXPANSION_REFUSAL: &str = "expands too far";

/// What the assembler is made to say of an `.end` with statements below it.
pub const EARLY_END: &str =
    "assembly stops at this `.end`, so the statements after it are left out";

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

/// What compilers write in a debug section, besides [`DATA`].
const DEBUG_DATA: &[&str] = &[".ascii", ".asciz", ".string", ".uleb128", ".sleb128"];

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
    pub fn instrumented(&self, target: Target, defines: &[Define], guards_offsets: bool) -> String {
        let mut writer = Writer {
            text: String::with_capacity(self.statements.len() * 64),
            macros: self.find(&[".macro"]).map(Statement::first_name).collect(),
            target,
            guards_offsets,
            repeat_depth: 0,
            costs: expansion::costs(&self.statements),
            values: self.metadata_values(),
            in_debug_section: false,
        };
        for (number, file) in (1..).zip(&self.files) {
            let name = quoted(file.path.as_os_str().as_bytes());
            _ = writeln!(writer.text, ".file {number} {name}");
        }
        for (index, (name, value)) in defines.iter().enumerate() {
            _ = writeln!(writer.text, ".set {name}, {value};#D{index}");
            _ = writeln!(writer.text, ".set {GIVEN_VALUE}{index}, {name};#D{index}");
        }
        let mut overrides = Overrides::new(defines);
        let mut statements = self.statements.iter().enumerate();
        while let Some((index, statement)) = statements.next() {
            if let Some(row) = self.recalled.get(&index) {
                writer.loc(statement, 0);
                writer.loc(statement, 0);
                writer.line(index, &format!(".ascii {}", quoted(&row.concat())));
                statements.by_ref().take(row.len() - 1).for_each(drop);
                continue;
            }
            if statement.is(&[".amdgpu_metadata"]) && statement.role == Role::Ordinary {
                writer.record_values(index + 1..index + 1 + self.block(index).len());
            }
            writer.statement(index, statement);
            if statement.role == Role::Ordinary {
                overrides.tests_after(statement).iter().for_each(|test| writer.line(index, test));
            }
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
    values: Vec<Value>,
    /// True only where that is certain, whatever the conditionals and macros do.
    in_debug_section: bool,
}

impl Writer<'_> {
    fn statement(&mut self, index: usize, statement: &Statement) {
        if self.costs[index].statements > EXPANSION_LIMIT {
            self.stop(index, EXPANSION_REFUSAL);
        }
        match statement.role {
            Role::Ordinary => self.ordinary(index, statement),
            Role::Descriptor => self.expression(index, statement),
            Role::Metadata => self.metadata(index, statement),
            Role::Refused(_) => self.stop(index, "refused"),
        }
    }

    /// These lines take no mark, as LLVM would read it into a value that ends in a quote.
    fn metadata(&mut self, index: usize, statement: &Statement) {
        let mut code = statement.code.clone();
        for value in self.values_in(index..index + 1).iter().rev() {
            code.replace_range(value.range.clone(), &value.stand_in.to_string());
        }
        _ = match code.split_once("amdhsa.target:").filter(|it| it.0.trim().is_empty()) {
            Some((indent, value)) if !value.is_empty() => {
                writeln!(self.text, "{indent}amdhsa.target: amdgcn-amd-amdhsa--{}", self.target)
            }
            _ => writeln!(self.text, "{code}"),
        };
    }

    fn values_in(&self, statements: Range<usize>) -> &[Value] {
        let first_from = |index| self.values.partition_point(|value| value.statement < index);
        &self.values[first_from(statements.start)..first_from(statements.end)]
    }

    fn record_values(&mut self, statements: Range<usize>) {
        for value in self.values_in(statements).to_vec() {
            for line in record(values::SECTION, &value.stand_in.to_string(), &value.expression) {
                self.line(value.statement, &line);
            }
        }
    }

    /// A statement that may hold a function of newer assemblers.
    fn expression(&mut self, index: usize, statement: &Statement) {
        let rewritten = newer::with_prefetch_size(&statement.code, self.target);
        self.line(index, rewritten.as_ref().unwrap_or(&statement.code));
    }

    fn instruction(&mut self, index: usize, statement: &Statement) {
        self.guard_offset(index, statement);
        self.loc(statement, 0);
        match newer::with_sources_apart(&statement.code, self.target) {
            Some(lines) => lines.iter().for_each(|line| self.line(index, line)),
            None => self.line(index, &statement.code),
        }
    }

    fn ordinary(&mut self, index: usize, statement: &Statement) {
        let head = statement.head();
        if head.is_empty() || statement.is_assignment() {
            self.expression(index, statement);
        } else if self.macros.contains(head) || head.contains('\\') {
            self.in_debug_section = false;
            self.loc(statement, CALL);
            self.line(index, &statement.code);
            self.loc(statement, RETURN);
        } else if head.starts_with('.') {
            self.directive(index, statement);
        } else {
            self.instruction(index, statement);
        }
    }

    fn directive(&mut self, index: usize, statement: &Statement) {
        if is_ours(statement) {
            return self.line(index, statement.label_text());
        }
        if statement.is(&[".end"]) {
            self.line(index, statement.label_text());
            if index + 1 < self.costs.len() {
                self.line(index, &format!(".warning \"{EARLY_END}\""));
            }
            return self.text.push_str(".end\n");
        }
        // LLVM prints to its standard output, where the object goes too.
        if statement.is(&[".print"]) && strings(statement.operands()).next().is_some() {
            let warning = format!("{}.warning {}", statement.label_text(), statement.operands());
            return self.line(index, &warning);
        }
        if statement.is(DATA) && self.in_debug_section {
            // These sections start at address 0, so their lines could be taken for the code's.
            return self.line(index, &statement.code);
        }
        self.in_debug_section = match statement.is(&[".section", ".pushsection"]) {
            true => statement.first_name().starts_with(".debug_"),
            false => self.in_debug_section && statement.is(DEBUG_DATA),
        };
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
        self.expression(index, statement);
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
        if let Some(offset) = unchecked_offset(statement).filter(|_| self.guards_offsets) {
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
