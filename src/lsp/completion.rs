//! What may come at the cursor: the target's mnemonics and modifiers, directives, and the source's names.

use std::collections::{BTreeMap, HashMap};

use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionTextEdit, TextDocumentPositionParams,
    TextEdit,
};

use super::kernel::Kernel;
use super::navigation::all_mentions;
use super::workspace::Workspace;
use base::Cancel;
use code_object::Field;
use isa::{Instruction, Target};
use toolchain::{Block, DIRECTIVES, NameKind, Toolchain, is_name_char};

/// The mnemonics of each target that has been asked about.
#[derive(Default)]
pub struct Vocabulary(HashMap<Target, BTreeMap<String, Instruction>>);

/// A kernel's target, even while it does not build.
pub fn target_of(kernel: &Kernel) -> Target {
    kernel.report.target.or(kernel.built.as_ref().and_then(|it| it.target)).unwrap_or_default()
}

impl Vocabulary {
    fn of(&mut self, target: Target, cancel: &Cancel) -> &BTreeMap<String, Instruction> {
        self.0
            .entry(target)
            .or_insert_with(|| Toolchain::new(Default::default()).mnemonics(target, cancel))
    }

    /// An example of the instruction that a word names, with or without its encoding's suffix.
    pub fn instruction(
        &mut self,
        word: &str,
        target: Target,
        cancel: &Cancel,
    ) -> Option<&Instruction> {
        let plain = Instruction::parse(&word.to_lowercase(), &[], target.processor, 64).mnemonic;
        self.of(target, cancel).get(&*plain)
    }

    /// The editor narrows them down by what has been typed.
    pub fn complete(
        &mut self,
        workspace: &Workspace,
        at: &TextDocumentPositionParams,
    ) -> Option<Vec<CompletionItem>> {
        let cursor = workspace.cursor(at)?;
        let typed = &cursor.text()[..cursor.byte];
        let start = typed.trim_end_matches(is_name_char).len();
        let (block, code) = Block::at(&cursor.file, cursor.line.line);
        let is_comment = ["//", ";"].iter().any(|mark| typed.contains(mark))
            || code.trim().is_empty() && !typed.trim().is_empty();
        if is_comment || block == Block::Metadata {
            return None;
        }
        // An editor's own idea of a word may leave out a leading dot.
        let range = workspace.encoding.range(at.position.line, typed, start..typed.len());
        let item = |label: &str, kind, detail: &str| CompletionItem {
            label: label.into(),
            kind: Some(kind),
            detail: (!detail.is_empty()).then(|| detail.into()),
            text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(range, label.into()))),
            ..CompletionItem::default()
        };
        let target = target_of(cursor.kernel);
        let head = typed[..start].split_whitespace().find(|word| !word.ends_with(':'));
        let mut items = Vec::new();
        match head {
            None if block == Block::Descriptor => {
                let fields =
                    Field::on(target.processor).map(|field| format!(".amdhsa_{}", field.name));
                items.extend(fields.map(|name| item(&name, Kind::PROPERTY, "")));
                items.push(item(".end_amdhsa_kernel", Kind::KEYWORD, ""));
                return Some(items);
            }
            None if typed[start..].starts_with('.') => {
                items.extend(DIRECTIVES.iter().map(|name| item(name, Kind::KEYWORD, "")));
            }
            None => {
                let mnemonics = self.of(target, &workspace.cancel).iter();
                items.extend(
                    mnemonics.map(|(name, it)| item(name, Kind::FUNCTION, it.explanation())),
                );
            }
            Some(head) => {
                let modifiers = self
                    .instruction(head, target, &workspace.cancel)
                    .map(Instruction::possible_modifiers);
                items.extend(
                    modifiers
                        .into_iter()
                        .flatten()
                        .map(|(name, meaning)| item(name, Kind::PROPERTY, meaning)),
                );
            }
        }
        let mut names = all_mentions(workspace, cursor.kernel);
        names.retain(|it| it.is_definition && (it.kind == NameKind::Macro) == head.is_none());
        names.sort_by(|a, b| a.name.cmp(&b.name));
        names.dedup_by(|a, b| a.name == b.name);
        items.extend(names.iter().map(|it| match it.kind {
            NameKind::Macro => item(&it.name, Kind::METHOD, "a macro"),
            NameKind::Symbol => item(&it.name, Kind::CONSTANT, "a symbol"),
            NameKind::Label | NameKind::Kernel => item(&it.name, Kind::REFERENCE, "a label"),
        }));
        Some(items)
    }
}
