//! How a line of text lies on the terminal's grid.
//!
//! Every glyph is at least one cell wide and safe to print, so the cursor can stand on all of them.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::bytes::raw_byte;
use diagnostic::printable;

/// What the user sees as one character.
pub struct Glyph<'a> {
    /// Where it starts in the line.
    pub byte: usize,
    pub column: usize,
    pub width: usize,
    pub text: Cow<'a, str>,
    /// Whether `text` is a picture of something that cannot be printed.
    pub is_picture: bool,
}

/// The glyphs of a line that has no line end.
pub fn glyphs(line: &str, tab_width: usize) -> impl Iterator<Item = Glyph<'_>> {
    let mut next_column = 0;
    line.grapheme_indices(true).map(move |(byte, grapheme)| {
        let column = next_column;
        let picture = picture(grapheme);
        let is_picture = picture.is_some();
        let text = match picture {
            Some(picture) => Cow::Owned(picture),
            None if grapheme == "\t" => Cow::Owned(" ".repeat(tab_width - column % tab_width)),
            None => Cow::Borrowed(grapheme),
        };
        let width = text.width();
        next_column += width;
        Glyph { byte, column, width, text, is_picture }
    })
}

fn picture(grapheme: &str) -> Option<String> {
    let first = grapheme.chars().next()?;
    if let Some(byte) = raw_byte(first) {
        return Some(format!("<{byte:02x}>"));
    }
    match printable(grapheme) {
        Cow::Owned(picture) => Some(picture),
        Cow::Borrowed(_) if grapheme.width() == 0 => Some(format!("<U+{:04X}>", u32::from(first))),
        Cow::Borrowed(_) => None,
    }
}

/// The column at which a byte of the line is drawn.
pub fn column_of(line: &str, byte: usize, tab_width: usize) -> usize {
    let before = glyphs(line, tab_width).take_while(|glyph| glyph.byte < byte);
    before.last().map_or(0, |glyph| glyph.column + glyph.width)
}

/// The byte drawn at a column, or the line's end.
pub fn byte_at(line: &str, column: usize, tab_width: usize) -> usize {
    let found = glyphs(line, tab_width).find(|glyph| column < glyph.column + glyph.width);
    found.map_or(line.len(), |glyph| glyph.byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytes::decode;

    #[test]
    fn everything_takes_room_and_is_printable() {
        let line = decode(b"a\t\xe4\xb8\xad\x1b\xe9\xe2\x80\x8be\xcc\x81");
        let drawn: Vec<_> = glyphs(&line, 4).map(|g| (g.column, g.text.into_owned())).collect();
        let expected = [
            (0, "a"),
            (1, "   "),
            (4, "中"),
            (6, "␛"),
            (7, "<e9>"),
            (11, "<U+200B>"),
            (19, "e\u{301}"),
        ];
        assert_eq!(drawn, expected.map(|(column, text)| (column, text.to_owned())));
    }

    #[test]
    fn columns_inside_a_glyph_lead_to_its_start() {
        let bytes = [0, 3, 4, 5, 6, 99].map(|column| byte_at("\t中x", column, 4));
        assert_eq!(bytes, [0, 0, 1, 1, 4, 5]);
        assert_eq!(column_of("\t中x", 4, 4), 6);
    }
}
