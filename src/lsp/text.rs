//! An editor's places and addresses, and ours.

use std::ffi::OsStr;
use std::ops;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, TextDocumentContentChangeEvent, TextEdit, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// What a position counts along a line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    fn width(self, c: char) -> u32 {
        (if self == Self::Utf8 { c.len_utf8() } else { c.len_utf16() }) as u32
    }

    /// The byte of a line at which a position lies. One past its end, or inside a character, moves on.
    pub fn byte_in(self, line: &str, character: u32) -> usize {
        let mut passed = 0;
        let reached = line.char_indices().find(|&(_, c)| {
            passed += self.width(c);
            passed - self.width(c) >= character
        });
        reached.map_or(line.len(), |(byte, _)| byte)
    }

    /// Some bytes of the line with this number, counted from 0.
    pub fn range(self, number: u32, line: &str, bytes: ops::Range<usize>) -> Range {
        let at =
            |byte: usize| Position::new(number, line[..byte].chars().map(|c| self.width(c)).sum());
        Range::new(at(bytes.start), at(bytes.end))
    }

    fn offset(self, text: &str, position: Position) -> usize {
        let start: usize =
            text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
        start + self.byte_in(text[start..].lines().next().unwrap_or_default(), position.character)
    }

    /// Makes the editor's change.
    pub fn apply(self, text: &mut String, change: TextDocumentContentChangeEvent) {
        let bytes = change.range.map_or(0..text.len(), |range| {
            let start = self.offset(text, range.start);
            start..self.offset(text, range.end).max(start)
        });
        text.replace_range(bytes, &change.text);
    }

    /// The edits that turn one text into another, a few whole lines each.
    pub fn edits(self, old: &str, new: &str) -> Vec<TextEdit> {
        let [old_lines, new_lines] = [old, new].map(|it| Vec::from_iter(it.split_inclusive('\n')));
        let start_of = |number: usize| match old_lines
            .last()
            .filter(|it| number == old_lines.len() && !it.ends_with('\n'))
        {
            Some(last) => self.range(number as u32 - 1, last, 0..last.len()).end,
            None => Position::new(number as u32, 0),
        };
        let edit = |(gone, come): (ops::Range<usize>, ops::Range<usize>)| {
            TextEdit::new(
                Range::new(start_of(gone.start), start_of(gone.end)),
                new_lines[come].concat(),
            )
        };
        pipeline::query::diff::changed_lines(old, new).into_iter().map(edit).collect()
    }
}

/// The file that an address names, unless it is of another scheme.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = uri.as_str().strip_prefix("file://")?;
    let bytes: Vec<u8> = percent_decode_str(&path[path.find('/')?..]).collect();
    Some(OsStr::from_bytes(&bytes).into())
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn edits_give_the_new_text(old in "([aé😀]{0,2}\r?\n){0,5}[a😀]?", new in "([aé😀]{0,2}\r?\n){0,5}[a😀]?") {
            for encoding in [Encoding::Utf8, Encoding::Utf16] {
                let mut text = old.clone();
                for TextEdit { range, new_text } in encoding.edits(&old, &new).into_iter().rev() {
                    let change = TextDocumentContentChangeEvent { range: Some(range), range_length: None, text: new_text };
                    encoding.apply(&mut text, change);
                }
                prop_assert_eq!(&text, &new);
            }
        }

        #[test]
        fn a_path_survives_its_address(name in "[a é%#?😀]{1,8}") {
            let path = Path::new("/").join(name);
            prop_assert_eq!(path_of(&uri_of(&path).unwrap()), Some(path));
        }
    }
}
