//! Code objects: the ELF file, its kernel descriptors, its metadata and its line table.
//!
//! Any bytes at all give a value or an [`ObjectError`], with memory bounded by their length. What
//! is merely odd or inconsistent is kept as it is, for the checks to speak of.

mod container;
mod descriptor;
mod elf;
mod error;
mod for_hip;
mod image;
mod lines;
mod metadata;
mod names;
mod narrow;
mod outline;
mod program;
mod segment;
mod source_map;

use std::ops::Range;

use isa::{Feature, Target};

pub use container::{for_each_object, is_binary};
pub use descriptor::{Descriptor, Field, UserSgpr};
pub use elf::{Section, Symbol, SymbolKind, is_relocatable};
pub use error::ObjectError;
pub use lines::LineTable;
pub use metadata::{Argument, KernelMetadata, Metadata};
pub use names::{NameMatch, demangled, parameter_types};
pub use outline::{DescriptorBlock, Directive, Outline};
pub use program::{Located, Program};
pub use segment::{Relocation, Segment};
pub use source_map::{MacroCall, SourceFile, SourceMap, Stretch};

/// A linked code object, of version 4 or later.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// The whole file, as the runtime takes it.
    pub bytes: Vec<u8>,
    pub target: Target,
    /// The code object version: 4, 5 or 6.
    pub version: u32,
    pub sections: Vec<Section>,
    /// The defined, named symbols, in order of address.
    pub symbols: Vec<Symbol>,
    pub segments: Vec<Segment>,
    /// What the loader patches.
    pub relocations: Vec<Relocation>,
    /// Absent when the object has no metadata note.
    pub metadata: Option<Metadata>,
    /// One for each descriptor, in order of entry address.
    pub kernels: Vec<Kernel>,
}

/// A kernel descriptor, with the code and the metadata that go with it.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The descriptor's symbol less `.kd`, which is the name after `.amdhsa_kernel`. HIP finds it
    /// only if [`KernelMetadata::name`] is the same.
    pub name: String,
    /// The address of byte 0 of its code. In a damaged object, no code need be there.
    pub entry: u64,
    /// Where the next kernel or the end of the section comes. Sizes of function symbols are no
    /// guide, as most hand-written kernels leave them 0.
    pub end: u64,
    pub descriptor_address: u64,
    pub descriptor: Descriptor,
    /// The entry whose `.symbol` is this descriptor or, failing that, whose `.name` is this name.
    pub metadata: Option<KernelMetadata>,
}

impl CodeObject {
    /// Reads all but the kernels, which are found from the symbols and the metadata.
    fn from_elf(bytes: Vec<u8>) -> Result<Self, ObjectError> {
        let (version, target) = elf::identify(&bytes)?;
        if is_relocatable(&bytes) {
            return Err(ObjectError::Relocatable);
        }
        let file = elf::File::parse(&bytes).map_err(ObjectError::damaged)?;
        let mut budget = elf::Budget::for_file(&bytes);
        let sections = elf::sections(&file, &mut budget)?;
        let symbols = elf::symbols(&file, &mut budget)?;
        Ok(Self {
            target,
            version,
            sections,
            symbols,
            segments: elf::segments(&file)?,
            relocations: elf::relocations(&file, &mut budget)?,
            metadata: Metadata::parse(&elf::metadata_notes(&file)?)?,
            kernels: Vec::new(),
            bytes,
        })
    }

    /// Reads a linked code object.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, ObjectError> {
        let mut object = Self::from_elf(bytes)?;
        object.kernels = object.find_kernels()?;
        Ok(object)
    }

    /// Code that has no file, at `address`.
    pub fn of_code(target: Target, address: u64, code: Vec<u8>) -> Self {
        let text = Section {
            name: ".text".into(),
            address,
            size: code.len() as u64,
            align: 4,
            file_range: 0..code.len(),
            loaded: true,
            executable: true,
            writable: false,
        };
        Self {
            bytes: code,
            target,
            version: 4,
            sections: vec![text],
            symbols: Vec::new(),
            segments: Vec::new(),
            relocations: Vec::new(),
            metadata: None,
            kernels: Vec::new(),
        }
    }

    /// The target and the kernels' names, without reading the rest. It takes relocatable objects too.
    pub fn peek(bytes: &[u8]) -> Result<(Target, Vec<String>), ObjectError> {
        elf::peek(bytes)
    }

    /// The kernel that its descriptor or its metadata calls `name`.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        let by_metadata = || self.kernels.iter().find(|kernel| kernel.runtime_name() == name);
        self.kernels.iter().find(|kernel| kernel.name == name).or_else(by_metadata)
    }

    /// The symbol of that name.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// Its device variables and constants: the data symbols that are not descriptors.
    pub fn variables(&self) -> impl Iterator<Item = &Symbol> {
        let is_data = |it: &&Symbol| it.kind == SymbolKind::Data && it.size > 0;
        self.symbols.iter().filter(is_data).filter(|it| !it.name.ends_with(".kd"))
    }

    /// The first section of that name.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The loaded section that holds `address`.
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        self.sections.iter().find(|it| it.loaded && it.addresses().contains(&address))
    }

    /// A section's bytes. One that is filled with zeros at load time has none.
    pub fn contents(&self, section: &Section) -> &[u8] {
        self.bytes.get(section.file_range.clone()).unwrap_or_default()
    }

    /// The executable sections, each with its address.
    pub fn code(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let executable = self.sections.iter().filter(|it| it.loaded && it.executable);
        executable.map(|section| (section.address, self.contents(section)))
    }

    /// How much code there is.
    pub fn code_bytes(&self) -> usize {
        self.code().map(|(_, bytes)| bytes.len()).sum()
    }

    /// The bytes at these addresses, if one section holds them all.
    pub fn bytes_at(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let section = self.section_at(addresses.start)?;
        let index = |address: u64| usize::try_from(address.checked_sub(section.address)?).ok();
        self.contents(section).get(index(addresses.start)?..index(addresses.end)?)
    }

    fn find_kernels(&self) -> Result<Vec<Kernel>, ObjectError> {
        let mut described = metadata::Index::of(self.metadata.as_ref());
        let mut kernels = Vec::new();
        for symbol in self.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Constant) {
            let Some(name) = symbol.name.strip_suffix(".kd") else { continue };
            let bytes = self.bytes_at(symbol.address..symbol.address.saturating_add(64));
            let Some(bytes) = bytes.and_then(|bytes| bytes.try_into().ok()) else {
                let cause = format!("`{}` is not a whole kernel descriptor", symbol.name);
                return Err(ObjectError::Damaged(cause));
            };
            let descriptor = Descriptor::new(bytes, self.target.processor);
            let entry = symbol.address.wrapping_add_signed(descriptor.entry_offset());
            kernels.push(Kernel {
                name: name.to_owned(),
                entry,
                end: self.section_at(entry).map_or(entry, |section| section.addresses().end),
                descriptor_address: symbol.address,
                descriptor,
                metadata: described.take(&symbol.name, name).cloned(),
            });
        }
        kernels.sort_by_key(|kernel| kernel.entry);
        let entries: Vec<u64> = kernels.iter().map(|kernel| kernel.entry).collect();
        for kernel in &mut kernels {
            let next = entries.get(entries.partition_point(|&entry| entry <= kernel.entry));
            kernel.end = next.map_or(kernel.end, |&next| next.min(kernel.end));
        }
        Ok(kernels)
    }
}

impl Kernel {
    /// The name by which the runtime finds it.
    pub fn runtime_name(&self) -> &str {
        self.metadata.as_ref().map_or(&self.name, |metadata| &metadata.name)
    }

    /// The arguments in its metadata, hidden ones included, in the metadata's order.
    pub fn args(&self) -> &[Argument] {
        self.metadata.as_ref().map_or(&[], |metadata| &metadata.args)
    }

    /// The size of the kernarg segment. Like the runtime, this trusts the metadata first.
    pub fn kernarg_bytes(&self) -> u32 {
        self.metadata.as_ref().map_or(self.descriptor.kernarg_bytes(), |it| it.kernarg_bytes)
    }

    /// The fixed LDS of a workgroup. Like the runtime, this trusts the metadata first.
    pub fn lds_bytes(&self) -> u32 {
        self.metadata.as_ref().map_or(self.descriptor.lds_bytes(), |it| it.lds_bytes)
    }

    /// The first byte of dynamic LDS that suits any type.
    pub fn dynamic_lds_start(&self) -> u32 {
        self.lds_bytes().checked_next_multiple_of(16).unwrap_or(u32::MAX)
    }

    /// The fixed scratch of a work-item. Like the runtime, this trusts the metadata first.
    pub fn scratch_bytes(&self) -> u32 {
        self.metadata.as_ref().map_or(self.descriptor.scratch_bytes(), |it| it.scratch_bytes)
    }

    /// Lanes in a wave. The hardware goes by the descriptor.
    pub fn wave_size(&self) -> u32 {
        self.descriptor.wave_size()
    }

    /// Where firmware that preloads kernel arguments starts the kernel, if that is not
    /// [`Self::entry`]. Older firmware starts at the entry and preloads nothing.
    pub fn preload_entry(&self) -> Option<u64> {
        let skips = self.descriptor.processor().has(Feature::PreloadPrologue);
        (skips && self.descriptor.preload_length() > 0)
            .then(|| self.entry.wrapping_add(Descriptor::PROLOGUE_BYTES))
    }
}
