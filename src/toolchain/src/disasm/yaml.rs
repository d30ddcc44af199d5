//! Writes metadata as the YAML that LLVM's assembler reads back to the same values.

use std::fmt::Write;

use rmpv::Value;

use code_object::{CodeObject, Kernel};
use diagnostic::printable_json;

/// The document that describes a kernel, less the other kernels.
pub fn metadata_yaml(object: &CodeObject, kernel: &Kernel) -> Option<String> {
    let symbol = kernel.metadata.as_ref()?.symbol.as_str();
    object.metadata.as_ref()?.documents.iter().find_map(|root| {
        let own = root["amdhsa.kernels"]
            .as_array()?
            .iter()
            .find(|it| it[".symbol"].as_str() == Some(symbol))?;
        let entry = |(key, value): &(Value, Value)| match key.as_str() {
            Some("amdhsa.kernels") => (key.clone(), Value::Array(vec![own.clone()])),
            _ => (key.clone(), value.clone()),
        };
        Some(document(&Value::Map(root.as_map()?.iter().map(entry).collect())))
    })
}

/// One document, with its opening and closing lines.
pub fn document(root: &Value) -> String {
    let mut text = "---".to_owned();
    write(&mut text, root, 0, false);
    text + "\n...\n"
}

/// `inline` says that the first entry goes on the current line, after a `-`.
fn write(text: &mut String, value: &Value, indent: usize, inline: bool) {
    let is_nested = |value: &Value| value.is_map() || value.is_array();
    let entries: Vec<(String, &Value)> = match value {
        Value::Map(entries) if !entries.is_empty() => {
            entries.iter().map(|(key, value)| (flow(key) + ":", value)).collect()
        }
        Value::Array(items) if items.iter().any(is_nested) => {
            items.iter().map(|it| ("-".into(), it)).collect()
        }
        _ => return text.extend([" ", &flow(value)]),
    };
    for (index, (lead, value)) in entries.into_iter().enumerate() {
        _ = if inline && index == 0 {
            write!(text, " {lead}")
        } else {
            write!(text, "\n{:indent$}{lead}", "")
        };
        write(text, value, indent + 2, lead == "-");
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(&String::from_utf8_lossy(text.as_bytes())),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Map(_) => "{}".into(),
        Value::F32(number) => format!("{number:?}"),
        Value::F64(number) => format!("{number:?}"),
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Nil | Value::Binary(_) | Value::Ext(..) => "!nil ~".into(),
    }
}

/// LLVM ignores quotes when it works out a value's type, so text that reads as another needs a tag.
fn string(text: &str) -> String {
    const WORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];
    let digit_first =
        text.trim_start_matches([' ', '+', '-', '.']).starts_with(|c: char| c.is_ascii_digit());
    let is_ambiguous =
        text.is_empty() || digit_first || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-'))
        && !text.starts_with('-');
    let quoted = || printable_json(serde_json::Value::from(text).to_string());
    match (is_ambiguous, is_plain) {
        (true, _) => format!("!str {}", quoted()),
        (false, true) => text.into(),
        (false, false) => quoted(),
    }
}
