//! Every kind of finding that a build raises.

use super::codes::{
    CRASH, DEFINE, INCLUDE, INPUT, LINK, METADATA, NO_TOOLCHAIN, PREPROCESSOR, SYNTAX, TARGET,
    TOO_LARGE, TRUNCATED_OFFSET, UNDEFINED,
};
use super::compile::COMPILER;
use super::disasm::ROUND_TRIP;
use super::messages::{ABSOLUTE, DESCRIPTOR, LISTING, VERSION_2};
use diagnostic::Code;

pub const CODES: &[Code] = &[
    INPUT,
    SYNTAX,
    COMPILER,
    PREPROCESSOR,
    DESCRIPTOR,
    METADATA,
    UNDEFINED,
    ABSOLUTE,
    TRUNCATED_OFFSET,
    VERSION_2,
    LISTING,
    INCLUDE,
    TARGET,
    DEFINE,
    LINK,
    TOO_LARGE,
    NO_TOOLCHAIN,
    CRASH,
    ROUND_TRIP,
];
