//! Turns a code object's bytes into instructions, asking LLVM only about encodings not seen before.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembler::Settings;
use super::backends::{Backends, Stop, failed};
use super::process::Failure;
use crate::cancel::Cancel;
use crate::isa::Instruction;
use crate::object::{CodeObject, Located, SymbolKind};

/// The most code that an object may hold: 4 million instructions or so.
pub const CODE_LIMIT_BYTES: usize = 32 << 20;
const LONGEST_INSTRUCTION_WORDS: usize = 5;
/// An edit changes a few instructions, so the first request is small. Later ones double.
const FIRST_REQUEST_BYTES: usize = 512;
const LARGEST_REQUEST_BYTES: usize = 1 << 20;
/// Past this many, encodings that no program uses any more are forgotten.
const CACHE_LIMIT: usize = 100_000;

type Words = SmallVec<[u32; 4]>;

/// The instructions seen so far, by encoding. No valid encoding is the start of another.
#[derive(Default)]
pub struct Decoder {
    known: FxHashMap<Settings, FxHashMap<Words, Arc<Instruction>>>,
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
        let mut code = Vec::new();
        let mut request_bytes = FIRST_REQUEST_BYTES;
        for run in runs(object) {
            let words: Vec<u32> =
                run.bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
            let known = self.known.entry(run.settings).or_default();
            let mut index = 0;
            while index < words.len() {
                let lookup = |length| known.get(words.get(index..index + length)?).cloned();
                let found: SmallVec<[_; 1]> = match (1..=LONGEST_INSTRUCTION_WORDS).find_map(lookup)
                {
                    Some(instruction) => [instruction].into(),
                    None => {
                        let bytes = &run.bytes[index * 4..words.len() * 4];
                        let texts =
                            backends.disassemble(bytes, request_bytes, run.settings, cancel)?;
                        request_bytes = LARGEST_REQUEST_BYTES.min(request_bytes * 2);
                        learn(known, &words[index..], texts, run.settings)?.into()
                    }
                };
                for instruction in found {
                    let address = run.address.wrapping_add(index as u64 * 4);
                    index += instruction.words.len();
                    code.push(Located { address, instruction });
                }
            }
        }
        Ok(code)
    }
}

/// Gives a meaning to what LLVM printed for the start of `words`.
fn learn(
    known: &mut FxHashMap<Words, Arc<Instruction>>,
    mut words: &[u32],
    texts: Vec<(usize, String)>,
    settings: Settings,
) -> Result<Vec<Arc<Instruction>>, Stop> {
    let mut found = Vec::with_capacity(texts.len());
    for (length, text) in texts {
        let Some((own @ [first, ..], rest)) = words.split_at_checked(length / 4) else { break };
        let parse = |text: &str| {
            Arc::new(Instruction::parse(text, own, settings.target.processor, settings.wave_size))
        };
        // Whether a word is invalid can depend on the words after it, so that is not remembered.
        found.push(match text.as_str() {
            "" => parse(&format!(".long {first:#010x}")),
            _ => known.entry(own.into()).or_insert_with(|| parse(&text)).clone(),
        });
        words = rest;
    }
    if found.is_empty() {
        return Err(failed("the disassembler", Failure::Crashed("it printed nothing".into())));
    }
    Ok(found)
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
