//! For tests: makes one mistake in a correct kernel, and holds the findings against what is expected.

use crate::{Options, analyse};
use diagnostic::testing::assert_quoted;
use diagnostic::{Code, Diagnostic, apply_fixes};
use toolchain::testing::assemble;

/// Three preloaded arguments with a fallback entry, one loaded, LDS and AGPRs, for gfx942.
pub const SCALE: &str = include_str!("../../../../tests/cases/scale/good.s");

/// Three loaded arguments and no preloading, for gfx942.
pub const PLAIN: &str = include_str!("../../../../tests/cases/kernarg_missing_arg/good.s");

/// `source` with each `(old, new)` replaced once.
#[track_caller]
pub fn edited(source: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(source.to_owned(), |source, (old, new)| {
        assert!(source.contains(old), "no `{old}` to replace");
        source.replacen(old, new, 1)
    })
}

/// [`PLAIN`] for a target with no AGPRs. From gfx10 on it runs waves of 32.
pub fn plain_for(target: &str) -> String {
    let source = edited(PLAIN, &[("gfx942", target), (".amdhsa_accum_offset 8", "")]);
    match target.len() {
        ..7 => source,
        _ => edited(&source, &[("size: 64", "size: 32"), ("v_add_u32", "v_add_nc_u32")]),
    }
}

fn findings(codes: &[Code], source: &str) -> Vec<Diagnostic> {
    let program = assemble(source);
    let kernels = program.object.kernels.iter();
    let all = kernels.flat_map(|kernel| analyse(&program, kernel, &Options::default()).diagnostics);
    all.filter(|finding| codes.iter().any(|code| code.name == finding.code)).collect()
}

/// Expects one finding of these kinds, as [`assert_quoted`] does. If that names a fix, applying the
/// fixes must leave no finding.
#[track_caller]
pub fn check(codes: &[Code], source: &str, edits: &[(&str, &str)], expected: &str) {
    let mut source = edited(source, edits);
    let found = findings(codes, &source);
    assert_quoted(&source, &found, expected);
    if expected.contains("fix:") {
        let mut left = found;
        for _ in 0..3 {
            let Some(finding) = left.first() else { return };
            source = apply_fixes(&source, [finding.fix.as_ref().expect("a fix")]).unwrap();
            left = findings(codes, &source);
        }
        assert!(left.is_empty(), "{left:#?}\n{source}");
    }
}
