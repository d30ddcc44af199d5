//! Moves LLVM's complaints about a kernel descriptor from the end of the block to their cause.

use crate::source::{Role, Statement};
use code_object::{DescriptorBlock, Directive};
use diagnostic::{Code, Diagnostic, Edit, Origin, closest};
use isa::Target;

pub const DESCRIPTOR: Code = Code {
    name: "invalid-descriptor",
    summary: "The assembler refuses a directive of an `.amdhsa_kernel` block",
    explanation: "Which directives a block may and must hold depends on the target. \
        `wavebench new` writes a block that suits it. LLVM stops at the first fault in a block, so \
        there may be more.",
};

/// Words of LLVM's message, the directive to blame, and what to try.
const CAUSES: &[(&str, &str, &str)] = &[
    ("accum_offset should be", "accum_offset", "round the number of VGPRs up to a multiple of 4"),
    (
        "accum_offset exceeds",
        "accum_offset",
        "`.amdhsa_next_free_vgpr` counts VGPRs and AGPRs together, so it cannot be less than the offset",
    ),
    (
        "accum_offset directive is required",
        "",
        "add `.amdhsa_accum_offset N`, where N is the number of VGPRs rounded up to a multiple of 4",
    ),
    (
        "next_free_vgpr directive is required",
        "",
        "add `.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr`, which the assembler counts for you",
    ),
    (
        "next_free_sgpr directive is required",
        "",
        "add `.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr`, which the assembler counts for you",
    ),
    (
        "Kernarg preload length + offset",
        "user_sgpr_kernarg_preload_length",
        "length and offset count dwords, and must fit in `.amdhsa_kernarg_size` bytes",
    ),
    (
        "user_sgpr_count smaller",
        "user_sgpr_count",
        "remove this line, and the assembler counts them",
    ),
    (
        "too many user SGPRs",
        "user_sgpr_kernarg_preload_length",
        "preload fewer dwords, or enable fewer user SGPRs",
    ),
    ("shared_vgpr_count", "shared_vgpr_count", "shared VGPRs are for wave64 on gfx10 and gfx11"),
];

/// Improves a finding that LLVM placed in, or at the end of, `block`.
pub fn explain(finding: Diagnostic, block: &DescriptorBlock, target: Target) -> Diagnostic {
    let finding = Diagnostic { code: DESCRIPTOR.name.into(), ..finding };
    if let Some((_, name, help)) = CAUSES.iter().find(|cause| finding.message.contains(cause.0)) {
        let blamed = block.directive(name).map_or(&block.span, |it| &it.span);
        let message = finding.message.replace("than than", "than").replace("Kernarg", "kernarg");
        return Diagnostic { message, ..finding }.at(blamed.clone()).with_help(*help);
    }
    let line = finding.span.as_ref().map(|span| span.line);
    let Some(directive) = block.directives.iter().find(|it| Some(it.span.line) == line) else {
        return finding;
    };
    let Directive { name: key, value, span } = directive;
    let said = finding.message.as_str();
    let message = if said.contains("does not match target id") {
        return xnack(finding, value, target);
    } else if said.starts_with("unknown .amdhsa_kernel") {
        let names: Vec<String> =
            code_object::Field::all().iter().map(|it| format!(".amdhsa_{}", it.name)).collect();
        let Some(near) = closest(key, names.iter().map(String::as_str)) else { return finding };
        let message = format!("unknown directive `{key}`; did you mean `{near}`?");
        let edit = Edit::Replace { old: key.clone(), new: near.into() };
        return Diagnostic { message, ..finding }.with_fix(
            format!("write `{near}`"),
            span.clone(),
            edit,
        );
    } else if said.contains("cannot be repeated") {
        format!("`{key}` is given twice")
    } else if let Some(reason) =
        said.strip_prefix("directive ").filter(|it| !it.contains("expression"))
    {
        let reason = reason.replace("unsupported on", "is not supported on");
        format!("`{key}` {reason}, and the target is {target}")
    } else if said.contains("out of range") {
        format!("`{key} {value}` is out of range on {target}")
    } else {
        return finding;
    };
    Diagnostic { message, ..finding }
}

/// The finding for a statement that LLVM refused, if it has no place in the block that it is in.
pub fn misplaced(statement: &Statement) -> Option<Diagnostic> {
    let head = statement.head();
    (statement.role == Role::Descriptor && !head.contains("hsa") && !head.contains('\\')).then(|| {
        let message = format!("`{head}` cannot stand inside an `.amdhsa_kernel` block");
        let help = "close the block with `.end_amdhsa_kernel`; to vary a value, `.set` it above the block";
        Diagnostic::error(&DESCRIPTOR, Origin::Assembler, message).with_help(help)
    })
}

fn xnack(finding: Diagnostic, value: &str, target: Target) -> Diagnostic {
    let needed = Target { xnack: Some(target.xnack == Some(false)), ..target };
    if !target.processor.has_xnack {
        let message = format!("{target} has no XNACK, so its mask cannot be reserved");
        return Diagnostic { message, ..finding }.with_help("remove this line");
    }
    let message =
        format!("`.amdhsa_reserve_xnack_mask {value}` needs the target {needed}, not {target}");
    let help = format!("build with `--target {needed}`, or remove this line to follow the target");
    Diagnostic { message, ..finding }.with_help(help)
}
