//! Values that nothing initialised, followed bit by bit until they matter.
//!
//! Correct code copies, spills and masks such values all the time. So a [`Taint`] only travels with
//! them, and is reported when it reaches a buffer, an address or a branch.

mod arithmetic;
mod memory;
mod origin;
mod report;
mod shadow;

use crate::facts::{Facts, Role, Transfer};
use crate::names::{Names, SlotBits, Word};
use crate::occurrences::{Moment, Occurrences};
use crate::probe::Probe;
use abi::{EntryState, EntryValue};
use dispatch::Entry;
use emulator::Context;
use emulator::state::{Wave, lanes_of};
use isa::{Branch, Instruction, Register};
use shadow::{Registers, Shadow, Taint};

use origin::Sink;
pub use origin::Use;
pub use report::{UNINITIALISED, explain_fault, findings};

pub struct Check<'a> {
    context: &'a Context<'a>,
    /// The slots that the dispatcher does not fill.
    unfilled: SlotBits,
    registers: Vec<Registers>,
    lds: Shadow,
    /// For each wave. A lane's dwords are 64 apart.
    scratch: Vec<Shadow>,
    /// What is wrong in the data that the running instruction has loaded: dword, lane and taint.
    loaded: Vec<(usize, usize, Taint)>,
    /// Made when first needed.
    prober: Option<Box<arithmetic::Prober<'a>>>,
    pub seen: Occurrences<Use>,
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let waves = 0..context.waves();
        Self {
            context,
            unfilled: unfilled_at_entry(context),
            registers: waves
                .clone()
                .map(|wave| Registers::new(wave, context.machine.wave_size))
                .collect(),
            lds: Shadow::default(),
            scratch: waves.map(|_| Shadow::default()).collect(),
            loaded: Vec::new(),
            prober: None,
            seen: Occurrences::default(),
        }
    }

    pub fn start(&mut self) {
        self.registers.iter_mut().for_each(|it| it.reset(&self.unfilled));
        self.lds.reset();
        self.scratch.iter_mut().for_each(Shadow::reset);
        self.loaded.clear();
    }

    /// Whether any lane of an input has a taint.
    #[inline(always)]
    pub fn is_tainted(&self, wave: &Wave, names: &Names) -> bool {
        names.meet(self.registers[wave.index as usize].tainted(), |it| it.earlier)
    }

    /// Gives the outputs of some arithmetic their values, unless it reads a taint.
    #[inline(always)]
    pub fn passes(&mut self, wave: &Wave, names: &Names) -> bool {
        let passes = !self.reads_taint(wave, names);
        if passes {
            self.define(wave, names, wave.exec());
        }
        passes
    }

    /// Whether some instructions that are about to run do.
    #[inline(always)]
    pub fn reads_taint(&self, wave: &Wave, names: &Names) -> bool {
        let registers = &self.registers[wave.index as usize];
        let exec = wave.exec();
        let inputs = |word: &Word| match exec == wave.all_lanes {
            true => word.inputs | registers.lacking_halves(word),
            false => word.earlier,
        };
        // A scalar's taint is in every lane, and must show even when none is active.
        let read = if exec == 0 { wave.all_lanes } else { exec };
        let reads_taint = |word: &Word| {
            let suspects = registers.tainted()[word.index];
            word.slots(suspects & inputs(word)).any(|it| registers.lanes(it) & read != 0)
                || word.slots(suspects & word.crossed).any(|it| registers.lanes(it) & !exec != 0)
        };
        // More often it is only an output, which is getting its first value.
        names.meet(registers.tainted(), |it| it.earlier | it.crossed)
            && names.0.iter().any(reads_taint)
    }

    /// Gives the outputs of some instructions that ran under `exec` their values.
    #[inline(always)]
    pub fn define(&mut self, wave: &Wave, names: &Names, exec: u64) {
        let registers = &mut self.registers[wave.index as usize];
        names.0.iter().for_each(|word| registers.define_outputs(word, exec));
    }

    /// Checks an instruction that is about to run, and passes taints through it.
    pub fn before(&mut self, now: &Moment, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let registers = &mut self.registers[now.wave()];
        let exec = wave.exec();
        let read = if facts.reads_all_lanes { wave.all_lanes } else { exec };
        let tainted =
            facts.inputs.iter().fold(0, |lanes, &slot| lanes | registers.lanes(slot.into()));
        match (&facts.role, tainted & read != 0) {
            (Role::Transfer(_), false) => return,
            (Role::Transfer(transfer), true) => return self.check_address(now, transfer, read),
            (Role::Computes, true) => return self.compute(now, wave, instruction, facts),
            (&Role::Branches(when), true) => self.check_branch(now, wave, when, facts),
            (Role::Points, true) => {
                let slots = instruction.reads.iter().flat_map(|run| run.slots());
                self.check(now, slots.map(|slot| (slot, u32::MAX)), 1, Sink::Address);
            }
            _ => {}
        }
        let written = if facts.writes_all_lanes { u64::MAX } else { exec };
        let registers = &mut self.registers[now.wave()];
        facts.outputs.iter().for_each(|&slot| registers.define(slot.into(), written));
    }

    /// Checks the index of an instruction whose registers M0 chooses.
    pub fn check_index(&mut self, now: &Moment) {
        self.check(now, [(Register::M0.slots().start, 0xff)], 1, Sink::Address);
    }

    fn check_address(&mut self, now: &Moment, transfer: &Transfer, lanes: u64) {
        let parts = transfer.address.iter().map(|&(slot, bits)| (slot.into(), bits));
        self.check(now, parts, lanes, Sink::Address);
    }

    /// A mask that has one sure bit set is not zero, whatever the others are.
    fn check_branch(&mut self, now: &Moment, wave: &Wave, when: Branch, facts: &Facts) {
        let registers = &self.registers[now.wave()];
        let slots = facts.inputs.iter().map(|&slot| usize::from(slot));
        let has_sure_bit = |slot| wave.dwords(slot)[0] & !registers.get(slot, 0).bits != 0;
        if matches!(when, Branch::Scc0 | Branch::Scc1) || !slots.clone().any(has_sure_bit) {
            self.check(now, slots.map(|slot| (slot, u32::MAX)), 1, Sink::Branch);
        }
    }

    /// Reports the first of these registers that has a taint in these bits of any of `lanes`.
    fn check(
        &mut self,
        now: &Moment,
        parts: impl IntoIterator<Item = (usize, u32)>,
        lanes: u64,
        sink: Sink,
    ) {
        let registers = &self.registers[now.wave()];
        for (slot, bits) in parts {
            let taint = |lane| registers.read(slot, lane, now.pc);
            let suspects = lanes_of(registers.lanes(slot) & lanes);
            let tainted_lanes =
                suspects.filter(|&it| taint(it).bits & bits != 0).fold(0, |all, it| all | 1 << it);
            if let Some(lane) = lanes_of(tainted_lanes).next() {
                let lanes = if slot < Register::SCALARS { 0 } else { tainted_lanes };
                return self
                    .seen
                    .add(now.in_lanes(lanes), Use { origin: taint(lane).origin, sink });
            }
        }
    }

    fn compute(&mut self, now: &Moment, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        // RDNA leaves the high half alone, so a register that holds an f16 may never be clean.
        let registers = &mut self.registers[now.wave()];
        if let Some(narrow) = &facts.narrow_inputs
            && facts
                .inputs
                .iter()
                .zip(narrow)
                .all(|(&it, &bits)| registers.is_clean(it.into(), bits, wave))
        {
            let whole = facts.outputs.iter().filter(|_| !instruction.partial_write);
            return whole.for_each(|&slot| registers.define(slot.into(), wave.exec()));
        }
        let context = self.context;
        let prober =
            self.prober.get_or_insert_with(|| arithmetic::Prober::new(Probe::new(context)));
        prober.propagate(registers, wave, instruction, facts);
        // Choosing lanes is how a wave branches. Once that is reported, the choice counts as made.
        for (slot, shift) in Register::EXEC.slots().zip([0, 32]) {
            let Taint { bits, origin } = registers.read(slot, 0, now.pc);
            let lanes = u64::from(bits) << shift & wave.all_lanes;
            if lanes != 0 {
                self.seen.add(now.in_lanes(lanes), Use { origin, sink: Sink::Exec });
            }
            registers.define(slot, 1);
        }
    }
}

fn unfilled_at_entry(context: &Context) -> SlotBits {
    let state = EntryState::of(&context.kernel).registers.into_iter();
    let is_skipped =
        |value| context.entry == Entry::Fallback && matches!(value, EntryValue::Preloaded { .. });
    let filled = state.filter(|it| !is_skipped(it.value)).map(|it| it.place.register());
    let system = [Register::EXEC, Register::FLAT_SCRATCH, Register::XNACK_MASK];
    let mut unfilled = [u64::MAX; _];
    filled
        .chain(system)
        .flat_map(Register::slots)
        .for_each(|it| unfilled[it / 64] &= !(1 << (it % 64)));
    unfilled
}
