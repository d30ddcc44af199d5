//! The note that says where hardware may give other last bits.

use super::Context;
use diagnostic::{Code, Diagnostic, Origin, Site, listed};

pub const APPROXIMATE: Code = Code {
    name: "approximate",
    summary: "A comparison was inexact, and hardware may give other last bits than the emulator.",
    explanation: "The ISA guides bound the error of transcendentals but do not fix their bits, and \
        nobody has published how some matrix and dot instructions add: those of gfx950, sparse \
        ones, WMMA of 8-bit floats, and dot products other than `dot2` to f32 on gfx11 and gfx12. \
        Choose a `tolerance` from the arithmetic, not from the error seen here. The note appears \
        when such an instruction ran and a float buffer differs at all from its `expect`.",
};

/// The most mnemonics that the note names.
const NAMED: usize = 3;

/// What to say beside an inexact comparison, placed on the first of those that ran.
pub fn note(context: &Context) -> Option<Diagnostic> {
    let mut ran = context.code.approximations.ran().peekable();
    let first = *ran.peek()?;
    let mut names = Vec::new();
    for pc in ran {
        let name = format!("`{}`", context.program.code[pc].instruction.mnemonic);
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() > NAMED {
        names.splice(NAMED.., ["others".into()]);
    }
    let message = format!(
        "the comparison is inexact, and {} may differ from hardware in the last bits",
        listed(names)
    );
    let note = Diagnostic::note(&APPROXIMATE, Origin::Emulator, message);
    let site = Site { workgroup: [0; 3], wave: 0, lanes: 0, step: 0 };
    Some(Diagnostic { site: None, ..context.place(note, first, site) })
}
