//! Holds a rebuilt code object against the one that its source was written from.

use rmpv::Value;

use super::references::References;
use super::writer::own_sections;
use crate::object::Program;

/// What differs, in a few words each. Addresses may, and so may the distances between sections.
pub fn differences(original: &Program, rebuilt: &Program, references: &References) -> Vec<String> {
    let (before, after) = (&original.object, &rebuilt.object);
    let mut found = Vec::new();
    for section in own_sections(original) {
        let mut expected = before.contents(section).to_vec();
        let actual =
            after.section(&section.name).map_or(&[][..], |section| after.contents(section));
        let literals = references.rewritten.keys().filter(|_| section.executable);
        let literals =
            literals.filter(|it| !references.stay_within_code.contains(it)).map(|it| (it + 4, 4));
        let entries = before.kernels.iter().map(|it| (it.descriptor_address.wrapping_add(16), 8));
        for (address, length) in literals.chain(entries) {
            let Some(start) = address.checked_sub(section.address).map(|it| it as usize) else {
                continue;
            };
            let range = start..start.saturating_add(length);
            if let (Some(expected), Some(actual)) =
                (expected.get_mut(range.clone()), actual.get(range))
            {
                expected.copy_from_slice(actual);
            }
        }
        if expected != actual {
            let offset = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
            found.push(format!("`{}` from byte {offset:#x}", section.name));
        }
    }
    let entries = |program: &Program| -> Vec<(String, Option<usize>)> {
        program
            .object
            .kernels
            .iter()
            .map(|it| (it.name.clone(), program.index_of(it.entry)))
            .collect()
    };
    if entries(original) != entries(rebuilt) {
        found.push("the kernels' entries".into());
    }
    let documents = |program: &Program| -> Vec<Value> {
        program.object.metadata.iter().flat_map(|it| &it.documents).map(sorted).collect()
    };
    if documents(original) != documents(rebuilt) {
        found.push("the metadata".into());
    }
    found
}

/// LLVM sorts the keys of a map, which other producers need not.
fn sorted(value: &Value) -> Value {
    match value {
        Value::Array(items) => Value::Array(items.iter().map(sorted).collect()),
        Value::Map(entries) => {
            let mut entries: Vec<_> =
                entries.iter().map(|(key, value)| (key.clone(), sorted(value))).collect();
            entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
            Value::Map(entries)
        }
        other => other.clone(),
    }
}
