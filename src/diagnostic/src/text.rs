//! Small phrases that messages share.

use std::borrow::Cow;
use std::fmt::Display;

/// The candidate that `word` is most likely a typo for, if any is near.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let limit = word.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= limit)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// "1 byte", "4 bytes".
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let ending = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// "a", "a and b", "a, b and c".
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Text that is safe to send to a terminal: every control character but tab and line feed
/// becomes one visible character.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let picture = |c: char| match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        _ => '\u{fffd}',
    };
    text.chars().map(|c| if is_hidden(c) { picture(c) } else { c }).collect()
}

/// JSON with the same meaning that is safe to send to a terminal. A serialiser escapes only the
/// first 32 control characters.
pub fn printable_json(json: String) -> String {
    if !json.contains(is_hidden) {
        return json;
    }
    let escaped =
        |c: char| if is_hidden(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(escaped).collect()
}

fn is_hidden(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\t' && c != '\n') || reorders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(closest("scal.kd", ["other.kd", "scale.kd"]), Some("scale.kd"));
        assert_eq!(closest("gird", ["grid", "args"]), Some("grid"));
        assert_eq!(closest("banana", ["grid", "args"]), None);
    }

    #[test]
    fn phrases_read_as_english() {
        assert_eq!([counted(1, "byte"), counted(0, "byte")], ["1 byte", "0 bytes"]);
        assert_eq!([listed(["a"]), listed(["a", "b", "c"])], ["a", "a, b and c"]);
    }

    #[test]
    fn escapes_never_reach_the_terminal() {
        assert_eq!(printable("a\x1b[2J\u{9b}\tb\n"), "a␛[2J\u{fffd}\tb\n");
        assert_eq!(printable_json("\"é\u{9b}\"".into()), r#""é\u009b""#);
    }
}
