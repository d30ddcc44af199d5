//! The self-test's cases as one source and its launch file.

use super::cases::Case;
use isa::{Counter, Feature, Processor};
use launch::Element;

const LDS_BYTES: u32 = 256;

const LOAD_ARGUMENTS: &str = "s_load_dwordx2 s[2:3], s[0:1], 0; s_load_dwordx2 s[4:5], s[0:1], 8; \
    s_load_dwordx2 s[6:7], s[0:1], 16; s_load_dwordx2 s[8:9], s[0:1], 24; wait_for_all";
const LOAD_INPUTS: &str = "v_lshlrev_b32 v1, 2, v0; global_load_dword v4, v1, s[4:5]; \
    global_load_dword v5, v1, s[6:7]; global_load_dword v6, v1, s[8:9]; wait_for_all";
const STORE_RESULT: &str = "wait_for_all; global_store_dword v1, v8, s[2:3]; s_endpgm";

pub fn assembly(cases: &[&Case], processor: &Processor) -> String {
    let mut counters = vec![Counter::Load, Counter::Lds];
    counters.extend(processor.has(Feature::StoreCounter).then_some(Counter::Store));
    counters.extend(processor.has(Feature::SplitWaits).then_some(Counter::Scalar));
    let waits: Vec<String> = counters.iter().map(|counter| counter.wait(processor, 0)).collect();
    let kernels: String = cases.iter().map(|case| kernel(case, processor)).collect();
    let metadata: String = cases.iter().map(|case| metadata(case, processor)).collect();
    format!(
        ".macro wait_for_all\n{}.endm\n{kernels}\n.amdgpu_metadata\n---\namdhsa.version: [1, 2]\n\
         amdhsa.kernels:\n{metadata}...\n.end_amdgpu_metadata\n",
        lines(&waits.join("; "))
    )
}

fn lines(statements: &str) -> String {
    statements.split(';').map(|statement| format!("  {}\n", statement.trim())).collect()
}

fn scratch_bytes(case: &Case) -> u32 {
    if case.code.contains("scratch_") { 16 } else { 0 }
}

fn kernel(case: &Case, processor: &Processor) -> String {
    let name = case.name;
    let preloads = case.name == "preload";
    let prologue = if preloads { "s_branch .Lpreloaded; .p2align 8; .Lpreloaded:; " } else { "" };
    let ending = if case.code.ends_with("s_endpgm") { "" } else { STORE_RESULT };
    let code = format!("{LOAD_ARGUMENTS}; {prologue}{LOAD_INPUTS}; {}; {ending}", case.code);
    let is_wide = processor.default_wave_size() == 64;
    let raw_buffer = format!("{:#010x}", processor.raw_buffer_word());
    let code = (code.replace("RAW_BUFFER", &raw_buffer))
        .replace("VCC", if is_wide { "vcc" } else { "vcc_lo" })
        .replace("EXEC", if is_wide { "exec" } else { "exec_lo" })
        .replace("MASK", if is_wide { "b64" } else { "b32" });
    let directives = [
        (true, "user_sgpr_kernarg_segment_ptr", 1),
        (preloads, "user_sgpr_kernarg_preload_length", 8),
        (true, "kernarg_size", 32),
        (true, "group_segment_fixed_size", LDS_BYTES),
        (true, "private_segment_fixed_size", scratch_bytes(case)),
        (scratch_bytes(case) > 0, "enable_private_segment", 1),
        (true, "float_denorm_mode_32", 3),
        (true, "next_free_vgpr", 32),
        (true, "next_free_sgpr", 24),
        (processor.has(Feature::UnifiedVgprs), "accum_offset", 24),
        (!is_wide, "wavefront_size32", 1),
    ];
    let directives = directives.iter().filter(|(applies, ..)| *applies);
    let directives: String =
        directives.map(|(_, key, value)| format!("  .amdhsa_{key} {value}\n")).collect();
    format!(
        "\n.text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{}.size {name}, .-{name}\n\
         .rodata\n.p2align 6\n.amdhsa_kernel {name}\n{directives}.end_amdhsa_kernel\n",
        lines(&code)
    )
}

fn metadata(case: &Case, processor: &Processor) -> String {
    let name = case.name;
    let lanes = processor.default_wave_size();
    let scratch = scratch_bytes(case);
    let argument = |(offset, name)| {
        format!(
            "{{.name: {name}, .offset: {offset}, .size: 8, .value_kind: global_buffer, .address_space: global}}"
        )
    };
    let args = [(0, "out"), (8, "a"), (16, "b"), (24, "c")].map(argument).join(", ");
    format!(
        "  - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 32, .kernarg_segment_align: 8, \
         .group_segment_fixed_size: {LDS_BYTES}, .private_segment_fixed_size: {scratch}, \
         .wavefront_size: {lanes}, .sgpr_count: 30, .vgpr_count: 32, .max_flat_workgroup_size: {lanes}, \
         .args: [{args}]}}\n"
    )
}

/// One wave runs each case, and each buffer has a dword for each lane.
pub fn launch_file(cases: &[&Case], processor: &Processor) -> String {
    let lanes = processor.default_wave_size();
    let launch = |case: &&Case| {
        let Case { family, name, input, output, expect, tolerance, .. } = case;
        let buffer = |name: &str, element: &Element, rest: &str| {
            let count = 4 * lanes as usize / element.size();
            format!("      - {{name: {name}, type: {element}, count: {count}, {rest}}}\n")
        };
        let out = buffer("out", output, &format!("expect: '{expect}', tolerance: {{{tolerance}}}"));
        let inputs = ["a", "b", "c"].map(|name| buffer(name, input, "fill: random")).concat();
        format!(
            "  - name: {family}/{name}\n    kernel: {name}\n    grid: 1\n    workgroup: {lanes}\n    args:\n{out}{inputs}"
        )
    };
    format!(
        "define: {{LANES: {lanes}}}\nlaunches:\n{}",
        cases.iter().map(launch).collect::<String>()
    )
}
