//! Rewrites what LLVM has accepted since version 22, as in Triton's dumps, for one that does not.
//! The code comes out the same.

use super::is_name_char;
use super::records::{self, Outcome};
use code_object::Field;
use isa::{Feature, Target};

/// Records the bits to flip in the second word of a dual instruction, and where that instruction is.
const FLIPS: &str = ".wavebench.flips";
/// A numeric label, since those may be defined any number of times.
const DUAL_LABEL: u32 = 2_000_000_001;

const PREFETCH_FUNCTION: &str = "instprefsize(";
const CACHE_LINE_BYTES: u32 = 128;
/// Where `vsrc1Y` starts in the second word of VOPD. `src0Y` starts at bit 0.
const VSRC1_BIT: u32 = 9;

/// `code` with `instprefsize(BYTES)` written out: the cache lines that so many bytes take, up to
/// the most that the descriptor's field holds.
pub fn with_prefetch_size(code: &str, target: Target) -> Option<String> {
    let (before, rest) = code.split_once(PREFETCH_FUNCTION)?;
    let field = Field::named("inst_pref_size", target.processor);
    let most = (1 << field.map_or(0, |field| field.bits)) - 1;
    let mut depth = 1;
    let end = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    let lines = format!("((({})+{CACHE_LINE_BYTES}-1)/{CACHE_LINE_BYTES})", &rest[..end]);
    // There is no `min`, but a comparison that holds is all ones.
    let least = format!("({most}+(({lines}-{most})&({lines}<{most})))");
    (!before.ends_with(is_name_char)).then(|| format!("{before}{least}{}", &rest[end + 1..]))
}

/// On gfx12 the halves of a dual instruction may read the same VGPR, which LLVM 22 takes for a
/// clash of banks. This gives the lines to assemble instead, in which the second half reads a
/// neighbour. [`restore_sources`] must then be given the object.
pub fn with_sources_apart(code: &str, target: Target) -> Option<Vec<String>> {
    let code = Some(code).filter(|_| target.has(Feature::DualSharedSource))?;
    let (first, second) = code.split_once("::")?;
    let mut operands: Vec<String> = second.split(',').map(String::from).collect();
    let mut flips = Vec::new();
    // The destination comes first. Of the rest, all but `src0` that are VGPRs go in `vsrc1`.
    for (place, (theirs, ours)) in first.split(',').zip(&mut operands).enumerate().skip(1) {
        let Some(index) = vgpr_index(theirs).filter(|&it| Some(it) == vgpr_index(ours)) else {
            continue;
        };
        // The one below, so that the count of registers stays; v0 takes v1, as true is -1.
        let neighbour = format!("(({index})-1-2*(({index})==0))");
        let bit = if place == 1 { 0 } else { VSRC1_BIT };
        flips.push(format!("((({index})^{neighbour})<<{bit})"));
        *ours = format!(" v[{neighbour}]");
    }
    flips.first()?;
    let mut lines = vec![format!("{DUAL_LABEL}: {first}::{}", operands.join(","))];
    lines.extend(records::record(FLIPS, &flips.join("|"), &format!("{DUAL_LABEL}b")));
    Some(lines)
}

/// Undoes [`with_sources_apart`] in a relocatable object.
pub fn restore_sources(object: &mut [u8]) {
    for (flips, instruction) in records::read(object, FLIPS) {
        let Outcome::Place(start) = instruction else { continue };
        let second_word = object.iter_mut().skip(start).skip(4);
        second_word.zip((flips as u32).to_le_bytes()).for_each(|(byte, flips)| *byte ^= flips);
    }
}

/// The `7` of `v7`, or the expression of `v[...]`.
fn vgpr_index(operand: &str) -> Option<&str> {
    let index = operand.trim().strip_prefix('v')?;
    match index.strip_prefix('[') {
        Some(inner) => inner.strip_suffix(']').filter(|inner| !inner.contains(':')),
        // In an expression, a leading zero would make it octal.
        None => index.parse::<u8>().is_ok_and(|it| it.to_string() == index).then_some(index),
    }
}
