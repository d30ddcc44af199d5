//! The operations that formulas are made of, and what each gives. Each is one host instruction.

use std::array::from_fn;

use bytemuck::cast;
use half::f16;

/// How many lanes are worked on at once.
pub const GROUP: usize = 8;

/// A dword for each of them. Operations on 64 bits see four lanes in it.
pub type Group = [u32; GROUP];

/// An operation on up to three groups, `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    And,
    /// `!a & b`.
    AndNot,
    Or,
    Xor,
    /// Like every comparison, it gives all ones or none.
    Equal,
    /// Of signed numbers.
    Greater,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    /// Like the next two, it shifts everything out at 32 places or more.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// `b` where `c` has its top bit set, and else `a`.
    Select,
    ShiftRight64,
    /// The whole product of the even lanes.
    Mul64 {
        signed: bool,
    },
    Real {
        op: RealOp,
        wide: bool,
    },
    IntToSingle,
    /// It drops the fraction, and gives `i32::MIN` for what is out of range.
    SingleToInt,
    /// These four read only the first half of `a`.
    IntToDouble,
    SingleToDouble,
    HalfToSingle,
    ShortToDword,
    /// These four fill only the first half of their result.
    DoubleToInt,
    DoubleToSingle,
    SingleToHalf,
    SecondHalf,
    /// The first half of `a`, and then that of `b`.
    Join,
    /// It exchanges the second quarter and the third.
    SwapQuarters,
    /// The lanes of `b` that `a` names.
    Permute,
    /// In each half, the bytes of `a` that `b` names. A name with its top bit set gives zero.
    PermuteBytes,
    /// In each half, two dwords of `a` and two of `b`, each named by two bits.
    Shuffle(u8),
    /// In each half, the first or the last two dwords of `a` and `b`, in turns.
    Interleave {
        last: bool,
    },
}

/// An operation on f32 or f64. All round to nearest and keep denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealOp {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
    /// `a` if it is less, and else `b`.
    Min,
    Max,
    Round(Direction),
    Compare(Relation),
}

/// Which way a value is rounded to a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

/// How two floats compare. Only the last holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Less,
    AtMost,
    Unordered,
}

/// Gives each group of `$results` the value of an expression in the operands' groups.
macro_rules! groups {
    ($results:ident, $operands:ident, |$($name:ident: $type:ty),*| $value:expr) => {
        for (at, result) in $results.iter_mut().enumerate() {
            let mut operands = $operands.iter();
            $(let $name: $type = cast(operands.next().map_or([0; GROUP], |it| it[at]));)*
            *result = cast($value);
        }
    };
}

/// The same for an expression in one lane of each.
macro_rules! lanes {
    ($results:ident, $operands:ident, $type:ty, |$($name:ident),*| $value:expr) => {{
        const COUNT: usize = size_of::<Group>() / size_of::<$type>();
        groups!($results, $operands, |$($name: [$type; COUNT]),*| from_fn::<_, COUNT, _>(|lane| {
            $(let $name = $name[lane];)*
            $value
        }))
    }};
}

macro_rules! reals {
    ($op:ident, $to:ident, $from:ident, $type:ty, $mask:ty) => {{
        let mask = |holds: bool| -<$mask>::from(holds);
        match $op {
            RealOp::Add => lanes!($to, $from, $type, |a, b| a + b),
            RealOp::Sub => lanes!($to, $from, $type, |a, b| a - b),
            RealOp::Mul => lanes!($to, $from, $type, |a, b| a * b),
            RealOp::Div => lanes!($to, $from, $type, |a, b| a / b),
            RealOp::Fma => lanes!($to, $from, $type, |a, b, c| a.mul_add(b, c)),
            RealOp::Sqrt => lanes!($to, $from, $type, |a| a.sqrt()),
            RealOp::Min => lanes!($to, $from, $type, |a, b| if a < b { a } else { b }),
            RealOp::Max => lanes!($to, $from, $type, |a, b| if a > b { a } else { b }),
            RealOp::Round(direction) => lanes!($to, $from, $type, |a| match direction {
                // The sum makes it quiet.
                _ if a.is_nan() => a + a,
                Direction::NearestEven => a.round_ties_even(),
                Direction::Down => a.floor(),
                Direction::Up => a.ceil(),
                Direction::TowardZero => a.trunc(),
            }),
            RealOp::Compare(relation) => lanes!($to, $from, $type, |a, b| mask(match relation {
                Relation::Equal => a == b,
                Relation::Less => a < b,
                Relation::AtMost => a <= b,
                Relation::Unordered => a.is_nan() | b.is_nan(),
            })),
        }
    }};
}

impl Op {
    /// Whether `a` and `b` may change places. Floats may not, since the first NaN wins.
    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | Equal | Min { .. } | Max { .. })
    }

    /// Applies it to some groups of each operand.
    pub fn apply(self, from: &[&[Group]], to: &mut [Group]) {
        match self {
            Self::Add => lanes!(to, from, u32, |a, b| a.wrapping_add(b)),
            Self::Sub => lanes!(to, from, u32, |a, b| a.wrapping_sub(b)),
            Self::Mul => lanes!(to, from, u32, |a, b| a.wrapping_mul(b)),
            Self::And => lanes!(to, from, u32, |a, b| a & b),
            Self::AndNot => lanes!(to, from, u32, |a, b| !a & b),
            Self::Or => lanes!(to, from, u32, |a, b| a | b),
            Self::Xor => lanes!(to, from, u32, |a, b| a ^ b),
            Self::Equal => lanes!(to, from, i32, |a, b| -i32::from(a == b)),
            Self::Greater => lanes!(to, from, i32, |a, b| -i32::from(a > b)),
            Self::Min { signed: false } => lanes!(to, from, u32, |a, b| a.min(b)),
            Self::Min { signed: true } => lanes!(to, from, i32, |a, b| a.min(b)),
            Self::Max { signed: false } => lanes!(to, from, u32, |a, b| a.max(b)),
            Self::Max { signed: true } => lanes!(to, from, i32, |a, b| a.max(b)),
            Self::ShiftLeft => lanes!(to, from, u32, |a, b| a.unbounded_shl(b)),
            Self::ShiftRight => lanes!(to, from, u32, |a, b| a.unbounded_shr(b)),
            Self::ShiftRightSigned => lanes!(to, from, i32, |a, b| a.unbounded_shr(b as u32)),
            Self::Select => lanes!(to, from, i32, |a, b, c| if c < 0 { b } else { a }),
            Self::ShiftRight64 => lanes!(to, from, u64, |a, b| a.unbounded_shr(b.min(64) as u32)),
            Self::Mul64 { signed: false } => {
                lanes!(to, from, u64, |a, b| u64::from(a as u32) * u64::from(b as u32))
            }
            Self::Mul64 { signed: true } => {
                lanes!(to, from, i64, |a, b| i64::from(a as i32) * i64::from(b as i32))
            }
            Self::Real { op, wide: false } => reals!(op, to, from, f32, i32),
            Self::Real { op, wide: true } => reals!(op, to, from, f64, i64),
            _ => self.rearrange(from, to),
        }
    }

    /// The operations that change a lane's format or its place.
    fn rearrange(self, from: &[&[Group]], to: &mut [Group]) {
        let chop = |value: f64| match value < -f64::from(i32::MIN) {
            true => value as i32,
            false => i32::MIN,
        };
        match self {
            Self::IntToSingle => lanes!(to, from, i32, |a| a as f32),
            Self::SingleToInt => lanes!(to, from, f32, |a| chop(a.into())),
            Self::IntToDouble => groups!(to, from, |a: [[i32; 4]; 2]| a[0].map(f64::from)),
            Self::SingleToDouble => groups!(to, from, |a: [[f32; 4]; 2]| a[0].map(f64::from)),
            Self::HalfToSingle => {
                groups!(to, from, |a: [[u16; 8]; 2]| a[0].map(|it| f16::from_bits(it).to_f32()))
            }
            Self::ShortToDword => groups!(to, from, |a: [[u16; 8]; 2]| a[0].map(u32::from)),
            Self::DoubleToInt => groups!(to, from, |a: [f64; 4]| [a.map(chop), [0; _]]),
            Self::DoubleToSingle => {
                groups!(to, from, |a: [f64; 4]| [a.map(|it| it as f32), [0.0; _]])
            }
            Self::SingleToHalf => {
                groups!(to, from, |a: [f32; 8]| [a.map(|it| f16::from_f32(it).to_bits()), [0; _]])
            }
            Self::SecondHalf => groups!(to, from, |a: [[u32; 4]; 2]| [a[1], [0; _]]),
            Self::Join => groups!(to, from, |a: [[u32; 4]; 2], b: [[u32; 4]; 2]| [a[0], b[0]]),
            Self::SwapQuarters => groups!(to, from, |a: [u64; 4]| [a[0], a[2], a[1], a[3]]),
            Self::Permute => groups!(to, from, |a: Group, b: Group| a.map(|it| b[it as usize % 8])),
            Self::PermuteBytes => groups!(to, from, |a: [u8; 32], b: [u8; 32]| {
                let named = |at: usize| a[at & 16 | usize::from(b[at] % 16)];
                from_fn::<u8, 32, _>(|at| if b[at] < 128 { named(at) } else { 0 })
            }),
            Self::Shuffle(names) => groups!(to, from, |a: Group, b: Group| {
                let named = |at: usize| at & 4 | usize::from(names >> (at % 4 * 2) & 3);
                from_fn::<u32, 8, _>(|at| [a, b][at / 2 % 2][named(at)])
            }),
            Self::Interleave { last } => groups!(to, from, |a: Group, b: Group| {
                from_fn::<u32, 8, _>(|at| {
                    [a, b][at % 2][(at & 4) + 2 * usize::from(last) + at / 2 % 2]
                })
            }),
            _ => unreachable!("`apply` has the others"),
        }
    }
}
