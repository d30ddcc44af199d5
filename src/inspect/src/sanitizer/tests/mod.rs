//! Small kernels with what the sanitizer should say of them.
//!
//! A line that should draw a finding ends in `//! severity code: words`, and no other line may draw
//! one. A kernel is written for gfx9. It starts with `data` in `s[0:1]`, 4096 bytes of LDS and
//! `v1 = 4 * v0`, and has two waves unless it says otherwise.

mod bounds;
mod packets;
mod races;
mod undefined;
mod waits;

use diagnostic::Diagnostic;
use emulator::testing::Case;

/// One of each generation, and each wave size.
const TARGETS: [&str; 4] = ["gfx942", "gfx1030 wave64", "gfx1100", "gfx1201"];

/// Checks a kernel on every generation.
#[track_caller]
fn everywhere(body: &str) {
    for target in TARGETS {
        expect(&case(target, body), body);
    }
}

/// Checks a kernel on one target, and gives its findings.
#[track_caller]
fn on(target: &str, body: &str) -> Vec<Diagnostic> {
    expect(&case(target, body), body)
}

fn case(target: &str, body: &str) -> Case {
    let mut body = format!("s_waitcnt lgkmcnt(0)\nv_lshlrev_b32 v1, 2, v0\n{body}");
    let is_wave32 = target.starts_with("gfx1") && !target.ends_with("wave64");
    let is_gfx12 = target.starts_with("gfx12");
    let spellings = [
        (target.starts_with("gfx1"), "v_add_u32", "v_add_nc_u32"),
        (is_gfx12, "s_waitcnt vmcnt", "s_wait_loadcnt "),
        (is_wave32, "u32 vcc,", "u32 vcc_lo,"),
        (is_wave32, "v0, vcc", "v0, vcc_lo"),
    ];
    for (_, gfx9, own) in spellings.into_iter().filter(|it| it.0) {
        body = body.replace(gfx9, own);
    }
    let split = |line: &str| match line.split("//").next().map(str::trim) {
        Some("s_barrier") if is_gfx12 => {
            line.replacen("s_barrier", "s_barrier_signal -1", 1) + "\ns_barrier_wait -1\n"
        }
        _ => format!("{line}\n"),
    };
    let body: String = body.lines().map(split).collect();
    let mut case = Case::with(target, &body, "", ".private_segment_fixed_size: 16");
    case.dispatch.workgroup[0] *= 2;
    case.options.sanitize = true;
    case
}

#[track_caller]
fn expect(case: &Case, body: &str) -> Vec<Diagnostic> {
    let mut findings = crate::testing::run(case).diagnostics;
    let target = &case.program.object.target;
    findings.sort_by_key(|it| it.span.clone());
    let text = |it: &Diagnostic| case.program.source.text(it.span.as_ref().unwrap()).unwrap();
    let expected = body.lines().filter(|line| line.contains("//!")).count();
    assert_eq!(findings.len(), expected, "on {target}: {findings:#?}");
    for finding in &findings {
        let claim = text(finding).split_once("//! ").and_then(|it| it.1.split_once(": "));
        let (kind, words) = claim.unwrap_or_else(|| panic!("on {target}: {finding:#?}"));
        assert_eq!(format!("{} {}", finding.severity.name(), finding.code), kind, "on {target}");
        let says = format!("{} ×{}", finding.message, finding.count);
        assert!(words.split(" ... ").all(|it| says.contains(it)), "on {target}: {says}");
    }
    findings
}
