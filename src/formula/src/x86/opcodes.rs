//! The host instruction for each operation.

use super::assembler::Vex;
use crate::op::{Direction, Op, RealOp, Relation};

/// Where an instruction has its result and its operands.
#[derive(Clone, Copy)]
pub enum Form {
    /// The result, nothing, and `a`.
    Unary,
    /// `a`, nothing, and the result.
    Extract,
    /// The result, `a` and `b`.
    Binary,
    /// The same, with `c` in the immediate.
    Blend,
    /// The result replaces an operand, which the opcode chooses.
    Fused,
}

const fn vex(prefix: u8, map: u8, opcode: u8) -> Vex {
    Vex { prefix, map, opcode, w: false, is_long: true, immediate: None }
}

pub const LOAD: Vex = vex(2, 1, 0x6f);
pub const STORE: Vex = vex(2, 1, 0x7f);
pub const BROADCAST: Vex = vex(1, 2, 0x58);
pub const STORE_DWORD: Vex = Vex { is_long: false, ..vex(1, 1, 0x7e) };
pub const STORE_QWORD: Vex = Vex { is_long: false, ..vex(1, 1, 0xd6) };
/// The top bit of each lane, into a general register.
pub const SIGNS: Vex = vex(0, 1, 0x50);
/// Whether any lane has its top bit set in both operands.
pub const TEST_SIGNS: Vex = vex(1, 2, 0x0e);

/// For [`Form::Fused`], by the operand that the result replaces: what to add to the opcode, the
/// operand that must be in a register, and the one that may be in memory.
pub const FUSED: [(u8, usize, usize); 3] = [(0x00, 2, 1), (0x10, 0, 2), (0x20, 0, 1)];

pub fn of(op: Op) -> (Form, Vex) {
    use Form::*;
    let binary = |map, opcode| (Binary, vex(1, map, opcode));
    let with = |immediate: u8, vex: Vex| Vex { immediate: Some(immediate), ..vex };
    match op {
        Op::Add => binary(1, 0xfe),
        Op::Sub => binary(1, 0xfa),
        Op::Mul => binary(2, 0x40),
        Op::And => binary(1, 0xdb),
        Op::AndNot => binary(1, 0xdf),
        Op::Or => binary(1, 0xeb),
        Op::Xor => binary(1, 0xef),
        Op::Equal => binary(1, 0x76),
        Op::Greater => binary(1, 0x66),
        Op::Min { signed } => binary(2, if signed { 0x39 } else { 0x3b }),
        Op::Max { signed } => binary(2, if signed { 0x3d } else { 0x3f }),
        Op::ShiftLeft => binary(2, 0x47),
        Op::ShiftRight => binary(2, 0x45),
        Op::ShiftRightSigned => binary(2, 0x46),
        Op::Select => (Blend, vex(1, 3, 0x4a)),
        Op::ShiftRight64 => (Binary, Vex { w: true, ..vex(1, 2, 0x45) }),
        Op::Mul64 { signed: false } => binary(1, 0xf4),
        Op::Mul64 { signed: true } => binary(2, 0x28),
        Op::Real { op, wide } => {
            let plain = |opcode| vex(wide.into(), 1, opcode);
            match op {
                RealOp::Add => (Binary, plain(0x58)),
                RealOp::Sub => (Binary, plain(0x5c)),
                RealOp::Mul => (Binary, plain(0x59)),
                RealOp::Div => (Binary, plain(0x5e)),
                RealOp::Min => (Binary, plain(0x5d)),
                RealOp::Max => (Binary, plain(0x5f)),
                RealOp::Sqrt => (Unary, plain(0x51)),
                RealOp::Fma => (Fused, Vex { w: wide, ..vex(1, 2, 0x98) }),
                RealOp::Round(to) => (Unary, with(direction(to), vex(1, 3, 0x08 + u8::from(wide)))),
                RealOp::Compare(relation) => (Binary, with(predicate(relation), plain(0xc2))),
            }
        }
        Op::IntToSingle => (Unary, vex(0, 1, 0x5b)),
        Op::SingleToInt => (Unary, vex(2, 1, 0x5b)),
        Op::IntToDouble => (Unary, vex(2, 1, 0xe6)),
        Op::SingleToDouble => (Unary, vex(0, 1, 0x5a)),
        Op::HalfToSingle => (Unary, vex(1, 2, 0x13)),
        Op::ShortToDword => (Unary, vex(1, 2, 0x33)),
        Op::DoubleToInt => (Unary, vex(1, 1, 0xe6)),
        Op::DoubleToSingle => (Unary, vex(1, 1, 0x5a)),
        Op::SingleToHalf => (Extract, with(direction(Direction::NearestEven), vex(1, 3, 0x1d))),
        Op::SecondHalf => (Extract, with(1, vex(1, 3, 0x39))),
        Op::Join => (Binary, with(1, vex(1, 3, 0x38))),
        Op::SwapQuarters => (Unary, with(0b11_01_10_00, Vex { w: true, ..vex(1, 3, 0x00) })),
        Op::Permute => binary(2, 0x36),
        Op::PermuteBytes => binary(2, 0x00),
        Op::Shuffle(names) => (Binary, with(names, vex(0, 1, 0xc6))),
        Op::Interleave { last } => binary(1, if last { 0x6a } else { 0x62 }),
    }
}

fn direction(direction: Direction) -> u8 {
    match direction {
        Direction::NearestEven => 0,
        Direction::Down => 1,
        Direction::Up => 2,
        Direction::TowardZero => 3,
    }
}

fn predicate(relation: Relation) -> u8 {
    match relation {
        Relation::Equal => 0,
        Relation::Less => 1,
        Relation::AtMost => 2,
        Relation::Unordered => 3,
    }
}
