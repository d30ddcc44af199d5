//! Finds the constants that hold a distance from the program counter, and writes them as symbols,
//! so that they stay right when code moves.

use rustc_hash::FxHashMap;

use super::labels::{Labels, spelled};
use code_object::{Located, Program};
use isa::{AddressStep, Class, Instruction, Register, Value};

/// How many instructions after `s_getpc_b64` its result may be used.
const WINDOW: usize = 32;

#[derive(Default)]
pub struct References {
    /// The new text of instructions, by address.
    pub rewritten: FxHashMap<u64, String>,
    /// Each `s_getpc_b64` that was understood, and the address that is made from it.
    pub targets: Vec<(u64, u64)>,
    /// The `s_getpc_b64` instructions whose use was not understood.
    pub unresolved: Vec<u64>,
}

/// An instruction whose literal holds part of the distance.
struct Holder<'a> {
    located: &'a Located,
    /// `32@lo`, `32@hi` or `64`.
    part: &'static str,
    /// What other operands add to the literal.
    rest: i64,
}

impl References {
    /// `is_written` says whether an address is in a section that the source will hold.
    pub fn find(program: &Program, labels: &mut Labels, is_written: &dyn Fn(u64) -> bool) -> Self {
        let mut references = Self::default();
        for (index, getpc) in program.code.iter().enumerate() {
            let is_getpc = getpc.instruction.address_step() == Some(AddressStep::ProgramCounter);
            let Some(pair) = getpc.instruction.register(0).filter(|_| is_getpc) else { continue };
            let window = &program.code[index + 1..program.code.len().min(index + 1 + WINDOW)];
            let pc = getpc.instruction.next_address(getpc.address);
            let holders = holders(window, pair);
            let target = holders.first().and_then(|first| {
                let distance = i64::from(*first.located.instruction.words.get(1)? as i32);
                let address = pc.wrapping_add_signed(distance + first.rest);
                Some((symbol(program, labels, address, is_written)?, address))
            });
            let Some((target, address)) = target else {
                references
                    .unresolved
                    .extend((!only_prefetches(window, pair)).then_some(getpc.address));
                continue;
            };
            let anchor = anchor(getpc.address);
            references.targets.push((getpc.address, address));
            for Holder { located, part, rest } in holders {
                // The literal is 4 bytes into its instruction, as the program counter is past the anchor.
                let rest = if rest == 0 { String::new() } else { format!("{:+}", -rest) };
                let operand = format!("{target}{part}+(.-{anchor}{rest})");
                references
                    .rewritten
                    .insert(located.address, with_literal(&located.instruction, &operand));
            }
        }
        references
    }
}

/// The label of an `s_getpc_b64`. It shares that line, so that no insertion can part the two.
pub fn anchor(getpc: u64) -> String {
    format!(".Lpc{getpc:x}")
}

/// The symbol and the kind of relocation that give `address`: a label, or a slot of the GOT.
fn symbol(
    program: &Program,
    labels: &mut Labels,
    address: u64,
    is_written: &dyn Fn(u64) -> bool,
) -> Option<String> {
    if is_written(address) {
        return Some(labels.ensure(address, None) + "@rel");
    }
    let slot = program.object.relocations.iter().find(|slot| slot.address == address)?;
    let name = match &slot.symbol {
        Some(name) => spelled(name),
        None => labels.ensure(Some(slot.addend as u64).filter(|&it| is_written(it))?, None),
    };
    Some(name + "@gotpcrel")
}

/// Whether the program counter in `pair` only feeds prefetches, for which any distance is safe.
fn only_prefetches(window: &[Located], pair: Register) -> bool {
    let reads_it =
        |it: &&Located| (0..4).any(|operand| it.instruction.register(operand) == Some(pair));
    let first_use = window.iter().find(|it| reads_it(it) || writes(it, pair.nth(0)));
    first_use.is_some_and(|it| it.instruction.is(Class::Prefetch))
}

fn writes(located: &Located, register: Register) -> bool {
    let mut written = located.instruction.writes.iter();
    written.any(|it| (0..it.count).any(|offset| it.nth(offset) == register))
}

/// The instructions that add a constant to `pair`, the low half first.
fn holders(window: &[Located], pair: Register) -> Vec<Holder<'_>> {
    let low = pair.nth(0);
    let Some(index) = window.iter().position(|located| writes(located, low)) else {
        return Vec::new();
    };
    let before = &window[..index];
    let add = &window[index];
    let after = &window[index + 1..];
    let holder = |located, part, rest| Holder { located, part, rest };
    let has_literal = |located: &Located| located.instruction.words.len() > 1;
    let sources = [1, 2].map(|operand| add.instruction.register(operand));
    let step = |located: &Located| located.instruction.address_step();
    match step(add) {
        Some(AddressStep::Add(_)) if has_literal(add) && sources.contains(&Some(pair)) => {
            vec![holder(add, "64", 0)]
        }
        _ if !sources.contains(&Some(low)) => Vec::new(),
        Some(AddressStep::Add(_)) if has_literal(add) => {
            let high = after.iter().find(|located| writes(located, pair.nth(1)));
            let high = high.filter(|it| has_literal(it) && step(it) == Some(AddressStep::AddHigh));
            let high = high.map(|it| holder(it, "32@hi", 0));
            [holder(add, "32@lo", 0)].into_iter().chain(high).collect()
        }
        // Tensile puts the distance in a register first.
        Some(AddressStep::Add(_) | AddressStep::Subtract) => {
            let Some(distance) = sources.into_iter().flatten().find(|&it| it != low) else {
                return Vec::new();
            };
            let sets_it =
                |it: &&Located| writes(it, distance) && step(it) != Some(AddressStep::Magnitude);
            let setter = before.iter().rfind(sets_it).filter(|it| has_literal(it));
            let rest = |located: &Located| match (step(located)?, &located.instruction.operands[..])
            {
                (AddressStep::Copy([_]), _) => Some(0),
                (AddressStep::Add(_), [_, _, rest]) => match rest.value {
                    Value::Int(rest) => Some(rest),
                    _ => None,
                },
                _ => None,
            };
            Vec::from_iter(setter.and_then(|it| Some(holder(it, "32@lo", rest(it)?))))
        }
        _ => Vec::new(),
    }
}

/// The text of a scalar instruction with `operand` in place of its first constant.
fn with_literal(instruction: &Instruction, operand: &str) -> String {
    let mut parts: Vec<&str> = instruction.text.split(", ").collect();
    let is_constant = |index: &usize| instruction.register(*index).is_none();
    if let Some(index) = (1..parts.len()).find(is_constant) {
        parts[index] = operand;
    }
    parts.join(", ")
}
