//! Removes what LLVM's code generator adds to an object and its assembler does not.
//!
//! The generator ends every module with a second, empty metadata note, and pads `.text` against
//! instruction prefetch. The first would hide the kernels from the runtime, and the second would
//! hide a kernel that runs off its end.

use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, elf};

const LE: LittleEndian = LittleEndian;
const SIZES: &str = ".wavebench.sizes";
const TRIMMED: [&str; 2] = [".text", ".note"];

/// Has the assembler record how long the sections are when the source ends, in a section that
/// the linker drops.
pub fn measured(text: &str) -> String {
    let labels = |end: &str| {
        format!(
            ".section .note,\"a\",@note\n.Lwavebench.note.{end}:\n.text\n.Lwavebench.text.{end}:\n"
        )
    };
    let size = |name| format!(".quad .Lwavebench{name}.end - .Lwavebench{name}.start\n");
    let closing =
        format!("{}.section {SIZES},\"e\"\n{}", labels("end"), TRIMMED.map(size).concat());
    // A source may stop early with `.end`, which the text has on a line of its own.
    labels("start") + &text.replace("\n.end\n", &format!("\n{closing}.end\n")) + &closing
}

/// Cuts the sections back to those sizes. Gives nothing if the sizes were not recorded.
pub fn trimmed(mut object: Vec<u8>) -> Option<Vec<u8>> {
    let file = ElfFile64::<LittleEndian>::parse(&*object).ok()?;
    let table = file.elf_section_table();
    let section = |name: &str| table.section_by_name(LE, name.as_bytes());
    let sizes = section(SIZES)?.1.data(LE, &*object).ok()?.as_chunks::<8>().0.to_vec();
    let first_header = usize::try_from(file.elf_header().e_shoff(LE)).ok()?;
    let indices = TRIMMED.map(|name| Some(section(name)?.0.0));
    for (index, size) in indices.into_iter().zip(sizes) {
        let offset = first_header + index? * size_of::<elf::SectionHeader64<LittleEndian>>();
        let (header, _) =
            object::from_bytes_mut::<elf::SectionHeader64<LittleEndian>>(object.get_mut(offset..)?)
                .ok()?;
        header.sh_size.set(LE, u64::from_le_bytes(size).min(header.sh_size(LE)));
    }
    Some(object)
}
