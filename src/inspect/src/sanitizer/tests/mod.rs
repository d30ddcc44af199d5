//! Small kernels with what the sanitizer should say of them.
//!
//! Findings are marked under their lines, as [`diagnostic::testing`] describes. A kernel is written
//! for gfx9. It starts with `data` in `s[0:1]`, 4096 bytes of LDS and `v1 = 4 * v0`, and has two
//! waves unless it says otherwise.

mod barriers;
mod bounds;
mod global;
mod packets;
mod races;
mod stretches;
mod undefined;
mod waits;

use diagnostic::Diagnostic;
use diagnostic::testing::assert_marked;
use emulator::testing::Case;

/// One of each generation, and each wave size.
const TARGETS: [&str; 4] = ["gfx942", "gfx1030 wave64", "gfx1100", "gfx1201"];

/// Checks a kernel on every generation.
#[track_caller]
fn everywhere(body: &str) {
    for target in TARGETS {
        expect(&case(target, body));
    }
}

/// Checks a kernel on one target, and gives its findings.
#[track_caller]
fn on(target: &str, body: &str) -> Vec<Diagnostic> {
    expect(&case(target, body))
}

fn case(target: &str, body: &str) -> Case {
    let mut body = format!("s_waitcnt lgkmcnt(0)\nv_lshlrev_b32 v1, 2, v0\n{body}");
    let is_wave32 = target.starts_with("gfx1") && !target.ends_with("wave64");
    let is_gfx12 = target.starts_with("gfx12");
    let spellings = [
        (target.starts_with("gfx1"), "v_add_u32", "v_add_nc_u32"),
        (is_gfx12, "s_waitcnt vmcnt", "s_wait_loadcnt "),
        (target == "gfx1250", "s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0"),
        (is_wave32, "u32 vcc,", "u32 vcc_lo,"),
        (is_wave32, "v0, vcc", "v0, vcc_lo"),
    ];
    for (_, gfx9, own) in spellings.into_iter().filter(|it| it.0) {
        body = body.replace(gfx9, own);
    }
    if is_gfx12 {
        body = split_barriers(&body);
    }
    let mut case = Case::with(target, &body, "", ".private_segment_fixed_size: 16");
    case.dispatch.workgroup[0] *= 2;
    case.options.sanitize = true;
    case
}

/// Gives each `s_barrier` its gfx12 form. A mark under it stays with the signal.
fn split_barriers(body: &str) -> String {
    let mut lines = body.lines().peekable();
    let mut split = Vec::new();
    while let Some(line) = lines.next() {
        if line.trim() != "s_barrier" {
            split.push(line);
            continue;
        }
        split.push("s_barrier_signal -1");
        split.extend(lines.next_if(|next| next.contains("//^")));
        split.push("s_barrier_wait -1");
    }
    split.join("\n")
}

#[track_caller]
fn expect(case: &Case) -> Vec<Diagnostic> {
    let mut findings = crate::testing::run(case).diagnostics;
    findings.sort_by_key(|it| it.span.clone());
    assert_marked(&case.source, &findings);
    findings
}
