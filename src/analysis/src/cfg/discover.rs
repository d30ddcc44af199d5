//! Finds the reachable code, and where each transfer of control may lead.
//!
//! Targets of jumps through registers are known only from the values that flow along the edges
//! found so far, so the two are worked out together. Each function is explored on its own.

use std::collections::{BTreeMap, BTreeSet};

use super::Exit;
use super::addresses::Addresses;
use crate::constants::Constants;
use code_object::Program;
use isa::{Class, ControlOp, Instruction, Op, Register, Unit};

/// What [`explore`] found. Everything is an index into the program's code.
#[derive(Default)]
pub struct Found {
    /// Where control arrives from anywhere but the instruction before.
    pub starts: BTreeSet<usize>,
    /// The instructions after which it does anything but go on to the next.
    pub transfers: BTreeMap<usize, Transfer>,
}

/// Where control may go after one instruction.
pub struct Transfer {
    pub exit: Exit,
    pub targets: BTreeSet<usize>,
}

/// A function, by its first instruction and the register that holds the way back. `None` is the
/// kernel itself.
type Function = Option<(usize, Option<Register>)>;

#[derive(Clone, Default)]
struct State {
    constants: Constants,
    addresses: Addresses,
}

struct Explorer<'a> {
    program: &'a Program,
    found: Found,
    states: BTreeMap<(Function, usize), State>,
    pending: BTreeSet<(Function, usize)>,
    /// For each function, its instructions that return and the places that they return to.
    returns: BTreeMap<Function, (BTreeSet<usize>, BTreeSet<usize>)>,
}

/// Follows the code from `entries`.
pub fn explore(program: &Program, entries: impl Iterator<Item = usize>) -> Found {
    let mut explorer = Explorer {
        program,
        found: Found::default(),
        states: BTreeMap::new(),
        pending: BTreeSet::new(),
        returns: BTreeMap::new(),
    };
    entries.for_each(|entry| explorer.arrive(None, entry, &State::default()));
    while let Some((function, start)) = explorer.pending.pop_first() {
        explorer.run(function, start);
    }
    for (returns, places) in std::mem::take(&mut explorer.returns).into_values() {
        for index in returns {
            explorer.record(index, Exit::Return).targets.extend(&places);
        }
    }
    explorer.found
}

impl Explorer<'_> {
    fn arrive(&mut self, function: Function, index: usize, state: &State) {
        self.found.starts.insert(index);
        let changed = match self.states.get_mut(&(function, index)) {
            Some(known) => {
                known.constants.join(&state.constants) | known.addresses.join(&state.addresses)
            }
            None => self.states.insert((function, index), state.clone()).is_none(),
        };
        if changed {
            self.pending.insert((function, index));
        }
    }

    /// Runs from `start` to the first transfer of control, or to where another run starts.
    fn run(&mut self, function: Function, start: usize) {
        let Some(mut state) = self.states.get(&(function, start)).cloned() else { return };
        let limit = self.states.range((function, start + 1)..).next().map(|(&place, _)| place);
        for (index, located) in self.program.code.iter().enumerate().skip(start) {
            if limit == Some((function, index)) {
                return self.arrive(function, index, &state);
            }
            if self.transfer(function, index, &state) {
                return;
            }
            state.addresses.step(located, &state.constants);
            state.constants.step(&located.instruction);
            if self.next(index).is_none() {
                self.record(index, Exit::OffEnd);
                return;
            }
        }
    }

    /// Follows the instruction at `index` if it transfers control, and says whether it does.
    fn transfer(&mut self, function: Function, index: usize, state: &State) -> bool {
        let located = &self.program.code[index];
        let instruction = &*located.instruction;
        let direct = || instruction.branch_target(located.address);
        match instruction.op {
            Op::Scalar(_) | Op::Vector(_) | Op::Matrix(_) | Op::Memory(_) => return false,
            Op::Control(ControlOp::Branch(branch)) => {
                let taken = state.constants.decides(branch);
                self.record(index, Exit::Branch);
                if taken != Some(true) {
                    self.go_on(function, index, state);
                }
                if let Some(address) = direct().filter(|_| taken != Some(false)) {
                    self.go_to(function, index, address, state);
                }
            }
            Op::Control(ControlOp::SetPc) => self.jump(function, index, state),
            Op::Control(ControlOp::Call) => self.call(function, index, direct().as_slice(), state),
            Op::Control(ControlOp::SwapPc) => {
                let held = state.addresses.in_operand(instruction, 1).into_iter().map(u64::from);
                let known: Vec<_> =
                    held.filter(|&it| self.program.index_of(it).is_some()).collect();
                self.call(function, index, &known, state);
            }
            _ if instruction.unit() == Unit::Invalid => self.call(function, index, &[], state),
            _ if ends_wave(instruction) => _ = self.record(index, Exit::End),
            Op::Unknown if instruction.is(Class::Jump) => _ = self.record(index, Exit::Indirect),
            _ => return false,
        }
        true
    }

    fn jump(&mut self, function: Function, index: usize, state: &State) {
        let instruction = &self.program.code[index].instruction;
        let held = state.addresses.in_operand(instruction, 0);
        // A function that saved its link register somewhere we do not follow puts it back there.
        let by_link = function.is_some_and(|(_, link)| link == instruction.register(0));
        if held.contains(&Addresses::RETURN) || held.is_empty() && by_link {
            self.returns.entry(function).or_default().0.insert(index);
            return;
        }
        self.record(index, if held.is_empty() { Exit::Indirect } else { Exit::Jump });
        for address in held {
            self.go_to(function, index, address.into(), state);
        }
    }

    fn call(&mut self, function: Function, index: usize, callees: &[u64], state: &State) {
        // Addresses outlive a call, as they are kept where callees preserve them.
        let after = State { constants: Constants::default(), addresses: state.addresses.clone() };
        if callees.is_empty() {
            self.record(index, Exit::UnknownCall);
            return self.go_on(function, index, &after);
        }
        self.record(index, Exit::Call);
        let link = self.program.code[index].instruction.register(0);
        let inside = State { addresses: Addresses::called_with(link), ..State::default() };
        let back = self.next(index);
        for &address in callees {
            let callee = self.program.index_of(address).map(|start| (start, link));
            self.go_to(callee, index, address, &inside);
            self.returns.entry(callee).or_default().1.extend(back);
        }
        if let Some(back) = back {
            self.arrive(function, back, &after);
        }
    }

    fn go_to(&mut self, function: Function, index: usize, address: u64, state: &State) {
        match self.program.index_of(address) {
            Some(target) => self.connect(function, index, target, state),
            None => _ = self.record(index, Exit::BadTarget(address)),
        }
    }

    fn go_on(&mut self, function: Function, index: usize, state: &State) {
        match self.next(index) {
            Some(target) => self.connect(function, index, target, state),
            None => _ = self.record(index, Exit::OffEnd),
        }
    }

    fn connect(&mut self, function: Function, index: usize, target: usize, state: &State) {
        if let Some(transfer) = self.found.transfers.get_mut(&index) {
            transfer.targets.insert(target);
        }
        self.arrive(function, target, state);
    }

    fn record(&mut self, index: usize, exit: Exit) -> &mut Transfer {
        let transfer = self.found.transfers.entry(index);
        let transfer = transfer.or_insert(Transfer { exit, targets: BTreeSet::new() });
        transfer.exit = exit;
        transfer
    }

    /// The instruction that follows in memory, unless it is padding or another kernel's.
    fn next(&self, index: usize) -> Option<usize> {
        let this = self.program.code.get(index)?;
        let next = self.program.code.get(index + 1)?;
        let kernels = &self.program.object.kernels;
        let is_entry = || kernels.binary_search_by_key(&next.address, |it| it.entry).is_ok();
        let adjoins = next.address.wrapping_sub(this.address) == this.instruction.size_bytes();
        let pads = next.instruction.is(Class::Padding);
        (adjoins && !pads && !is_entry()).then_some(index + 1)
    }
}

fn ends_wave(instruction: &Instruction) -> bool {
    /// The trap that `llvm.trap` becomes. The handler returns from others, such as a breakpoint.
    const ABORT: u16 = 2;
    match instruction.op {
        Op::Control(ControlOp::End) => true,
        Op::Control(ControlOp::Trap) => instruction.simm16() == ABORT,
        _ => false,
    }
}
