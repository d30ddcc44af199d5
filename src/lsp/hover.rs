//! What there is to say of the word under the cursor: a register, a name, or an instruction.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams};

use super::completion::{Vocabulary, target_of};
use super::navigation;
use super::workspace::{Cursor, Workspace};
use analysis::Analysis;
use code_object::{Program, SymbolKind};
use diagnostic::{counted, listed};
use isa::{Instruction, Register};
use pipeline::query::history::{self, Contents, Coverage};
use pipeline::query::lines::{LineCode, short_place};
use pipeline::query::{diff, instruction, names, timing as words};
use toolchain::{NameKind, is_name_char};

/// How many lines a list of instructions may take.
const MOST_LISTED: usize = 8;

/// The cursor's line, in the last program that built.
struct Built<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    /// The instructions that come from it. There is at least one.
    instructions: Vec<usize>,
}

pub fn at(
    workspace: &Workspace,
    vocabulary: &mut Vocabulary,
    at: &TextDocumentPositionParams,
) -> Option<Hover> {
    let cursor = workspace.cursor(at)?;
    let line = cursor.text();
    let bytes = word_at(line, cursor.byte);
    let word = &line[bytes.clone()];
    let built = built(&cursor);
    let of_register = built
        .as_ref()
        .and_then(|built| register(built, register_at(line, cursor.byte, built.program)?));
    let mut parts = Vec::from_iter(name(workspace, &cursor).into_iter().chain(of_register));
    let is_code = cursor.byte < cursor.line.bytes_in(line).end;
    if parts.is_empty() && is_code {
        parts.extend(match &built {
            Some(built) => Some(statement(built, &cursor)),
            None => vocabulary
                .instruction(word, target_of(cursor.kernel), &workspace.cancel)
                .map(summary),
        });
    }
    let value = Some(parts.join("\n\n---\n\n")).filter(|text| !text.is_empty())?;
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(workspace.encoding.range(at.position.line, line, bytes)) })
}

/// While the text does not build, a line that is as it was still has its answers.
fn built<'a>(cursor: &Cursor<'a>) -> Option<Built<'a>> {
    let report = cursor.kernel.built.as_ref()?;
    let program = report.program.as_ref()?;
    let old = program.source.file(&cursor.line.file)?;
    let number =
        diff::same_lines(&cursor.file, old).get(cursor.line.line as usize - 1).copied()??;
    let LineCode { kernel, instructions, .. } =
        LineCode::at(report, &diagnostic::Span { line: number, ..cursor.line.clone() });
    let analysis = &report.kernels[kernel.filter(|_| !instructions.is_empty())?].analysis;
    Some(Built { program, analysis, instructions })
}

fn word_at(line: &str, byte: usize) -> Range<usize> {
    let rest = &line[byte..];
    line[..byte].trim_end_matches(is_name_char).len()
        ..line.len() - rest.trim_start_matches(is_name_char).len()
}

/// `v3`, `s[4:5]` or `v[v_sum + 1]`, with the cursor anywhere in it.
fn register_at(line: &str, byte: usize, program: &Program) -> Option<Register> {
    let word = word_at(line, byte);
    let open =
        if line[word.end..].starts_with('[') { Some(word.end) } else { line[..byte].rfind('[') };
    let run =
        open.and_then(|open| Some(word_at(line, open).start..open + line[open..].find(']')? + 1));
    match run.filter(|run| run.contains(&byte)) {
        Some(run) => Register::parse(&names::resolve(&line[run], &program.object)?),
        None => Register::parse(&line[word]),
    }
}

/// A line of the source for each of some instructions.
fn quoted(program: &Program, instructions: &BTreeSet<usize>) -> String {
    let mut text = String::new();
    for &index in instructions.iter().take(MOST_LISTED) {
        let place = program.span(index).map(|span| short_place(&program.source, &span));
        _ = write!(
            text,
            "\n- line {}: `{}`",
            place.unwrap_or_default(),
            program.code[index].instruction.text
        );
    }
    if let more @ 1.. = instructions.len().saturating_sub(MOST_LISTED) {
        _ = write!(text, "\n- and {more} more");
    }
    text
}

fn register(built: &Built, register: Register) -> Option<String> {
    let Contents { known, writers, at_entry } =
        history::contents(built.program, built.analysis, *built.instructions.first()?, register);
    let mut text = format!("Before this line, `{register}` ");
    text += &match (&known[..], at_entry.as_deref(), writers.is_empty()) {
        ([_, ..], ..) => format!("holds {}.", listed(&known)),
        (_, Some(values @ [_, ..]), true) => format!("holds {}.", listed(values)),
        (_, Some(values @ [_, ..]), false) => format!("may still hold {}.", listed(values)),
        (_, _, true) => "has not been written.".into(),
        (_, Some(_), false) => "has not been written on every path.".into(),
        (_, None, false) => "holds a result.".into(),
    };
    if !writers.is_empty() {
        text += &format!(" It comes from:\n{}", quoted(built.program, &writers));
    }
    Some(text)
}

/// A symbol's value, and the line that defines a name.
fn name(workspace: &Workspace, cursor: &Cursor) -> Option<String> {
    let (here, all) = navigation::under(workspace, cursor)?;
    let definitions: Vec<_> = all.iter().filter(|it| it.is_definition).collect();
    let first = &definitions.first()?.span;
    let (_, file) = workspace.places().file(&first.file)?;
    let mut text = format!("```asm\n{}\n```", file.line(first.line)?.trim());
    let program = cursor.kernel.built.as_ref().and_then(|report| report.program.as_ref());
    let symbol = program
        .and_then(|it| it.object.symbol(&here.name))
        .filter(|_| here.kind == NameKind::Symbol);
    if let Some(value) =
        symbol.filter(|it| it.kind == SymbolKind::Constant).map(|it| it.address as i64)
    {
        let verb = if definitions.len() > 1 { "ends as" } else { "is" };
        _ = write!(text, "\n\n`{}` {verb} {value} ({value:#x}).", here.name);
    }
    Some(text)
}

/// What an instruction does, and its cycles.
fn summary(instruction: &Instruction) -> String {
    let [issue, busy] = timing::cycles_of(instruction);
    let held =
        if busy > issue { format!(", and holds its unit for {busy}") } else { String::new() };
    format!(
        "`{}`: {}\n\nIt issues in {}{held} (estimated).",
        instruction.mnemonic,
        instruction.explanation(),
        counted(issue, "cycle")
    )
}

fn statement(built: &Built, cursor: &Cursor) -> String {
    let Built { program, analysis, instructions } = built;
    let index = instructions[0];
    let instruction = &program.code[index].instruction;
    let mut text = summary(instruction) + "\n";
    for (operand, role) in instruction.parts() {
        _ = write!(text, "\n- `{operand}`: {role}");
    }
    let facts = instruction::facts(instruction).into_iter().filter(|(_, list)| !list.is_empty());
    _ = write!(
        text,
        "\n\n{}",
        Vec::from_iter(facts.map(|(label, list)| format!("{label} `{}`", list.join(" "))))
            .join("; ")
    );
    if !instruction.waits().is_empty() {
        let Coverage { awaited, left } = history::coverage(program, &analysis.cfg, index);
        match awaited.is_empty() {
            true => text += "\n\nIt has nothing to wait for.",
            false => _ = write!(text, "\n\nIt waits for:\n{}", quoted(program, &awaited)),
        }
        if !left.is_empty() {
            _ = write!(text, "\n\nIt may leave in flight:\n{}", quoted(program, &left));
        }
    }
    if let Some(time) = cursor.kernel.time_of(&cursor.line) {
        let reasons =
            words::reasons(time, &program.source).into_iter().map(|reason| format!("; {reason}"));
        let share = 100.0 * time.share;
        _ = write!(
            text,
            "\n\nIn the last launch, est. {:.0} cycles, {share:.0}% of a wave{}.",
            time.cycles,
            String::from_iter(reasons)
        );
    }
    text
}
