//! The words that a source may use on a target, for completion.

use std::collections::BTreeMap;

use super::Toolchain;
use base::Cancel;
use code_object::CodeObject;
use isa::opcodes::{Probe, beyond_probes, every_opcode};
use isa::{Instruction, Target, Unit};

/// The directives that kernels use outside their descriptors.
#[rustfmt::skip]
pub const DIRECTIVES: &[&str] = &[
    ".amdgcn_target", ".amdhsa_code_object_version", ".amdhsa_kernel", ".end_amdhsa_kernel",
    ".amdgpu_metadata", ".end_amdgpu_metadata", ".text", ".rodata", ".data", ".section", ".globl",
    ".protected", ".type", ".size", ".p2align", ".set", ".equ", ".include", ".incbin", ".macro", ".endm",
    ".rept", ".irp", ".endr", ".if", ".ifdef", ".ifndef", ".elseif", ".else", ".endif", ".error",
    ".byte", ".short", ".long", ".quad", ".float", ".fill", ".zero",
];

impl Toolchain {
    /// An instruction of each mnemonic that LLVM knows for a target, by that mnemonic.
    pub fn mnemonics(&mut self, target: Target, cancel: &Cancel) -> BTreeMap<String, Instruction> {
        let mut decode = |probes: &[Probe]| {
            let bytes = probes
                .iter()
                .flat_map(|(first, rest)| [&first.to_le_bytes()[..], &rest.to_le_bytes()].concat());
            let program =
                self.decode(CodeObject::of_code(target, 0, bytes.collect()), cancel).program;
            Vec::from_iter(
                program.iter().flat_map(|it| &it.code).map(|it| (*it.instruction).clone()),
            )
        };
        let probes = every_opcode(target.processor, &mut decode);
        let scaled = beyond_probes(target.processor)
            .iter()
            .map(|it| Instruction::parse(it, &[], target.processor, 64));
        let all = decode(&probes).into_iter().chain(scaled);
        // The second half of a pair may be any of the dual instructions.
        let each = all.map(|mut it| it.dual.take().map_or(it, |second| *second));
        each.filter(|it| it.unit() != Unit::Invalid)
            .map(|it| (it.mnemonic.to_string(), it))
            .collect()
    }
}
