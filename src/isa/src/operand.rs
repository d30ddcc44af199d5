//! Operands and trailing modifiers, read from the text that LLVM's disassembler prints.

use super::Register;

/// One operand with its own modifiers.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
    /// SDWA's sign extension of the selected part.
    pub sext: bool,
    /// The half that `v0.l` or `v0.h` names.
    pub half: Option<Half>,
}

/// What an operand names.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Register(Register),
    /// Printed in decimal: an inline constant, which sign-extends to the operand's width, or a count.
    Int(i64),
    /// Printed in hexadecimal: raw bits, or an offset in two's complement.
    Literal(u64),
    /// An inline constant, which takes the operand's floating-point format.
    Float(f64),
    Source(Source),
    /// `null`: reads as zero and drops what is written.
    Null,
    /// `off`: this part of the address is absent.
    Off,
    /// Text whose bits are better read from the encoding, such as `hwreg(HW_REG_MODE)`.
    Symbolic(Box<str>),
}

/// A 16-bit half of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// A read-only value that is not a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Vccz,
    Execz,
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    /// The flat address of the wave's scratch, and the high half of that.
    ScratchBase,
    ScratchBaseHigh,
}

/// The words after the last operand, such as `offset:16 glc`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modifiers(Box<str>);

impl Operand {
    /// Reads one operand. Text with no meaning of its own becomes [`Value::Symbolic`].
    pub fn parse(mut text: &str) -> Self {
        let mut unwrap = |open: &str, close: &str| {
            let inner = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
            // A minus before a digit belongs to the number; LLVM negates numbers with `neg(..)`.
            let inner =
                inner.filter(|s| open != "-" || !s.starts_with(|c: char| c.is_ascii_digit()));
            text = inner.unwrap_or(text);
            inner.is_some()
        };
        let sext = unwrap("sext(", ")");
        let neg = unwrap("neg(", ")") || unwrap("-", "");
        let abs = unwrap("|", "|");
        let _ = unwrap("lit(", ")") || unwrap("lit64(", ")");
        let half = [(".l", Half::Low), (".h", Half::High)]
            .into_iter()
            .find_map(|(suffix, half)| unwrap("", suffix).then_some(half));
        Self { value: Value::parse(text), neg, abs, sext, half }
    }

    /// The register that it names, if it names one.
    pub fn register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The integer that it spells, if it spells one.
    pub fn integer(&self) -> Option<i64> {
        match self.value {
            Value::Int(value) => Some(value),
            Value::Literal(bits) => Some(bits as i64),
            Value::Null => Some(0),
            _ => None,
        }
    }
}

impl Value {
    fn parse(text: &str) -> Self {
        if let Some(register) = Register::parse(text) {
            return Self::Register(register);
        }
        match (text, integer(text)) {
            (_, Some(bits)) if text.contains('x') => Self::Literal(bits as u64),
            (_, Some(value)) => Self::Int(value),
            ("off", _) => Self::Off,
            ("null", _) => Self::Null,
            ("src_scc", _) => Self::Register(Register::SCC),
            ("src_vccz", _) => Self::Source(Source::Vccz),
            ("src_execz", _) => Self::Source(Source::Execz),
            ("src_shared_base", _) => Self::Source(Source::SharedBase),
            ("src_shared_limit", _) => Self::Source(Source::SharedLimit),
            ("src_private_base", _) => Self::Source(Source::PrivateBase),
            ("src_private_limit", _) => Self::Source(Source::PrivateLimit),
            ("src_flat_scratch_base_lo", _) => Self::Source(Source::ScratchBase),
            ("src_flat_scratch_base_hi", _) => Self::Source(Source::ScratchBaseHigh),
            _ => match text.parse() {
                Ok(value) if text.contains('.') => Self::Float(value),
                _ => Self::Symbolic(text.into()),
            },
        }
    }
}

impl Modifiers {
    /// Each modifier as printed.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    /// Whether a bare word such as `clamp` is present.
    pub fn flag(&self, name: &str) -> bool {
        self.0.split(' ').any(|word| word == name)
    }

    /// What follows `name:`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }

    /// The number after `name:`.
    pub fn integer(&self, name: &str) -> Option<i64> {
        integer(self.text(name)?)
    }

    /// The numbers of `name:[1,0,1]`.
    pub fn list(&self, name: &str) -> Option<Vec<u32>> {
        let items = self.text(name)?.strip_prefix('[')?.strip_suffix(']')?;
        items.split(',').map(|item| item.parse().ok()).collect()
    }

    /// `name:[1,0,1]` as a mask, with the first item in bit 0.
    pub fn bits(&self, name: &str) -> Option<u32> {
        Some(self.list(name)?.iter().rev().fold(0, |mask, bit| mask << 1 | bit & 1))
    }
}

/// Splits the text after a mnemonic. Commas separate operands, and the first space after the last
/// operand starts the modifiers.
pub(super) fn split(mut text: &str) -> (Vec<Operand>, Modifiers) {
    let mut operands = Vec::new();
    while !text.is_empty() {
        let mut depth = 0_i32;
        let end = text.find(|c| {
            depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
            depth == 0 && matches!(c, ',' | ' ')
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        operands.push(Operand::parse(word));
        text = rest.trim_start_matches([',', ' ']);
        if !rest.starts_with(',') {
            break;
        }
    }
    (operands, Modifiers(text.into()))
}

fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    } as i64;
    Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operand_modifiers_come_off() {
        let operand = Operand::parse("-|v3.h|");
        assert_eq!(operand.register(), Some(Register::vgprs(3, 1)));
        assert_eq!((operand.neg, operand.abs, operand.half), (true, true, Some(Half::High)));
        for (text, value, neg) in [
            ("-1", Value::Int(-1), false),
            ("neg(1)", Value::Int(1), true),
            ("-0.5", Value::Float(-0.5), false),
            ("-0x10", Value::Literal(-16_i64 as u64), false),
            ("lit(0x40)", Value::Literal(64), false),
        ] {
            let operand = Operand::parse(text);
            assert_eq!((operand.value, operand.neg), (value, neg), "{text}");
        }
    }

    #[test]
    fn modifiers_follow_the_last_operand() {
        let (operands, modifiers) = split("hwreg(1, 0, 4), v[0:1], off offset:-8 op_sel:[0,1] glc");
        assert_eq!(operands.len(), 3);
        assert_eq!(modifiers.integer("offset"), Some(-8));
        assert_eq!(modifiers.list("op_sel"), Some(vec![0, 1]));
        assert!(modifiers.flag("glc") && !modifiers.flag("offset"));
    }
}
