//! Finds the `offset:` of buffer instructions. Before gfx12, LLVM keeps its low 12 bits in silence,
//! so only the source can tell that it was larger.

use super::{Source, Statement};
use isa::{Feature, Target};

pub const LARGEST_OFFSET: u32 = 4095;

/// What the assembler is made to say of an offset that does not fit.
pub const OFFSET_WARNING: &str =
    "this `offset:` is not from 0 to 4095, and only its low 12 bits are kept";

impl Source {
    /// Whether any instruction has an offset that may be cut short on `target`.
    pub fn has_unchecked_offsets(&self, target: Target) -> bool {
        !target.has(Feature::LongBufferEncoding)
            && self.statements.iter().any(|statement| unchecked_offset(statement).is_some())
    }
}

/// The expression of a buffer instruction's offset, unless it is a number that fits.
pub fn unchecked_offset(statement: &Statement) -> Option<&str> {
    statement.head().trim_start_matches('t').strip_prefix("buffer_")?;
    let rest = statement.operands().rsplit_once("offset:")?.1.trim_start();
    let is_operator = |c: char| "+-*/%&|^<>~".contains(c);
    let mut depth = 0;
    let end = rest.char_indices().find(|&(at, c)| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        let (before, after) = rest.split_at(at);
        let goes_on = || {
            before.trim_end().ends_with(is_operator) || after.trim_start().starts_with(is_operator)
        };
        depth == 0 && (c == ',' || c.is_whitespace() && !goes_on())
    });
    let offset = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    (!offset.parse::<u32>().is_ok_and(|it| it <= LARGEST_OFFSET)).then_some(offset)
}
