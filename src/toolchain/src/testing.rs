//! Assembly for unit tests, with no worker and no files.

#![allow(clippy::unwrap_used)]

use std::sync::{Mutex, PoisonError};

use super::{Built, Choice, Job, Toolchain};
use base::Cancel;
use code_object::Program;
use isa::{Feature, Target};

/// Lends the tests' toolchain, which uses the in-process assembler.
pub fn with_toolchain<T>(work: impl FnOnce(&mut Toolchain) -> T) -> T {
    static TOOLCHAIN: Mutex<Option<Toolchain>> = Mutex::new(None);
    let mut toolchain = TOOLCHAIN.lock().unwrap_or_else(PoisonError::into_inner);
    work(toolchain.get_or_insert_with(|| Toolchain::new(Choice::InProcess)))
}

/// Builds a job.
pub fn build_job(job: &Job) -> Built {
    with_toolchain(|toolchain| toolchain.build(job, &mut || None, &Cancel::default()))
}

/// Builds `source` as the file `k.s`.
pub fn build(source: &str) -> Built {
    build_job(&Job { path: "k.s".into(), contents: Some(source.into()), ..Job::default() })
}

/// The program of a source that must assemble.
#[track_caller]
pub fn assemble(source: &str) -> Program {
    let Built { program, diagnostics, .. } = build(source);
    let said = |it: &diagnostic::Diagnostic| format!("{:?}: {}\n", it.span, it.message);
    program
        .unwrap_or_else(|| panic!("{}\n{source}", diagnostics.iter().map(said).collect::<String>()))
}

/// A whole source around `body`, whose lines keep their numbers. Nothing is added to its code,
/// not even `s_endpgm`.
///
/// The kernel `k` has the kernarg pointer in `s[0:1]`, 64 bytes of kernargs with no `.args`, the
/// workgroup's x id in `s2`, 128 VGPRs (and as many AGPRs), 96 SGPRs and 4 KiB of LDS.
pub fn kernel(target: &str, body: &str) -> String {
    kernel_with(target, body, "", "")
}

/// Like [`kernel`], with lines that add to or replace those of its descriptor (such as
/// `.amdhsa_wavefront_size32 0`) and of its metadata (such as `.args: [...]`).
pub fn kernel_with(target: &str, body: &str, directives: &str, keys: &str) -> String {
    let processor = target.parse::<Target>().unwrap().processor;
    let (vgprs, accum_offset) = if processor.has(Feature::UnifiedVgprs) {
        (256, ".amdhsa_accum_offset 128")
    } else {
        (128, "")
    };
    let wave64 = !processor.has(Feature::Wave32) || directives.contains("size32 0");
    let descriptor = merged(
        &format!(
            ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 64\n\
             .amdhsa_group_segment_fixed_size 4096\n.amdhsa_float_denorm_mode_32 3\n\
             .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 96\n{accum_offset}"
        ),
        directives,
    );
    let metadata = merged(
        &format!(
            ".symbol: k.kd\n.kernarg_segment_size: 64\n.kernarg_segment_align: 8\n\
             .group_segment_fixed_size: 4096\n.private_segment_fixed_size: 0\n\
             .wavefront_size: {}\n.sgpr_count: 102\n.vgpr_count: {vgprs}\n\
             .max_flat_workgroup_size: 1024",
            if wave64 { 64 } else { 32 }
        ),
        keys,
    );
    format!(
        "k: {body}\n.text\n.p2align 8, 0, 1\n.globl k\n.type k,@function\n\
         .amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n{descriptor}.end_amdhsa_kernel\n\
         .amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - .name: k\n\
         {metadata}...\n.end_amdgpu_metadata\n"
    )
}

/// The lines of `changes`, after those of `defaults` whose first word it does not repeat.
fn merged(defaults: &str, changes: &str) -> String {
    let key = |line: &str| line.split_whitespace().next().map(str::to_owned);
    let kept = defaults.lines().filter(|line| !changes.lines().any(|it| key(it) == key(line)));
    kept.chain(changes.lines()).map(|line| format!("    {line}\n")).collect()
}
