//! From a line to its code, and back.

use crate::Report;
use code_object::{Located, Program, SourceMap, Stretch};
use diagnostic::Span;
use isa::Class;

/// What is at one line of a program that built.
#[derive(Clone, Debug, Default)]
pub struct LineCode {
    /// The kernel that it is in, as an index into [`Report::kernels`].
    pub kernel: Option<usize>,
    /// The instructions that come from it, in order of address.
    pub instructions: Vec<usize>,
    /// The first of those or, on a comment or a label inside a kernel, the one that follows.
    pub next: Option<usize>,
}

impl LineCode {
    /// Searches the whole program, so keep the answer.
    pub fn at(report: &Report, line: &Span) -> Self {
        let Some(program) = &report.program else { return Self::default() };
        let mut instructions = Vec::new();
        // The nearest code on either side, as its line and its address.
        let mut above = None;
        let mut below = None;
        let first_at = |address| program.code.partition_point(|it| it.address < address);
        for stretch in &program.source.stretches {
            let start = stretch.addresses.start;
            // Code from a macro lies where the outermost call is.
            let written = stretch.calls().last().unwrap_or(&stretch.span);
            if stretch.comes_from(&line.file, line.line) {
                instructions.extend(first_at(start)..first_at(stretch.addresses.end));
            } else if written.line < line.line {
                let is_nearer = above.is_none_or(|(nearest, _)| nearest <= written.line);
                if is_nearer && written.file == line.file {
                    above = Some((written.line, start));
                }
            } else {
                let is_nearer = below.is_none_or(|(nearest, _)| written.line < nearest);
                if is_nearer && written.file == line.file {
                    below = Some((written.line, start));
                }
            }
        }
        // A function that lies outside every kernel belongs to the first that calls it.
        let kernel_of = |&index: &usize| {
            let kernels = || report.kernels.iter();
            let address = program.code[index].address;
            let around =
                kernels().position(|it| (it.kernel.entry..it.kernel.end).contains(&address));
            around.or_else(|| kernels().position(|it| it.analysis.cfg.block_of(index).is_some()))
        };
        if let Some((first, kernel)) =
            instructions.iter().find_map(|it| Some((*it, kernel_of(it)?)))
        {
            instructions.retain(|&index| index >= first);
            return Self { kernel: Some(kernel), instructions, next: Some(first) };
        }
        let [above, below] = [above, below].map(|it| program.index_of(it?.1));
        let kernel = above.as_ref().and_then(kernel_of);
        let next = below.filter(|below| kernel.is_some() && kernel_of(below) == kernel);
        Self { kernel, instructions, next }
    }

    /// The last instruction of the line's first expansion. A line in a macro has many.
    pub fn end_of_first_expansion(&self) -> Option<usize> {
        runs(&self.instructions).next()?.last().copied()
    }
}

/// The first instruction of each statement that comes from a line.
pub fn statements_of(program: &Program, line: &Span) -> Vec<usize> {
    let addresses = program.source.addresses(&line.file, line.line);
    addresses.into_iter().filter_map(|address| program.index_of(address)).collect()
}

/// The instructions at which a wave enters a line. A macro call is entered once, not at each one.
pub fn entrances(program: &Program, line: &Span) -> Vec<usize> {
    runs(&statements_of(program, line)).map(|run| run[0]).collect()
}

/// Splits instructions into those that follow one another.
fn runs(instructions: &[usize]) -> impl Iterator<Item = &[usize]> {
    instructions.chunk_by(|a, b| a + 1 == *b)
}

/// A line and the next ones, `count` in all.
pub fn lines_from(line: &Span, count: usize) -> impl Iterator<Item = Span> {
    (line.line..).take(count).map(|number| Span::line(line.file.clone(), number))
}

/// Whether the line holds an instruction, or a macro call that led to it.
pub fn comes_from(program: &Program, instruction: usize, line: &Span) -> bool {
    let stretch = program.code.get(instruction).and_then(|it| program.source.stretch(it.address));
    stretch.is_some_and(|stretch| stretch.comes_from(&line.file, line.line))
}

/// Every line that code can be said to come from: its own, the macro calls, and its `.loc`.
pub fn origins(stretch: &Stretch) -> impl Iterator<Item = &Span> {
    std::iter::once(&stretch.span).chain(stretch.calls()).chain(&stretch.origin)
}

/// Whether two spans are on one line, whatever their columns.
pub fn is_same_line(a: &Span, b: &Span) -> bool {
    a.line == b.line && a.file == b.file
}

/// The line of the first instruction to run in the first kernel.
pub fn entry_line(report: &Report) -> Option<Span> {
    let kernel = &report.kernels.first()?.kernel;
    report.program.as_ref()?.source.span(kernel.preload_entry().unwrap_or(kernel.entry))
}

/// The address of a line of a binary's listing.
pub fn address_in_listing(source: &SourceMap, line: &Span) -> Option<u64> {
    // Only a listing has its lines in the order of their addresses.
    let stretches = Some(&source.stretches).filter(|_| source.is_listing)?;
    let index = stretches.binary_search_by(|it| it.span.cmp(line)).ok()?;
    Some(stretches[index].addresses.start)
}

/// How many instructions there are before the padding at the end.
pub fn instruction_count(program: &Program) -> usize {
    let is_padding =
        |it: &&Located| it.instruction.is(Class::Padding) || &*it.instruction.text == "s_nop 0";
    program.code.iter().rev().skip_while(is_padding).count()
}

/// A line's number, with its file unless that is the main one.
pub fn short_place(source: &SourceMap, span: &Span) -> String {
    let is_main = source.files.first().is_some_and(|file| file.path == span.file);
    if is_main { span.line.to_string() } else { span.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Request, Stage};

    #[test]
    fn a_line_has_its_expansions_and_a_comment_the_code_below() {
        let body = "\n.macro two\ns_nop 1\ns_nop 2\n.endm\ntwo\n// why\ntwo\ns_endpgm";
        let source = toolchain::testing::kernel("gfx942", body);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("k.s");
        std::fs::write(&path, &source).unwrap();
        let report = crate::run(&Request { stage: Stage::Check, ..Request::new(&path) });
        let line = |text| {
            let index = source.lines().position(|line| line == text).unwrap();
            Span::line(path.clone(), index as u32 + 1)
        };
        assert_eq!(LineCode::at(&report, &line("s_nop 2")).instructions, [1, 3]);
        assert_eq!(LineCode::at(&report, &line("two")).end_of_first_expansion(), Some(1));
        let comment = LineCode::at(&report, &line("// why"));
        assert_eq!(
            (comment.kernel, comment.instructions.len(), comment.next),
            (Some(0), 0, Some(2))
        );
        assert_eq!(entrances(report.program.as_ref().unwrap(), &line("two")), [0]);
    }
}
