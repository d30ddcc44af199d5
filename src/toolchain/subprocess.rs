//! The subprocess assembler: clang, with `llvm-objdump` to read the code back.

use std::path::{Path, PathBuf};
use std::process::Command;

use object::elf;

use super::assembler::{Assembler, Decoded, Settings, TRIPLE};
use super::process::{self, Failure, Limits, Output};
use crate::cancel::Cancel;

pub struct Subprocess {
    pub clang: PathBuf,
    pub objdump: Option<PathBuf>,
}

impl Assembler for Subprocess {
    fn path(&self) -> &Path {
        &self.clang
    }

    fn is_in_process(&self) -> bool {
        false
    }

    fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Output, Failure> {
        // The driver has no option that hands every feature to its assembler, so go to it directly.
        let mut command = Command::new(&self.clang);
        command.args([
            "-cc1as",
            "-triple",
            TRIPLE,
            "-filetype",
            "obj",
            "-mrelocation-model",
            "pic",
        ]);
        command.args(["-target-cpu", settings.target.processor.name]);
        for feature in settings.features() {
            command.args(["-target-feature", &feature]);
        }
        command.args(["-mllvm", &format!("--amdhsa-code-object-version={}", settings.version)]);
        command.args(["-dwarf-version=4", "-o", "-", "-"]);
        process::run(&mut command, text.as_bytes(), Limits::ASSEMBLE, cancel)
    }

    /// Starting the program costs more than decoding, so it decodes all that it is given.
    fn disassemble(
        &mut self,
        code: &[u8],
        _wanted: usize,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Decoded>, Failure> {
        let missing = || Failure::Unusable("has no llvm-objdump beside it".into());
        let mut command = Command::new(self.objdump.as_ref().ok_or_else(missing)?);
        command.args(["--disassemble", "--disassemble-zeroes", "--triple", TRIPLE]);
        command.args(["--mcpu", settings.target.processor.name]);
        command.arg(format!("--mattr={}", settings.features().join(","))).arg("-");
        let output = process::run(&mut command, &bare_object(code), Limits::ASSEMBLE, cancel)?;
        let listing = output.product.ok_or(Failure::Unusable(output.log))?;
        Ok(String::from_utf8_lossy(&listing).lines().filter_map(listed_instruction).collect())
    }
}

/// Reads a line such as `s_nop 0 // 000000000100: BF800000`.
fn listed_instruction(line: &str) -> Option<Decoded> {
    let (text, comment) = line.rsplit_once("// ")?;
    let is_word = |word: &&str| word.len() == 8 && u32::from_str_radix(word, 16).is_ok();
    let words = comment.split_once(": ")?.1.split_whitespace().take_while(is_word).count();
    let text = if text.trim_start().starts_with('.') { "" } else { text.trim() };
    (words > 0).then(|| (words * 4, text.into()))
}

/// An ELF file that holds `code` and no symbols. With symbols, branches would be printed by name,
/// and the same bytes would not always give the same text.
fn bare_object(code: &[u8]) -> Vec<u8> {
    const NAMES: &[u8; 8] = b"\0.text\0\0";
    const NAMES_OFFSET: u64 = 4 * 64;
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let identity = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\x40");
    let kind = pair(u32::from(elf::ET_REL.0) | u32::from(elf::EM_AMDGPU.0) << 16, 1);
    // Three section headers of 64 bytes follow the file's own, and the last is the names'.
    let header = [identity, 3, kind, 0, 0, 64, pair(0, 64), pair(64 << 16, 3 | 2 << 16)];
    let flags = elf::SHF_ALLOC.0 | elf::SHF_EXECINSTR.0;
    let size = code.len() as u64;
    let text = [pair(1, elf::SHT_PROGBITS.0), flags, 0, NAMES_OFFSET + 8, size, 0, 4, 0];
    let names = [pair(0, elf::SHT_STRTAB.0), 0, 0, NAMES_OFFSET, 8, 0, 1, 0];
    let headers = [header, [0; 8], text, names].into_iter().flatten().flat_map(u64::to_le_bytes);
    headers.chain(*NAMES).chain(code.iter().copied()).collect()
}
