//! Putting the contents of registers and memory into words.

use dispatch::Element;
use emulator::Context;
use emulator::memory::{Region, RegionKind};
use emulator::state::{UNDEFINED, low_bits};
use isa::{Feature, Instruction, Op, Place, Processor, Register, Type};

/// A longer run of registers is cut short.
const MAX_DWORDS_SHOWN: usize = 8;

/// How to read some dwords.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// As an integer, a float or plain bits, whichever looks likely.
    #[default]
    Guess,
    /// In hexadecimal.
    Bits,
    As(Element),
}

impl Notation {
    /// How an instruction takes a register that it reads, or one that it writes.
    pub fn of(instruction: &Instruction, register: Register, is_written: bool) -> Self {
        if register.overlaps(Register::EXEC) || register.overlaps(Register::VCC) {
            return Self::Bits;
        }
        let mut halves = [instruction].into_iter().chain(instruction.dual.as_deref());
        match halves.find_map(|half| operand_type(half, register, is_written)) {
            Some(ty) => Self::of_type(ty, instruction.processor),
            None if matches!(instruction.op, Op::Scalar(_)) && register.count == 2 => Self::Bits,
            None => Self::Guess,
        }
    }

    /// How a processor takes a type.
    pub fn of_type(ty: Type, processor: &Processor) -> Self {
        let name = match ty {
            Type::Fp8 | Type::Bf8 if processor.has(Feature::FnuzFloats) => format!("{ty}_fnuz"),
            Type::Fp8 | Type::Bf8 => format!("{ty}_ocp"),
            _ => ty.to_string(),
        };
        match Element::NAMES.iter().find(|(known, _)| *known == name) {
            Some(&(_, element)) => Self::As(element),
            None if matches!(ty, Type::B32 | Type::B64 | Type::I24 | Type::U24 | Type::Xf32) => {
                Self::Guess
            }
            None => Self::Bits,
        }
    }

    /// Its name, as a launch file or a menu has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Guess => "auto",
            Self::Bits => "hex",
            Self::As(element) => element.name(),
        }
    }

    /// How many dwords one value takes.
    pub fn dwords(self) -> usize {
        if let Self::As(element) = self { element.size().div_ceil(4) } else { 1 }
    }

    /// The values in a run of dwords. A pair that points into the launch's memory reads `&x[3]`,
    /// what nothing has written reads `?`, and the parts of a dword read `low|high`.
    pub fn show(self, dwords: &[u32], context: &Context) -> String {
        let mut rest = &dwords[..dwords.len().min(MAX_DWORDS_SHOWN)];
        let mut values = Vec::new();
        while !rest.is_empty() {
            let pair =
                rest.first_chunk().map(|&[low, high]| u64::from(high) << 32 | u64::from(low));
            let (text, used) = match (pair.and_then(|pair| pointer_to(context, pair)), self, pair) {
                (Some(pointer), ..) => (pointer, 2),
                (_, Self::Bits, Some(pair)) if dwords.len() == 2 => (format!("{pair:#x}"), 2),
                (_, Self::As(element), Some(pair)) if element.size() == 8 => {
                    (if rest[0] == UNDEFINED { "?".into() } else { element.show(pair) }, 2)
                }
                _ => (self.show_dword(rest[0]), 1),
            };
            values.push(text);
            rest = &rest[used..];
        }
        values.extend((dwords.len() > MAX_DWORDS_SHOWN).then(|| "…".into()));
        values.join(", ")
    }

    /// One element of a matrix, from its lane's dwords.
    pub fn show_part(self, dwords: &[u32], at: Place) -> String {
        let dword = |index| dwords.get(at.register() as usize + index).copied().unwrap_or(0);
        let pair = u64::from(dword(1)) << 32 | u64::from(dword(0));
        let bits = pair >> (at.first_bit % 32) & low_bits(at.bits);
        match self {
            _ if dword(0) == UNDEFINED => "?".into(),
            Self::As(element) => element.show(bits),
            _ => self.show_dword(bits as u32),
        }
    }

    fn show_dword(self, dword: u32) -> String {
        match self {
            Self::Bits => format!("{dword:#x}"),
            _ if dword == UNDEFINED => "?".into(),
            Self::As(element) if 32 % element.bits() == 0 => {
                let shifts = (0..32).step_by(element.bits());
                let part = |shift| element.show(u64::from(dword >> shift) & element.mask());
                shifts.map(part).collect::<Vec<_>>().join("|")
            }
            _ if dword.cast_signed().unsigned_abs() < 1 << 24 => dword.cast_signed().to_string(),
            _ if (1e-6..1e9).contains(&f32::from_bits(dword).abs()) => {
                Element::F32.show(dword.into())
            }
            _ => format!("{dword:#x}"),
        }
    }
}

fn operand_type(instruction: &Instruction, register: Register, is_written: bool) -> Option<Type> {
    let among = |first: usize, types: &[Type]| {
        let mut operands = instruction.operands.iter().skip(first).zip(types);
        operands.find(|(operand, _)| operand.register() == Some(register)).map(|(_, &ty)| ty)
    };
    match instruction.op {
        Op::Vector(op) => {
            let as_result = among(0, &[op.result, Type::Mask][..op.destinations()]);
            if is_written {
                as_result
            } else {
                among(op.destinations(), op.sources()).or(as_result)
            }
        }
        Op::Matrix(op) if is_written => Some(op.result),
        Op::Matrix(op) => among(1, &[op.a, op.b]).or(Some(op.result)),
        _ => None,
    }
}

/// What lies `offset` bytes into a region, such as `x[3]` or `kernarg+20`.
pub fn name_of(context: &Context, region: &Region, offset: i64) -> String {
    let name = match region.kind {
        RegionKind::Buffer(index) => context.buffers[index].name.as_str(),
        RegionKind::Allocation | RegionKind::Runtime => region.name.as_str(),
        RegionKind::Kernarg => "kernarg",
        RegionKind::Image => "code",
        RegionKind::DispatchPacket => "dispatch",
        RegionKind::Queue => "queue",
    };
    let (index, rest) = match region.kind {
        RegionKind::Buffer(index) => {
            let bits = context.buffers[index].element.bits() as i64;
            let bit = offset.saturating_mul(8);
            (format!("[{}]", bit.div_euclid(bits)), bit.rem_euclid(bits) / 8)
        }
        _ => (String::new(), offset),
    };
    if rest == 0 { format!("{name}{index}") } else { format!("{name}{index}{rest:+}") }
}

/// A buffer descriptor keeps other fields above bit 47 of its address, so those are ignored.
fn pointer_to(context: &Context, bits: u64) -> Option<String> {
    let address = bits & low_bits(48);
    let region = context.memory.near(address)?;
    let offset = address.wrapping_sub(region.base).cast_signed();
    let reach = Region::MARGIN_BYTES.cast_signed();
    (-reach..=region.bytes.cast_signed() + reach)
        .contains(&offset)
        .then(|| format!("&{}", name_of(context, region, offset)))
}
