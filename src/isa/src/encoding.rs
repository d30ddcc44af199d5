//! What an instruction's format says without its opcode's help: its length, and where its operands lie.
//!
//! Bit positions are those of the "Microcode Formats" chapter of each ISA guide, counted from bit 0
//! of the first word.

use smallvec::{SmallVec, smallvec};

use super::Generation::{Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12, Gfx125};
use super::{Generation, Matrix, Processor};

/// The words of one instruction.
pub type Words = SmallVec<[u32; 4]>;

/// No instruction has more words than this.
pub const LONGEST_WORDS: usize = 5;

/// The start of an instruction, read as one processor reads it.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// The first four words, which hold every field.
    pub bits: u128,
    format: Format,
    generation: Generation,
}

/// The place of an operand that some opcodes of a format do not have. Hardware then ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub mask: u128,
    /// What LLVM wants there when the opcode has no such operand.
    pub blank: u128,
    /// A value that suits every opcode that has the operand. It equals `blank` if none has.
    pub sample: u128,
    /// The operand's `neg` bit.
    pub negation: u128,
    /// Its `abs` and `op_sel` bits, where some opcodes keep a scalar destination instead.
    pub selection: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// Two words that load the scales, and then a matrix instruction.
    Scaled,
    Vopd,
    Vopd3,
    Ds,
    Flat,
    Buffer,
    Image,
    /// Exports, and interpolation from gfx11 on.
    Graphics,
    /// Interpolation before gfx11, parameter loads, and bits that name no format.
    Other,
}

/// The values of a source that stand for more words.
const LITERAL: u32 = 0xff;
const LITERAL_64: u32 = 0xfe;
const SDWA: u32 = 0xf9;
const DPP: [u32; 3] = [0xfa, 0xe9, 0xea];

/// In a source of nine bits, VGPRs start here.
const V0: u128 = 0x100;
/// A register number at which a tuple of any size may start.
const ALIGNED: u128 = 8;
/// Where VOP3 and VOP3P keep their three sources.
const SOURCES: [u32; 3] = [32, 41, 50];
/// Where VOP3P keeps their bits of `op_sel`, and of `op_sel_hi`.
const LOW_SELECTORS: [u32; 3] = [11, 12, 13];
const HIGH_SELECTORS: [u32; 3] = [59, 60, 14];

impl Encoding {
    /// Reads the instruction at the start of `words`.
    pub fn of(words: &[u32], processor: &Processor) -> Self {
        let bits = words.iter().take(4).rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
        Self { bits, format: Format::of(bits as u32, processor), generation: processor.generation }
    }

    /// `words` with `bits` in place of their start.
    pub fn spliced(bits: u128, words: &[u32]) -> Words {
        let start = (0..4).map(|index| (bits >> (32 * index)) as u32);
        start.chain(words.iter().skip(4).copied()).take(words.len()).collect()
    }

    /// How many words the instruction has, whether or not anyone knows its opcode.
    pub fn length_words(&self) -> usize {
        let generation = self.generation;
        match self.format {
            Format::Sopp | Format::Other => 1,
            Format::Sop1 => 1 + self.literal_words([self.get(0, 8)]),
            Format::Sopc => 1 + self.literal_words([self.get(0, 8), self.get(8, 8)]),
            Format::Sop2 | Format::Sopk | Format::Vop2 | Format::Vopd if self.has_constant() => {
                let is_wide = self.format == Format::Vop2 && self.has_wide_constant();
                2 + usize::from(is_wide || self.format == Format::Vopd)
            }
            Format::Sop2 => 1 + self.literal_words([self.get(0, 8), self.get(8, 8)]),
            Format::Sopk => 1,
            Format::Vop1 | Format::Vop2 | Format::Vopc if self.is_extended(0) => 2,
            Format::Vop1 | Format::Vop2 | Format::Vopc => 1 + self.literal_words([self.get(0, 9)]),
            Format::Vop3 | Format::Vop3p if generation == Gfx9 => 2,
            Format::Vop3 | Format::Vop3p => {
                let has_literal = SOURCES.iter().any(|&at| self.get(at, 9) == LITERAL);
                2 + usize::from(has_literal || self.is_extended(SOURCES[0]))
            }
            Format::Scaled => 4,
            Format::Vopd => 2 + self.literal_words([self.get(0, 9), self.get(32, 9)]),
            Format::Vopd3 => 3,
            Format::Flat | Format::Buffer | Format::Image if generation >= Gfx12 => 3,
            // The extra words list address registers that are not consecutive.
            Format::Image if generation == Gfx11 => 2 + self.get(0, 1) as usize,
            Format::Image if generation >= Gfx10 => 2 + self.get(1, 2) as usize,
            Format::Smem | Format::Ds | Format::Graphics => 2,
            Format::Flat | Format::Buffer | Format::Image => 2,
        }
    }

    /// Whether a literal of two words follows its one.
    pub fn has_wide_literal(&self) -> bool {
        use Format::{Sop1, Sop2, Sopc, Vop1, Vop2, Vopc};
        matches!(self.format, Sop1 | Sop2 | Sopc | Vop1 | Vop2 | Vopc) && self.length_words() == 3
    }

    /// The fields that its opcode may or may not use.
    pub fn optional_fields(&self) -> SmallVec<[Field; 5]> {
        let is_gfx12 = self.generation >= Gfx12;
        let bytes = |starts: &[u32]| starts.iter().map(|&at| Field::register(at, 8)).collect();
        match self.format {
            Format::Sopp => smallvec![Field::new(0, 16, 0, 1)],
            Format::Sop1 => smallvec![Field::register(0, 8), Field::register(16, 7)],
            Format::Sop2 | Format::Sopk => smallvec![Field::register(16, 7)],
            Format::Smem => smallvec![Field::register(0, 6), Field::register(6, 7)],
            Format::Vop1 if self.is_extended(0) => bytes(&[17, 32]),
            Format::Vop1 => smallvec![Field::register(17, 8), Field::source(0)],
            // With 32 rows there is only one format, and LLVM wants every bit of B's set.
            Format::Vop3p if self.generation == Gfx125 && self.get(16, 8) == 0x88 => {
                smallvec![Field::unused(1 << 14 | ones(59, 2), 1 << 14 | ones(59, 2))]
            }
            Format::Vop3 | Format::Vop3p => {
                // With DPP, the first source's field only announces the word that holds it.
                let first = usize::from(self.is_extended(SOURCES[0]));
                let sources = (first..3).map(Field::modified_source);
                sources.chain([Field::register(0, 8)]).collect()
            }
            // The same in the second half.
            Format::Scaled if self.generation == Gfx125 && self.get(80, 8) == 0x88 => smallvec![
                Field::unused(ones(0, 8) | 1 << 78 | ones(123, 2), 1 << 78 | ones(123, 2)),
                Field::source(SOURCES[2]),
                Field::new(SOURCES[2], 9, V0, V0 + ALIGNED),
            ],
            // LLVM wants `v0` for the third source of one prefix and 0 for the other.
            Format::Scaled => smallvec![
                Field::unused(ones(0, 8), 0),
                Field::source(SOURCES[2]),
                Field::new(SOURCES[2], 9, V0, V0 + ALIGNED),
            ],
            Format::Vopd => bytes(&[9, 41]),
            Format::Vopd3 => bytes(&[48, 56, 72, 80]),
            Format::Ds => {
                let registers = [32, 40, 48, 56].map(|at| Field::register(at, 8));
                registers.into_iter().chain([Field::new(0, 16, 0, 4)]).collect()
            }
            Format::Flat if is_gfx12 => {
                let registers = [32, 55, 64].map(|at| Field::register(at, 8));
                registers.into_iter().chain([self.scalar_address(0)]).collect()
            }
            Format::Flat => {
                let registers = [32, 40, 56].map(|at| Field::register(at, 8));
                registers.into_iter().chain([self.scalar_address(48)]).collect()
            }
            Format::Buffer if is_gfx12 => bytes(&[32, 64]),
            Format::Buffer => {
                let registers = [32, 40, 56].map(|at| Field::register(at, 8));
                registers.into_iter().chain([Field::register(48, 5)]).collect()
            }
            // gfx1250 has no images. Its tensor copies borrow the format, and ignore `dim`, `r128`,
            // `d16`, `a16`, `dmask`, `vdata`, `rsrc`, `tfe` and the fifth address.
            Format::Image if self.generation == Gfx125 => {
                let mask = ones(0, 7) | ones(22, 4) | ones(32, 18) | ones(55, 9);
                smallvec![Field::unused(mask, 1 | 1 << 22 | 0x7c << 56)]
            }
            Format::Sopc | Format::Vop2 | Format::Vopc => SmallVec::new(),
            Format::Image | Format::Graphics | Format::Other => SmallVec::new(),
        }
    }

    /// The bits in which two encodings of one text may differ and still mean the same, for an
    /// instruction that is written with this many operands.
    pub fn spare_bits(&self, operands: usize) -> u128 {
        let mut spare = self.optional_fields().iter().fold(0, |bits, field| bits | field.mask);
        // LLVM leaves some modifiers out of the text, so only those of an absent source are spare.
        let first_absent = match self.format {
            Format::Vop3 | Format::Vop3p => operands.saturating_sub(1),
            _ => SOURCES.len(),
        };
        for (index, high_selector) in HIGH_SELECTORS.into_iter().enumerate().skip(first_absent) {
            let source = Field::modified_source(index);
            spare |= source.negation | source.selection;
            spare |= u128::from(self.format == Format::Vop3p) << high_selector;
        }
        spare
    }

    /// For the low and the high half of a packed source, whether it is taken from the register's
    /// high half. LLVM leaves this out of the text of some instructions that obey it.
    pub fn selectors(&self, source: usize) -> Option<[bool; 2]> {
        let bits = [*LOW_SELECTORS.get(source)?, HIGH_SELECTORS[source]];
        (self.format == Format::Vop3p).then(|| bits.map(|bit| self.get(bit, 1) != 0))
    }

    fn get(&self, first_bit: u32, bits: u32) -> u32 {
        ((self.bits & ones(first_bit, bits)) >> first_bit) as u32
    }

    /// Sources share one literal.
    fn literal_words<const N: usize>(&self, sources: [u32; N]) -> usize {
        match self.generation {
            Gfx125 if sources.contains(&LITERAL_64) => 2,
            _ => usize::from(sources.contains(&LITERAL)),
        }
    }

    /// Whether the source at this bit announces a word of SDWA or DPP controls.
    fn is_extended(&self, first_bit: u32) -> bool {
        let source = self.get(first_bit, 9);
        let is_vop3 = first_bit > 0;
        match self.generation {
            Gfx9 => !is_vop3 && [SDWA, DPP[0]].contains(&source),
            Gfx10 | Gfx10_3 => !is_vop3 && (source == SDWA || DPP.contains(&source)),
            Gfx11 | Gfx12 | Gfx125 => DPP.contains(&source),
        }
    }

    /// Whether the opcode always takes a constant: `fmamk`, `fmaak` and their like, and `s_setreg_imm32`.
    fn has_constant(&self) -> bool {
        let vector_opcode = self.get(25, 6);
        match (self.format, self.generation) {
            (Format::Sopk, Gfx9) => self.get(23, 5) == 0x14,
            (Format::Sopk, Gfx10 | Gfx10_3) => self.get(23, 5) == 0x15,
            (Format::Sopk, _) => self.get(23, 5) == 0x13,
            (Format::Sop2, Gfx11 | Gfx12 | Gfx125) => matches!(self.get(23, 7), 0x45 | 0x46),
            (Format::Vop2, Gfx9) => matches!(vector_opcode, 0x17 | 0x18 | 0x24 | 0x25),
            (Format::Vop2, Gfx10) if matches!(vector_opcode, 0x20 | 0x21) => true,
            (Format::Vop2, _) => {
                matches!(vector_opcode, 0x2c | 0x2d | 0x37 | 0x38) || self.has_wide_constant()
            }
            (Format::Vopd, _) => {
                matches!(self.get(22, 4), 1 | 2) || matches!(self.get(17, 5), 1 | 2)
            }
            _ => false,
        }
    }

    /// Whether a VOP2 opcode is `v_fmamk_f64` or `v_fmaak_f64`.
    fn has_wide_constant(&self) -> bool {
        self.generation == Gfx125 && matches!(self.get(25, 6), 0x23 | 0x24)
    }

    /// The `saddr` of a flat instruction, whose blank is `null` where there is one.
    fn scalar_address(&self, first_bit: u32) -> Field {
        let blank = match self.generation {
            Gfx9 => 0,
            Gfx10 | Gfx10_3 => 0x7d,
            Gfx11 | Gfx12 | Gfx125 => 0x7c,
        };
        Field::new(first_bit, 7, blank, ALIGNED)
    }
}

impl Field {
    fn new(first_bit: u32, bits: u32, blank: u128, sample: u128) -> Self {
        Self {
            sample: sample << first_bit,
            ..Self::unused(ones(first_bit, bits), blank << first_bit)
        }
    }

    fn unused(mask: u128, blank: u128) -> Self {
        Self { mask, blank, sample: blank, negation: 0, selection: 0 }
    }

    fn register(first_bit: u32, bits: u32) -> Self {
        Self::new(first_bit, bits, 0, ALIGNED)
    }

    fn source(first_bit: u32) -> Self {
        Self::new(first_bit, 9, 0, V0 + ALIGNED)
    }

    /// A source of VOP3 or VOP3P.
    fn modified_source(index: usize) -> Self {
        let negation = 1 << (61 + index);
        let selection = 1 << (8 + index) | 1 << LOW_SELECTORS[index];
        Self { negation, selection, ..Self::source(SOURCES[index]) }
    }
}

impl Format {
    fn of(word: u32, processor: &Processor) -> Self {
        let generation = processor.generation;
        // A format is named by the word's top bits, and the longer prefixes lie inside the shorter.
        match (word >> 23, generation) {
            (0x0f8..=0x0fb, _) => Self::Vopc,
            (0x0fc..=0x0ff, _) => Self::Vop1,
            (..=0x0f7, _) => Self::Vop2,
            (0x17d, _) => Self::Sop1,
            (0x17e, _) => Self::Sopc,
            (0x17f, _) => Self::Sopp,
            (0x160..=0x17c, _) => Self::Sopk,
            (0x100..=0x15f, _) => Self::Sop2,
            (0x1a7, Gfx9) if word >> 16 == 0xd3ac && processor.matrix == Matrix::Gfx950 => {
                Self::Scaled
            }
            (0x1a7, Gfx9) => Self::Vop3p,
            (0x198, Gfx125) if matches!(word >> 16, 0xcc35 | 0xcc3a) => Self::Scaled,
            (0x198 | 0x199, Gfx10 | Gfx10_3 | Gfx11 | Gfx12 | Gfx125) => Self::Vop3p,
            (0x19a | 0x19b, Gfx11 | Gfx12) => Self::Graphics,
            (0x19e | 0x19f, Gfx125) => Self::Vopd3,
            _ => Self::of_six_bits(word >> 26, generation),
        }
    }

    fn of_six_bits(prefix: u32, generation: Generation) -> Self {
        match (prefix, generation) {
            (0x36, _) => Self::Ds,
            (0x30, Gfx9) => Self::Smem,
            (0x31, Gfx9) => Self::Graphics,
            (0x34, Gfx9) => Self::Vop3,
            (0x31, Gfx12 | Gfx125) => Self::Buffer,
            (0x34 | 0x39, Gfx12 | Gfx125) => Self::Image,
            (0x3b, Gfx12 | Gfx125) => Self::Flat,
            (0x32, Gfx11 | Gfx12 | Gfx125) => Self::Vopd,
            (0x37, _) if generation < Gfx12 => Self::Flat,
            (0x38 | 0x3a, _) if generation < Gfx12 => Self::Buffer,
            (0x3c, _) if generation < Gfx12 => Self::Image,
            (_, Gfx9) => Self::Other,
            (0x35, _) => Self::Vop3,
            (0x3d, _) => Self::Smem,
            (0x3e, _) => Self::Graphics,
            _ => Self::Other,
        }
    }
}

const fn ones(first_bit: u32, bits: u32) -> u128 {
    ((1 << bits) - 1) << first_bit
}
