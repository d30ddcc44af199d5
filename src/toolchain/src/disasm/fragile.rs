//! Finds the instructions that must be written as words, because their text does not give them back.

use std::fmt::Write;

use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;

use crate::Build;
use crate::assembler::Settings;
use crate::backends::Stop;
use crate::messages::log;
use crate::source::{Mark, names_half, newer};
use code_object::Program;
use diagnostic::Severity;
use isa::{Instruction, Target, Unit, Words};

/// Few enough that the assembler reports every one that it refuses.
const TRIAL_INSTRUCTIONS: usize = 2000;
/// Each instruction of a trial starts a slot of this size, and the rest is filler.
const SLOT_BYTES: usize = 32;
const FILLER: u8 = 0xee;

impl Build<'_> {
    /// The encodings whose text the assembler refuses, or encodes with another meaning.
    pub(super) fn fragile_encodings<'p>(
        &mut self,
        program: &'p Program,
    ) -> Result<FxHashSet<&'p [u32]>, Stop> {
        let mut seen = FxHashSet::default();
        let mut distinct: Vec<&Instruction> =
            program.code.iter().map(|it| &*it.instruction).collect();
        distinct.retain(|it| it.unit() != Unit::Invalid && seen.insert((&it.words, it.wave_size)));
        let settings = settings(program, &distinct);

        let mut fragile = Vec::new();
        let mut trials: Vec<Vec<&Instruction>> =
            distinct.chunks(TRIAL_INSTRUCTIONS).map(Vec::from).collect();
        while let Some(mut trial) = trials.pop() {
            let text = source(&trial, settings.target);
            let output =
                self.toolchain.backends.assemble(&text, settings, &mut Vec::new(), self.cancel)?;
            if let Some(mut object) = output.product {
                newer::restore_sources(&mut object);
                fragile.extend(self.changed(&trial, &object, settings)?);
                continue;
            }
            // An error leaves no object, so the others are tried again without those refused.
            let refused = refused(&output.log);
            let mut indices = 0..;
            let is_refused = |_: &mut _| {
                indices.next().is_some_and(|it| refused.is_empty() || refused.contains(&it))
            };
            fragile.extend(trial.extract_if(.., is_refused));
            trials.extend(Some(trial).filter(|it| !it.is_empty() && it.len() < indices.start));
        }
        Ok(fragile.into_iter().map(|instruction| &instruction.words[..]).collect())
    }

    /// The instructions that a trial's object holds with more than their unused fields changed.
    fn changed<'p>(
        &mut self,
        trial: &[&'p Instruction],
        object: &[u8],
        settings: Settings,
    ) -> Result<Vec<&'p Instruction>, Stop> {
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(object).ok();
        let code = file.and_then(|file| file.section_by_name(".text")?.data().ok());
        let mut slots = code.unwrap_or_default().chunks(SLOT_BYTES);
        let mut changed = Vec::new();
        let mut reencoded = Vec::new();
        let mut rebuilt = Vec::new();
        for &instruction in trial {
            match slots.next().and_then(|slot| words_in(slot, instruction.words.len())) {
                Some(words) if words == instruction.words => {}
                Some(words) if instruction.differs_only_in_spare_bits(&words) => {
                    reencoded.push(instruction);
                    rebuilt.push(words);
                }
                _ => changed.push(instruction),
            }
        }
        // If the text is the same too, the opcode does not use the fields that differ.
        let settings = Settings { halves: Settings::plain(settings.target).halves, ..settings };
        let decoded = self.toolchain.backends.disassemble(&rebuilt, settings, self.cancel)?;
        for (instruction, decoded) in reencoded.into_iter().zip(decoded) {
            if decoded.is_none_or(|decoded| decoded.text != *instruction.text) {
                changed.push(instruction);
            }
        }
        Ok(changed)
    }
}

/// The settings that the finished source will be assembled with.
fn settings(program: &Program, instructions: &[&Instruction]) -> Settings {
    let plain = Settings::plain(program.object.target);
    // A source has one wave size, which is that of its first descriptor.
    let first = program.object.kernels.iter().min_by_key(|kernel| kernel.descriptor_address);
    let stated = first.map(|kernel| kernel.wave_size());
    let wave_size = stated.filter(|&lanes| plain.target.processor.supports_wave_size(lanes));
    let halves = instructions.iter().any(|instruction| names_half(&instruction.text));
    Settings { wave_size: wave_size.unwrap_or(plain.wave_size), halves, ..plain }
}

/// Each instruction in a slot, and marked with its index.
fn source(trial: &[&Instruction], target: Target) -> String {
    let mut source = String::new();
    for (index, Instruction { text, .. }) in trial.iter().enumerate() {
        for line in
            newer::with_sources_apart(text, target).unwrap_or_else(|| vec![text.to_string()])
        {
            _ = writeln!(source, "{line};#{index}");
        }
        _ = writeln!(source, ".byte {FILLER}\n.balign {SLOT_BYTES}, {FILLER}");
    }
    source
}

/// The words at the start of a slot, if it holds no more than `length`.
fn words_in(slot: &[u8], length: usize) -> Option<Words> {
    let (code, filler) = slot.split_at_checked(4 * length)?;
    let words = code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    filler.iter().all(|&byte| byte == FILLER).then(|| words.collect())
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
