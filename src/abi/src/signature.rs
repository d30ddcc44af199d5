//! A kernel's signature as it is typed on the command line: `x:ptr:f32 n:u32`.

use std::fmt;
use std::str::FromStr;

use diagnostic::closest;

/// One argument of a signature. Its name is an identifier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
}

/// The type of a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pointer(&'static Scalar),
    /// A scalar or, with more than one lane, a vector.
    Value {
        scalar: &'static Scalar,
        lanes: u32,
    },
}

/// A number type, as each language spells it.
#[derive(Debug, PartialEq, Eq)]
pub struct Scalar {
    /// On the command line and in a launch file.
    pub name: &'static str,
    pub size: u32,
    pub c: &'static str,
    pub rust: &'static str,
    /// The bits of the number 1.
    pub one: u64,
}

/// Why an argument was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    #[error("`{0}` has no type; write NAME:TYPE, NAME:ptr or NAME:ptr:TYPE, such as `n:u32`")]
    NoType(String),
    #[error("`{0}` cannot be a name; use letters, digits and `_`, and start with a letter")]
    Name(String),
    #[error("unknown type `{0}`; {hint}", hint = type_hint(.0))]
    Type(String),
    #[error("two arguments are named `{0}`")]
    Repeated(String),
    #[error("the arguments take {0} bytes, and wavebench lays out at most {LIMIT_BYTES}")]
    TooLarge(u64),
}

/// Sixteen times the 4 KiB that HIP promises.
const LIMIT_BYTES: u64 = 64 * 1024;

const fn scalar(name: &'static str, size: u32, host: [&'static str; 2], one: u64) -> Scalar {
    Scalar { name, size, c: host[0], rust: host[1], one }
}

/// Floats that C and Rust lack cross to the host as their bits.
pub const SCALARS: &[Scalar] = &[
    scalar("f32", 4, ["float", "f32"], 0x3f80_0000),
    scalar("f64", 8, ["double", "f64"], 0x3ff0 << 48),
    scalar("f16", 2, ["uint16_t", "u16"], 0x3c00),
    scalar("bf16", 2, ["uint16_t", "u16"], 0x3f80),
    scalar("i8", 1, ["int8_t", "i8"], 1),
    scalar("i16", 2, ["int16_t", "i16"], 1),
    scalar("i32", 4, ["int32_t", "i32"], 1),
    scalar("i64", 8, ["int64_t", "i64"], 1),
    scalar("u8", 1, ["uint8_t", "u8"], 1),
    scalar("u16", 2, ["uint16_t", "u16"], 1),
    scalar("u32", 4, ["uint32_t", "u32"], 1),
    scalar("u64", 8, ["uint64_t", "u64"], 1),
    scalar("fp8_ocp", 1, ["uint8_t", "u8"], 0x38),
    scalar("bf8_ocp", 1, ["uint8_t", "u8"], 0x3c),
    scalar("fp8_fnuz", 1, ["uint8_t", "u8"], 0x40),
    scalar("bf8_fnuz", 1, ["uint8_t", "u8"], 0x40),
];

fn type_hint(name: &str) -> String {
    let names = || SCALARS.iter().map(|scalar| scalar.name).chain(["ptr"]);
    match closest(name, names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            let names = names().collect::<Vec<_>>().join(", ");
            format!("use one of {names}, or a vector of 2, 4, 8 or 16 such as `f32x4`")
        }
    }
}

/// Whether `name` can be part of a symbol, and a name in C, Rust and a launch file's expressions.
pub fn is_identifier(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Reads a whole signature.
pub fn parse_signature(words: &[String]) -> Result<Vec<Parameter>, SignatureError> {
    let parameters: Vec<Parameter> = words.iter().map(|it| it.parse()).collect::<Result<_, _>>()?;
    let mut names = rustc_hash::FxHashSet::default();
    if let Some(repeated) = parameters.iter().find(|it| !names.insert(&it.name)) {
        return Err(SignatureError::Repeated(repeated.name.clone()));
    }
    match parameters.iter().map(|it| u64::from(it.kind.size())).sum() {
        ..=LIMIT_BYTES => Ok(parameters),
        bytes => Err(SignatureError::TooLarge(bytes)),
    }
}

impl Kind {
    /// In bytes. It is a power of two, and is also the type's alignment.
    pub fn size(self) -> u32 {
        match self {
            Self::Pointer(_) => 8,
            Self::Value { scalar, lanes } => scalar.size * lanes,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let scalar = |name: &str| SCALARS.iter().find(|scalar| scalar.name == name);
        let value = |name, lanes| Some(Self::Value { scalar: scalar(name)?, lanes });
        match (text, text.strip_prefix("ptr:"), text.rsplit_once('x')) {
            ("ptr", ..) => Some(Self::Pointer(scalar("f32")?)),
            ("i128" | "u128", ..) => value("u64", 2),
            (_, Some(pointee), _) => Some(Self::Pointer(scalar(pointee)?)),
            (_, _, Some((name, lanes @ ("2" | "4" | "8" | "16")))) => {
                value(name, lanes.parse().ok()?)
            }
            _ => value(text, 1),
        }
    }
}

impl FromStr for Parameter {
    type Err = SignatureError;

    fn from_str(text: &str) -> Result<Self, SignatureError> {
        let parts = text.split_once(':').filter(|(_, kind)| !kind.is_empty());
        let (name, kind) = parts.ok_or_else(|| SignatureError::NoType(text.into()))?;
        if !is_identifier(name) {
            return Err(SignatureError::Name(name.into()));
        }
        let unknown = || SignatureError::Type(kind.strip_prefix("ptr:").unwrap_or(kind).into());
        Ok(Self { name: name.into(), kind: Kind::parse(kind).ok_or_else(unknown)? })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer(pointee) => write!(f, "ptr:{}", pointee.name),
            Self::Value { scalar, lanes: 1 } => f.write_str(scalar.name),
            Self::Value { scalar, lanes } => write!(f, "{}x{lanes}", scalar.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(signature: &str) -> Result<Vec<Parameter>, SignatureError> {
        parse_signature(&signature.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn reads_scalars_pointers_and_vectors() {
        let read = parse("a:u8 b:ptr c:ptr:bf16 d:f32x4 e:u128").unwrap();
        let read: Vec<_> =
            read.iter().map(|it| format!("{} {}", it.kind, it.kind.size())).collect();
        assert_eq!(read, ["u8 1", "ptr:f32 8", "ptr:bf16 8", "f32x4 16", "u64x2 16"]);
    }

    #[test]
    fn refusals_name_the_word_at_fault() {
        for (signature, message) in [
            ("n", "`n` has no type"),
            ("n:", "`n:` has no type"),
            ("2n:u32", "`2n` cannot be a name"),
            ("n:ptr:f33", "unknown type `f33`; did you mean `f32`?"),
            ("n:float", "use one of f32, f64"),
            ("n:u32 n:f32", "two arguments are named `n`"),
        ] {
            let error = parse(signature).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
