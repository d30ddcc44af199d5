//! Floats in formulas. All round to nearest and keep denormals.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use crate::graph::Value;
use crate::integer::{Choice, Int, Mask, Pair, Uint};
use crate::op::{Direction, Op, RealOp, Relation};

/// A float of `N` dwords in each lane.
///
/// Doubles take two host vectors. The first has lanes 0, 1, 4 and 5, since that is the order that is
/// cheapest to make from dwords.
#[derive(Clone, Copy, Debug)]
pub struct Real<const N: usize>([Value; N]);

/// An f32 in each lane.
pub type Single = Real<1>;
/// An f64 in each lane.
pub type Double = Real<2>;

impl<const N: usize> Real<N> {
    pub const WIDE: bool = N == 2;
    /// Where the exponent starts in the high dword.
    pub const EXPONENT_SHIFT: u32 = if Self::WIDE { 20 } else { 23 };
    pub const BIAS: i32 = if Self::WIDE { 1023 } else { 127 };

    fn apply<const COUNT: usize>(op: Op, operands: [Self; COUNT]) -> Self {
        Self(from_fn(|part| Value::apply(op, &operands.map(|it| it.0[part]))))
    }

    fn arithmetic<const COUNT: usize>(op: RealOp, operands: [Self; COUNT]) -> Self {
        Self::apply(Op::Real { op, wide: Self::WIDE }, operands)
    }

    /// A single takes only the low dword.
    pub fn from_bits(Pair(low, high): Pair) -> Self {
        let interleaved = |last| Value::apply(Op::Interleave { last }, &[low.0, high.0]);
        Self(from_fn(|part| if Self::WIDE { interleaved(part == 1) } else { low.0 }))
    }

    pub fn to_bits(self) -> Pair {
        let dwords = |names| Uint(Value::apply(Op::Shuffle(names), &self.0));
        match Self::WIDE {
            true => Pair(dwords(0b10_00_10_00), dwords(0b11_01_11_01)),
            false => Uint(self.0[0]).into(),
        }
    }

    /// The dword that has the sign and the exponent.
    pub fn high_dword(self) -> Uint {
        let Pair(low, high) = self.to_bits();
        if Self::WIDE { high } else { low }
    }

    /// One whose other bits, if any, are clear.
    pub fn from_high_dword(high: Uint) -> Self {
        Self::from_bits(if Self::WIDE { Pair(0.into(), high) } else { high.into() })
    }

    /// 2^exponent, which must be a normal number.
    pub fn power(exponent: Int) -> Self {
        Self::from_high_dword((exponent + Self::BIAS).unsigned() << Self::EXPONENT_SHIFT)
    }

    /// The exponent field.
    pub fn exponent(self) -> Int {
        (self.high_dword() << 1 >> (Self::EXPONENT_SHIFT + 1)).signed()
    }

    /// Converts dwords, by the one operation for singles or the other for doubles.
    fn converted(dwords: Value, narrow: Option<Op>, wide: Op) -> Self {
        if !Self::WIDE {
            return Self([narrow.map_or(dwords, |op| Value::apply(op, &[dwords])); N]);
        }
        let first = Value::apply(Op::SwapQuarters, &[dwords]);
        let halves = [first, Value::apply(Op::SecondHalf, &[first])];
        Self(from_fn(|part| Value::apply(wide, &[halves[part]])))
    }

    /// The reverse.
    fn to_dwords(self, narrow: Option<Op>, wide: Op) -> Value {
        if !Self::WIDE {
            return narrow.map_or(self.0[0], |op| Value::apply(op, &self.0));
        }
        Value::apply(Op::SwapQuarters, &[Value::apply(Op::Join, &Self::apply(wide, [self]).0)])
    }

    pub fn from_int(value: Int) -> Self {
        Self::converted(value.0, Some(Op::IntToSingle), Op::IntToDouble)
    }

    pub fn from_single(value: Single) -> Self {
        Self::converted(value.0[0], None, Op::SingleToDouble)
    }

    pub fn to_single(self) -> Single {
        Real([self.to_dwords(None, Op::DoubleToSingle)])
    }

    /// Without its fraction. One that is out of range, or NaN, gives `i32::MIN`.
    pub fn chop(self) -> Int {
        Int(self.to_dwords(Some(Op::SingleToInt), Op::DoubleToInt))
    }

    pub fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
        Self::arithmetic(RealOp::Fma, [self, factor.into(), addend.into()])
    }

    pub fn sqrt(self) -> Self {
        Self::arithmetic(RealOp::Sqrt, [self])
    }

    /// To a whole number. A NaN becomes quiet.
    pub fn round(self, direction: Direction) -> Self {
        Self::arithmetic(RealOp::Round(direction), [self])
    }

    /// This if it is less, and else `other`.
    pub fn if_less(self, other: impl Into<Self>) -> Self {
        Self::arithmetic(RealOp::Min, [self, other.into()])
    }

    /// This if it is greater, and else `other`.
    pub fn if_greater(self, other: impl Into<Self>) -> Self {
        Self::arithmetic(RealOp::Max, [self, other.into()])
    }

    pub fn abs(self) -> Self {
        Self::apply(Op::AndNot, [Self::from(-0.0), self])
    }

    /// Zero of the same sign.
    pub fn sign(self) -> Self {
        self & -0.0
    }

    /// Zero of the same sign in place of a denormal.
    pub fn flushed(self) -> Self {
        // Any exponent but zero, taken as a count of places, spreads the sign bit over all.
        let exponent = (self & f64::INFINITY).high_dword();
        let kept = (Int::from(i32::MIN) >> exponent).unsigned();
        self & Self::from_bits(if Self::WIDE {
            Pair(kept << 1 | kept & 1, kept)
        } else {
            kept.into()
        })
    }

    pub fn compare(self, relation: Relation, other: impl Into<Self>) -> Mask {
        Mask::from_bits(
            Self::arithmetic(RealOp::Compare(relation), [self, other.into()]).high_dword(),
        )
    }

    pub fn equals(self, other: impl Into<Self>) -> Mask {
        self.compare(Relation::Equal, other)
    }

    pub fn below(self, other: impl Into<Self>) -> Mask {
        self.compare(Relation::Less, other)
    }

    pub fn above(self, other: impl Into<Self>) -> Mask {
        other.into().below(self)
    }

    pub fn at_least(self, other: impl Into<Self>) -> Mask {
        other.into().compare(Relation::AtMost, self)
    }

    pub fn is_nan(self) -> Mask {
        self.compare(Relation::Unordered, self)
    }

    pub fn is_finite(self) -> Mask {
        self.abs().below(f64::INFINITY)
    }

    /// Whether its sign bit is set.
    pub fn is_negative(self) -> Mask {
        self.high_dword().signed().below(0)
    }
}

impl Single {
    pub fn of_dword(bits: Uint) -> Self {
        Self([bits.0])
    }

    pub fn dword(self) -> Uint {
        Uint(self.0[0])
    }

    /// The f16 in the low or the high half of a dword. A NaN becomes quiet.
    pub fn from_half(dword: Uint, high: bool) -> Self {
        // In each half of the vector, the low halves of its four dwords and then the high ones.
        const ORDER: [u8; 16] = [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15];
        let order = Value::constant(bytemuck::cast([ORDER; 2]));
        let sorted = Value::apply(Op::PermuteBytes, &[dword.0, order]);
        let names = if high { 0b11_10_11_10 } else { 0b01_00_01_00 };
        let halves =
            Value::apply(Op::Shuffle(names), &[sorted, Value::apply(Op::SecondHalf, &[sorted])]);
        Self([Value::apply(Op::HalfToSingle, &[halves])])
    }

    /// The nearest f16, in the low half.
    pub fn to_half(self) -> Uint {
        Uint(Value::apply(Op::ShortToDword, &[Value::apply(Op::SingleToHalf, &self.0)]))
    }
}

/// A constant, rounded to nearest.
impl<const N: usize> From<f64> for Real<N> {
    fn from(value: f64) -> Self {
        let group =
            if Self::WIDE { bytemuck::cast([value; 4]) } else { bytemuck::cast([value as f32; 8]) };
        Self([Value::constant(group); N])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $apply:ident $op:expr),*) => {$(
        impl<const N: usize, T: Into<Self>> $trait<T> for Real<N> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self::$apply($op, [self, other.into()])
            }
        }
    )*};
}
operators!(Add add arithmetic RealOp::Add, Sub sub arithmetic RealOp::Sub, Mul mul arithmetic RealOp::Mul);
operators!(Div div arithmetic RealOp::Div);
operators!(BitAnd bitand apply Op::And, BitOr bitor apply Op::Or, BitXor bitxor apply Op::Xor);

impl<const N: usize> Neg for Real<N> {
    type Output = Self;

    fn neg(self) -> Self {
        self ^ -0.0
    }
}

impl<const N: usize> Choice for Real<N> {
    fn select(mask: Uint, yes: Self, no: Self) -> Self {
        Self::apply(Op::Select, [no, yes, Self::from_bits(Pair(mask, mask))])
    }
}
