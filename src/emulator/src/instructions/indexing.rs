//! Registers chosen at run time: the `movrel` instructions and gfx9's GPR indexing mode.
//!
//! Such an instruction is restated as the plain one that names the registers it reaches, and that is
//! decoded like any other. Semantics and observers therefore need to know nothing of indexing.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use super::arithmetic::arithmetic;
use super::operation::Compute;
use crate::state::{Machine, Mode, Unsupported, Wave};
use isa::{Feature, Instruction, Register, Unit};

/// Restated instructions, by index and M0, since a loop meets the same few again and again.
#[derive(Default)]
pub struct IndexedCache(RwLock<FxHashMap<(usize, u32), Arc<Restated>>>);

/// A plain instruction that stands for an indexed one.
pub struct Restated {
    pub instruction: Instruction,
    pub compute: Compute,
}

/// How many restated instructions are kept.
const CACHE_LIMIT: usize = 1 << 14;

/// Whether the wave's mode applies an index to this instruction.
#[inline]
pub fn is_indexed(wave: &Wave, instruction: &Instruction) -> bool {
    wave.mode.has(Mode::GPR_INDEXING)
        && instruction.processor.has(Feature::GprIndexMode)
        && instruction.unit() == Unit::Vector
}

impl IndexedCache {
    /// The plain form of the instruction that `wave` is about to run.
    pub fn restate(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        machine: Machine,
    ) -> Result<Arc<Restated>, Unsupported> {
        let key = (wave.pc, wave.m0());
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.clone());
        }
        let restated = Arc::new(restate(instruction, wave.m0(), machine)?);
        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        cache.insert(key, restated.clone());
        Ok(restated)
    }
}

fn restate(original: &Instruction, m0: u32, machine: Machine) -> Result<Restated, Unsupported> {
    let parse = |text: &str| {
        let mut plain =
            Instruction::parse(text, &original.words, machine.processor, machine.wave_size);
        plain.reads.push(Register::M0);
        plain
    };
    Ok(match plain_text(original, m0).map(|text| parse(&text)) {
        Some(instruction) => Restated { compute: arithmetic(&instruction, machine)?, instruction },
        None => Restated { instruction: parse("v_nop"), compute: Box::new(|_| {}) },
    })
}

/// As in the ISA guides, a source past the end of its file is register 0, and an instruction whose
/// destination is past the end does nothing.
fn plain_text(instruction: &Instruction, m0: u32) -> Option<String> {
    let (name, operands) = instruction.text.split_once(' ')?;
    let (name, steps) = steps(instruction, name, m0);
    // AGPRs are indexed as VGPRs are, which is how aiter's GEMMs walk their accumulators.
    let is_vector = !name.starts_with("s_");
    let size = if is_vector { 256 } else { Register::SGPRS };
    let mut pieces: Vec<String> = operands.split(", ").map(String::from).collect();
    for (position, (piece, step)) in pieces.iter_mut().zip(steps).enumerate() {
        let register = instruction.register(position).filter(|it| it.is_vector() == is_vector);
        let Some(register) = register.filter(|_| step != 0) else { continue };
        let fits = step < size.into() && register.end() + step as u16 <= size;
        if !fits && position == 0 {
            return None;
        }
        let index = if fits { register.index + step as u16 } else { 0 };
        *piece =
            piece.replacen(&register.to_string(), &Register { index, ..register }.to_string(), 1);
    }
    Some(format!("{name} {}", pieces.join(", ")))
}

/// The plain mnemonic, and how far each operand moves.
fn steps(instruction: &Instruction, name: &str, m0: u32) -> (String, [u32; 5]) {
    let low_field = m0 & 0x3ff;
    let high_field = m0 >> 16 & 0x3ff;
    let forms = [
        ("movrelsd_2", "mov", high_field, low_field),
        ("swaprel", "swap", high_field, low_field),
        ("movrelsd", "mov", m0, m0),
        ("movrels", "mov", 0, m0),
        ("movreld", "mov", m0, 0),
    ];
    if let Some((stem, plain, to, from)) = forms.into_iter().find(|form| name.contains(form.0)) {
        return (name.replace(stem, plain), [to, from, 0, 0, 0]);
    }
    // Bits 12 to 15 of M0 choose the three sources and the destination.
    let [a, b, c, to] = [12, 13, 14, 15].map(|bit| (m0 >> bit & 1) * (m0 & 0xff));
    let has_carry_out = instruction
        .register(1)
        .is_some_and(|it| !it.is_vector() && instruction.writes.get(1) == Some(&it));
    (name.into(), if has_carry_out { [to, 0, a, b, c] } else { [to, a, b, c, 0] })
}
