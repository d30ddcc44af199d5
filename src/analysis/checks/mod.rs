//! The static checks: one file each, and one row each in [`CHECKS`].
//!
//! An error is something that happens in some run, given only that each way out of each branch is
//! taken in some run. What needs more than that to happen, or rests on a disputed rule, is a warning.

mod allocation;
mod arguments;
mod declarations;
mod ending;
mod entry_registers;
mod fallback;
mod findings;
mod kernarg_reads;
mod prologue;
mod segments;
#[cfg(test)]
mod slips;
mod symbols;
mod unchecked;
mod wave_size;

use super::{Cfg, Kernargs, Liveness, Options, Resources};
use crate::diagnostic::{Code, Diagnostic, Origin, Severity, Span};
use crate::isa::{Instruction, Processor};
use crate::object::{Kernel, Program};

pub use findings::Findings;

/// What a check is given.
pub struct Context<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub options: &'a Options,
    pub cfg: &'a Cfg,
    pub liveness: &'a Liveness,
    pub kernargs: &'a Kernargs,
    pub resources: &'a Resources,
}

type Check = fn(&Context, &mut Findings);

/// Each check, with the kinds of finding that it raises.
const CHECKS: &[(Check, &[Code])] = &[
    (allocation::check, allocation::CODES),
    (arguments::check, arguments::CODES),
    (ending::check, ending::CODES),
    (entry_registers::check, entry_registers::CODES),
    (kernarg_reads::check, kernarg_reads::CODES),
    (prologue::check, prologue::CODES),
    (segments::check, segments::CODES),
    (symbols::check, symbols::CODES),
    (wave_size::check, wave_size::CODES),
    (unchecked::check, unchecked::CODES),
];

/// Every kind of finding that a static check raises.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    CHECKS.iter().flat_map(|(_, codes)| *codes)
}

/// Runs every check.
pub fn run(cx: &Context) -> Vec<Diagnostic> {
    let mut findings = Findings::default();
    CHECKS.iter().for_each(|(check, _)| check(cx, &mut findings));
    findings.finish(&cx.kernel.name)
}

impl<'a> Context<'a> {
    /// The processor that the kernel is for.
    pub fn processor(&self) -> &'static Processor {
        self.program.object.target.processor
    }

    /// The instruction at an index that the graph gave.
    pub fn instruction(&self, index: usize) -> &'a Instruction {
        &self.program.code[index].instruction
    }

    /// The line that holds an instruction.
    pub fn span(&self, index: usize) -> Option<Span> {
        self.program.source.span(self.program.code[index].address)
    }

    /// Words for where an instruction is, to follow its name in a finding about another: "on line
    /// 17", "at util.inc:4", or "at 0x1a40" where there is no source.
    pub fn place(&self, index: usize, seen_from: usize) -> String {
        match (self.span(index), self.span(seen_from)) {
            (Some(span), Some(from)) if span.file == from.file => format!("on line {}", span.line),
            (Some(span), _) => format!("at {}:{}", span.file.display(), span.line),
            (None, _) => format!("at {:#x}", self.program.code[index].address),
        }
    }

    /// A finding about one instruction, with the macro calls that led to it.
    pub fn finding(
        &self,
        severity: Severity,
        code: &Code,
        index: usize,
        message: impl Into<String>,
    ) -> Diagnostic {
        let address = self.program.code[index].address;
        let mut finding = Diagnostic::new(severity, code, Origin::Static, message);
        finding.address = Some(address);
        let calls = self.program.source.macro_calls(address).into_iter();
        calls.fold(finding.at(self.span(index)), |it, call| it.with_related(call, "in this call"))
    }
}
