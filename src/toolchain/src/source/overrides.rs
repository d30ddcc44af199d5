//! Finds the assignments that could undo a `-D`. Only the assembler knows which it reaches, and
//! with what value, so each is followed by a test.

use rustc_hash::FxHashSet;

use super::{Statement, words};
use crate::source::Define;

/// How the symbols start that keep each define's own value. Its index follows.
pub const GIVEN_VALUE: &str = ".Lwavebench.define";

/// Goes through a source's statements in order.
pub struct Overrides<'a> {
    defines: &'a [Define],
    /// For each define, the symbols so far whose values come from it.
    derived: Vec<FxHashSet<&'a str>>,
}

impl<'a> Overrides<'a> {
    pub fn new(defines: &'a [Define]) -> Self {
        let derived = defines.iter().map(|(name, _)| [name.as_str()].into_iter().collect());
        Self { defines, derived: derived.collect() }
    }

    /// The lines to put after a statement. Any error in them quotes [`GIVEN_VALUE`].
    pub fn tests_after(&mut self, statement: &'a Statement) -> Vec<String> {
        let Some(assigned) = statement.assigned() else { return Vec::new() };
        let operands = statement.operands();
        let value = operands.split_once([',', '=']).map_or("", |(_, value)| value);
        let mut lines = Vec::new();
        for (index, ((name, _), derived)) in self.defines.iter().zip(&mut self.derived).enumerate()
        {
            // `.set N, N * 2` builds on the define, and so does a counter.
            if words(value).any(|word| derived.contains(word)) {
                derived.insert(assigned);
                continue;
            }
            let given = format!("{GIVEN_VALUE}{index}");
            let test =
                [format!(".if {name} != {given}"), format!(".error \"{given}\""), ".endif".into()];
            if assigned == name {
                lines.extend(test);
            } else if assigned.contains('\\') && !value.contains(assigned) {
                lines.push(format!(".ifc {assigned},{name}"));
                lines.extend(test);
                lines.push(".endif".into());
            }
        }
        lines
    }
}
