//! The file as HIP must be shown it, for a launch to mean what the launch file says.

use rmpv::Value;

use super::{Argument, CodeObject, elf};

impl CodeObject {
    /// The file, with each `dynamic_shared_pointer` declared as a plain number. HIP would otherwise
    /// put offsets of its own in place of those that it is given.
    pub fn bytes_for_hip(&self) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        if !self.kernels.iter().flat_map(|it| it.args()).any(Argument::is_lds_pointer) {
            return bytes;
        }
        let notes =
            elf::File::parse(&*self.bytes).ok().and_then(|it| elf::metadata_notes(&it).ok());
        for note in notes.unwrap_or_default() {
            let start = note.as_ptr().addr() - self.bytes.as_ptr().addr();
            if let Some(mut shorter) = with_plain_offsets(note) {
                // A reader stops at the end of the document, so the note can keep its size.
                shorter.resize(note.len(), 0);
                bytes[start..][..note.len()].copy_from_slice(&shorter);
            }
        }
        bytes
    }
}

fn with_plain_offsets(mut note: &[u8]) -> Option<Vec<u8>> {
    let mut document = rmpv::decode::read_value(&mut note).ok()?;
    redeclare(&mut document);
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &document).ok().map(|()| bytes)
}

fn redeclare(value: &mut Value) {
    let is_kind = |(key, value): &(Value, Value)| {
        key.as_str() == Some(".value_kind") && value.as_str() == Some("dynamic_shared_pointer")
    };
    match value {
        Value::Map(entries) if entries.iter().any(is_kind) => {
            entries.retain(|(key, _)| matches!(key.as_str(), Some(".name" | ".offset" | ".size")));
            entries.push((".value_kind".into(), "by_value".into()));
        }
        Value::Map(entries) => entries.iter_mut().for_each(|(_, value)| redeclare(value)),
        Value::Array(items) => items.iter_mut().for_each(redeclare),
        _ => {}
    }
}
