//! Writes a program's sections as source, byte for byte, with names in place of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::labels::{Label, Labels, spelled};
use super::references::{References, anchor};
use super::{descriptor, yaml};
use crate::assembler::TRIPLE;
use crate::source::{names_half, quoted};
use code_object::{Kernel, Located, Program, Relocation, Section, SymbolKind, demangled};
use diagnostic::printable;
use isa::Instruction;

const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;
const ENTRY_ALIGN_BYTES: u64 = 256;
/// Shorter runs of one word read better written out.
const SHORTEST_RUN: usize = 8;

pub struct Writer<'a> {
    program: &'a Program,
    labels: Labels,
    pub references: References,
    /// Encodings whose text does not assemble back to them.
    fragile: &'a FxHashSet<&'a [u32]>,
    /// The addresses where something must be written between two bytes.
    breaks: BTreeSet<u64>,
    /// The powers of two that addresses must stay aligned to.
    alignments: FxHashMap<u64, u32>,
    descriptors: FxHashMap<u64, &'a Kernel>,
    pointers: FxHashMap<u64, String>,
    /// The symbols of the current section that end at each address.
    ends: BTreeMap<u64, Vec<String>>,
    text: String,
}

/// The sections that a source states. The linker makes the others.
pub fn own_sections(program: &Program) -> impl Iterator<Item = &Section> {
    const LINKERS: [&str; 8] =
        [".note", ".dyn", ".hash", ".gnu", ".rela", ".got", ".relro", ".eh_frame"];
    let is_own = |it: &&Section| {
        it.loaded && it.size > 0 && !LINKERS.iter().any(|name| it.name.starts_with(name))
    };
    program.object.sections.iter().filter(is_own)
}

/// The alignment, as a power of two, that something which starts at `address` is taken to need.
pub fn start_power(section: &Section, address: u64) -> u32 {
    address.trailing_zeros().min(section.align.checked_ilog2().unwrap_or(0)).min(16)
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, fragile: &'a FxHashSet<&'a [u32]>) -> Self {
        let object = &program.object;
        let is_written =
            |address| own_sections(program).any(|it| it.addresses().contains(&address));
        let mut labels = Labels::of(program);
        let references = References::find(program, &mut labels, &is_written);
        let mut pointers = FxHashMap::default();
        for relocation in object.relocations.iter().filter(|it| is_written(it.address)) {
            let target = match (&relocation.symbol, relocation.kind) {
                (Some(name), Relocation::ABS64) => {
                    format!("{}{:+}", spelled(name), relocation.addend)
                }
                (None, Relocation::RELATIVE64) => labels.ensure(relocation.addend as u64, None),
                _ => continue,
            };
            pointers.insert(relocation.address, target);
        }
        let mut alignments = FxHashMap::default();
        for kernel in &object.kernels {
            if labels.at(kernel.entry).is_empty() {
                labels.ensure(kernel.entry, None);
            }
            let entries = [kernel.entry].into_iter().chain(kernel.preload_entry());
            alignments.extend(entries.map(|entry| (entry, ENTRY_ALIGN_BYTES.ilog2())));
            alignments.insert(kernel.descriptor_address, 6);
        }
        alignments.retain(|address, power| address.trailing_zeros() >= *power);
        let ends = object
            .symbols
            .iter()
            .filter(|it| it.size > 0)
            .map(|it| it.address.saturating_add(it.size));
        let breaks = labels
            .addresses()
            .chain(ends)
            .chain(alignments.keys().chain(pointers.keys()).copied())
            .collect();
        let descriptors = object.kernels.iter().map(|it| (it.descriptor_address, it)).collect();
        let (ends, text) = Default::default();
        Self {
            program,
            labels,
            references,
            fragile,
            breaks,
            alignments,
            descriptors,
            pointers,
            ends,
            text,
        }
    }

    /// The whole source.
    pub fn source(&mut self) -> String {
        let object = &self.program.object;
        if self.program.code.iter().any(|located| names_half(&located.instruction.text)) {
            self.line("// For halves of registers, clang needs `-Xclangas -target-feature -Xclangas +real-true16`.");
        }
        self.line(&format!(".amdgcn_target \"{TRIPLE}--{}\"", object.target));
        self.line(&format!(".amdhsa_code_object_version {}", object.version));
        let mut sections: Vec<&Section> = own_sections(self.program).collect();
        sections.sort_by_key(|section| !section.executable);
        sections.into_iter().for_each(|section| self.section(section));
        for document in object.metadata.iter().flat_map(|metadata| &metadata.documents) {
            self.line(&format!(
                "\n.amdgpu_metadata\n{}.end_amdgpu_metadata",
                yaml::document(document)
            ));
        }
        std::mem::take(&mut self.text)
    }

    fn section(&mut self, section: &Section) {
        let flags = [(true, "a"), (section.writable, "w"), (section.executable, "x")];
        let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        let kind = if section.file_range.is_empty() { "nobits" } else { "progbits" };
        self.line(&match section.name.as_str() {
            name @ (".text" | ".rodata" | ".data") => format!("\n{name}"),
            name => format!("\n.section {}, \"{flags}\", @{kind}", quoted(name.as_bytes())),
        });
        let mut address = section.address;
        let end = section.addresses().end;
        while address < end {
            self.close_symbols(address);
            let next = self.breaks.range(address + 1..).next().map_or(end, |&next| next.min(end));
            let is_data = !section.executable && !self.labels.at(address).is_empty();
            let natural =
                (is_data || address == section.address).then(|| start_power(section, address));
            if let Some(power) =
                self.alignments.get(&address).copied().max(natural).filter(|&it| it > 0)
            {
                self.line(&format!(".p2align {power}"));
            }
            address += match self.descriptors.get(&address).filter(|_| next - address >= 64) {
                Some(kernel) => self.descriptor(kernel),
                None => {
                    self.open_symbols(address);
                    self.contents(section, address, next)
                }
            };
        }
        self.close_symbols(end);
        if !own_sections(self.program).any(|other| other.addresses().contains(&end)) {
            self.open_symbols(end);
        }
        self.ends.clear();
    }

    fn open_symbols(&mut self, address: u64) {
        for Label { name, symbol } in self.labels.at(address).to_vec() {
            let readable = demangled(&name).into_owned();
            let name = spelled(&name);
            if let Some(symbol) = symbol.filter(|it| it.name != "_DYNAMIC") {
                if symbol.name.starts_with("_Z") && !symbol.name.ends_with(".kd") {
                    self.line(&format!("// {}", printable(&readable)));
                }
                if symbol.exported {
                    self.line(&format!(".globl {name}\n.protected {name}"));
                }
                match symbol.kind {
                    SymbolKind::Function => self.line(&format!(".type {name},@function")),
                    SymbolKind::Data => self.line(&format!(".type {name},@object")),
                    _ => {}
                }
                if symbol.size > 0 {
                    self.ends
                        .entry(address.saturating_add(symbol.size))
                        .or_default()
                        .push(name.clone());
                }
            }
            self.line(&format!("{name}:"));
        }
    }

    fn close_symbols(&mut self, address: u64) {
        for name in self.ends.remove(&address).unwrap_or_default() {
            self.line(&format!(".size {name}, .-{name}"));
        }
    }

    /// Writes a descriptor, as words if directives cannot express it. Gives its length.
    fn descriptor(&mut self, kernel: &Kernel) -> u64 {
        let (block, is_exact) = descriptor::block(kernel);
        let own = self.labels.at(kernel.descriptor_address);
        let entries = self.labels.at(kernel.entry);
        let is_named = |label: &Label| {
            label.name == kernel.name
                && label.symbol.as_ref().map(|it| it.exported)
                    == own.first().and_then(|it| it.symbol.as_ref()).map(|it| it.exported)
        };
        if is_exact && entries.iter().any(is_named) {
            let others =
                own.iter().filter(|label| label.name.strip_suffix(".kd") != Some(&kernel.name));
            let others: String = others.map(|label| spelled(&label.name) + ":\n").collect();
            self.text += &(others + &block);
            return 64;
        }
        let entry = entries.first().map(|label| spelled(&label.name)).unwrap_or_default();
        self.line("// No directives give exactly the descriptor below. These come closest:");
        block.lines().for_each(|line| self.line(&format!("// {line}")));
        self.open_symbols(kernel.descriptor_address);
        let bytes = kernel.descriptor.bytes();
        self.data(&bytes[..16]);
        self.line(&format!("  .quad {entry}-.+16"));
        self.data(&bytes[24..]);
        64
    }

    /// Writes from `address` towards `next`, and says how far it came.
    fn contents(&mut self, section: &Section, address: u64, next: u64) -> u64 {
        if let Some(target) = self.pointers.get(&address).filter(|_| next - address >= 8) {
            _ = writeln!(self.text, "  .quad {target}");
            return 8;
        }
        let offset =
            |address: u64| usize::try_from(address - section.address).unwrap_or(usize::MAX);
        let Some(bytes) = self.program.object.contents(section).get(offset(address)..offset(next))
        else {
            self.line(&format!("  .zero {}", next - address));
            return next - address;
        };
        let located = self.program.index_of(address).map(|index| &self.program.code[index]);
        let located = located
            .filter(|it| section.executable && it.instruction.size_bytes() <= next - address);
        let Some(located) = located else {
            let length = if section.executable { bytes.len().min(4) } else { bytes.len() };
            self.data(&bytes[..length]);
            return length as u64;
        };
        let run = match located.instruction.words[..] {
            [word @ (S_NOP | S_CODE_END | 0)] => run_length(bytes, word),
            _ => 1,
        };
        let run_bytes = run as u64 * 4;
        let is_padding = located.instruction.words[..] == [S_NOP] && address + run_bytes == next;
        if is_padding
            && self.alignments.get(&next) == Some(&8)
            && run_bytes < ENTRY_ALIGN_BYTES
            && next < section.addresses().end
            && !self.ends.contains_key(&next)
        {
            // The alignment that follows puts it back, and lets it shrink as code is inserted.
            return run_bytes;
        }
        let text = self.instruction(located);
        if run >= SHORTEST_RUN {
            self.line(&format!("  .rept {run}\n    {text}\n  .endr"));
            return run_bytes;
        }
        let is_anchor = self.references.targets.binary_search_by_key(&address, |it| it.0).is_ok();
        let lead = if is_anchor { anchor(address) + ":" } else { " ".into() };
        self.line(&format!("{lead} {text}"));
        located.instruction.size_bytes()
    }

    fn instruction(&self, located: &Located) -> String {
        let Instruction { words, text, .. } = &*located.instruction;
        if let Some(text) = self.references.rewritten.get(&located.address) {
            text.clone()
        } else if self.fragile.contains(&words[..]) {
            format!(".long {} // {text}", hexadecimal(words))
        } else if self.references.unresolved.binary_search(&located.address).is_ok() {
            format!("{text} // Distances from here are plain numbers. Fix them if code moves.")
        } else {
            self.labels.text(located)
        }
    }

    fn data(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let zeros = run_length(bytes, 0);
            let words: Vec<u32> =
                bytes.as_chunks().0.iter().take(4).map(|it| u32::from_le_bytes(*it)).collect();
            let (line, length) = match words.len() {
                _ if zeros >= SHORTEST_RUN => (format!(".zero {}", zeros * 4), zeros * 4),
                0 => (format!(".byte {:#04x}", bytes[0]), 1),
                count => (format!(".long {}", hexadecimal(&words)), count * 4),
            };
            self.line(&format!("  {line}"));
            bytes = &bytes[length..];
        }
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }
}

fn run_length(bytes: &[u8], word: u32) -> usize {
    bytes.as_chunks().0.iter().take_while(|it| u32::from_le_bytes(**it) == word).count()
}

fn hexadecimal(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:#010x}")).collect::<Vec<_>>().join(", ")
}
