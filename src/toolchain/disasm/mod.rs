//! Turns a program back into text: a listing to read, or a source to edit and build again.
//!
//! Nothing is taken on trust. Each distinct instruction is assembled to see whether its text gives
//! its encoding back, and the finished source is built and compared with the original.

mod compare;
mod descriptor;
mod extract;
mod labels;
mod listing;
mod references;
#[cfg(test)]
mod tests;
mod writer;
mod yaml;

use std::fmt::Write;

use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;

use super::assembler::Settings;
use super::backends::Stop;
use super::messages::log;
use super::source::{Mark, SOURCE_LIMIT_BYTES, names_half};
use super::{Build, refuse};
use crate::diagnostic::{Code, Diagnostic, Origin, Severity, counted, listed};
use crate::isa::Instruction;
use crate::object::{Kernel, Program, SourceFile};
use writer::Writer;

pub use listing::{Listing, Row};
pub use yaml::metadata_yaml;

pub const ROUND_TRIP: Code = Code {
    name: "round-trip",
    summary: "The source that `disasm` wrote falls short of the binary",
    explanation: "`disasm` builds what it writes and compares code, data, descriptors and metadata \
        with the original. It also says where code computes an address from the program counter in \
        a way that it could not turn into a label: inserting instructions can break such code.",
};

/// Few enough that the assembler reports every one that it refuses.
const TRIAL_INSTRUCTIONS: usize = 2000;
/// Each instruction of a trial starts a slot of this size, and the rest is filler.
const SLOT_BYTES: usize = 32;
const FILLER: u8 = 0xee;

impl Build<'_> {
    /// A source that builds to the same code, or to that of one kernel.
    pub(super) fn write_source(
        &mut self,
        program: &Program,
        only: Option<&Kernel>,
    ) -> Result<String, Stop> {
        let only = only.filter(|_| program.object.kernels.len() > 1);
        let part = only.map(|kernel| extract::extract(program, kernel));
        let program = part.as_ref().unwrap_or(program);
        let fragile = self.fragile_encodings(program)?;
        let mut writer = Writer::new(program, &fragile);
        let text = writer.source();
        let warning =
            |message: String| Diagnostic::warning(&ROUND_TRIP, Origin::Assembler, message);
        if text.len() as u64 > SOURCE_LIMIT_BYTES {
            let message =
                format!("the source would be over the limit of {} MiB", SOURCE_LIMIT_BYTES >> 20);
            let error = Diagnostic::blocked(&ROUND_TRIP, Origin::Assembler, message);
            return Err(refuse(error.with_help("choose one kernel with `--kernel`")));
        }
        let rebuilt = self.assemble(SourceFile::new(self.job.path.as_path(), text.as_bytes()));
        let findings = std::mem::take(&mut self.built.diagnostics);
        let shortfall = match rebuilt {
            Ok(rebuilt) => {
                let differences = compare::differences(program, &rebuilt, &writer.references);
                (!differences.is_empty())
                    .then(|| format!("built again, it differs in {}", listed(differences)))
            }
            Err(stop) => {
                let error = findings
                    .into_iter()
                    .find(Diagnostic::is_error)
                    .or(stop.map(|it| *it))
                    .ok_or(None)?;
                let line = error.span.map_or(0, |span| span.line);
                Some(format!("the source does not build as it is: line {line}: {}", error.message))
            }
        };
        self.built.diagnostics.extend(shortfall.map(warning));
        if let [first, ..] = writer.references.unresolved[..] {
            let uses = counted(writer.references.unresolved.len(), "use");
            let finding = warning(format!("could not follow {uses} of the program counter"));
            let finding =
                finding.with_help("each has a comment; mend its distances if you move code");
            let finding = finding.at(program.source.span(first));
            self.built.diagnostics.push(Diagnostic { address: Some(first), ..finding });
        }
        Ok(text)
    }

    /// The encodings whose text the assembler refuses, or encodes in another way.
    fn fragile_encodings<'p>(
        &mut self,
        program: &'p Program,
    ) -> Result<FxHashSet<&'p [u32]>, Stop> {
        let mut seen = FxHashSet::default();
        let mut distinct: Vec<&Instruction> =
            program.code.iter().map(|it| &*it.instruction).collect();
        distinct.retain(|it| !it.text.starts_with('.') && seen.insert((&it.words, it.wave_size)));
        // A source has one wave size, which is that of its first descriptor.
        let first = program.object.kernels.iter().min_by_key(|kernel| kernel.descriptor_address);
        let plain = Settings::plain(program.object.target);
        let wave_size = first
            .map(|it| it.wave_size())
            .filter(|&it| plain.target.processor.supports_wave_size(it));
        let halves = distinct.iter().any(|instruction| names_half(&instruction.text));
        let settings =
            Settings { wave_size: wave_size.unwrap_or(plain.wave_size), halves, ..plain };

        let mut fragile = FxHashSet::default();
        let mut trials: Vec<Vec<&Instruction>> =
            distinct.chunks(TRIAL_INSTRUCTIONS).map(Vec::from).collect();
        while let Some(mut trial) = trials.pop() {
            let mut text = String::new();
            for (index, instruction) in trial.iter().enumerate() {
                _ = writeln!(
                    text,
                    "{};#{index}\n.byte {FILLER}\n.balign {SLOT_BYTES}, {FILLER}",
                    instruction.text
                );
            }
            let output =
                self.toolchain.backends.assemble(&text, settings, &mut Vec::new(), self.cancel)?;
            if let Some(object) = output.product {
                fragile.extend(changed(&trial, &object));
                continue;
            }
            let refused = refused(&output.log);
            let mut indices = 0..;
            let is_refused = |_: &mut _| {
                indices.next().is_some_and(|it| refused.is_empty() || refused.contains(&it))
            };
            fragile
                .extend(trial.extract_if(.., is_refused).map(|instruction| &instruction.words[..]));
            trials.extend(Some(trial).filter(|it| !it.is_empty() && it.len() < indices.start));
        }
        Ok(fragile)
    }
}

/// The encodings that a trial's object does not hold in their slots.
fn changed<'p>(trial: &[&'p Instruction], object: &[u8]) -> Vec<&'p [u32]> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(object).ok();
    let code = file.and_then(|file| file.section_by_name(".text")?.data().ok()).unwrap_or_default();
    let mut slots = code.chunks(SLOT_BYTES);
    let differs = |words: &&[u32]| {
        let bytes =
            words.iter().flat_map(|word| word.to_le_bytes()).chain(std::iter::repeat(FILLER));
        !slots.next().is_some_and(|slot| slot.iter().copied().eq(bytes.take(SLOT_BYTES)))
    };
    trial.iter().map(|instruction| &instruction.words[..]).filter(differs).collect()
}

/// The lines of a trial that the assembler refused.
fn refused(log: &str) -> FxHashSet<usize> {
    let errors = log::parse(log).into_iter().filter(|message| message.severity == Severity::Error);
    let index = |message: log::Message| match Mark::split(message.quoted)?.1 {
        Mark::Statement(index) => Some(index),
        Mark::Define(_) => None,
    };
    errors.filter_map(index).collect()
}
