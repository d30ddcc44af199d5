//! Reads the ELF structure of a code object: header, sections, symbols, segments and notes.

use std::ops::Range;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::{ObjectError, Relocation, Segment};
use isa::Target;

/// One section of the file.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub align: u64,
    /// Where its bytes are in the file. Empty for one that is filled with zeros at load time.
    pub file_range: Range<usize>,
    /// Whether it is part of the loaded image.
    pub loaded: bool,
    pub executable: bool,
    pub writable: bool,
}

/// A defined symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// For a [`SymbolKind::Constant`], its value.
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    /// Whether the loader can find it by name, which takes a place in the dynamic symbol table.
    pub exported: bool,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
    /// An address with no stated type.
    Label,
    /// A number, such as one given to `.set`.
    Constant,
}

impl Section {
    /// The addresses that it takes up.
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

pub(super) type File<'a> = ElfFile64<'a, LittleEndian>;

const LE: LittleEndian = LittleEndian;
const OS_ABI_HSA: u8 = 64;
const NOTE_METADATA: u32 = 32;

/// Everything in a code object but its kernels.
pub(super) fn peek(bytes: &[u8]) -> Result<(Target, Vec<String>), ObjectError> {
    let (_, target) = identify(bytes)?;
    let file = File::parse(bytes).map_err(ObjectError::damaged)?;
    let symbols = symbols(&file, &mut Budget::for_file(bytes))?;
    Ok((
        target,
        symbols.iter().filter_map(|it| Some(it.name.strip_suffix(".kd")?.into())).collect(),
    ))
}

/// Whether an ELF file has yet to be linked.
pub fn is_relocatable(bytes: &[u8]) -> bool {
    elf::FileHeader64::<LittleEndian>::parse(bytes).is_ok_and(|it| it.e_type(LE) == elf::ET_REL)
}

pub(super) fn identify(bytes: &[u8]) -> Result<(u32, Target), ObjectError> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(ObjectError::NotElf);
    }
    let machine = bytes.get(18..20).map(|it| u16::from_le_bytes([it[0], it[1]]));
    if machine.is_some_and(|machine| machine != elf::EM_AMDGPU.0) {
        return Err(ObjectError::OtherMachine);
    }
    let header = elf::FileHeader64::<LittleEndian>::parse(bytes).map_err(ObjectError::damaged)?;
    if header.e_ident.os_abi.0 != OS_ABI_HSA {
        return Err(ObjectError::OtherRuntime);
    }
    match u32::from(header.e_ident.abi_version) + 2 {
        version @ ..4 => Err(ObjectError::OldVersion(version)),
        version @ 7.. => Err(ObjectError::NewVersion(version)),
        version => Ok((version, Target::from_elf_flags(header.e_flags(LE).0)?)),
    }
}

/// Bytes that may still be copied out of the file. Tables can point at the same bytes any number
/// of times, so without this a small file could ask for the square of its size.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn for_file(bytes: &[u8]) -> Self {
        Self(bytes.len().saturating_mul(8))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), ObjectError> {
        let left = self.0.checked_sub(bytes);
        self.0 = left.ok_or_else(|| ObjectError::damaged("its tables overlap"))?;
        Ok(())
    }

    fn name(&mut self, name: object::Result<&[u8]>) -> Result<String, ObjectError> {
        let name = name.map_err(ObjectError::damaged)?;
        self.spend(name.len())?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }
}

fn file_range(file: &File, (offset, size): (u64, u64)) -> Result<Range<usize>, ObjectError> {
    match offset.checked_add(size) {
        _ if size == 0 => Ok(0..0),
        Some(end) if end <= file.data().len() as u64 => Ok(offset as usize..end as usize),
        _ => Err(ObjectError::damaged("a section or segment runs past the end of the file")),
    }
}

pub(super) fn sections(file: &File, budget: &mut Budget) -> Result<Vec<Section>, ObjectError> {
    let table = file.elf_section_table();
    let read = |header: &elf::SectionHeader64<LittleEndian>| {
        let has = |flag: elf::SectionFlags| header.sh_flags(LE).0 & flag.0 != 0;
        let file_range = file_range(file, header.file_range(LE).unwrap_or_default())?;
        budget.spend(file_range.len())?;
        Ok(Section {
            name: budget.name(table.section_name(LE, header))?,
            address: header.sh_addr(LE),
            size: header.sh_size(LE),
            align: header.sh_addralign(LE),
            file_range,
            loaded: has(elf::SHF_ALLOC),
            executable: has(elf::SHF_EXECINSTR),
            writable: has(elf::SHF_WRITE),
        })
    };
    table.iter().skip(1).map(read).collect()
}

pub(super) fn symbols(file: &File, budget: &mut Budget) -> Result<Vec<Symbol>, ObjectError> {
    let mut defined = Vec::new();
    for (table, exported) in
        [(file.elf_dynamic_symbol_table(), true), (file.elf_symbol_table(), false)]
    {
        for symbol in table.iter().skip(1) {
            let name = budget.name(table.symbol_name(LE, symbol))?;
            let kind = match symbol.st_type() {
                elf::STT_FILE | elf::STT_SECTION => continue,
                _ if name.is_empty() || symbol.is_undefined(LE) => continue,
                _ if symbol.is_absolute(LE) => SymbolKind::Constant,
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Data,
                _ => SymbolKind::Label,
            };
            let address = symbol.st_value(LE);
            let size = symbol.st_size(LE);
            defined.push(Symbol { name, address, size, kind, exported });
        }
    }
    // The sort is stable, so of a symbol in both tables the exported copy is kept.
    defined.sort_by(|a, b| (a.address, &a.name).cmp(&(b.address, &b.name)));
    defined.dedup_by(|a, b| (a.address, &a.name) == (b.address, &b.name));
    Ok(defined)
}

pub(super) fn segments(file: &File) -> Result<Vec<Segment>, ObjectError> {
    let loaded = file.elf_program_headers().iter().filter(|it| it.p_type(LE) == elf::PT_LOAD);
    let read = |header: &elf::ProgramHeader64<LittleEndian>| {
        Ok(Segment {
            address: header.p_vaddr(LE),
            size: header.p_memsz(LE).max(header.p_filesz(LE)),
            file_range: file_range(file, header.file_range(LE))?,
        })
    };
    loaded.map(read).collect()
}

pub(super) fn relocations(
    file: &File,
    budget: &mut Budget,
) -> Result<Vec<Relocation>, ObjectError> {
    let symbols = file.elf_dynamic_symbol_table();
    let mut relocations = Vec::new();
    for header in file.elf_section_table().iter() {
        let table = header.rela(LE, file.data()).map_err(ObjectError::damaged)?;
        let Some((entries, _)) = table.filter(|&(_, link)| link == symbols.section()) else {
            continue;
        };
        for entry in entries {
            let index = entry.r_sym(LE, false) as usize;
            let symbol = symbols.symbols().get(index).filter(|_| index != 0);
            relocations.push(Relocation {
                address: entry.r_offset.get(LE),
                kind: entry.r_type(LE, false).0,
                symbol: symbol.map(|it| budget.name(symbols.symbol_name(LE, it))).transpose()?,
                symbol_address: symbol.filter(|it| !it.is_undefined(LE)).map(|it| it.st_value(LE)),
                addend: entry.r_addend.get(LE),
            });
        }
    }
    Ok(relocations)
}

pub(super) fn metadata_notes<'a>(file: &File<'a>) -> Result<Vec<&'a [u8]>, ObjectError> {
    let mut found = Vec::new();
    for header in file.elf_section_table().iter() {
        let notes = header.notes(LE, file.data()).map_err(ObjectError::damaged)?;
        for note in notes.into_iter().flatten() {
            let note = note.map_err(ObjectError::damaged)?;
            if note.name() == b"AMDGPU" && note.n_type(LE).0 == NOTE_METADATA {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}
