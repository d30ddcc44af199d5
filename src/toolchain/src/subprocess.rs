//! The subprocess assembler: clang, with `llvm-objdump` to read the code back.

use std::path::{Path, PathBuf};
use std::process::Command;

use object::elf;

use super::assembler::{Assembler, Decoded, S_NOP, Settings, TRIPLE};
use super::process::{self, Failure, Limits, Output};
use base::Cancel;
use isa::{LONGEST_WORDS, Words};

/// `llvm-objdump` reads a stream, so each run gets a slot that ends in `s_nop`s. Whatever it makes
/// of the run's last word ends among those, and it starts the next slot in step.
const SLOT_WORDS: usize = 2 * LONGEST_WORDS - 1;

pub struct Subprocess {
    pub clang: PathBuf,
    pub objdump: Option<PathBuf>,
}

impl Assembler for Subprocess {
    fn decoder(&self) -> Option<&Path> {
        self.objdump.as_deref()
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

    fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Option<Decoded>>, Failure> {
        let missing = || Failure::Unusable("clang has no llvm-objdump beside it".into());
        let mut command = Command::new(self.objdump.as_ref().ok_or_else(missing)?);
        command.args(["--disassemble", "--disassemble-zeroes"]);
        command.arg(format!("--triple={TRIPLE}"));
        command.arg(format!("--mcpu={}", settings.target.processor.name));
        command.arg(format!("--mattr={}", settings.features().join(","))).arg("-");
        let slot = |run: &Words| {
            let padded = run.clone().into_iter().chain(std::iter::repeat(S_NOP));
            padded.take(SLOT_WORDS).flat_map(u32::to_le_bytes)
        };
        let code: Vec<u8> = runs.iter().flat_map(slot).collect();
        let output = process::run(&mut command, &bare_object(&code), Limits::ASSEMBLE, cancel)?;
        let listing = output.product.ok_or_else(|| Failure::Unusable(output.log.trim().into()))?;
        let listing = String::from_utf8_lossy(&listing);
        let lines = listing.lines().filter_map(listed_instruction);
        let starts = lines.filter(|(offset_bytes, _)| offset_bytes % (4 * SLOT_WORDS) == 0);
        let answer = |(run, (_, decoded)): (&Words, (usize, Decoded))| {
            Some(decoded).filter(|it| it.length_words <= run.len() && !it.text.starts_with('.'))
        };
        let answers: Vec<_> = runs.iter().zip(starts).map(answer).collect();
        if answers.len() < runs.len() {
            return Err(Failure::Unusable("llvm-objdump's listing cannot be read".into()));
        }
        Ok(answers)
    }
}

/// Reads the offset and the instruction from a line such as `s_nop 0 // 000000000100: BF800000`.
fn listed_instruction(line: &str) -> Option<(usize, Decoded)> {
    let (text, comment) = line.rsplit_once("// ")?;
    let (offset, words) = comment.split_once(": ")?;
    let is_word = |word: &&str| word.len() == 8 && u32::from_str_radix(word, 16).is_ok();
    let length_words = words.split_whitespace().take_while(is_word).count();
    let decoded = Decoded { length_words, text: text.trim().into() };
    usize::from_str_radix(offset, 16).ok().filter(|_| length_words > 0).zip(Some(decoded))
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
