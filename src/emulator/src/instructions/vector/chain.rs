//! Several of the commonest vector instructions in a row, run by one loop.
//!
//! On its own an instruction costs a call, and a wait for the last one's result to come back from
//! memory. A chain keeps that result in the host's registers. It is only a short cut for a launch
//! that nothing watches: with a lane off or an unusual MODE, its instructions run one by one.

use multiversion::multiversion;

use crate::state::{Mode, Scalar, Wave, is_derived};
use isa::{File, Form, Instruction, Op, Operand, Type, VectorFunction as F};

/// Runs a chain, or else does nothing and gives false.
pub type Chain = Box<dyn Fn(&mut Wave) -> bool + Send + Sync>;

/// An instruction that can be part of a chain.
#[derive(Clone, Copy)]
pub struct Link {
    basic: Basic,
    /// In the order of [`Basic::apply`]. Only the first can be a scalar.
    sources: [Input; 3],
    result: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Vgpr(u8),
    Scalar(Scalar),
}

/// What the loop can do to the value that it holds.
#[derive(Clone, Copy, PartialEq)]
enum Basic {
    /// Ignores the value held.
    Move,
    Add,
    Add3,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ByteToFloat,
    AddFloat,
    MulFloat,
    /// The value held is a factor.
    Fma,
    /// The value held is the sum.
    Accumulate,
}

impl Basic {
    #[inline(always)]
    fn apply(self, a: u32, held: u32, c: u32) -> u32 {
        let float = f32::from_bits;
        match self {
            Self::Move => a,
            Self::Add => a.wrapping_add(held),
            Self::Add3 => a.wrapping_add(held).wrapping_add(c),
            Self::And => a & held,
            Self::Or => a | held,
            Self::Xor => a ^ held,
            Self::ShiftLeft => held.wrapping_shl(a),
            Self::ShiftRight => held.wrapping_shr(a),
            Self::ByteToFloat => ((held.wrapping_shr(a) & 0xff) as i32 as f32).to_bits(),
            Self::AddFloat => (float(a) + float(held)).to_bits(),
            Self::MulFloat => (float(a) * float(held)).to_bits(),
            Self::Fma => float(a).mul_add(float(held), float(c)).to_bits(),
            Self::Accumulate => float(a).mul_add(float(c), float(held)).to_bits(),
        }
    }

    /// One number for the operation and the kind of its first source, so that one jump finds both.
    const fn code(self, is_scalar: bool) -> u8 {
        2 * self as u8 + is_scalar as u8
    }
}

/// A link as the loop takes it.
#[derive(Clone, Copy)]
struct Step {
    code: u8,
    a: u8,
    c: u8,
    result: u8,
    scalar: Scalar,
}

impl Link {
    /// The link for a 32-bit instruction without modifiers, if a chain has its operation.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let Op::Vector(op) = instruction.op else { return None };
        let is_plain = matches!(instruction.form, Form::Plain | Form::E32 | Form::E64)
            && instruction.modifiers.words().next().is_none()
            && instruction.dual.is_none()
            && !(op.packed || op.carries_out)
            && op.result.bits() == 32;
        let basic = match (op.function, op.result == Type::F32) {
            _ if !is_plain => return None,
            (F::ConvertByte(_), _) => Basic::ByteToFloat,
            _ if op.sources().iter().any(|ty| ty.bits() != 32) => return None,
            (F::Move, _) => Basic::Move,
            (F::Add, false) => Basic::Add,
            (F::Add3, _) => Basic::Add3,
            (F::And, _) => Basic::And,
            (F::Or, _) => Basic::Or,
            (F::Xor, _) => Basic::Xor,
            (F::ShiftLeft, _) => Basic::ShiftLeft,
            (F::ShiftRight, _) if !op.result.is_signed() => Basic::ShiftRight,
            (F::Add, true) => Basic::AddFloat,
            (F::Mul, true) => Basic::MulFloat,
            (F::Fma, true) => Basic::Fma,
            _ => return None,
        };
        let (destination, operands) = instruction.operands.split_first()?;
        let Input::Vgpr(result) = Input::of(destination)? else { return None };
        let mut sources = [Input::Vgpr(result); 3];
        for (source, operand) in sources.iter_mut().zip(operands) {
            *source = Input::of(operand)?;
        }
        if let F::ConvertByte(byte) = op.function {
            sources[1] = sources[0];
            sources[0] = Input::Scalar(Scalar::constant(8 * u64::from(byte)));
        }
        Self { basic, sources, result }.orders().find(Self::is_fit)
    }

    /// The ways of writing it, by the source that is held.
    fn orders(self) -> impl Iterator<Item = Self> {
        let [a, b, c] = self.sources;
        let as_ = |basic, sources| Some(Self { basic, sources, ..self });
        let others = match self.basic {
            Basic::Move | Basic::ShiftLeft | Basic::ShiftRight | Basic::ByteToFloat => [None; 2],
            Basic::Fma => [as_(Basic::Fma, [b, a, c]), as_(Basic::Accumulate, [a, c, b])],
            Basic::Add3 => [as_(Basic::Add3, [b, a, c]), as_(Basic::Add3, [a, c, b])],
            basic => [as_(basic, [b, a, c]), None],
        };
        std::iter::once(self).chain(others.into_iter().flatten())
    }

    fn is_fit(&self) -> bool {
        matches!(self.sources, [_, Input::Vgpr(_), Input::Vgpr(_)])
    }
}

impl Input {
    fn of(operand: &Operand) -> Option<Self> {
        match operand.register() {
            _ if operand.neg || operand.abs || is_derived(operand) => None,
            Some(register) if register.file == File::Vgpr => {
                register.index.try_into().ok().map(Self::Vgpr)
            }
            _ => Scalar::of(operand, Type::B32).ok().map(Self::Scalar),
        }
    }

    fn vgpr(self) -> u8 {
        if let Self::Vgpr(index) = self { index } else { 0 }
    }
}

/// Joins consecutive instructions.
pub fn join(links: &[Link], wave_size: u32) -> Chain {
    let mut steps = Vec::new();
    let mut held = None;
    for &link in links {
        let is_ready = |it: &Link| it.basic == Basic::Move || Some(it.sources[1]) == held;
        let link = link.orders().filter(Link::is_fit).find(is_ready).unwrap_or(link);
        let Link { basic, sources: [a, b, c], result } = link;
        let scalar = if let Input::Scalar(scalar) = a { scalar } else { Scalar::ZERO };
        let code = basic.code(matches!(a, Input::Scalar(_)));
        let step = Step { code, a: a.vgpr(), c: c.vgpr(), result, scalar };
        if !is_ready(&link) {
            // Moving the source onto itself takes it up.
            steps.push(Step {
                code: Basic::Move.code(false),
                a: b.vgpr(),
                result: b.vgpr(),
                ..step
            });
        }
        steps.push(step);
        held = Some(Input::Vgpr(result));
    }
    let is_float =
        |link: &Link| matches!(link.basic, Basic::AddFloat | Basic::MulFloat | Basic::Fma);
    let mode_bits = if links.iter().any(is_float) { Mode::SINGLE } else { 0 };
    vectorised(steps.into(), mode_bits, wave_size)
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised(steps: Box<[Step]>, mode_bits: u32, wave_size: u32) -> Chain {
    if wave_size == 64 {
        Box::new(move |wave| run::<64>(&steps, mode_bits, wave))
    } else {
        Box::new(move |wave| run::<32>(&steps, mode_bits, wave))
    }
}

#[inline(always)]
fn run<const N: usize>(steps: &[Step], mode_bits: u32, wave: &mut Wave) -> bool {
    if !wave.is_full::<N>() || (wave.mode.0 ^ Mode::default().0) & mode_bits != 0 {
        return false;
    }
    // The compiler keeps two arrays of 32 in registers, but not one of 64.
    let mut low = [0; 32];
    let mut high = [0; 32];
    for step in steps {
        macro_rules! each_lane {
            ($basic:ident, |$lane:ident| $a:expr) => {
                let c = wave.vgpr(step.c.into());
                for $lane in 0..32 {
                    low[$lane] = Basic::$basic.apply($a, low[$lane], c[$lane]);
                }
                for $lane in 32..N {
                    high[$lane - 32] = Basic::$basic.apply($a, high[$lane - 32], c[$lane]);
                }
            };
        }
        macro_rules! dispatch {
            ($($basic:ident)*) => {
                $(if step.code == Basic::$basic.code(false) {
                    let a = wave.vgpr(step.a.into());
                    each_lane!($basic, |lane| a[lane]);
                } else if step.code == Basic::$basic.code(true) {
                    let scalar = step.scalar.dword(wave);
                    each_lane!($basic, |lane| scalar);
                } else)* {
                    unreachable!("every code has its loop");
                }
            };
        }
        dispatch!(Move Add Add3 And Or Xor ShiftLeft ShiftRight ByteToFloat AddFloat MulFloat Fma Accumulate);
        let result = wave.vgpr_mut(step.result.into());
        result[..32].copy_from_slice(&low);
        result[32..N].copy_from_slice(&high[..N - 32]);
    }
    true
}
