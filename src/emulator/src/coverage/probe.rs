//! Finds every instruction that a target has, by having LLVM disassemble every opcode.

use std::fmt::Write;

use code_object::Program;
use isa::Target;
use isa::opcodes::{NOPS, Probe, beyond_probes, every_opcode};
use toolchain::testing::{assemble, kernel_with};

fn encodings(target: &str, wave_size: u32) -> impl Iterator<Item = Probe> {
    let decode = |probes: &[Probe]| {
        let program = kernel_of(target, wave_size, probes.iter().copied());
        program.code.iter().map(|it| (*it.instruction).clone()).collect()
    };
    every_opcode(target.parse::<Target>().unwrap().processor, decode).into_iter()
}

fn kernel_of(target: &str, wave_size: u32, encodings: impl Iterator<Item = Probe>) -> Program {
    let mut body = beyond_probes(target.parse::<Target>().unwrap().processor).join("\n") + "\n";
    for (first, rest) in encodings {
        writeln!(body, ".long {first}, {}, {}", rest as u32, rest >> 32).unwrap();
        // A scalar opcode may set the high bits of the VGPR numbers for all that follows.
        if target == "gfx1250" && first >> 30 == 0b10 {
            body += "s_set_vgpr_msb 0\n";
        }
    }
    let is_rdna = !target.starts_with("gfx9");
    let directives = if is_rdna && wave_size == 64 { ".amdhsa_wavefront_size32 0" } else { "" };
    assemble(&kernel_with(target, &(body + "s_endpgm"), directives, ""))
}

/// A kernel that holds every instruction of a target at least once, among words that are none.
pub fn every_instruction(target: &str, wave_size: u32) -> Program {
    kernel_of(target, wave_size, encodings(target, wave_size))
}

/// A kernel of the vector opcodes with random modifiers. LLVM sorts out which of them make sense.
pub fn with_modifiers(target: &str, wave_size: u32, random: &mut dyn FnMut() -> u32) -> Program {
    /// The values of a first source that announce a word of SDWA or DPP controls.
    const SDWA: u32 = 0xf9;
    const DPP: u32 = 0xfa;
    const DPP_CONTROLS: [u32; 6] = [0x1b, 0x101, 0x11f, 0x125, 0x140, 0x153];
    let modified = encodings(target, wave_size).filter_map(|(first, rest)| {
        let any = random();
        let sparse = random() & random();
        let extended =
            |marker: u32, word: u32| (first & !0x1ff | marker, NOPS << 32 | u64::from(word | 32));
        Some(match first >> 26 {
            // VOP1, VOP2 and VOPC. Each selector of SDWA has seven values, and `dst_unused` has three.
            0..0x20 if any.is_multiple_of(2) && !target.starts_with("gfx12") => {
                let selectors =
                    [8, 16, 24].map(|shift| (random() % 7) << shift).iter().sum::<u32>();
                extended(SDWA, selectors | (any % 3) << 11 | sparse & 0x3838_2000 & random())
            }
            0..0x20 => extended(
                DPP,
                DPP_CONTROLS[any as usize / 2 % 6] << 8
                    | any & 0xff08_0000
                    | sparse & 0x30_0000 & random(),
            ),
            // VOP3 and VOP3P: `abs`, `op_sel` and `clamp`, then `omod` and `neg`.
            0x33..=0x35 => {
                (first ^ sparse & 0xff00, rest ^ u64::from(any & random() & 0xf800_0000))
            }
            _ => return None,
        })
    });
    kernel_of(target, wave_size, modified)
}
