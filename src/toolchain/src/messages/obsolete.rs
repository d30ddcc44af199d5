//! Recognises text that looks like assembly but that no current LLVM builds.

use crate::codes::INPUT;
use crate::source::Statement;
use code_object::SourceFile;
use diagnostic::{Code, Diagnostic, Origin, Span};

pub const VERSION_2: Code = Code {
    name: "code-object-v2",
    summary: "The source uses the directives of code object version 2",
    explanation: "LLVM 18 and ROCm 6 dropped them. The instructions can stay as they are. Replace \
        `.amd_kernel_code_t` with an `.amdhsa_kernel` block, and the metadata with an \
        `.amdgpu_metadata` block; `wavebench new` writes both for a signature.",
};

pub const LISTING: Code = Code {
    name: "objdump-listing",
    summary: "The file is a disassembler's listing, not a source",
    explanation: "A listing has lost the kernel's descriptor, metadata and constant data. \
        `wavebench disasm` on the binary that it came from writes a source that builds.",
};

const VERSION_2_DIRECTIVES: &[&str] = &[
    ".hsa_code_object_version",
    ".hsa_code_object_isa",
    ".amdgpu_hsa_kernel",
    ".amd_kernel_code_t",
    ".amd_amdgpu_hsa_metadata",
    ".amd_amdgpu_isa",
    ".amdgpu_code_object_metadata",
    ".hsatext",
];

/// How far into a file a listing's heading can be.
const HEADING_LINES: usize = 20;

/// The finding for a statement that LLVM refused, if it belongs to code object version 2.
pub fn version_2(statement: &Statement) -> Option<Diagnostic> {
    let message =
        || format!("`{}` is from code object version 2, which LLVM has dropped", statement.head());
    let help = "keep the instructions, and take the `.amdhsa_kernel` and `.amdgpu_metadata` blocks \
        from `wavebench new`";
    let finding = || Diagnostic::error(&VERSION_2, Origin::Assembler, message()).with_help(help);
    statement.is(VERSION_2_DIRECTIVES).then(finding)
}

/// The finding for a file that did not assemble, if `objdump` wrote it.
pub fn listing(file: &SourceFile) -> Option<Diagnostic> {
    let is_heading = |line: &str| {
        let (address, rest) = line.split_once(' ').unwrap_or_default();
        let is_symbol =
            address.len() == 16 && u64::from_str_radix(address, 16).is_ok() && rest.ends_with(':');
        let is_comment =
            line.trim_start().starts_with([';', '#']) || line.trim_start().starts_with("//");
        is_symbol
            || line.starts_with("Disassembly of section")
            || !is_comment && line.contains("file format elf64-amdgpu")
    };
    let index = file.lines().take(HEADING_LINES).position(is_heading)?;
    let message = "this is an `objdump` listing, which has no kernel descriptor or metadata";
    let help =
        "open the binary itself, or turn it into source with `wavebench disasm BINARY -o k.s`";
    let finding = Diagnostic::error(&LISTING, Origin::Assembler, message).with_help(help);
    Some(finding.at(Span::line(file.path.clone(), index as u32 + 1)))
}

/// The finding for a file that did not assemble, if it is a launch file.
pub fn launch_file(file: &SourceFile) -> Option<Diagnostic> {
    let index = file.lines().position(|line| line.starts_with("launches:"))?;
    let message = "this is a launch file, not a kernel";
    let finding = Diagnostic::blocked(&INPUT, Origin::Assembler, message)
        .with_help("open the source that it belongs to; `--launch` names a launch file");
    Some(finding.at(Span::line(file.path.clone(), index as u32 + 1)))
}
