//! Mistakes in a launch file.

use base::yaml::Format;
use diagnostic::{Code, Diagnostic, Origin, Span};

pub const BAD_LAUNCH_FILE: Code = Code {
    name: "bad-launch-file",
    summary: "The launch file, or a data file that it names, cannot be used.",
    explanation: "Nothing is launched from an entry with a mistake in it, and an unknown key is \
        a mistake, so that a misspelt `expect` cannot pass for a check. \
        `docs/reference/launch-file.md` lists the keys, the types and the functions.\n\n\
        The file may have 8 MiB, 1,024 launches and 4,096 arguments in each. A launch may have \
        64 KiB of kernargs and 4 GiB of buffers, and needs about four times its buffers in free \
        memory. An expression may have 2,000 tokens, and take 10^10 steps over a whole buffer, \
        which a 2048^3 matrix product fits, or as long as `--timeout`.",
};

/// What HIP, OpenCL and NumPy call our keys.
const SYNONYMS: [(&str, &str); 8] = [
    ("block", "workgroup"),
    ("threads", "workgroup"),
    ("blocks", "grid"),
    ("shared", "lds"),
    ("size", "count"),
    ("length", "count"),
    ("atol", "abs"),
    ("rtol", "rel"),
];

pub static FORMAT: Format = Format {
    mistake: |message| Diagnostic::blocked(&BAD_LAUNCH_FILE, Origin::Launch, message),
    synonyms: &SYNONYMS,
    expression_keys: &["expect", "fill"],
};

/// The finding for one.
pub fn mistake(span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
    FORMAT.error(span, message)
}
