//! What the sanitizer and the tracer need to know of an instruction, worked out the first time that it runs.

use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::names::{Names, Use};
use code_object::{Located, Program};
use emulator::Context;
use emulator::instructions::Placement;
use isa::{
    Action, Branch, Class, ControlOp, Counter, Data, Feature, Half, Instruction, MemoryOp,
    MemoryOperands, Op, Operand, Order, Register, ScalarFunction, Scope, Space, Unit,
};

/// The facts of a program's instructions, which all threads share.
pub struct FactTable {
    facts: Vec<OnceLock<Box<Facts>>>,
    reads_flags_in_lds: OnceLock<bool>,
}

/// Single registers, by their [`Register::slots`].
pub type Slots = SmallVec<[u16; 8]>;

/// One instruction.
pub struct Facts {
    /// What it reads, and what it only partly overwrites.
    pub inputs: Slots,
    /// For 16-bit arithmetic on low halves, the bits of each input that it reads or replaces.
    pub narrow_inputs: Option<SmallVec<[u32; 4]>>,
    pub outputs: Slots,
    /// The same, with how much of each it uses. The reads come first.
    pub uses: Vec<(u16, Use)>,
    pub names: Names,
    /// Whether it may read inactive lanes.
    pub reads_all_lanes: bool,
    /// Whether it may write inactive lanes.
    pub writes_all_lanes: bool,
    pub counters: SmallVec<[Counter; 2]>,
    pub order: Order,
    pub role: Role,
    /// What else the sanitizer looks at when it runs.
    pub interest: Option<Interest>,
}

/// An instruction that one check alone cares about.
#[derive(Clone, Copy)]
pub enum Interest {
    Cache,
    Matrix,
    /// Scalar arithmetic that can lose high bits.
    MayWrap,
}

/// What an instruction does with its registers.
pub enum Role {
    /// Its outputs are a function of its inputs.
    Computes,
    Transfer(Transfer),
    Branches(Branch),
    /// Its input is the address of code, or the number of a register.
    Points,
    /// Each counter that it waits on, and how many operations may stay in flight.
    Waits(SmallVec<[(Counter, u32); 2]>),
    /// Its outputs come from the hardware.
    Other,
}

/// An instruction that reaches memory.
pub struct Transfer {
    pub op: MemoryOp,
    pub roles: MemoryOperands,
    /// The registers that make up its addresses, each with the bits that count.
    pub address: SmallVec<[(u16, u32); 6]>,
    /// The registers that it stores or combines.
    pub data_slots: Slots,
    /// Those with whom it is coherent.
    pub scope: Scope,
    pub flag_read: FlagRead,
}

/// Whether a load looks as if it reads a flag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlagRead {
    No,
    /// It passes the caches, and its value is tested.
    Tested,
    /// It is repeated until its value changes.
    Polled,
}

impl FactTable {
    pub fn new(context: &Context) -> Self {
        let facts = context.program.code.iter().map(|_| OnceLock::new()).collect();
        Self { facts, reads_flags_in_lds: OnceLock::new() }
    }

    /// Whether any instruction may poll LDS, or get an atomic's old value from it.
    pub fn reads_flags_in_lds(&self, program: &Program) -> bool {
        let may_read = |(pc, located): (usize, &Located)| match located.instruction.op {
            Op::Memory(op)
                if matches!(op.space, Space::Lds | Space::Flat)
                    && !located.instruction.writes.is_empty() =>
            {
                match op.action {
                    Action::Load(_) => analysis::polling_loop(program, pc).is_some(),
                    Action::Transpose { .. } => false,
                    _ => !located.instruction.crosses_lanes(),
                }
            }
            _ => false,
        };
        *self.reads_flags_in_lds.get_or_init(|| program.code.iter().enumerate().any(may_read))
    }

    #[inline(always)]
    pub fn facts(&self, program: &Program, pc: usize) -> &Facts {
        self.facts[pc].get().map(Box::as_ref).unwrap_or_else(|| self.work_out(program, pc))
    }

    #[cold]
    fn work_out(&self, program: &Program, pc: usize) -> &Facts {
        self.facts[pc].get_or_init(|| {
            let mut facts = Facts::of(&program.code[pc].instruction);
            if let Role::Transfer(transfer) = &mut facts.role {
                transfer.find_flag_read(program, pc);
            }
            Box::new(facts)
        })
    }
}

impl Facts {
    pub fn of(instruction: &Instruction) -> Self {
        let kept = instruction.writes.first().filter(|_| instruction.partial_write);
        let writes_all_lanes = match instruction.op {
            Op::Vector(op) => op.ignores_exec() || instruction.is(Class::PseudoScalar),
            _ => !matches!(instruction.unit(), Unit::VectorMemory | Unit::Lds),
        };
        let inputs = slots(instruction.reads.iter().chain(kept));
        let outputs = slots(&instruction.writes);
        let reads_all_lanes = writes_all_lanes || instruction.crosses_lanes();
        let mut names = Names::default();
        let uses = uses(instruction, [&inputs, &outputs], [reads_all_lanes, writes_all_lanes]);
        names.add(uses.iter().copied());
        Self {
            uses,
            names,
            narrow_inputs: narrow_inputs(instruction, &inputs),
            inputs,
            outputs,
            reads_all_lanes,
            writes_all_lanes,
            counters: instruction.counters(),
            order: instruction.order(),
            role: role(instruction),
            interest: match instruction.op {
                Op::Matrix(_) => Some(Interest::Matrix),
                Op::Scalar(op) if op.ty.bits() == 32 && !op.ty.is_float() => {
                    let grows =
                        matches!(op.function, ScalarFunction::Mul | ScalarFunction::ShiftLeft);
                    grows.then_some(Interest::MayWrap)
                }
                _ => instruction.cache_control().map(|_| Interest::Cache),
            },
        }
    }
}

fn slots<'a>(runs: impl IntoIterator<Item = &'a Register>) -> Slots {
    let mut slots = Slots::new();
    for slot in runs.into_iter().flat_map(|run| run.slots()) {
        if !slots.contains(&(slot as u16)) {
            slots.push(slot as u16);
        }
    }
    slots
}

/// The flags say whether it may read inactive lanes, and whether it may write them.
fn uses(
    instruction: &Instruction,
    [inputs, outputs]: [&[u16]; 2],
    [reads_all, writes_all]: [bool; 2],
) -> Vec<(u16, Use)> {
    let is_vector = |slot: u16| usize::from(slot) >= Register::SCALARS;
    let halves = instruction.halves().filter(|_| !reads_all);
    let mut uses = Vec::new();
    for &slot in inputs {
        match &halves {
            Some(halves) if is_vector(slot) => {
                let own = halves.reads.iter().filter(|it| it.0.slots().contains(&slot.into()));
                uses.extend(own.map(|it| (slot, it.1.map_or(Use::Reads, Use::ReadsHalf))));
            }
            _ if reads_all && is_vector(slot) => uses.push((slot, Use::ReadsAcross)),
            _ => uses.push((slot, Use::Reads)),
        }
    }
    uses.extend(outputs.iter().map(|&slot| match halves.as_ref().and_then(|it| it.written) {
        _ if writes_all || !is_vector(slot) => (slot, Use::WritesAll),
        half => (slot, half.map_or(Use::Writes, Use::WritesHalf)),
    }));
    uses
}

fn narrow_inputs(instruction: &Instruction, inputs: &[u16]) -> Option<SmallVec<[u32; 4]>> {
    let Op::Vector(op) = instruction.op else { return None };
    let is_plain = instruction.has_plain_operands()
        && instruction.modifiers.text("op_sel").is_none()
        && instruction.operands.iter().all(|operand| operand.half != Some(Half::High));
    let is_target_read = op.accumulates || instruction.partial_write;
    let types = [op.result].into_iter().chain(op.sources().iter().copied());
    let operands = instruction.operands.iter().zip(types).skip(usize::from(!is_target_read));
    let bits = |&slot: &u16| {
        let holds = |operand: &Operand| {
            operand.register().is_some_and(|it| it.slots().contains(&slot.into()))
        };
        let widest = operands
            .clone()
            .filter(|it| holds(it.0))
            .map(|it| if it.1.bits() == 16 { 0xffff } else { u32::MAX });
        widest.max().unwrap_or(u32::MAX)
    };
    is_plain.then(|| inputs.iter().map(bits).collect())
}

fn role(instruction: &Instruction) -> Role {
    use ControlOp as C;
    match (instruction.op, instruction.memory_operands()) {
        (Op::Control(C::Branch(when)), _) => Role::Branches(when),
        (Op::Control(C::SetPc | C::SwapPc | C::GprIndexOn | C::GprIndexSet), _) => Role::Points,
        (Op::Control(C::Wait), _) => Role::Waits(instruction.waits()),
        (Op::Control(_) | Op::Memory(MemoryOp { action: Action::Cache, .. }), _) => Role::Other,
        (Op::Memory(op), Some(roles)) if !instruction.crosses_lanes() => {
            Role::Transfer(Transfer::of(instruction, op, roles))
        }
        _ => Role::Computes,
    }
}

impl Transfer {
    fn of(instruction: &Instruction, op: MemoryOp, roles: MemoryOperands) -> Self {
        // A scalar instruction ignores the last dword of a buffer descriptor.
        let base = roles.base.map(|run| if op.space.is_scalar() { run.take(3) } else { run });
        let offset = roles.scalar_offset.as_ref().and_then(|operand| operand.register());
        let whole = slots([roles.address, roles.lds_address, base, offset].iter().flatten());
        let m0 = instruction.reads.contains(&Register::M0).then_some((Register::M0.index, 0xffff));
        let address = whole.into_iter().map(|slot| (slot, u32::MAX)).chain(m0).collect();
        let data_slots = slots(roles.data.iter().flatten());
        Self { op, roles, address, data_slots, scope: instruction.scope(), flag_read: FlagRead::No }
    }

    fn find_flag_read(&mut self, program: &Program, pc: usize) {
        let Action::Load(Data { bytes: 1..=8, .. }) = self.op.action else { return };
        if let Some(body) = analysis::polling_loop(program, pc) {
            self.flag_read = FlagRead::Polled;
            // A loop that empties the caches each time round needs no policy on its load.
            let has_far_cache = program.object.target.has(Feature::FarCache);
            let is_scalar = self.op.space.is_scalar();
            for control in body.filter_map(Instruction::cache_control) {
                let is_whole = control.invalidates_far || is_scalar || !has_far_cache;
                if control.invalidates_any() && control.is_scalar == is_scalar {
                    self.scope =
                        self.scope.max(if is_whole { Scope::Device } else { Scope::Workgroup });
                }
            }
        } else if self.scope > Scope::Unit && analysis::is_tested(program, pc) {
            self.flag_read = FlagRead::Tested;
        }
    }

    /// Where a load's result goes in one of its registers. Only a `d16` load's last may be shared.
    pub fn placement(&self, context: &Context, slot: usize) -> Placement {
        let Data { half, channels, .. } = self.data();
        let is_last = self.roles.destination.is_some_and(|run| run.slots().end == slot + 1);
        Placement::new(
            context.machine,
            half.filter(|_| is_last && (channels == 0 || channels % 2 == 1)),
        )
    }

    /// The size and shape of a plain load or store.
    pub fn data(&self) -> Data {
        match self.op.action {
            Action::Load(data) | Action::Store(data) => data,
            _ => Data::default(),
        }
    }
}
