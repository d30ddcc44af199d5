//! What every check is given: the kernel, and all that has been worked out about it.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::super::paths::Paths;
use super::super::steering::Steering;
use super::super::{Cfg, Kernargs, Liveness, Options, Resources};
use super::findings;
use code_object::{Kernel, Program};
use diagnostic::{Code, Diagnostic, Origin, Severity, Span};
use isa::{Feature, Instruction, Processor, Register};

/// What a check is given.
pub struct Context<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub options: &'a Options,
    pub cfg: &'a Cfg,
    pub liveness: &'a Liveness,
    pub kernargs: &'a Kernargs,
    pub resources: &'a Resources,
    pub paths: Paths<'a>,
    /// Only kernels with errors need it.
    pub steering: OnceCell<Steering>,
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
        self.program.span(index)
    }

    /// Whether an instruction's line holds this text, once and as whole words, for a fix to replace.
    pub fn is_written_as(&self, index: usize, text: &str) -> bool {
        let line = self.span(index).and_then(|span| self.program.source.text(&span));
        line.and_then(|line| line.split_once(text)).is_some_and(|(before, after)| {
            let ends =
                text.ends_with(')') || after.is_empty() || after.starts_with([' ', '\t', ';']);
            ends && !before.contains([';', '/']) && !after.trim_start().starts_with(['+', '-', '*'])
        })
    }

    /// Whether some path from just after an instruction reads any of these registers.
    pub fn is_live_after(&self, index: usize, registers: Register) -> bool {
        self.liveness.after(self.program, self.cfg, index).intersects(registers)
    }

    /// Says of an error whether it spoils only data, given each register that may be wrong and the
    /// instruction at which it is.
    pub fn suspecting(
        &self,
        finding: Diagnostic,
        suspects: impl IntoIterator<Item = (usize, Register)>,
    ) -> Diagnostic {
        let steering = || self.steering.get_or_init(|| Steering::of(self.program, self.cfg));
        let is_data = |(index, run): (usize, Register)| {
            run.count > 0 && !steering().steers(self.program, self.cfg, index, run)
        };
        let spoils_only_data = finding.is_error() && suspects.into_iter().all(is_data);
        Diagnostic { spoils_only_data, ..finding }
    }

    /// Whether every register is known. On gfx1250, a mode that differs by path may leave it open.
    pub fn names_registers_plainly(&self) -> bool {
        !self.processor().has(Feature::VgprHighBits)
            || !self.cfg.instructions().any(|it| self.instruction(it).has_unknown_registers)
    }

    /// Works something out once for each reachable instruction.
    pub fn table<T: Clone + Default>(
        &self,
        mut of: impl FnMut(usize, &Instruction) -> T,
    ) -> Table<T> {
        let first = self.cfg.blocks.first().map_or(0, |block| block.instructions.start);
        let end = self.cfg.blocks.last().map_or(0, |block| block.instructions.end);
        let mut rows = Vec::with_capacity(end - first);
        for index in self.cfg.instructions() {
            rows.resize_with(index - first, T::default);
            rows.push(of(index, self.instruction(index)));
        }
        Table { first, rows }
    }

    /// The same for what depends on the instruction alone, which a long kernel has many times.
    pub fn table_by_encoding<T: Clone + Default>(
        &self,
        mut of: impl FnMut(&Instruction) -> T,
    ) -> Table<T> {
        let mut known = FxHashMap::default();
        self.table(|_, instruction| {
            let shared = std::ptr::from_ref(instruction);
            known.entry(shared).or_insert_with(|| of(instruction)).clone()
        })
    }

    /// Words for where an instruction is, to follow its name in a finding about another: "on line
    /// 17", "at util.inc:4", or "at 0x1a40" where there is no source.
    pub fn place(&self, index: usize, seen_from: usize) -> String {
        self.program.place(index, seen_from)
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
        calls
            .fold(finding.at(self.span(index)), |it, call| it.with_related(call, findings::IN_CALL))
    }
}

/// A value for each reachable instruction, by its index.
pub struct Table<T> {
    pub(super) first: usize,
    pub(super) rows: Vec<T>,
}

impl<T> std::ops::Index<usize> for Table<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.rows[index - self.first]
    }
}

impl<T> std::ops::IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.rows[index - self.first]
    }
}
