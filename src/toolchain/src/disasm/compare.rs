//! Holds a rebuilt code object against the one that its source was written from.

use rmpv::Value;
use rustc_hash::FxHashMap;

use super::labels::Labels;
use super::references::References;
use super::writer::{own_sections, start_power};
use code_object::{Program, Section};
use isa::Target;

/// What differs, in a few words each. Addresses may, and so may the distances between sections,
/// as long as each still leads to the same thing.
pub fn differences(original: &Program, rebuilt: &Program, references: &References) -> Vec<String> {
    let before = &original.object;
    let after = &rebuilt.object;
    let places = places(original, rebuilt);
    let moved = |address: u64| {
        let (section, place) = places.iter().find(|it| it.0.addresses().contains(&address))?;
        Some(place.wrapping_add(address - section.address))
    };
    let mut found = Vec::new();
    for &(section, place) in &places {
        let mut expected = before.contents(section).to_vec();
        let actual = after.bytes_at(place..place.saturating_add(expected.len() as u64));
        let actual = actual.unwrap_or_default();
        let literals = references.rewritten.keys().map(|it| (it.wrapping_add(4), 4));
        let entries = before.kernels.iter().map(|it| (it.descriptor_address.wrapping_add(16), 8));
        for (address, length) in literals.chain(entries) {
            let start = address.wrapping_sub(section.address) as usize;
            let range = start..start.saturating_add(length);
            if let Some((expected, actual)) = expected.get_mut(range.clone()).zip(actual.get(range))
            {
                expected.copy_from_slice(actual);
            }
        }
        ignore_unused_fields(original, rebuilt, section, place, &mut expected);
        if expected != actual {
            let offset = expected.iter().zip(actual).take_while(|(a, b)| a == b).count() as u64;
            found.push(format!(
                "`{}` at {:#x}",
                section.name,
                section.address.wrapping_add(offset)
            ));
        }
    }
    let targets = References::find(rebuilt, &mut Labels::default(), &|_| true).targets;
    let targets: FxHashMap<u64, u64> = targets.into_iter().collect();
    let is_misdirected = |&&(from, to): &&(u64, u64)| {
        moved(from).zip(moved(to)).is_some_and(|(from, to)| targets.get(&from) != Some(&to))
    };
    let stray = references.targets.iter().find(is_misdirected);
    found.extend(stray.map(|(from, _)| format!("the address computed at {from:#x}")));
    let entries = after.kernels.iter().map(|it| (&it.name, Some(it.entry)));
    if !before.kernels.iter().map(|it| (&it.name, moved(it.entry))).eq(entries) {
        found.push("the kernels' entries".into());
    }
    let documents = |program: &Program| -> Vec<Value> {
        program.object.metadata.iter().flat_map(|it| &it.documents).map(normal).collect()
    };
    if documents(original) != documents(rebuilt) {
        found.push("the metadata".into());
    }
    found
}

/// Puts the rebuilt words into a section's `contents` wherever they are the same instruction.
fn ignore_unused_fields(
    original: &Program,
    rebuilt: &Program,
    section: &Section,
    place: u64,
    contents: &mut [u8],
) {
    let first = original.code.partition_point(|located| located.address < section.address);
    let own = original.code[first..].iter();
    for located in own.take_while(|located| section.addresses().contains(&located.address)) {
        let offset = located.address - section.address;
        let Some(index) = rebuilt.index_of(place.wrapping_add(offset)) else { continue };
        let before = &located.instruction;
        let after = &rebuilt.code[index].instruction;
        if before.text == after.text && before.differs_only_in_spare_bits(&after.words) {
            let bytes = after.words.iter().flat_map(|word| word.to_le_bytes());
            contents.iter_mut().skip(offset as usize).zip(bytes).for_each(|(old, new)| *old = new);
        }
    }
}

/// Where each section, or piece of one, should be in the rebuilt object.
fn places<'a>(original: &'a Program, rebuilt: &Program) -> Vec<(&'a Section, u64)> {
    let mut ends: FxHashMap<&str, u64> = FxHashMap::default();
    let place = |section: &'a Section| {
        let start = || rebuilt.object.section(&section.name).map_or(0, |it| it.address);
        let end = ends.entry(&section.name).or_insert_with(start);
        let place = end.checked_next_multiple_of(1 << start_power(section, section.address));
        *end = place.unwrap_or(0).saturating_add(section.size);
        (section, place.unwrap_or(0))
    };
    own_sections(original).map(place).collect()
}

/// Metadata without what producers may differ in: the order of keys, and the spelling of the target.
fn normal(value: &Value) -> Value {
    match value {
        Value::Array(items) => Value::Array(items.iter().map(normal).collect()),
        Value::Map(entries) => {
            let entry = |(key, value): &(Value, Value)| {
                let id = value.as_str().filter(|_| key.as_str() == Some("amdhsa.target"));
                let target = id.and_then(|id| id.parse::<Target>().ok());
                (key.clone(), target.map_or_else(|| normal(value), |it| it.to_string().into()))
            };
            let mut entries: Vec<_> = entries.iter().map(entry).collect();
            entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
            Value::Map(entries)
        }
        other => other.clone(),
    }
}
