//! Which bits of which lanes an arithmetic instruction made some of its results from.
//!
//! A source is one whose change would have changed the wanted bits. That follows a select to the
//! side that it took, a cross-lane operation to the other lane, and a matrix product to one row and
//! one column.

use crate::facts::Facts;
use crate::probe::{Experiment, Probe, Row};
use emulator::state::{MAX_LANES, Wave, lanes_of, low_bits};
use isa::{Instruction, Op, Register, ScalarFunction as S, Type, VectorFunction as V};

/// Some bits of each lane of the register in a slot. A scalar register has lane 0 alone.
pub type Bits = (usize, Row);

const BYTES: [u32; 4] = [0xff, 0xff00, 0xff_0000, 0xff00_0000];
/// Finite and not zero in every format, so that as a factor it hides nothing.
const HARMLESS: u32 = 0x3c3c_3c3c;

/// New contents for a dword, from the old ones and the lane.
type Change = fn(u32, usize) -> u32;

/// Changes that show what the values of this run depend on.
const PLAIN_CHANGES: &[Change] = &[|old, _| !old, |_, _| u32::MAX, |_, _| 0];
/// Changes from [`HARMLESS`] that win a minimum or a maximum, and that no two lanes cancel.
const TIE_BREAKERS: &[Change] = &[|_, _| 0, |_, lane| 0x7070_7040 + lane as u32];

/// An instruction, and the results that are wanted of it.
struct Search<'a> {
    experiment: Experiment<'a>,
    wanted: &'a [Bits],
    /// The vector registers whose values are replaced by [`HARMLESS`].
    replaced: Vec<usize>,
    changes: &'static [Change],
    /// The wanted registers when nothing else is changed.
    baseline: Vec<Row>,
    /// The lanes of the result for which a source in a vector register has been found.
    explained: u64,
}

/// The sources of the `wanted` bits of the instruction that `wave` is about to run.
pub fn sources(
    probe: &mut Probe,
    wave: &Wave,
    instruction: &Instruction,
    facts: &Facts,
    wanted: &[Bits],
) -> Vec<Bits> {
    let inputs = facts.inputs.iter().map(|&slot| usize::from(slot));
    if uses_everything(instruction) {
        let lanes = lanes_concerned(wanted) & wave.exec();
        let lanes = |slot| if is_scalar(slot) { 1 } else { lanes };
        let reads = instruction.reads.iter().flat_map(|run| run.slots());
        return reads.map(|slot| (slot, row_of(lanes(slot), u32::MAX))).collect();
    }
    let is_matrix = matches!(instruction.op, Op::Matrix(_));
    // A sparse product's third source says where the values go, and is no value itself.
    let indices =
        instruction.register(3).filter(|_| matches!(instruction.op, Op::Matrix(op) if op.sparse));
    let is_factor =
        |slot: &usize| is_matrix && !indices.is_some_and(|it| it.slots().contains(slot));
    let factors = inputs.clone().filter(is_factor);
    let mut search =
        Search::new(probe.experiment(wave, instruction), wanted, factors, PLAIN_CHANGES);
    let mut found = search.run(wave, instruction, inputs.clone());

    // Equal sources hide each other, as in the maximum of two ones, so neither seems to matter.
    let unexplained = !search.explained;
    let rest: Vec<Bits> = wanted.iter().map(|bits| in_lanes(bits, unexplained)).collect();
    if matches!(instruction.op, Op::Vector(_)) && rest.iter().any(|it| lanes_in(&it.1) != 0) {
        let vectors = inputs.filter(|&slot| !is_scalar(slot));
        let experiment = probe.experiment(wave, instruction);
        let mut search = Search::new(experiment, &rest, vectors.clone(), TIE_BREAKERS);
        found.extend(search.run(wave, instruction, vectors));
    }
    found
}

/// The bytes of a partly written register that keep their old value.
pub fn kept(probe: &mut Probe, wave: &Wave, instruction: &Instruction, slot: usize) -> Row {
    // The register may also be the source, so only values that rise and fall from lane to lane tell
    // a lane that is kept from one that takes its neighbour's value, or the larger of the two.
    let olds: [fn(usize) -> u32; 5] =
        [|_| 0, |_| u32::MAX, |_| 0x5a17_c3e9, in_each_byte, |lane| in_each_byte(63 - lane)];
    let mut experiment = probe.experiment(wave, instruction);
    let mut same = [u32::MAX; MAX_LANES];
    for old in olds {
        let old: Row = std::array::from_fn(old);
        // The other sources may hide a write, as a zero that is added does, or choose its lane.
        for replaces_others in [true, false] {
            let outcome = experiment.run(|spare| {
                let others =
                    instruction.reads.iter().filter(|it| replaces_others && it.is_vector());
                others
                    .flat_map(|run| run.slots())
                    .for_each(|it| spare.dwords_mut(it).fill(HARMLESS));
                spare.dwords_mut(slot).iter_mut().zip(old).for_each(|(dword, old)| *dword = old);
            });
            for (lane, new) in outcome.dwords(slot).iter().enumerate() {
                same[lane] &= !(new ^ old[lane]);
            }
        }
    }
    same.map(|same| BYTES.into_iter().filter(|byte| same & byte == *byte).sum())
}

fn in_each_byte(lane: usize) -> u32 {
    u32::from_le_bytes([lane as u8; 4])
}

fn is_scalar(slot: usize) -> bool {
    slot < Register::SCALARS
}

/// The part of some bits that lies in `lanes`.
fn in_lanes(&(slot, row): &Bits, lanes: u64) -> Bits {
    (slot, std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { row[lane] } else { 0 }))
}

/// Whether changing one source at a time could miss some: a product of two zeros stays zero, and few
/// values are equal to another.
fn uses_everything(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Scalar(op) => matches!(op.function, S::Compare(_) | S::Mul | S::MulHigh),
        Op::Vector(op) if instruction.dual.is_none() && !instruction.crosses_lanes() => {
            let is_product = matches!(op.function, V::Mul | V::MulHigh | V::Mad);
            matches!(op.function, V::Compare(_) | V::Class) || is_product && !op.result.is_float()
        }
        _ => false,
    }
}

/// The lanes whose results are wanted. A wanted scalar is taken for a mask, and its bits for lanes.
pub fn lanes_concerned(wanted: &[Bits]) -> u64 {
    let lanes = |(slot, row): &Bits| match *slot {
        Register::SCALARS.. => lanes_in(row),
        // The second dword of a mask is in an odd register. In wave32 a mask may be in either.
        odd if odd % 2 == 1 => u64::from(row[0]) << 32 | u64::from(row[0]),
        _ => row[0].into(),
    };
    wanted.iter().map(lanes).fold(0, |all, lanes| all | lanes)
}

/// The lanes that have any bit.
pub fn lanes_in(row: &Row) -> u64 {
    row.iter().rev().fold(0, |lanes, &bits| lanes << 1 | u64::from(bits != 0))
}

/// The same bits in each of `lanes`.
pub fn row_of(lanes: u64, bits: u32) -> Row {
    std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { bits } else { 0 })
}

/// Those of `count` bits from `first` on that matter alone, given a test of whether a set does.
fn bisect(first: u32, count: u32, matters: &mut impl FnMut(u64) -> bool) -> u64 {
    let all = low_bits(count) << first;
    match (matters(all), count / 2) {
        (false, _) => 0,
        (true, 0) => all,
        (true, half) => bisect(first, half, matters) | bisect(first + half, half, matters),
    }
}

impl<'a> Search<'a> {
    fn new(
        experiment: Experiment<'a>,
        wanted: &'a [Bits],
        replaced: impl Iterator<Item = usize>,
        changes: &'static [Change],
    ) -> Self {
        let replaced = replaced.collect();
        let mut search =
            Self { experiment, wanted, replaced, changes, baseline: Vec::new(), explained: 0 };
        search.baseline = search.outcome(|_| {});
        search
    }

    /// The bits of these registers that the wanted ones depend on.
    fn run(
        &mut self,
        wave: &Wave,
        instruction: &Instruction,
        slots: impl Iterator<Item = usize>,
    ) -> Vec<Bits> {
        let lanes = lanes_concerned(self.wanted) & wave.all_lanes;
        let takes_mask = [instruction]
            .into_iter()
            .chain(instruction.dual.as_deref())
            .any(|half| matches!(half.op, Op::Vector(op) if op.sources().contains(&Type::Mask)));
        let wants_part =
            self.wanted.iter().any(|(slot, row)| is_scalar(*slot) && row[0] != u32::MAX);
        let wants_mask = self.wanted.iter().any(|it| is_scalar(it.0));
        let mut found = Vec::new();
        for slot in slots {
            let mut row = [0; MAX_LANES];
            if Register::SCC.slots().contains(&slot) {
                row[0] = u32::from(self.changes(slot, 1, 1) != 0);
            } else if is_scalar(slot) && (takes_mask || wants_part) {
                // In a mask each bit is a lane, so the bits are told apart.
                row[0] = bisect(0, 32, &mut |bits| self.changes(slot, 1, bits as u32) != 0) as u32;
            } else if is_scalar(slot) {
                row[0] = if self.changes(slot, 1, u32::MAX) != 0 { u32::MAX } else { 0 };
            } else if wants_mask || instruction.crosses_lanes() {
                // The source may be in any lane, so find the lanes first and then their bytes.
                let lanes = bisect(0, wave.lanes() as u32, &mut |lanes| {
                    self.changes(slot, lanes, u32::MAX) != 0
                });
                for lane in lanes_of(lanes) {
                    for byte in BYTES {
                        let changed = self.changes(slot, 1 << lane, byte);
                        self.explained |= changed;
                        row[lane] |= if changed == 0 { 0 } else { byte };
                    }
                }
            } else if self.changes(slot, lanes, u32::MAX) != 0 {
                // Each lane depends only on itself, so all are tried at once.
                for byte in BYTES {
                    let changed = self.changes(slot, lanes, byte);
                    self.explained |= changed;
                    lanes_of(changed).for_each(|lane| row[lane] |= byte);
                }
            }
            if row != [0; MAX_LANES] {
                found.push((slot, row));
            }
        }
        found
    }

    fn outcome(&mut self, alter: impl FnOnce(&mut Wave)) -> Vec<Row> {
        let outcome = self.experiment.run(|spare| {
            self.replaced.iter().for_each(|&slot| spare.dwords_mut(slot).fill(HARMLESS));
            alter(spare);
        });
        let masked = |&(slot, mut row): &Bits| {
            row.iter_mut().zip(outcome.dwords(slot)).for_each(|(bits, value)| *bits &= value);
            row
        };
        self.wanted.iter().map(masked).collect()
    }

    /// The lanes whose wanted bits change when these bits of these lanes of a source do.
    fn changes(&mut self, slot: usize, lanes: u64, bits: u32) -> u64 {
        let mut changed = 0;
        for change in self.changes {
            let outcome = self.outcome(|spare| {
                let dwords = spare.dwords_mut(slot);
                lanes_of(lanes)
                    .for_each(|it| dwords[it] = dwords[it] & !bits | change(dwords[it], it) & bits);
            });
            for (new, old) in outcome.iter().zip(&self.baseline).filter(|(new, old)| new != old) {
                changed |= lanes_in(&std::array::from_fn(|lane| new[lane] ^ old[lane]));
            }
        }
        changed
    }
}
