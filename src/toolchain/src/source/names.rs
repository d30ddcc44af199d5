//! Where a source defines and uses its labels, macros and symbols. Nothing is expanded.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::statement::{Statement, is_name_char, split};
use code_object::SourceFile;
use diagnostic::Span;

/// The metadata's keys whose values are words, and not expressions.
const WORDED_KEYS: [&str; 8] = [
    ".name",
    ".symbol",
    ".type_name",
    ".value_kind",
    ".value_type",
    ".address_space",
    ".access",
    ".actual_access",
];

/// What a name stands for. Macros have names of their own, apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Kernel,
    Label,
    Symbol,
    Macro,
}

/// One place at which a name is written.
#[derive(Clone, Debug)]
pub struct Mention {
    pub name: String,
    pub kind: NameKind,
    /// Its line, with the column of its first character.
    pub span: Span,
    pub is_definition: bool,
}

/// Which block of its file a line is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Block {
    #[default]
    Code,
    Descriptor,
    Metadata,
}

impl Mention {
    /// Whether the two are of one thing.
    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && (self.kind == NameKind::Macro) == (other.kind == NameKind::Macro)
    }
}

impl Block {
    /// The block that a line of a file is in, and the code of that line with its comments blanked.
    pub fn at(file: &SourceFile, line: u32) -> (Self, String) {
        let found = statements(file).find(|(_, statement)| statement.line == line);
        found.map(|(block, statement)| (block, statement.code)).unwrap_or_default()
    }
}

fn statements(file: &SourceFile) -> impl Iterator<Item = (Block, Statement)> {
    let all = split((1..).zip(file.lines()).map(|(line, text)| (0, line, text))).statements;
    all.into_iter().scan(Block::Code, |block, statement| {
        let own = if statement.head().starts_with(".end") { Block::Code } else { *block };
        *block = match statement.head() {
            ".amdhsa_kernel" => Block::Descriptor,
            ".amdgpu_metadata" => Block::Metadata,
            _ => own,
        };
        Some((own, statement))
    })
}

/// Every mention, in some files, of a name that one of them defines. They come in the order of the text.
pub fn mentions(files: &[Arc<SourceFile>]) -> Vec<Mention> {
    let all: Vec<_> = files
        .iter()
        .flat_map(|file| statements(file).map(move |(block, it)| (file, block, it)))
        .collect();
    let mut macros = HashSet::new();
    let mut kinds = HashMap::new();
    for (_, _, statement) in all.iter().filter(|it| it.1 != Block::Metadata) {
        macros.extend(statement.is(&[".macro"]).then(|| statement.first_name()));
        kinds.extend(statement.assigned().map(|name| (name, NameKind::Symbol)));
        statement.labels().for_each(|label| _ = kinds.entry(label).or_insert(NameKind::Label));
        kinds.extend(
            statement.is(&[".amdhsa_kernel"]).then(|| (statement.first_name(), NameKind::Kernel)),
        );
    }
    let mut found = Vec::new();
    for (file, block, statement) in &all {
        for bytes in words(&statement.code) {
            let Some((name, kind, is_definition)) =
                meaning(statement, *block, bytes.clone(), &macros, &kinds)
            else {
                continue;
            };
            let column = statement.code[..bytes.start].chars().count();
            // After a comment of several lines, the statement's columns are no longer the file's.
            let written = file.line(statement.line).unwrap_or_default().chars().skip(column);
            if written.take(name.len()).eq(name.chars()) {
                let span =
                    Span::line(file.path.clone(), statement.line).with_column(column as u32 + 1);
                found.push(Mention { name: name.into(), kind, span, is_definition });
            }
        }
    }
    found
}

/// The name that a word of a statement mentions, what that is, and whether this defines it.
fn meaning<'a>(
    statement: &'a Statement,
    block: Block,
    bytes: Range<usize>,
    macros: &HashSet<&str>,
    kinds: &HashMap<&str, NameKind>,
) -> Option<(&'a str, NameKind, bool)> {
    let code = &statement.code;
    let (before, word, after) = (&code[..bytes.start], &code[bytes.clone()], &code[bytes.end..]);
    let descriptor = word.strip_suffix(".kd").filter(|it| kinds.get(it) == Some(&NameKind::Kernel));
    let name = descriptor.unwrap_or(word);
    if block == Block::Metadata {
        let kind = *kinds.get(name).filter(|_| !after.trim_start().starts_with(':'))?;
        let key =
            before.trim_end_matches([' ', '\t', '"', '\'']).strip_suffix(':').unwrap_or_default();
        let is_worded = WORDED_KEYS.iter().any(|worded| key.ends_with(worded));
        return (is_worded == (kind == NameKind::Kernel) && kind != NameKind::Label)
            .then_some((name, kind, false));
    }
    let head = statement.label_text().len();
    let is_first_operand = bytes.start == code.len() - statement.operands().len();
    if statement.is(&[".macro", ".purgem"]) && bytes.start > head {
        return is_first_operand.then_some((word, NameKind::Macro, statement.is(&[".macro"])));
    } else if bytes.start == head && !statement.is_assignment() {
        return macros.contains(word).then_some((word, NameKind::Macro, false));
    }
    // `offset:16` and `vmcnt(0)` are the assembler's words, but `v[first:last]` has two of ours.
    let is_in_brackets = before.matches('[').count() > before.matches(']').count();
    let is_modifier =
        bytes.start > head && (after.starts_with('(') || after.starts_with(':') && !is_in_brackets);
    let is_register_file = after.starts_with('[');
    let is_quoted = before.matches('"').count() % 2 == 1;
    let kind = *kinds.get(name).filter(|_| !is_modifier && !is_register_file && !is_quoted)?;
    let is_assigned =
        statement.assigned() == Some(word) && (bytes.start == head || is_first_operand);
    Some((name, kind, bytes.start < head || is_assigned))
}

/// The bytes of each word that could be a whole name. One that a macro's argument is part of is none.
fn words(code: &str) -> impl Iterator<Item = Range<usize>> {
    let is_part = |c: char| is_name_char(c) && c != '@' || c == '\\';
    let pieces = code.split(move |c| !is_part(c)).filter(|word| !word.contains('\\'));
    let names = pieces.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
    let ranges = names.map(|word| {
        let start = word.as_ptr().addr() - code.as_ptr().addr();
        start..start + word.len()
    });
    ranges.filter(|bytes| {
        !code[..bytes.start].ends_with('@') && !code[..bytes.start].ends_with("\\()")
    })
}

#[test]
fn a_name_is_found_only_where_it_means_that_thing() {
    let text = r#".set offset, 4
.macro load offset, k
  s_load_dword s[offset:offset], s[0:1], \offset offset:offset // offset
.Lx\k: .ascii "é offset"
.endm
k: /* é */ load offset, 1
  s_add_u32 s0, s0, k@rel32@lo
.amdhsa_kernel k
  .amdhsa_next_free_vgpr offset
.end_amdhsa_kernel
.amdgpu_metadata
  - {.name: k, .symbol: "k.kd", .args: [{.name: offset, .offset: offset}]}
.end_amdgpu_metadata"#;
    let found = mentions(&[SourceFile::new(std::path::Path::new("k.s"), text.as_bytes()).into()]);
    let places = |name: &str| {
        let place = |it: &Mention| {
            format!(
                "{}:{}{}",
                it.span.line,
                it.span.column.unwrap_or(0),
                if it.is_definition { "!" } else { "" }
            )
        };
        found.iter().filter(|it| it.name == name).map(place).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(places("offset"), "1:6! 3:18 3:25 3:57 6:17 9:26 12:66");
    assert_eq!(places("load"), "2:8! 6:12");
    assert_eq!(places("k"), "6:1! 7:21 8:16 12:13 12:26");
}
