//! A trace as the rows of a table.

use code_object::Program;
use diagnostic::Span;
use inspect::trace::Step;

/// The cells of one step. One with nothing to say is empty.
pub struct Row {
    pub line: Option<Span>,
    pub wave: String,
    pub lane: String,
    /// Such as `×16`, for a step that stands for several.
    pub runs: String,
    /// Indented by its depth in the trace.
    pub instruction: String,
    /// The same, without operands.
    pub mnemonic: String,
    pub sources: String,
}

impl Row {
    /// The row of a step of a trace of `program`.
    pub fn of(step: &Step, program: &Program) -> Self {
        let instruction = &program.code[step.pc].instruction;
        Self {
            line: program.span(step.pc),
            wave: step.site.wave.to_string(),
            lane: step.lane().map(|lane| lane.to_string()).unwrap_or_default(),
            runs: if step.count > 1 { format!("×{}", step.count) } else { String::new() },
            instruction: step.indent() + &instruction.text,
            mnemonic: step.indent() + &instruction.mnemonic,
            sources: step.sources.join("  "),
        }
    }
}
