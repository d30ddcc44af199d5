//! The types of the programs, and random values of them that favour the edges.

use std::fmt;

use half::f16;

/// A seeded generator (SplitMix64). It is ours so that a seed means the same program for ever.
pub struct Random(pub u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// A scalar or vector type of prelude.h.
#[derive(Clone, Copy, PartialEq)]
pub struct Ty {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: u32,
}

/// The length of each table in prelude.h's `Input`.
const VALUES: usize = 1024;

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.next() % u64::from(limit)) as u32
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len() as u32) as usize))
    }

    /// A type that passes `test`, scalars more often than vectors.
    pub fn ty(&mut self, test: impl Fn(Ty) -> bool) -> Ty {
        let weight = |ty: Ty| {
            let common = ty.lanes == 1 || ty.lanes == 2 && matches!(ty.bits, 16 | 32);
            (1 + 2 * usize::from(common)) * (1 + usize::from(ty.is_float()))
        };
        let types = Ty::all().filter(|&ty| test(ty));
        self.pick(types.flat_map(|ty| std::iter::repeat_n(ty, weight(ty)))).unwrap()
    }

    /// The bits of one element.
    pub fn element(&mut self, ty: Ty) -> u64 {
        let any = self.next();
        let near_zero = self.next() % 3;
        if !ty.is_float() {
            return match self.below(6) {
                0 => (any % 80).wrapping_sub(16),
                1 => (1u64 << self.below(ty.bits)).wrapping_add(near_zero).wrapping_sub(1),
                2 => (any as i64 >> self.below(64)) as u64,
                _ => any,
            };
        }
        let mantissa_bits = [10, 23, 52][ty.bits as usize / 32];
        let top = (1 << (ty.bits - 1 - mantissa_bits)) - 1;
        let exponent = match self.below(16) {
            0 => near_zero,
            1 => top - near_zero,
            2 | 3 => self.next() % top,
            _ => top / 2 - 4 + self.next() % 12,
        };
        // Short mantissas make exact results, ties, zeros and infinities.
        let dropped = if self.one_in(2) { 0 } else { mantissa_bits - self.below(5) };
        let mantissa = (any & ((1 << mantissa_bits) - 1)) >> dropped << dropped;
        let quiet = u64::from(exponent == top && mantissa != 0) << (mantissa_bits - 1);
        (any >> 63 << (ty.bits - 1)) | exponent << mantissa_bits | quiet | mantissa
    }

    /// A constant in C. The hardware's inline constants come up often.
    pub fn constant(&mut self, ty: Ty) -> String {
        if ty.lanes > 1 && self.one_in(2) {
            let elements: Vec<_> = (0..ty.lanes).map(|_| self.constant(ty.element())).collect();
            return format!("(({ty}){{{}}})", elements.join(", "));
        }
        let element = ty.element();
        let bits = self.element(ty);
        let value = match ty.bits {
            _ if !ty.is_float() => return format!("({ty})({element}){bits:#x}ul"),
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let inline = self.pick([0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0]).unwrap();
        format!(
            "({ty})({element}){:?}",
            if value.is_finite() && self.one_in(2) { value } else { inline }
        )
    }

    /// The bytes of prelude.h's `Input`.
    pub fn input(&mut self) -> Vec<u8> {
        let types = Ty::all().filter(|ty| ty.lanes == 1).flat_map(|ty| [ty; VALUES]);
        types
            .flat_map(|ty| self.element(ty).to_le_bytes().into_iter().take(ty.bits as usize / 8))
            .collect()
    }
}

impl Ty {
    /// Every type of 16 bytes or fewer, with the scalars in the order of `Input`.
    pub fn all() -> impl Iterator<Item = Self> {
        let integers = [8, 16, 32, 64]
            .into_iter()
            .flat_map(|bits| [(Kind::Signed, bits), (Kind::Unsigned, bits)]);
        let scalars = integers.chain([16, 32, 64].map(|bits| (Kind::Float, bits)));
        let types =
            scalars.flat_map(|(kind, bits)| [1, 2, 4].map(|lanes| Self { kind, bits, lanes }));
        types.filter(|ty| ty.bits * ty.lanes <= 128)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|ty| ty.to_string() == name)
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub fn unsigned(self) -> Self {
        Self { kind: Kind::Unsigned, ..self }
    }

    /// Whether it fits a word of a pattern such as `float scalar` or `i32,u32`.
    pub fn is(self, class: &str) -> bool {
        match class {
            "any" => true,
            "float" => self.is_float(),
            "integer" => !self.is_float(),
            "signed" => self.kind == Kind::Signed,
            "unsigned" => self.kind == Kind::Unsigned,
            "scalar" => self.lanes == 1,
            "vector" => self.lanes > 1,
            "pair" => self.lanes == 2,
            "quad" => self.lanes == 4,
            _ => class.split(',').any(|name| name == self.to_string()),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", ["i", "u", "f"][self.kind as usize], self.bits)?;
        if self.lanes > 1 { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}
