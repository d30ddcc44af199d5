//! Has the assembler work out values for us, and leave them in a section that the linker drops.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashMap;

/// What the expression of a record came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Number(u64),
    /// A label, at this offset in the object file.
    Place(usize),
    Undefined,
}

/// The statements that add a record to `section`. `key` must come to a number.
pub fn record(section: &str, key: &str, expression: &str) -> [String; 3] {
    [
        format!(".pushsection {section},\"e\""),
        format!(".quad {key}, ({expression})"),
        ".popsection".into(),
    ]
}

/// The records in a section of a relocatable object, in the order in which they were assembled.
pub fn read(object: &[u8], section: &str) -> Vec<(u64, Outcome)> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(object) else { return Vec::new() };
    let Some(section) = file.section_by_name(section) else { return Vec::new() };
    let place = |relocation: &object::Relocation| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = file.symbol_by_index(index).ok()?;
        let (start, _) = file.section_by_index(symbol.section_index()?).ok()?.file_range()?;
        let offset =
            start.checked_add(symbol.address())?.checked_add_signed(relocation.addend())?;
        usize::try_from(offset).ok()
    };
    let relocated: FxHashMap<u64, Outcome> = section
        .relocations()
        .map(|(offset, it)| (offset, place(&it).map_or(Outcome::Undefined, Outcome::Place)))
        .collect();
    let words = section.data().unwrap_or_default().as_chunks::<8>().0;
    let records = words.as_chunks::<2>().0.iter().zip((8..).step_by(16));
    records
        .map(|(&[key, value], offset)| {
            let number = Outcome::Number(u64::from_le_bytes(value));
            (u64::from_le_bytes(key), relocated.get(&offset).copied().unwrap_or(number))
        })
        .collect()
}
