//! States the rule behind an error that LLVM names but does not explain.

use crate::assembler::Settings;
use diagnostic::Diagnostic;
use isa::{Feature, Register};

const INLINE_CONSTANTS: &str = "-16 to 64, ±0.5, ±1.0, ±2.0 and ±4.0";
/// Before gfx10, the last four are `flat_scratch` and `xnack_mask`.
const GFX9_SGPRS: u16 = Register::SGPRS - 4;

/// How the mnemonics start that only some generations have, and what the others do instead.
const GENERATIONS: [(&str, &str); 8] = [
    (
        "s_wait_",
        "`s_wait_loadcnt` and its kin came with gfx12; before that, write `s_waitcnt vmcnt(N)` or `lgkmcnt(N)`",
    ),
    (
        "s_waitcnt_",
        "gfx10 and gfx11 have this; gfx9 counts stores in `vmcnt`, and gfx12 has `s_wait_storecnt`",
    ),
    (
        "s_barrier",
        "gfx12 has `s_barrier_signal -1` and `s_barrier_wait -1`, and earlier targets `s_barrier`",
    ),
    (
        "v_mfma_",
        "MFMA is for gfx908, gfx90a, gfx942 and gfx950, each with its own shapes and types; gfx11 and later have WMMA",
    ),
    (
        "v_wmma_",
        "WMMA is for gfx11 and later, each with its own shapes and types; gfx908 to gfx950 have MFMA",
    ),
    ("v_accvgpr_", "only gfx908, gfx90a, gfx942 and gfx950 have AGPRs"),
    ("v_dual_", "dual instructions are for gfx11 and later, in wave32"),
    ("s_delay_alu", "this hint came with gfx11, and other targets need nothing in its place"),
];

/// Adds the rule to a finding that has LLVM's words about `code`.
pub fn explain(finding: Diagnostic, code: &str, settings: Settings) -> Diagnostic {
    let target = settings.target;
    let allocates_sgprs = target.has(Feature::AllocatedSgprs);
    let said = finding.message.as_str();
    let (message, help) = if said == "invalid register alignment" {
        let rule =
            "a pair of SGPRs starts on an even register, and a longer tuple on a multiple of 4";
        (format!("this tuple is misaligned: {rule}"), None)
    } else if said == "register index is out of range" || said.contains("register not available") {
        let last = if allocates_sgprs { GFX9_SGPRS } else { Register::SGPRS } - 1;
        (format!("{said}; the VGPRs end at v255, and the SGPRs at s{last}"), None)
    } else if said.contains("constant bus") {
        let most = if allocates_sgprs {
            "one SGPR or literal"
        } else {
            "two SGPRs or literals, or one in a 64-bit shift"
        };
        let message = format!(
            "this is over the constant bus limit: on {target}, a vector instruction reads at most {most}"
        );
        (
            message,
            Some(
                "copy one to a VGPR first; `vcc` counts too, and a repeated SGPR counts once"
                    .into(),
            ),
        )
    } else if said == "literal operands are not supported" {
        let message = format!(
            "on {target}, only the first source of a 32-bit encoding (VOP1, VOP2, VOPC) can be a literal"
        );
        (message, Some(format!("put the number in a register first; {INLINE_CONSTANTS} need none")))
    } else if said.starts_with("only one unique literal") {
        let help = format!("put one in a register first; {INLINE_CONSTANTS} are not literals");
        ("an instruction has room for one literal, and this has two".into(), Some(help))
    } else if let Some((least, most)) = offset_range(said) {
        let message = format!("this offset is out of range: {said}, from {least} to {most}");
        (message, Some("add the rest to the address".into()))
    } else if said.starts_with("invalid offset0") || said.starts_with("invalid offset1") {
        let help = "they count elements, not bytes; the `st64` forms count 64 at a time";
        ("`offset0` and `offset1` go from 0 to 255".into(), Some(help.into()))
    } else if said.starts_with("instruction not supported")
        || said.starts_with("instruction requires")
    {
        let mut rules = GENERATIONS.iter().filter(|(start, _)| code.starts_with(start));
        (said.into(), rules.next().map(|(_, rule)| rule.to_string()))
    } else {
        return finding;
    };
    Diagnostic { message, help, ..finding }
}

/// The range that a message such as "expected a 13-bit signed offset" stands for.
fn offset_range(said: &str) -> Option<(i64, i64)> {
    let (bits, kind) = said.strip_prefix("expected a ")?.split_once("-bit ")?;
    let count = 1_i64 << bits.parse::<u32>().ok().filter(|bits| (1..=32).contains(bits))?;
    let is_signed = kind.starts_with("signed");
    kind.contains("offset").then_some(if is_signed {
        (-count / 2, count / 2 - 1)
    } else {
        (0, count - 1)
    })
}
