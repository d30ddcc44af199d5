//! The kinds of finding that a build raises. Most come from more than one stage of it.

use diagnostic::Code;

pub const INPUT: Code = Code {
    name: "bad-input",
    summary: "The file cannot be read, or holds nothing to build",
    explanation: "wavebench opens assembly, OpenCL, HIP and LLVM IR sources, code objects, \
        offload bundles and host binaries that embed them. The message says what this file is \
        instead, or where it is damaged.\n\n\
        Code objects before version 4 must be built again with `-mcode-object-version=5`. An \
        object built with `-fgpu-rdc` holds only bitcode, so open the program that it is linked \
        into. Code for PAL or Mesa does not open.",
};

pub const SYNTAX: Code = Code {
    name: "assembler",
    summary: "The assembler objects to a statement",
    explanation: "The objection is LLVM's. Inside a macro it is placed on the line of the macro's \
        body, and the calls that led there are listed with it.",
};

pub const PREPROCESSOR: Code = Code {
    name: "preprocessor",
    summary: "The C preprocessor objects to a line, or is needed and does not run",
    explanation: "As with clang, only a source whose name ends in a capital `.S` is preprocessed, \
        and what it names in `.include` is not. That takes clang. Anywhere else the assembler \
        would read `#if` as a comment and build both of its arms, so wavebench refuses it.",
};

pub const INCLUDE: Code = Code {
    name: "include",
    summary: "An included file is missing, or includes itself",
    explanation: "`.include` and `.incbin` look beside the file that names them, then in each `-I` \
        folder, then beside the main file or the target of a link, then in the working folder.",
};

pub const TARGET: Code = Code {
    name: "target",
    summary: "The target was assumed, overridden or not understood",
    explanation: "The target comes from `--target`, the launch file, the source's \
        `.amdgcn_target` or the local GPU, in that order. With none of them it is gfx942. LLVM \
        dropped gfx940 and gfx941: use gfx942, which has the same instructions.",
};

pub const DEFINE: Code = Code {
    name: "bad-define",
    summary: "A `-D` is not a symbol with a value, or the source overrides it",
    explanation: "In assembly, `-D NAME=VALUE` acts as `.set NAME, VALUE` before the first line. \
        A later line that gives the symbol an unrelated value would undo it, so put a default \
        between `.ifndef NAME` and `.endif`. In a `.S` or a compiled source it is a macro, and \
        `#ifndef` does the same.",
};

pub const TRUNCATED_OFFSET: Code = Code {
    name: "truncated-offset",
    summary: "A buffer instruction's offset does not fit in its 12 bits",
    explanation: "Before gfx12, LLVM drops the higher bits and says nothing, so `offset:4096` acts as \
        `offset:0`. Put the rest in the SGPR offset or in the VGPR.",
};

pub const LINK: Code = Code {
    name: "linker",
    summary: "The linker objects to the assembled code",
    explanation: "The message is that of `ld.lld -shared`, which turns the assembler's output into \
        a code object that the runtime can load.",
};

pub const TOO_LARGE: Code = Code {
    name: "build-limit",
    summary: "The build is over a limit of size, time or memory",
    explanation: "The limits are far above real kernels, so the usual cause is a `.rept` with \
        the wrong count or a macro that calls itself without end.\n\n\
        A source with its includes may have 64 MiB, 2,000,000 lines and 10,000 includes, 64 \
        deep. Macros and `.rept` may expand to 2,000,000 statements, 20 macros deep. That is \
        refused at its line before anything is expanded, unless conditions hide the count. \
        Assembling gets 30 s and 1 GiB, and compiling 10 minutes and 16 GiB. A binary may have \
        4 GiB, each unpacked bundle 1 GiB, and the code that is open at once 32 MiB.",
};

pub const NO_TOOLCHAIN: Code = Code {
    name: "no-toolchain",
    summary: "No LLVM on this machine can build for the target",
    explanation: "wavebench uses ROCm's LLVM, conda's, the system's, or the one that rustup \
        installs with Rust. `wavebench doctor` lists those that it found, and what is wrong with each.",
};

pub const CRASH: Code = Code {
    name: "llvm-crash",
    summary: "LLVM crashed on this input",
    explanation: "LLVM runs in a process of its own, so nothing is lost. No other \
        assembler is tried unasked; `--assembler` chooses one.",
};

pub const METADATA: Code = Code {
    name: "invalid-metadata",
    summary: "The metadata block is not valid YAML, lacks a key, or has a value of the wrong kind",
    explanation: "The runtime finds a kernel and its arguments through the YAML between \
        `.amdgpu_metadata` and `.end_amdgpu_metadata`. A number there may be a symbol or an \
        expression. The assembler reads `true` or `12` as a boolean or a number even in quotes: write `!str 12`.",
};

pub const UNDEFINED: Code = Code {
    name: "undefined-symbol",
    summary: "A name is used and never defined",
    explanation: "The assembler takes any unknown word in an operand for a symbol that will be \
        defined later, so a mistyped register gets as far as the linker.",
};
