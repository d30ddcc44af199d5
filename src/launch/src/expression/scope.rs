//! The names that an expression may use.

use super::super::{Buffer, Number};
use code_object::{Symbol, SymbolKind};

/// What names can refer to. Buffers hide numbers, and numbers hide symbols.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub buffers: Vec<Buffer>,
    /// Defines, then scalars. The last of a name counts.
    pub numbers: Vec<(String, Number)>,
    /// Scalars to which the steps give different values, so that only each step can use its own.
    pub ambiguous: Vec<String>,
    /// The code object's, for constants such as `.set TILE, 16`.
    pub symbols: &'a [Symbol],
}

impl Scope<'_> {
    pub fn buffer(&self, name: &str) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.name == name)
    }

    pub fn number(&self, name: &str) -> Option<Number> {
        let given = self.numbers.iter().rfind(|(known, _)| known == name).map(|&(_, value)| value);
        given.or_else(|| {
            let is_it = |it: &&Symbol| it.kind == SymbolKind::Constant && it.name == name;
            Some(Number::Int((self.symbols.iter().find(is_it)?.address as i64).into()))
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let buffers = self.buffers.iter().map(|buffer| buffer.name.as_str());
        buffers.chain(self.numbers.iter().map(|(name, _)| name.as_str()))
    }
}
