//! Gives symbols and expressions in the metadata their values. LLVM reads that block as plain YAML.
//!
//! Each is replaced by a number that stands out, the assembler records what it comes to, and that
//! is written over the number in the object. So a block in a macro gets each call's own values.

use std::ops::Range;

use memchr::memmem;

use super::records::{self, Outcome};
use super::schema::{self, Kind};
use super::{Role, Source};

pub const SECTION: &str = ".wavebench.values";

/// The first stand-in. MessagePack gives a number this large 8 bytes, which any value fits.
const STAND_INS: u64 = 0x7761_7665 << 32;
const UINT_64_TAG: u8 = 0xcf;

/// A value in the metadata that must be a number, and is not written as one.
#[derive(Clone, Debug)]
pub struct Value {
    /// An index into the source's statements.
    pub statement: usize,
    /// Its bytes in that statement's code.
    pub range: Range<usize>,
    /// Without any quotes.
    pub expression: String,
    pub stand_in: u64,
}

impl Source {
    /// The values that must be worked out, in order.
    pub fn metadata_values(&self) -> Vec<Value> {
        let mut values = Vec::new();
        let mut in_list = false;
        for (index, statement) in self.statements.iter().enumerate() {
            if statement.role != Role::Metadata {
                in_list = false;
                continue;
            }
            let code = statement.code.split(" #").next().unwrap_or_default();
            for range in numeric_fields(code, &mut in_list) {
                let expression = code[range.clone()].trim_matches(['"', '\'']);
                if !is_plain(expression) {
                    let stand_in = STAND_INS + values.len() as u64;
                    values.push(Value {
                        statement: index,
                        range,
                        expression: expression.into(),
                        stand_in,
                    });
                }
            }
        }
        values
    }

    /// Writes the values into an object that was assembled from [`Source::instrumented`]. It
    /// fails with the first that is no count, and with the number that it came to, if any.
    pub fn fill_in_values(&self, object: &mut [u8]) -> Result<(), (Value, Option<i64>)> {
        let values = self.metadata_values();
        if values.is_empty() {
            return Ok(());
        }
        for (stand_in, outcome) in records::read(object, SECTION) {
            let Some(value) = values.get(stand_in.wrapping_sub(STAND_INS) as usize) else {
                continue;
            };
            let number = match outcome {
                Outcome::Number(number) if u32::try_from(number).is_ok() => number,
                Outcome::Number(number) => return Err((value.clone(), Some(number as i64))),
                _ => return Err((value.clone(), None)),
            };
            // Notes and records are both in the order of assembly, so the first one left is ours.
            let encoded = [&[UINT_64_TAG][..], &stand_in.to_be_bytes()].concat();
            let start = memmem::find(object, &encoded).ok_or_else(|| (value.clone(), None))?;
            object[start + 1..start + encoded.len()].copy_from_slice(&number.to_be_bytes());
        }
        Ok(())
    }
}

/// Whether a value is one that LLVM reads, or refuses, by itself.
fn is_plain(value: &str) -> bool {
    let digits = value.strip_prefix('-').unwrap_or(value);
    let is_number = digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_alphanumeric());
    is_number || schema::is_boolean(value) || value.is_empty() || value.starts_with("!int")
}

/// The places of the numbers in a line of YAML. `in_list` says whether the last key was that of a
/// list of numbers, whose items may be on later lines.
fn numeric_fields(code: &str, in_list: &mut bool) -> Vec<Range<usize>> {
    let mut fields = Vec::new();
    let mut is_wanted = false;
    let mut rest = code.trim_start();
    if ["---", "..."].contains(&rest) {
        *in_list = false;
    }
    rest = rest.strip_prefix("- ").unwrap_or(rest);
    while !rest.is_empty() {
        let (field, after) = rest.split_at(field_length(rest));
        let start = code.len() - rest.trim_start().len();
        if after.starts_with(':') {
            let kind = schema::kind_of(field.trim().trim_matches(['"', '\'']));
            *in_list = matches!(kind, Some(Kind::Integers(_)));
            is_wanted = matches!(kind, Some(Kind::Integer));
        } else {
            // A macro's argument may stand for a whole list.
            let is_item = *in_list && !code[..start].trim_end().ends_with(':');
            if is_wanted || is_item {
                fields.push(start..start + field.trim().len());
            }
            is_wanted = false;
            *in_list &= !after.starts_with(']');
        }
        rest = after.get(1..).unwrap_or_default();
    }
    fields
}

/// How far it is to YAML's next punctuation, passing over quotes and parentheses.
fn field_length(text: &str) -> usize {
    let mut depth = 0;
    let mut quote = None;
    for (at, c) in text.char_indices() {
        match c {
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != c),
            '"' | '\'' => quote = Some(c),
            '(' => depth += 1,
            ')' => depth -= 1,
            ',' | ':' | '[' | ']' | '{' | '}' if depth <= 0 => return at,
            _ => {}
        }
    }
    text.len()
}
