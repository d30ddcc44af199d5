//! Words that between them hold every opcode of a target, for a disassembler to name.

use std::collections::HashSet;

use super::Generation::{self, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12, Gfx125};
use super::{Instruction, Processor};

/// An encoding format, with some operands that each of its opcodes might accept.
struct Format {
    generations: &'static [Generation],
    /// The first word with an opcode of zero, for each choice of operands.
    first: &'static [u32],
    opcode_shift: u32,
    opcodes: u32,
    /// Likewise the words after it.
    rest: &'static [u64],
}

const ALL: &[Generation] = &[Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12, Gfx125];
const RDNA: &[Generation] = &[Gfx10, Gfx10_3, Gfx11, Gfx12, Gfx125];
const GFX12: &[Generation] = &[Gfx12, Gfx125];
const RDNA_1_2: &[Generation] = &[Gfx10, Gfx10_3];
const RDNA_1_3: &[Generation] = &[Gfx10, Gfx10_3, Gfx11];

/// Two `s_nop`, to follow an instruction that may or may not take more words.
pub const NOPS: u64 = 0xbf80_0000_bf80_0000;

/// The three sources of VOP3 and VOP3P. VGPRs start at 256.
const fn sources(a: u64, b: u64, c: u64) -> u64 {
    NOPS << 32 | c << 18 | b << 9 | a
}

const VOP3: &[u64] =
    &[sources(288, 320, 352), sources(288, 320, 0), sources(288, 0, 0), sources(4, 0, 0)];
const VOP3P: &[u64] =
    &[sources(288, 320, 352) | 3 << 27, sources(288, 320, 352), sources(288, 320, 0) | 3 << 27];

const fn format(
    generations: &'static [Generation],
    first: &'static [u32],
    opcode_shift: u32,
    opcodes: u32,
    rest: &'static [u64],
) -> Format {
    Format { generations, first, opcode_shift, opcodes, rest }
}

#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format(ALL, &[0x8000_0000], 23, 0x7d, &[NOPS]),                                        // SOP2, SOPK
    format(ALL, &[0xbe80_0000, 0xbe80_0080], 8, 256, &[NOPS]),                             // SOP1
    format(ALL, &[0xbf00_0000], 16, 256, &[NOPS]),                                         // SOPC, SOPP
    format(ALL, &[0x0001_2120], 25, 62, &[NOPS]),                                          // VOP2
    format(ALL, &[0x7e00_0120, 0x7e00_0000], 9, 128, &[NOPS]),                             // VOP1
    format(ALL, &[0x7c00_8120], 17, 256, &[NOPS]),                                         // VOPC
    format(&[Gfx9], &[0xd1c0_0000], 16, 256, VOP3),
    format(RDNA, &[0xd540_0000], 16, 0x260, VOP3),
    format(&[Gfx9], &[0xd380_4080, 0xd380_0080, 0xd380_8080], 16, 128, VOP3P),
    format(&[Gfx10, Gfx10_3, Gfx11, Gfx12], &[0xcc00_4080], 16, 128, VOP3P),
    format(&[Gfx125], &[0xcc00_4080], 16, 0x33, VOP3P),
    // LLVM may crash on a WMMA with a source that is no VGPR, or on opcode 0x33 with a format that is none.
    format(&[Gfx125], &[0xcc33_0080], 16, 0x5d, &[const { VOP3P[1] }]),
    format(&[Gfx125], &[0xcc34_4080], 16, 0x5c, &[const { VOP3P[0] }]),
    format(&[Gfx11, Gfx12, Gfx125], &[0xca00_0120], 17, 32, &[NOPS << 32 | 0x080a_0121]),  // VOPD
    format(&[Gfx9], &[0xc002_0000, 0xc000_0000], 18, 256, &[0]),                           // SMEM
    format(RDNA_1_3, &[0xf400_0000], 18, 64, &[0]),
    format(GFX12, &[0xf400_0000], 13, 64, &[0]),
    format(&[Gfx9], &[0xd800_0000, 0xd801_0000], 17, 256, &[0]),                           // DS
    format(RDNA, &[0xd800_0000, 0xd802_0000], 18, 256, &[0]),
    format(&[Gfx9], &[0xdc00_0000, 0xdc00_4000, 0xdc00_8000], 18, 128, &[0]),              // FLAT
    format(RDNA_1_2, &[0xdc00_0000, 0xdc00_4000, 0xdc00_8000], 18, 128, &[0x7d_0000]),
    format(&[Gfx11], &[0xdc00_0000, 0xdc01_0000, 0xdc02_0000, 0xdc02_4000], 18, 128, &[0x7c_0000]),
    format(GFX12, &[0xec00_007c, 0xed00_007c, 0xee00_007c], 14, 128, &[0]),
    format(&[Gfx9, Gfx10, Gfx10_3, Gfx11], &[0xe000_0000], 18, 256, &[0]),                 // MUBUF
    format(&[Gfx9, Gfx11], &[0xeba0_0000, 0xe8b0_0000], 15, 16, &[0]),                     // MTBUF, of f32
    format(RDNA_1_2, &[0xe8b0_0000], 16, 8, &[0, 1 << 21]),
    format(GFX12, &[0xc400_007c], 14, 256, &[22 << 23]),
];

/// An instruction's first word, and the two after it.
pub type Probe = (u32, u64);

/// The instructions that no probe gives: those with two opcodes, and the tensor copies.
pub fn beyond_probes(processor: &Processor) -> &'static [&'static str] {
    const GFX950: [&str; 2] = [
        "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3], v16, v17",
        "v_mfma_scale_f32_32x32x64_f8f6f4 a[0:15], v[0:7], v[8:15], a[0:15], v16, v17",
    ];
    const GFX1250: [&str; 6] = [
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v40, v42",
        "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v[40:41], v[42:43]",
        "v_wmma_scale_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15], v40, v42",
        "v_wmma_scale16_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15], v[40:41], v[42:43]",
        "tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[16:19]",
        "tensor_store_from_lds s[0:3], s[4:11], s[12:15], s[16:19]",
    ];
    match (processor.matrix, processor.generation) {
        (super::Matrix::Gfx950, _) => &GFX950,
        (_, Gfx125) => &GFX1250,
        _ => &[],
    }
}

/// Each other opcode, with each choice of operands. `decode` gives the instructions among some of them.
pub fn every_opcode(
    processor: &Processor,
    mut decode: impl FnMut(&[Probe]) -> Vec<Instruction>,
) -> Vec<Probe> {
    let mut all = Vec::new();
    for format in FORMATS.iter().filter(|format| format.generations.contains(&processor.generation))
    {
        let opcodes = (0..format.opcodes).map(|opcode| opcode << format.opcode_shift);
        let mut firsts: Vec<u32> = opcodes
            .flat_map(|opcode| format.first.iter().map(move |first| first + opcode))
            .collect();
        for &rest in format.rest {
            let tried: Vec<Probe> = firsts.iter().map(|&first| (first, rest)).collect();
            // A source of 0 is `s0`, and LLVM crashes on that for an operand of 192 or 1024 bits.
            // So an opcode that has taken so many VGPRs is tried with nothing else.
            if [VOP3, VOP3P].contains(&format.rest) {
                let wide = decode(&tried)
                    .into_iter()
                    .filter(|it| it.reads.iter().any(|read| read.count >= 6));
                let wide: HashSet<u32> = wide.map(|it| it.words[0]).collect();
                firsts.retain(|first| !wide.contains(first));
            }
            all.extend(tried);
        }
    }
    all
}
