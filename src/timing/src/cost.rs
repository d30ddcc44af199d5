//! What each instruction asks of the machine, whatever its data.

use smallvec::SmallVec;

use super::rules::Rules;
use isa::{
    Action, Class, ControlOp, Counter, Feature, Instruction, Op, Order, Register, Scope, Type,
    Unit, VectorFunction,
};

#[derive(Clone, Debug)]
pub struct Cost {
    pub kind: Kind,
    /// Until the wave's next instruction may issue.
    pub issue: u64,
    /// How long it holds its unit. For LDS, that is the port.
    pub busy: u64,
    /// The counters that it raises, each with the most that it holds.
    pub raises: SmallVec<[(Counter, u8); 2]>,
    pub is_ordered: bool,
    /// The counters that it waits on, each with how many operations may stay in flight.
    pub waits: SmallVec<[(Counter, u8); 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Needs no unit.
    Idle,
    Priority(u8),
    Scalar,
    Branch,
    Barrier {
        arrives: bool,
        waits: bool,
    },
    Vector {
        is_packed_f32: bool,
        writes_scalar: bool,
        is_beside: bool,
    },
    /// It keeps VALU instructions back for this long.
    Matrix {
        holds_valu: u64,
    },
    ScalarMemory,
    Lds,
    Memory(Transfer),
}

/// What a vector memory instruction does with its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Load,
    /// A load that L1 may not serve.
    Coherent,
    Store,
    Atomic,
}

/// One unit of `s_sleep`.
const SLEEP_CYCLES: u64 = 64;

impl Cost {
    pub fn of(instruction: &Instruction, rules: &Rules) -> Self {
        let turn = rules.turn;
        let (kind, issue, busy) = match instruction.unit() {
            Unit::Vector => vector(instruction, rules),
            Unit::Matrix => matrix(instruction, rules),
            Unit::Scalar => (Kind::Scalar, turn, turn),
            Unit::ScalarMemory => (Kind::ScalarMemory, turn, turn),
            Unit::Lds => (Kind::Lds, turn, lds_port(instruction, rules)),
            Unit::VectorMemory => (Kind::Memory(transfer(instruction)), turn, turn),
            Unit::Control | Unit::Graphics | Unit::Invalid => {
                let (kind, issue) = control(instruction, rules);
                (kind, issue, turn)
            }
        };
        let with_max = |counter: Counter| (counter, counter.max(instruction.processor) as u8);
        Self {
            kind,
            issue,
            busy,
            raises: instruction.counters().into_iter().map(with_max).collect(),
            is_ordered: instruction.order() != Order::Any,
            waits: instruction.waits().into_iter().map(|(it, most)| (it, most as u8)).collect(),
        }
    }
}

fn control(instruction: &Instruction, rules: &Rules) -> (Kind, u64) {
    use ControlOp as C;
    let immediate = u64::from(instruction.simm16());
    let Op::Control(op) = instruction.op else { return (Kind::Idle, rules.turn) };
    let kind = match op {
        C::Nop => return (Kind::Idle, rules.turn * (immediate % 16 + 1)),
        C::Sleep => return (Kind::Idle, rules.turn + SLEEP_CYCLES * (immediate % 128)),
        _ if instruction.is(Class::Priority) => Kind::Priority(immediate as u8 % 4),
        // RDNA's hints, such as `s_delay_alu`, issue together with the instruction before.
        C::Hint | C::WaitAlu if rules.valu_latency.is_some() => return (Kind::Idle, 0),
        C::Branch(_) | C::Call | C::SetPc | C::SwapPc => Kind::Branch,
        C::Barrier => Kind::Barrier { arrives: true, waits: true },
        C::BarrierSignal | C::BarrierSignalIsFirst => Kind::Barrier { arrives: true, waits: false },
        C::BarrierWait => Kind::Barrier { arrives: false, waits: true },
        _ => Kind::Idle,
    };
    (kind, rules.turn)
}

/// How many times RDNA's 32 lanes are used.
fn halves(instruction: &Instruction) -> u64 {
    if instruction.processor.has(Feature::Wave32) {
        u64::from(instruction.wave_size / 32)
    } else {
        1
    }
}

fn vector(instruction: &Instruction, rules: &Rules) -> (Kind, u64, u64) {
    let op = if let Op::Vector(op) = instruction.op { Some(op) } else { None };
    let plain = rules.turn * halves(instruction);
    let busy = match op {
        Some(op) if op.is_transcendental() => {
            let width = if op.result == Type::F64 { rules.double.max(2) } else { 1 };
            rules.transcendental * halves(instruction) * width
        }
        Some(op) if op.result == Type::F64 => plain * rules.double,
        Some(op) if matches!(op.function, VectorFunction::SwapRows(_)) => 2 * plain,
        _ => plain,
    };
    let is_beside = rules.valu_latency.is_some() && op.is_some_and(|op| op.is_transcendental());
    let kind = Kind::Vector {
        is_packed_f32: op.is_some_and(|op| op.packed && op.result == Type::F32),
        writes_scalar: !instruction.writes.iter().copied().all(Register::is_vector),
        is_beside,
    };
    (kind, if is_beside { plain } else { busy }, busy)
}

fn matrix(instruction: &Instruction, rules: &Rules) -> (Kind, u64, u64) {
    let busy = instruction.matrix_cycles().unwrap_or(32).into();
    let (shares_valu, is_scaled) = match instruction.op {
        Op::Matrix(op) => {
            let is_single =
                op.a == Type::F32 && instruction.processor.has(Feature::SingleMfmaUsesValu);
            (op.a == Type::F64 || is_single || rules.valu_latency.is_some(), op.scaled)
        }
        _ => (true, false),
    };
    // A scaled MFMA is two instructions in one.
    let issue = rules.turn * (1 + u64::from(is_scaled));
    let holds_valu = if shares_valu { busy } else { rules.matrix_to_valu + issue - rules.turn };
    (Kind::Matrix { holds_valu }, issue, busy)
}

/// The data goes through the port, and so does a store's address.
fn lds_port(instruction: &Instruction, rules: &Rules) -> u64 {
    let dwords = |registers: &[Register]| -> u64 {
        registers.iter().filter(|it| it.is_vector()).map(|it| u64::from(it.count)).sum()
    };
    let sent = dwords(&instruction.reads);
    let to_lds = if sent > 1 { sent * rules.lds_store_dword } else { 0 };
    let cycles = to_lds.max(dwords(&instruction.writes) * rules.lds_load_dword);
    (cycles * u64::from(instruction.wave_size) / 64).max(1)
}

fn transfer(instruction: &Instruction) -> Transfer {
    match instruction.op {
        Op::Memory(op) if matches!(op.action, Action::Atomic(..)) => Transfer::Atomic,
        Op::Memory(op) if matches!(op.action, Action::Store(_)) => Transfer::Store,
        _ if instruction.scope() > Scope::Unit => Transfer::Coherent,
        _ => Transfer::Load,
    }
}

/// The cycles until a wave may issue again after an instruction, and those for which it holds its unit.
pub fn cycles_of(instruction: &Instruction) -> [u64; 2] {
    let Cost { issue, busy, .. } = Cost::of(instruction, &Rules::of(instruction.processor));
    [issue, busy]
}
