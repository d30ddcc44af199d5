//! The operand types and comparisons that mnemonics spell out.

/// An operand's type, as in the suffix of `v_add_f32`. `B` types are plain bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I8,
    B16,
    I16,
    U16,
    F16,
    Bf16,
    B32,
    I32,
    U32,
    F32,
    B64,
    I64,
    U64,
    F64,
}

impl Type {
    /// The type that a suffix such as `u32` names.
    pub fn parse(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "i8" => Self::I8,
            "b16" => Self::B16,
            "i16" => Self::I16,
            "u16" => Self::U16,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "b32" => Self::B32,
            "i32" => Self::I32,
            "u32" => Self::U32,
            "f32" => Self::F32,
            "b64" => Self::B64,
            "i64" => Self::I64,
            "u64" => Self::U64,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    /// Splits `add_u32` into `add` and its type.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        let (stem, suffix) = name.rsplit_once('_')?;
        Some((stem, Self::parse(suffix)?))
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::I8 => 8,
            Self::B16 | Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::B32 | Self::I32 | Self::U32 | Self::F32 => 32,
            Self::B64 | Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// A comparison, as the set of outcomes that make it true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// True when either operand is a NaN.
    pub unordered: bool,
}

impl Condition {
    /// The comparison that a word such as `le` or `nge` names.
    pub fn parse(word: &str) -> Option<Self> {
        let outcomes = match word {
            "f" => "",
            "lt" => "<",
            "eq" => "=",
            "le" => "<=",
            "gt" => ">",
            "lg" | "ne" => "<>",
            "ge" => ">=",
            "o" => "<=>",
            "u" => "?",
            "nge" => "<?",
            "nlg" => "=?",
            "ngt" => "<=?",
            "nle" => ">?",
            "neq" => "<>?",
            "nlt" => ">=?",
            "t" | "tru" => "<=>?",
            _ => return None,
        };
        let [less, equal, greater, unordered] = ['<', '=', '>', '?'].map(|c| outcomes.contains(c));
        Some(Self { less, equal, greater, unordered })
    }

    /// Whether `a` and `b` satisfy it.
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        (self.less & less)
            | (self.equal & equal)
            | (self.greater & greater)
            | (self.unordered & !(less | equal | greater))
    }
}
