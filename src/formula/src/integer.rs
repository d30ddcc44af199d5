//! Integers and masks in formulas. Sums and products wrap, and a shift by the whole width or more
//! shifts everything out.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

use crate::graph::{Action, LaneFunction, Place, Shape, Value};
use crate::op::{GROUP, Group, Op};

/// A u32 in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uint(pub(crate) Value);

/// An i32 in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Int(pub(crate) Value);

/// A u64 in each lane, as its low dword and its high one.
#[derive(Clone, Copy, Debug)]
pub struct Pair(pub Uint, pub Uint);

/// A truth in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// All ones or none.
    value: Uint,
    /// Most uses can take either sense, so `!` costs nothing.
    is_opposite: bool,
}

/// What a mask can choose between.
pub trait Choice {
    /// `yes` in the lanes in which `mask` has all ones, and `no` in those in which it has none.
    fn select(mask: Uint, yes: Self, no: Self) -> Self;
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $operand:ident $op:ident),*) => {$(
        impl<T: Into<$operand>> $trait<T> for $type {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self(Value::apply(Op::$op, &[self.0, other.into().0]))
            }
        }
    )*};
}

macro_rules! integer {
    ($type:ident, $plain:ty, $signed:literal, $shift:ident) => {
        operators!($type: Add add $type Add, Sub sub $type Sub, Mul mul $type Mul);
        operators!($type: BitAnd bitand $type And, BitOr bitor $type Or, BitXor bitxor $type Xor);
        operators!($type: Shl shl Uint ShiftLeft, Shr shr Uint $shift);

        impl From<$plain> for $type {
            fn from(value: $plain) -> Self {
                Self(Value::splat(value as u32))
            }
        }

        impl Not for $type {
            type Output = Self;

            fn not(self) -> Self {
                self ^ !0
            }
        }

        impl Choice for $type {
            fn select(mask: Uint, yes: Self, no: Self) -> Self {
                Self(Value::apply(Op::Select, &[no.0, yes.0, mask.0]))
            }
        }

        impl $type {
            pub fn min(self, other: impl Into<Self>) -> Self {
                Self(Value::apply(Op::Min { signed: $signed }, &[self.0, other.into().0]))
            }

            pub fn max(self, other: impl Into<Self>) -> Self {
                Self(Value::apply(Op::Max { signed: $signed }, &[self.0, other.into().0]))
            }

            pub fn equals(self, other: impl Into<Self>) -> Mask {
                Mask::of(Value::apply(Op::Equal, &[self.0, other.into().0]))
            }

            pub fn above(self, other: impl Into<Self>) -> Mask {
                other.into().below(self)
            }

            /// Only the low five bits of `places` count.
            pub fn wrapping_shl(self, places: Uint) -> Self {
                self << (places & 31)
            }

            /// Only the low five bits of `places` count.
            pub fn wrapping_shr(self, places: Uint) -> Self {
                self >> (places & 31)
            }

            /// The whole product.
            pub fn widening_mul(self, other: Self) -> Pair {
                Pair(Uint((self * other).0), high_product(self.0, other.0, $signed))
            }

            /// Zero outside a mask.
            pub fn only_in(self, mask: Mask) -> Self {
                let op = if mask.is_opposite { Op::AndNot } else { Op::And };
                Self(Value::apply(op, &[mask.value.0, self.0]))
            }
        }
    };
}

integer!(Uint, u32, false, ShiftRight);
integer!(Int, i32, true, ShiftRightSigned);

fn high_product(a: Value, b: Value, signed: bool) -> Uint {
    let dword = Value::constant(bytemuck::cast([32_u64; 4]));
    let high = |value| Value::apply(Op::ShiftRight64, &[value, dword]);
    let even = Value::apply(Op::Mul64 { signed }, &[a, b]);
    let odd = Value::apply(Op::Mul64 { signed }, &[high(a), high(b)]);
    Uint(high(even)) | Uint(odd) & Uint::group(bytemuck::cast([u64::MAX << 32; 4]))
}

impl Uint {
    /// What a place holds before the round stores anything.
    pub fn load(shape: Shape, place: Place) -> Self {
        assert_ne!(shape, Shape::Qword);
        Self(Value::of(Action::Load(shape, place), &[]))
    }

    /// A constant for each lane of a group.
    pub fn group(dwords: Group) -> Self {
        Self(Value::constant(dwords))
    }

    /// The constants that start [`crate::Index::First`] dwords in.
    pub fn table(dwords: &[u32]) -> Self {
        let (groups, _) = dwords.as_chunks::<GROUP>();
        match groups.first() {
            Some(&first) if groups.iter().all(|&it| it == first) => Self::group(first),
            _ => Self(Value::of(Action::Table(dwords.into()), &[])),
        }
    }

    pub fn signed(self) -> Int {
        Int(self.0)
    }

    pub fn below(self, other: impl Into<Self>) -> Mask {
        !self.max(other).equals(self)
    }

    pub fn is_nonzero(self) -> Mask {
        !self.equals(0)
    }

    /// In each lane, the value of the lane of its group that `from` names.
    pub fn permuted(self, from: Self) -> Self {
        Self(Value::apply(Op::Permute, &[from.0, self.0]))
    }

    /// With some bits cleared.
    pub fn without(self, bits: Self) -> Self {
        Self(Value::apply(Op::AndNot, &[bits.0, self.0]))
    }

    /// For each byte of `indices`, which are under 128, the entry of a table that its low half names.
    pub fn look_up_bytes(table: [u8; 16], indices: Self) -> Self {
        let table = Value::constant(bytemuck::cast([table; 2]));
        Self(Value::apply(Op::PermuteBytes, &[table, indices.0]))
    }

    /// For each byte of `names`, the byte of this lane that it names, or zero if its top bit is set.
    pub fn bytes_named(self, names: Self) -> Self {
        let lanes = Self::group(std::array::from_fn(|lane| lane as u32 % 4 * 0x0404_0404));
        Self(Value::apply(Op::PermuteBytes, &[self.0, (names | lanes).0]))
    }

    /// Its first lane and then that of `high`, to be stored as a [`Shape::Qword`].
    pub fn followed_by(self, high: Self) -> Self {
        Self(Value::apply(Op::Interleave { last: false }, &[self.0, high.0]))
    }

    /// The same, but in the lanes that are both `rare` and `active`, where it is a function of
    /// `inputs`. Such lanes are slow, and the others pay one test.
    pub fn repaired(self, [rare, active]: [Mask; 2], by: LaneFunction, inputs: &[Self]) -> Self {
        assert!(inputs.len() <= LaneFunction::MOST_INPUTS);
        if rare.bits() == 0.into() {
            return self;
        }
        let operands = [self, rare.bits(), active.bits()].into_iter().chain(inputs.iter().copied());
        Self(Value::of(Action::Repair(by), &operands.map(|it| it.0).collect::<Vec<_>>()))
    }
}

impl Int {
    pub fn unsigned(self) -> Uint {
        Uint(self.0)
    }

    pub fn below(self, other: impl Into<Self>) -> Mask {
        Mask::of(Value::apply(Op::Greater, &[other.into().0, self.0]))
    }
}

impl Mask {
    pub(crate) fn of(value: Value) -> Self {
        Self::from_bits(Uint(value))
    }

    /// Each lane must be all ones or none.
    pub fn from_bits(value: Uint) -> Self {
        Self { value, is_opposite: false }
    }

    /// All ones where it holds.
    pub fn bits(self) -> Uint {
        if self.is_opposite { !self.value } else { self.value }
    }

    /// 1 where it holds.
    pub fn one(self) -> Uint {
        Uint::from(1).only_in(self)
    }

    /// `yes` where it holds, and `no` elsewhere.
    pub fn choose<T: Choice>(self, yes: T, no: T) -> T {
        match self.is_opposite {
            true => T::select(self.value, no, yes),
            false => T::select(self.value, yes, no),
        }
    }
}

impl From<bool> for Mask {
    fn from(holds: bool) -> Self {
        Self::from_bits(u32::from(holds).wrapping_neg().into())
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self { is_opposite: !self.is_opposite, ..self }
    }
}

impl BitAnd for Mask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (self.is_opposite, other.is_opposite) {
            (true, true) => !Self::from_bits(self.value | other.value),
            (false, _) => Self::from_bits(self.value.only_in(other)),
            (true, false) => other & self,
        }
    }
}

impl BitOr for Mask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

impl Pair {
    /// By under 64 places.
    pub fn shifted_left(self, places: Uint) -> Self {
        let Self(low, high) = self;
        // At most one of the two differences is not negative, which would shift everything out.
        Self(
            low << places,
            high << places | low >> (Uint::from(32) - places) | low << (places - 32),
        )
    }

    /// By under 64 places.
    pub fn shifted_right(self, places: Uint, signed: bool) -> Self {
        let Self(low, high) = self;
        let down =
            |places| if signed { (high.signed() >> places).unsigned() } else { high >> places };
        let near = low >> places | high << (Uint::from(32) - places);
        Self(places.signed().below(32).choose(near, down(places - 32)), down(places))
    }

    pub fn equals(self, other: Self) -> Mask {
        self.0.equals(other.0) & self.1.equals(other.1)
    }

    pub fn below(self, other: Self, signed: bool) -> Mask {
        let high =
            if signed { self.1.signed().below(other.1.signed()) } else { self.1.below(other.1) };
        high | self.1.equals(other.1) & self.0.below(other.0)
    }

    pub fn is_nonzero(self) -> Mask {
        (self.0 | self.1).is_nonzero()
    }
}

impl From<u64> for Pair {
    fn from(value: u64) -> Self {
        Self((value as u32).into(), ((value >> 32) as u32).into())
    }
}

impl From<Uint> for Pair {
    fn from(low: Uint) -> Self {
        Self(low, 0.into())
    }
}

impl Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let low = self.0 + other.0;
        Self(low, self.1 + other.1 + low.below(self.0).one())
    }
}

impl Sub for Pair {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1 - self.0.below(other.0).one())
    }
}

impl Mul for Pair {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self(low, high) = self.0.widening_mul(other.0);
        Self(low, high + self.0 * other.1 + self.1 * other.0)
    }
}

macro_rules! by_halves {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Pair {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    )*};
}
by_halves!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Pair {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0, !self.1)
    }
}

impl Choice for Pair {
    fn select(mask: Uint, yes: Self, no: Self) -> Self {
        Self(Uint::select(mask, yes.0, no.0), Uint::select(mask, yes.1, no.1))
    }
}
