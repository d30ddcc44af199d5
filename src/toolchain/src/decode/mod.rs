//! Turns a code object's bytes into instructions, asking LLVM only about encodings not seen before.

mod high_bits;
#[cfg(test)]
mod tests;
mod unused;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::assembler::Settings;
use super::backends::{Backends, Stop};
use base::Cancel;
use code_object::{CodeObject, Located, SymbolKind};
use isa::{Encoding, Feature, Instruction, LONGEST_WORDS, Processor, Words};

/// The most code that an object may hold: 4 million instructions or so.
pub const CODE_LIMIT_BYTES: usize = 32 << 20;
/// The most encodings that are learnt at once.
const BATCH: usize = 1 << 16;
/// Past this many, encodings that no program uses any more are forgotten.
const CACHE_LIMIT: usize = 100_000;

type Known = FxHashMap<Words, Arc<Instruction>>;

/// The instructions seen so far, by encoding. No valid encoding is the start of another.
#[derive(Default)]
pub struct Decoder {
    known: FxHashMap<Settings, Known>,
}

/// Bytes that decode alike: one kernel, one function, or what lies between them.
struct Run<'a> {
    address: u64,
    bytes: &'a [u8],
    settings: Settings,
}

impl Decoder {
    /// Every instruction of the executable sections.
    pub fn decode(
        &mut self,
        object: &CodeObject,
        backends: &mut Backends,
        cancel: &Cancel,
    ) -> Result<Vec<Located>, Stop> {
        for known in self.known.values_mut().filter(|known| known.len() > CACHE_LIMIT) {
            known.retain(|_, instruction| Arc::strong_count(instruction) > 1);
        }
        // Chosen even if every encoding is known, so that a build always names its decoder.
        backends.decoder(object.target, cancel)?;
        let mut code = Vec::new();
        for Run { mut address, bytes, settings } in runs(object) {
            let words: Vec<u32> =
                bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
            let known = self.known.entry(settings).or_default();
            let mut rest = &words[..];
            while !rest.is_empty() {
                let instruction = match lookup(known, rest) {
                    Some(instruction) => instruction.clone(),
                    None => learn(known, rest, settings, backends, cancel)?,
                };
                rest = &rest[instruction.words.len()..];
                let next = address.wrapping_add(instruction.size_bytes());
                code.push(Located { address, instruction });
                address = next;
            }
        }
        if object.target.has(Feature::VgprHighBits) {
            high_bits::resolve(object, &mut code);
        }
        Ok(code)
    }
}

fn lookup<'a>(known: &'a Known, words: &[u32]) -> Option<&'a Arc<Instruction>> {
    (1..=LONGEST_WORDS).find_map(|length| known.get(words.get(..length)?))
}

/// Decodes the instruction at the start of `words`, and with it the new ones that follow.
fn learn(
    known: &mut Known,
    words: &[u32],
    settings: Settings,
    backends: &mut Backends,
    cancel: &Cancel,
) -> Result<Arc<Instruction>, Stop> {
    let Settings { target, wave_size, .. } = settings;
    let processor = target.processor;
    let mut disassemble = |runs: &[Words]| {
        let mut answers = backends.disassemble(runs, settings, cancel)?;
        // Where LLVM refuses a scaled WMMA, it takes the first half for an instruction.
        for (answer, words) in
            answers.iter_mut().zip(runs).filter(|_| processor.has(Feature::DeepWmma))
        {
            answer.take_if(|it| it.length_words < Encoding::of(words, processor).length_words());
        }
        Ok(answers)
    };
    let starts = new_starts(known, words, processor);
    let mut answers = disassemble(&starts)?;
    let refused = starts.iter().zip(&answers).filter(|(_, answer)| answer.is_none());
    let refused: Vec<&Words> = refused.map(|(start, _)| start).collect();
    let masked = unused::decode_masked(&refused, processor, &mut disassemble)?;
    for (answer, masked) in answers.iter_mut().filter(|answer| answer.is_none()).zip(masked) {
        *answer = masked;
    }

    let mut first = None;
    for (start, answer) in starts.iter().zip(answers) {
        let length = match &answer {
            Some(decoded) => decoded.length_words,
            None => Encoding::of(start, processor).length_words(),
        };
        let own = start.get(..length).unwrap_or(start);
        let instruction = Arc::new(match answer {
            Some(decoded) => Instruction::parse(&decoded.text, own, processor, wave_size),
            None => Instruction::undecoded(own, processor, wave_size),
        });
        // Words that the end of the code cuts short may start a whole instruction elsewhere.
        if own.len() == length {
            known.insert(own.into(), instruction.clone());
        }
        first.get_or_insert(instruction);
    }
    first.ok_or(None)
}

/// The words from each place where an encoding starts that is not known, once for each encoding.
///
/// The lengths come from the formats, so LLVM never takes the rest of a word that it refuses for
/// another instruction.
fn new_starts(known: &Known, mut words: &[u32], processor: &Processor) -> Vec<Words> {
    let mut seen = FxHashSet::default();
    let mut starts = Vec::new();
    while !words.is_empty() && starts.len() < BATCH {
        let instruction = lookup(known, words);
        let length = match instruction {
            Some(instruction) => instruction.words.len(),
            None => Encoding::of(words, processor).length_words().min(words.len()),
        };
        if instruction.is_none() && seen.insert(&words[..length]) {
            starts.push(words.iter().take(LONGEST_WORDS).copied().collect());
        }
        words = &words[length..];
    }
    starts
}

/// Cuts the code at each kernel and function, so that data before one cannot swallow its start.
fn runs(object: &CodeObject) -> Vec<Run<'_>> {
    let functions = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let entries = object.kernels.iter().map(|kernel| kernel.entry);
    let mut cuts: Vec<u64> = entries.chain(functions.map(|symbol| symbol.address)).collect();
    cuts.sort_unstable();
    let mut sections: Vec<(u64, &[u8])> = object.code().collect();
    sections.sort_by_key(|&(address, _)| address);

    let mut runs = Vec::new();
    let mut covered = 0;
    for (mut address, mut rest) in sections {
        let end = address.saturating_add(rest.len() as u64);
        if address < covered || end == u64::MAX {
            continue;
        }
        covered = end;
        while !rest.is_empty() {
            let next = cuts.get(cuts.partition_point(|&cut| cut <= address));
            let next = next.map_or(end, |&next| next.min(end));
            let bytes;
            (bytes, rest) = rest.split_at((next - address) as usize);
            runs.push(Run { address, bytes, settings: settings_at(object, address) });
            address = next;
        }
    }
    runs
}

/// A function that is no kernel is taken to have the wave size of the kernel before it.
fn settings_at(object: &CodeObject, address: u64) -> Settings {
    let plain = Settings::plain(object.target);
    let index = object.kernels.partition_point(|kernel| kernel.entry <= address);
    let stated = object.kernels.get(index.saturating_sub(1)).map(|kernel| kernel.wave_size());
    let wave_size = stated.filter(|&lanes| object.target.processor.supports_wave_size(lanes));
    Settings { wave_size: wave_size.unwrap_or(plain.wave_size), ..plain }
}
