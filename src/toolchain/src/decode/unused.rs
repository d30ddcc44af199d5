//! Decodes the words that LLVM refuses only for what they hold in a field that their opcode does
//! not use. Hardware ignores such fields, and other assemblers fill them in other ways.
//!
//! No table says which fields an opcode uses: LLVM is asked. It is shown the opcode with a valid
//! sample in every field, then with one field blank, then two, until it accepts. The word's own
//! operands play no part in that, so a bad value in a field that is used is never papered over.

use rustc_hash::FxHashMap;

use crate::assembler::Decoded;
use crate::backends::Stop;
use isa::{Encoding, Field, Processor, Words};

/// Decodes the instruction at the start of each run of words.
pub type Disassemble<'a> = dyn FnMut(&[Words]) -> Result<Vec<Option<Decoded>>, Stop> + 'a;

/// A set of an encoding's optional fields, with a bit for each.
type Subset = u32;

/// A sample as LLVM takes it.
struct Accepted {
    unused: Subset,
    /// The sample with those fields blank.
    words: Words,
    text: String,
}

/// What each of `refused` decodes to once its unused fields are blank.
pub fn decode_masked(
    refused: &[&Words],
    processor: &Processor,
    disassemble: &mut Disassemble,
) -> Result<Vec<Option<Decoded>>, Stop> {
    let samples: Vec<Words> = refused.iter().map(|words| sampled(words, processor)).collect();
    let mut accepted = accept(&samples, processor, disassemble)?;
    add_ignored_sources(&mut accepted, processor, disassemble)?;
    let mut owners = Vec::new();
    let mut trials = Vec::new();
    for (index, (words, sample)) in refused.iter().zip(&samples).enumerate() {
        let Some(&Accepted { unused, .. }) = accepted.get(sample) else { continue };
        let encoding = Encoding::of(words, processor);
        let fields = members(&encoding, unused);
        // An absent source's modifiers go only if LLVM insists, since some opcodes reuse the bits.
        let plain = blanked(encoding.bits, &fields);
        let positive = fields.iter().fold(plain, |bits, field| bits & !field.negation);
        let unselected = fields.iter().fold(positive, |bits, field| bits & !field.selection);
        let mut previous = encoding.bits;
        for bits in [plain, positive, unselected] {
            if std::mem::replace(&mut previous, bits) != bits {
                owners.push(index);
                trials.push(Encoding::spliced(bits, words));
            }
        }
    }
    let mut found = vec![None; refused.len()];
    for (index, decoded) in owners.into_iter().zip(disassemble(&trials)?) {
        found[index] = found[index].take().or(decoded);
    }
    Ok(found)
}

/// The same opcode with a sample in each optional field. Most uses of an opcode share one.
fn sampled(words: &[u32], processor: &Processor) -> Words {
    let encoding = Encoding::of(words, processor);
    let with_sample = |bits: u128, field: &Field| {
        bits & !(field.mask | field.negation | field.selection) | field.sample
    };
    let bits = encoding.optional_fields().iter().fold(encoding.bits, with_sample);
    let mut sample = Encoding::spliced(bits, words);
    sample.truncate(Encoding::of(&sample, processor).length_words());
    sample
}

/// For each sample that LLVM accepts at all, the fewest fields that must be blank.
///
/// Going from few to many also keeps a 0, which is `s0`, out of a source that is used. Some builds
/// of LLVM crash on that where the operand has 192 or 1024 bits.
fn accept(
    samples: &[Words],
    processor: &Processor,
    disassemble: &mut Disassemble,
) -> Result<FxHashMap<Words, Accepted>, Stop> {
    let mut open: Vec<&Words> = samples.iter().collect();
    open.sort_unstable();
    open.dedup();
    let mut settled = FxHashMap::default();
    for size in 0.. {
        let mut owners = Vec::new();
        let mut trials = Vec::new();
        for &sample in open.iter().filter(|&&sample| !settled.contains_key(sample)) {
            let encoding = Encoding::of(sample, processor);
            let subsets = 0..(1 as Subset) << encoding.optional_fields().len();
            for subset in subsets.filter(|subset| subset.count_ones() == size) {
                let bits = blanked(encoding.bits, &members(&encoding, subset));
                owners.push((sample, subset));
                trials.push(Encoding::spliced(bits, sample));
            }
        }
        if trials.is_empty() {
            break;
        }
        let answers = disassemble(&trials)?;
        for (((sample, unused), words), decoded) in owners.into_iter().zip(trials).zip(answers) {
            if let Some(Decoded { text, .. }) = decoded {
                settled.entry(sample.clone()).or_insert(Accepted { unused, words, text });
            }
        }
    }
    Ok(settled)
}

/// LLVM takes anything in some absent sources, yet refuses their modifiers. Such a source shows
/// itself by leaving the text the same when it names another register.
fn add_ignored_sources(
    accepted: &mut FxHashMap<Words, Accepted>,
    processor: &Processor,
    disassemble: &mut Disassemble,
) -> Result<(), Stop> {
    const REGISTER_STEP: u128 = 16;
    let mut owners = Vec::new();
    let mut trials = Vec::new();
    for (sample, Accepted { unused, words, .. }) in accepted.iter() {
        let encoding = Encoding::of(words, processor);
        for (index, field) in encoding.optional_fields().into_iter().enumerate() {
            if field.negation != 0 && unused >> index & 1 == 0 {
                let bits = encoding.bits ^ REGISTER_STEP << field.mask.trailing_zeros();
                owners.push((sample.clone(), index));
                trials.push(Encoding::spliced(bits, words));
            }
        }
    }
    for ((sample, index), decoded) in owners.into_iter().zip(disassemble(&trials)?) {
        if let Some((accepted, decoded)) = accepted.get_mut(&sample).zip(decoded) {
            accepted.unused |= Subset::from(decoded.text == accepted.text) << index;
        }
    }
    Ok(())
}

/// The fields in a subset, and those that no opcode uses.
fn members(encoding: &Encoding, subset: Subset) -> Vec<Field> {
    let fields = encoding.optional_fields().into_iter().enumerate();
    let members = fields.filter(|(index, it)| subset >> index & 1 != 0 || it.sample == it.blank);
    members.map(|(_, field)| field).collect()
}

fn blanked(bits: u128, fields: &[Field]) -> u128 {
    fields.iter().fold(bits, |bits, field| bits & !field.mask | field.blank)
}
