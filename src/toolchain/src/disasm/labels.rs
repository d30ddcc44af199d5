//! Names for the addresses that code refers to.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::source::{is_name_char, words};
use code_object::{Located, Program, Symbol, SymbolKind};

/// Every named address of a program. No two labels have the same name.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    by_address: BTreeMap<u64, Vec<Label>>,
    taken: FxHashSet<String>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub name: String,
    /// Absent for a label that we made up.
    pub symbol: Option<Symbol>,
}

impl Labels {
    /// The program's own symbols, and a label for each branch target that has none.
    pub fn of(program: &Program) -> Self {
        let mut labels = Self::default();
        let mut symbols: Vec<&Symbol> = program.object.symbols.iter().collect();
        symbols.retain(|it| it.kind != SymbolKind::Constant && !it.name.contains(['"', '\\']));
        symbols.retain(|it| !it.name.contains(char::is_control));
        // Local symbols of different files can clash, and the exported one must keep its name.
        symbols.sort_by_key(|symbol| !symbol.exported);
        for symbol in symbols {
            labels.add(symbol.address, symbol.name.clone(), Some(symbol.clone()));
        }
        for Located { address, instruction } in &program.code {
            let Some(target) = instruction.branch_target(*address) else { continue };
            if program.index_of(target).is_some() {
                labels.ensure(target, written_label(program, *address));
            }
        }
        labels
    }

    /// A name for `address` that is safe as an operand, made up if need be.
    pub fn ensure(&mut self, address: u64, wish: Option<&str>) -> String {
        if let Some(name) = self.operand(address) {
            return name.into();
        }
        self.add(address, wish.map_or_else(|| format!(".L{address:x}"), String::from), None)
    }

    /// The labels at an address.
    pub fn at(&self, address: u64) -> &[Label] {
        self.by_address.get(&address).map_or(&[], Vec::as_slice)
    }

    /// Every address that has a label, in order.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.by_address.keys().copied()
    }

    /// An instruction's text, with a branch's distance replaced by its target's name.
    pub fn text(&self, Located { address, instruction }: &Located) -> String {
        let target = instruction.branch_target(*address).and_then(|target| self.operand(target));
        match (target, instruction.text.rsplit_once(' ')) {
            (Some(target), Some((rest, _))) => format!("{rest} {target}"),
            _ => instruction.text.to_string(),
        }
    }

    /// A short name such as `v1` or `off` would be read as a register or a keyword.
    fn operand(&self, address: u64) -> Option<&str> {
        let is_safe = |name: &&str| {
            let could_be_reserved = name.len() < 5
                || ["src_", "exec", "vcc", "ttmp", "flat_", "xnack", "acc"]
                    .iter()
                    .any(|it| name.starts_with(it));
            is_plain(name) && (name.starts_with(".L") || !could_be_reserved)
        };
        self.at(address).iter().map(|label| label.name.as_str()).find(is_safe)
    }

    fn add(&mut self, address: u64, mut name: String, symbol: Option<Symbol>) -> String {
        while !self.taken.insert(name.clone()) {
            name = format!("{name}.{address:x}");
        }
        self.by_address.entry(address).or_default().push(Label { name: name.clone(), symbol });
        name
    }
}

/// A symbol's name as the assembler must see it.
pub fn spelled(name: &str) -> String {
    if is_plain(name) { name.into() } else { format!("\"{name}\"") }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '.')
        && name.chars().all(|c| is_name_char(c) && c != '@' && c != '?')
}

/// The local label that a branch names in the source. Those never reach the symbol table.
fn written_label(program: &Program, branch: u64) -> Option<&str> {
    let line = program.source.text(&program.source.span(branch)?)?;
    let (_, operands) = line.rsplit_once("s_").unwrap_or_default();
    words(operands).find(|word| word.starts_with(".L") && program.source.label(word).is_some())
}
