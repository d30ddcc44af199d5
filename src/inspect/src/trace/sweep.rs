//! The walk back through a workgroup's run, which passes demands from results to their sources.

use rustc_hash::FxHashMap;

use super::TraceError;
use super::demand::{Byte, Consumer};
use super::dependence::{Bits, kept, lanes_concerned, lanes_in, sources};
use super::history::{Event, rewind};
use super::inputs::Inputs;
use super::steps::{Step, Steps};
use super::writer::Finder;
use crate::effect::Area;
use crate::facts::{FactTable, Facts, Role};
use crate::probe::{Probe, Row};
use base::Cancel;
use diagnostic::Site;
use emulator::Context;
use emulator::state::{MAX_LANES, Wave, lanes_of};
use isa::{Register, Unit};

/// The wanted bits of a register, and who asked for them in each lane.
type WantedRow = (Row, [Consumer; MAX_LANES]);

/// The state of the walk: what is still wanted, and what has been found.
pub struct Sweep<'a> {
    pub context: &'a Context<'a>,
    probe: Probe<'a>,
    /// By wave and slot.
    registers: FxHashMap<(u32, usize), Box<WantedRow>>,
    pub bytes: FxHashMap<Byte, Consumer>,
    pub steps: Steps<'a>,
    pub inputs: Inputs,
}

/// What is wanted of one instruction's registers.
pub struct Wanted {
    pub bits: Vec<Bits>,
    /// The place among `bits` and the lane to show, and who asks for it.
    pub shown: (usize, usize, Consumer),
}

/// The steps behind the bytes that the store at `end` wrote, and the inputs behind those.
pub fn run(
    context: &Context,
    finder: Finder,
    end: Site,
    cancel: &Cancel,
) -> Result<(Vec<Step>, Inputs), TraceError> {
    let (region, offsets) = finder.bytes();
    let byte = |offset| {
        (
            Byte { area: Area::Region(region), owner: (0, 0), offset },
            Consumer { is_shown: true, node: None },
        )
    };
    let mut sweep = Sweep {
        context,
        probe: Probe::new(context),
        registers: FxHashMap::default(),
        bytes: offsets.map(byte).collect(),
        steps: Steps::new(context, end.workgroup),
        inputs: Inputs::default(),
    };
    let fact_table = FactTable::new(context);
    rewind(context, (finder, end), cancel, |wave, event| {
        match context.is_as_written(wave.pc, &event.instruction) {
            true => sweep.visit(wave, event, fact_table.facts(context.program, wave.pc)),
            false => sweep.visit(wave, event, &Facts::of(&event.instruction)),
        }
    })?;
    sweep.finish()
}

impl Sweep<'_> {
    fn visit(&mut self, wave: &Wave, event: &Event, facts: &Facts) {
        let wanted = self.take_wanted(wave, event, facts);
        match (&facts.role, wanted) {
            (Role::Transfer(transfer), wanted) => self.transfer(wave, event, transfer, wanted),
            (_, None) => {}
            (role, Some(Wanted { bits, shown: (place, lane, consumer) })) => {
                let instruction = &*event.instruction;
                let mut sources = |wanted: &[Bits]| match role {
                    Role::Computes => sources(&mut self.probe, wave, instruction, facts, wanted),
                    _ => Vec::new(),
                };
                let all = sources(&bits);
                let (node, is_new) = self.steps.enter(wave, consumer);
                let mut shown = Vec::new();
                // A step shows one lane of its last run, whose sources are worked out apart.
                if is_new {
                    let one_lane = in_lane(&bits, place, lane);
                    shown = sources(&one_lane);
                    let is_vector = !matches!(instruction.unit(), Unit::Scalar | Unit::Control);
                    let lanes = shown
                        .iter()
                        .filter(|it| it.0 >= Register::SCALARS)
                        .map(|it| lanes_in(&it.1));
                    let lane = match bits[place].0 {
                        Register::SCALARS.. => Some(lane),
                        _ => lanes
                            .chain([lanes_concerned(&one_lane)])
                            .next()
                            .filter(|_| is_vector)
                            .and_then(|it| lanes_of(it).next()),
                    };
                    self.steps.show_arithmetic(node, wave, event, lane, &one_lane, &shown);
                }
                for (bits, is_shown) in [(shown, true), (all, false)] {
                    let consumer = Consumer { is_shown, node: Some(node) };
                    bits.into_iter().for_each(|(slot, row)| self.want(wave, slot, &row, consumer));
                }
            }
        }
    }

    /// Asks where some bits of a register came from.
    pub fn want(&mut self, wave: &Wave, slot: usize, row: &Row, consumer: Consumer) {
        let entry = self.registers.entry((wave.index, slot));
        let (bits, consumers) =
            &mut **entry.or_insert_with(|| Box::new(([0; _], [Consumer::default(); _])));
        for lane in lanes_of(lanes_in(row)) {
            // The earliest to ask is next to the source in time, and has the longest chain after it.
            if bits[lane] == 0 || consumer.is_shown || !consumers[lane].is_shown {
                consumers[lane] = consumer;
            }
            bits[lane] |= row[lane];
        }
    }

    /// Takes the demands that an instruction's results meet.
    fn take_wanted(&mut self, wave: &Wave, event: &Event, facts: &Facts) -> Option<Wanted> {
        let instruction = &*event.instruction;
        let mut found = Vec::new();
        let mut shown = None;
        for slot in facts.outputs.iter().map(|&slot| usize::from(slot)) {
            let Some(entry) = self.registers.get_mut(&(wave.index, slot)) else { continue };
            let (bits, consumers) = &mut **entry;
            let is_partial =
                instruction.partial_write && instruction.writes[0].slots().contains(&slot);
            let kept = match &facts.role {
                Role::Computes if is_partial => kept(&mut self.probe, wave, instruction, slot),
                Role::Transfer(transfer) => [transfer.placement(self.context, slot).kept; _],
                _ => [0; _],
            };
            let is_whole = facts.writes_all_lanes || slot < Register::SCALARS;
            let mut row = [0; MAX_LANES];
            for lane in lanes_of(if is_whole { u64::MAX } else { wave.exec() }) {
                // Bits that this write leaves alone are still wanted of an earlier one.
                row[lane] = bits[lane] & !kept[lane];
                bits[lane] &= kept[lane];
                let is_better =
                    |&(_, _, old): &(_, _, Consumer)| consumers[lane].is_shown && !old.is_shown;
                if row[lane] != 0 && shown.as_ref().is_none_or(is_better) {
                    shown = Some((found.len(), lane, consumers[lane]));
                }
            }
            self.steps.explain(wave, slot);
            if *bits == [0; MAX_LANES] {
                self.registers.remove(&(wave.index, slot));
            }
            found.extend((row != [0; MAX_LANES]).then_some((slot, row)));
        }
        Some(Wanted { bits: found, shown: shown? })
    }

    /// Whatever is still wanted was there when the workgroup began.
    fn finish(mut self) -> Result<(Vec<Step>, Inputs), TraceError> {
        let mut registers: Vec<_> = self.registers.into_iter().collect();
        registers.sort_by_key(|entry| entry.0);
        for ((wave, slot), wanted) in registers {
            let bits = wanted.0.iter().fold(0, |all, bits| all | bits);
            let origin = self.inputs.add_register(self.context, slot, bits);
            self.steps.name_origin(wave, slot, &origin);
        }
        self.bytes.keys().for_each(|&byte| self.inputs.add_byte(self.context, byte));
        let steps = self.steps.finish();
        if steps.is_empty() {
            return Err(TraceError::NotRepeatable);
        }
        Ok((steps, self.inputs))
    }
}

/// The part of what is wanted that one step shows: a lane of every vector register, or one scalar
/// register with its neighbours.
fn in_lane(wanted: &[Bits], place: usize, lane: usize) -> Vec<Bits> {
    let is_vector = |slot: usize| slot >= Register::SCALARS;
    let alike =
        wanted.iter().filter(|it| is_vector(it.0) == is_vector(wanted[place].0) && it.1[lane] != 0);
    alike
        .map(|(slot, row)| (*slot, std::array::from_fn(|it| if it == lane { row[it] } else { 0 })))
        .collect()
}
