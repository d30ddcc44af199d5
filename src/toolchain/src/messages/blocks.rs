//! Finds the block that was never opened, never closed or given twice,
//! where LLVM blames some other line.

use super::DESCRIPTOR;
use super::symbols::UNKNOWN_SIZE;
use crate::codes::{METADATA, SYNTAX};
use crate::source::{Role, Source, Statement};
use diagnostic::{Diagnostic, Origin};

/// The finding for a statement that LLVM does not know, if it starts a descriptor or metadata block
/// whose opening directive is missing or misspelt.
pub fn unopened(statement: &Statement, rest: &[Statement], said: &str) -> Option<Diagnostic> {
    let is_unknown = ["unknown directive", "unexpected token at start", "invalid instruction"];
    is_unknown
        .iter()
        .find(|it| said.starts_with(*it))
        .filter(|_| statement.role == Role::Ordinary)?;
    let edges =
        [".amdhsa_kernel", ".amdgpu_metadata", ".end_amdhsa_kernel", ".end_amdgpu_metadata"];
    let opener = rest.iter().find(|it| it.is(&edges))?.head().strip_prefix(".end_")?;
    let code = if opener == "amdhsa_kernel" { DESCRIPTOR } else { METADATA };
    let opener = format!(".{opener}");
    let head = statement.head();
    if strsim::osa_distance(head, &opener) <= 2 {
        let message = format!("unknown directive `{head}`; did you mean `{opener}`?");
        return Some(Diagnostic::error(&code, Origin::Assembler, message));
    }
    let is_inside =
        ["---", "amdhsa.", ".amdhsa_"].iter().any(|it| statement.code.trim().starts_with(it));
    let message = format!("this block needs `{opener}` above it");
    is_inside.then(|| Diagnostic::error(&code, Origin::Assembler, message))
}

/// The finding for a message with no line that is about a kernel's descriptor or size.
pub fn unplaced(source: &Source, said: &str) -> Option<Diagnostic> {
    if said.contains(UNKNOWN_SIZE) {
        let mut sizes = source.find(&[".size"]);
        let only = sizes.next().filter(|_| sizes.next().is_none());
        let message = "a `.size` must measure between two places in one section";
        let error = Diagnostic::error(&SYNTAX, Origin::Assembler, message);
        return Some(
            error
                .at(only.map(|it| source.span(it)))
                .with_help("look for a change of section inside the kernel"),
        );
    }
    let kernel = said.strip_prefix("symbol '")?.strip_suffix(".kd' is already defined")?;
    let last = source.find(&[".amdhsa_kernel"]).filter(|it| it.first_name() == kernel).last();
    let message = format!("`{kernel}` has a second `.amdhsa_kernel` block");
    Some(
        Diagnostic::error(&DESCRIPTOR, Origin::Assembler, message)
            .at(last.map(|it| source.span(it))),
    )
}

/// The first conditional that is still open at the end of its macro, or of the source.
pub fn unclosed_if(source: &Source) -> Option<&Statement> {
    let mut open: Vec<&Statement> = Vec::new();
    for statement in &source.statements {
        if statement.is(&[".macro"]) || statement.is_conditional() {
            open.push(statement);
        } else if statement.is(&[".endif", ".endm", ".endmacro"]) {
            let closed = open.pop();
            if !statement.is(&[".endif"]) && closed.is_some_and(|it| !it.is(&[".macro"])) {
                return closed;
            }
        }
    }
    open.into_iter().find(|it| !it.is(&[".macro"]))
}
