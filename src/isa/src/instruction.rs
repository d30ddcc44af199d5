//! A decoded instruction. It does not know its address, so equal encodings can share one.

use smallvec::SmallVec;

use super::class::Classes;
use super::{
    ControlOp, Encoding, MatrixOp, MemoryOp, Modifiers, Operand, Processor, Register, ScalarOp,
    Space, Value, VectorOp, Words, control, effects, matrix, memory, operand, scalar, vector,
};

/// One instruction, with its meaning for one processor and wave size.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// As LLVM prints it.
    pub text: Box<str>,
    /// Its encoding.
    pub words: Words,
    /// Without the suffix that [`Self::form`] holds.
    pub mnemonic: Box<str>,
    pub form: Form,
    pub op: Op,
    pub(super) classes: Classes,
    /// What it does, in one line; empty where the table has no row for it.
    pub summary: &'static str,
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
    /// The second half of a dual-issue pair.
    pub dual: Option<Box<Instruction>>,
    /// Every register whose value it uses, in both halves of a pair: operands, accumulators, and
    /// implicit SCC, VCC and M0. EXEC is listed only where it is data rather than the lane mask.
    pub reads: SmallVec<[Register; 4]>,
    /// Every register that it changes.
    pub writes: SmallVec<[Register; 2]>,
    /// Whether some of the first written register's old value may survive in active lanes, as after
    /// a write to one half or one lane. Such a write needs no earlier value, but does not end one.
    pub partial_write: bool,
    /// Whether the high bits of its VGPRs' numbers depend on how it is reached.
    pub has_unknown_registers: bool,
    pub processor: &'static Processor,
    pub wave_size: u32,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Scalar(ScalarOp),
    Control(ControlOp),
    Memory(MemoryOp),
    Vector(VectorOp),
    Matrix(MatrixOp),
    /// A mnemonic with no row in the table. Its reads and writes follow from the usual operand order.
    Unknown,
}

/// The encoding variant that a mnemonic's suffix names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    E32,
    E64,
    Sdwa,
    Dpp,
}

/// The part of the machine that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Scalar,
    /// Branches, waits, barriers and messages.
    Control,
    Vector,
    Matrix,
    ScalarMemory,
    VectorMemory,
    Lds,
    /// Images, exports and interpolation.
    Graphics,
    /// A word that decodes to no instruction.
    Invalid,
}

const FORMS: [(&str, Form); 5] = [
    ("_e64_dpp", Form::Dpp),
    ("_e32", Form::E32),
    ("_e64", Form::E64),
    ("_sdwa", Form::Sdwa),
    ("_dpp", Form::Dpp),
];

impl Instruction {
    /// Gives a meaning to the text that LLVM's disassembler printed for `words`. It accepts any text.
    pub fn parse(text: &str, words: &[u32], processor: &'static Processor, wave_size: u32) -> Self {
        let text = text.trim();
        let (first, second) = text.split_once(" :: ").map_or((text, None), |(x, y)| (x, Some(y)));
        let (name, rest) = first.split_once(' ').unwrap_or((first, ""));
        let (mnemonic, form) = FORMS
            .into_iter()
            .find_map(|(suffix, form)| Some((name.strip_suffix(suffix)?, form)))
            .unwrap_or((name, Form::Plain));
        let (mut operands, modifiers) = operand::split(&without_comments(rest));
        // The text does not always tell a literal of 64 bits from one of 32 that is extended.
        if let &[_, low, high] = words
            && Encoding::of(words, processor).has_wide_literal()
        {
            for operand in operands.iter_mut().filter(|it| matches!(it.value, Value::Literal(_))) {
                operand.value = Value::Int((u64::from(high) << 32 | u64::from(low)).cast_signed());
            }
        }
        // From gfx11 on, LLVM prints a comparison with DPP under its plain name.
        let has_dpp = modifiers.text("row_mask").or(modifiers.text("dpp8")).is_some();
        let form = if has_dpp { Form::Dpp } else { form };
        let (op, summary) = lookup(mnemonic, processor).unwrap_or((Op::Unknown, ""));
        let op = match op {
            Op::Control(op) => control::with_operand(op, operands.first(), processor)
                .map_or(Op::Unknown, Op::Control),
            // LLVM assembles a literal of 64 bits after two words, which hardware does not allow.
            _ if words.len() == 4 && rest.contains("lit64(") => Op::Unknown,
            _ => op,
        };
        let mut instruction = Self {
            text: text.into(),
            words: words.into(),
            mnemonic: mnemonic.into(),
            form,
            op,
            classes: Classes::of(mnemonic),
            summary,
            operands,
            modifiers,
            dual: second.map(|text| Box::new(Self::parse(text, words, processor, wave_size))),
            reads: SmallVec::new(),
            writes: SmallVec::new(),
            partial_write: false,
            has_unknown_registers: false,
            processor,
            wave_size,
        };
        effects::record(&mut instruction);
        instruction
    }

    /// Words that decode to no instruction.
    pub fn undecoded(words: &[u32], processor: &'static Processor, wave_size: u32) -> Self {
        let numbers: Vec<String> = words.iter().map(|word| format!("{word:#010x}")).collect();
        Self::parse(&format!(".long {}", numbers.join(", ")), words, processor, wave_size)
    }

    /// Whether `other` differs from its words only in fields that an opcode may leave unused. If
    /// both decode to the same text, they then mean the same.
    pub fn differs_only_in_spare_bits(&self, other: &[u32]) -> bool {
        let own = Encoding::of(&self.words, self.processor);
        let differences = own.bits ^ Encoding::of(other, self.processor).bits;
        self.words.len() == other.len()
            && self.words.get(4..) == other.get(4..)
            && differences & !own.spare_bits(self.operands.len()) == 0
    }

    /// The length of its encoding.
    #[inline]
    pub fn size_bytes(&self) -> u64 {
        4 * self.words.len() as u64
    }

    /// The register that operand `index` names, if it names one.
    pub fn register(&self, index: usize) -> Option<Register> {
        self.operands.get(index)?.register()
    }

    /// The 16-bit immediate field of a scalar instruction that has one.
    pub fn simm16(&self) -> u16 {
        self.words.first().map_or(0, |&word| word as u16)
    }

    /// Where a direct branch or call at `address` goes.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        matches!(self.op, Op::Control(ControlOp::Branch(_) | ControlOp::Call)).then(|| {
            let distance = match self.operands.first().map(|it| &it.value) {
                _ if !self.is(super::Class::JumpsByBytes) => 4 * i64::from(self.simm16() as i16),
                Some(&Value::Literal(bits)) => (bits as i32).into(),
                Some(&Value::Int(bytes)) => bytes,
                _ => 0,
            };
            self.next_address(address).wrapping_add_signed(distance)
        })
    }

    /// Which part of the machine runs it. This holds for mnemonics outside the table too.
    pub fn unit(&self) -> Unit {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|p| self.mnemonic.starts_with(p));
        match self.op {
            Op::Scalar(_) => Unit::Scalar,
            Op::Control(_) => Unit::Control,
            Op::Memory(MemoryOp { space: Space::Lds, .. }) => Unit::Lds,
            Op::Memory(op) if op.space.is_scalar() => Unit::ScalarMemory,
            Op::Memory(_) => Unit::VectorMemory,
            Op::Vector(_) => Unit::Vector,
            Op::Matrix(_) => Unit::Matrix,
            _ if starts(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) => Unit::Matrix,
            _ if starts(&[
                "image_",
                "exp",
                "v_interp",
                "lds_",
                "ds_param",
                "ds_direct",
                "v_screen",
            ]) =>
            {
                Unit::Graphics
            }
            _ if starts(&["v_"]) => Unit::Vector,
            _ if starts(&["s_"]) => Unit::Scalar,
            _ if starts(&["ds_"]) => Unit::Lds,
            _ if starts(&["."]) => Unit::Invalid,
            _ => Unit::VectorMemory,
        }
    }
}

/// The table.
fn lookup(mnemonic: &str, processor: &Processor) -> Option<(Op, &'static str)> {
    let (family, name) = mnemonic.split_once('_')?;
    let memory = || memory::lookup(mnemonic).map(|(op, summary)| (Op::Memory(op), summary));
    match family {
        "s" => control::lookup(name)
            .map(|(op, summary)| (Op::Control(op), summary))
            .or_else(|| scalar::lookup(name).map(|(op, summary)| (Op::Scalar(op), summary)))
            .or_else(memory),
        "v" => vector::lookup(name, processor)
            .map(|(op, summary)| (Op::Vector(op), summary))
            .or_else(|| matrix::lookup(name).map(|(op, summary)| (Op::Matrix(op), summary))),
        _ => memory(),
    }
}

/// LLVM remarks on odd operands in `/* ... */`.
fn without_comments(text: &str) -> String {
    let mut pieces = text.split("/*");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once("*/").map_or("", |(_, after)| after));
    std::iter::once(first.trim_end()).chain(rest.map(str::trim_end)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Target;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_registers_within_their_files(
            text in "(s_load_dword|ds_read2_b32|buffer_atomic_cmpswap|v_add_co_u32|s_addk_i32) \
                     (([vsa][0-9]{1,3}|[vs]\\[[0-9]{1,3}:[0-9]{1,3}\\]|off|glc|[-|(:é]),? ){0,5}"
        ) {
            let instruction = Instruction::parse(&text, &[0], Target::default().processor, 64);
            for register in instruction.reads.iter().chain(&instruction.writes) {
                prop_assert!(register.slots().end <= Register::SLOTS);
            }
        }
    }

    #[test]
    fn branches_count_words_from_the_next_instruction() {
        let back =
            Instruction::parse("s_branch 65534", &[0xbf82_fffe], Target::default().processor, 64);
        assert_eq!(back.branch_target(0x100), Some(0xfc));
    }
}
