//! Reads the messages that LLVM's tools print.

use diagnostic::Severity;

/// One message, with the notes that follow it.
#[derive(Debug, PartialEq)]
pub struct Message<'a> {
    pub severity: Severity,
    pub text: &'a str,
    pub place: Option<Place<'a>>,
    /// The line of input that it quotes.
    pub quoted: &'a str,
    pub notes: Vec<Message<'a>>,
}

/// A place in LLVM's input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u32,
    /// In bytes, counted from 1.
    pub column: u32,
}

const LABELS: [(&str, Severity); 4] = [
    ("fatal error: ", Severity::Error),
    ("error: ", Severity::Error),
    ("warning: ", Severity::Warning),
    ("note: ", Severity::Note),
];

pub fn parse(log: &str) -> Vec<Message<'_>> {
    let mut messages: Vec<Message> = Vec::new();
    let mut lines = log.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(mut message) = heading(line) else { continue };
        if message.place.is_some() {
            let is_quote = |line: &&str| line.contains(";#") || heading(line).is_none();
            message.quoted = lines.next_if(is_quote).unwrap_or_default();
        }
        match messages.last_mut().filter(|_| message.severity == Severity::Note) {
            Some(last) => last.notes.push(message),
            None => messages.push(message),
        }
    }
    messages
}

/// Programs put the place before the label, and the library's handler puts it after.
fn heading(line: &str) -> Option<Message<'_>> {
    let found =
        LABELS.iter().filter_map(|(label, severity)| Some((line.find(label)?, label, *severity)));
    let (start, label, severity) = found.min_by_key(|&(start, ..)| start)?;
    let before = &line[..start];
    let after = &line[start + label.len()..];
    let (place, text) = match after.split_once(": ") {
        Some((name, text)) if before.is_empty() && name.starts_with('<') => (place(name), text),
        _ if before.is_empty() => (None, after),
        _ => (place(before.strip_suffix(": ")?), after),
    };
    Some(Message { severity, text, place, quoted: "", notes: Vec::new() })
}

fn place(text: &str) -> Option<Place<'_>> {
    let (rest, column) = text.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some(Place { file, line: line.parse().ok()?, column: column.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_and_the_library_read_alike() {
        let program =
            "<x>:2:7: error: bad: very\ns_nop error: ;#4\n ^\n<x>:9:1: note: here\nm;#6\n^\n";
        let library =
            "error: <x>:2:7: bad: very\ns_nop error: ;#4\n ^\nnote: <x>:9:1: here\nm;#6\n^\n";
        let messages = parse(program);
        assert_eq!(messages, parse(library));
        let [Message { text: "bad: very", place: Some(place), notes, .. }] = &messages[..] else {
            panic!("{messages:?}");
        };
        assert_eq!((place.line, place.column, notes[0].quoted), (2, 7, "m;#6"));
    }
}
