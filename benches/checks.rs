//! All the static checks on a 50,000-line kernel, against the time that it takes to assemble.

#![allow(clippy::unwrap_used)]

mod support;

use std::process::Command;

use support::{CLANG, Project, at_most, findings, fixture, median, seconds_of};

const LINES: usize = 50_000;
const RUNS: usize = 9;

/// A pipelined GEMM loop and a store of its tile behind branches, as generators write them by the
/// hundred. `slack` loosens one wait of each past what is safe.
fn stage(number: usize, slack: usize) -> Vec<String> {
    let offset = |item: usize| (number * 64 + item * 16) % 4096;
    let quad = |file: char, first: usize| format!("{file}[{first}:{}]", first + 3);
    let mut lines = vec![format!("s_movk_i32 s20, {}", number + 2), format!(".Lloop{number}:")];
    lines.extend((0..8).map(|i| {
        format!("global_load_dwordx4 {}, v0, s[4:5] offset:{}", quad('v', 8 + 4 * i), offset(i))
    }));
    lines.extend(
        (0..8).map(|i| format!("ds_read_b128 {}, v0 offset:{}", quad('v', 40 + 4 * i), offset(i))),
    );
    for i in 0..8 {
        lines.push(format!("s_waitcnt lgkmcnt({})", 7 - i));
        lines.extend((0..8).map(|j| {
            let c = quad('a', 4 * j);
            let a = 40 + 4 * i;
            format!("v_mfma_f32_16x16x16_f16 {c}, v[{a}:{}], v[{}:{}], {c}", a + 1, a + 2, a + 3)
        }));
    }
    lines.extend(
        ["s_barrier", "s_add_u32 s4, s4, 0x1000", "s_addc_u32 s5, s5, 0"].map(String::from),
    );
    for i in 0..8 {
        lines.push(format!("s_waitcnt vmcnt({})", 7 - i + if i == 0 { slack } else { 0 }));
        lines.push(format!("ds_write_b128 v0, {} offset:{}", quad('v', 8 + 4 * i), offset(i)));
    }
    lines.extend(["s_waitcnt lgkmcnt(0)", "s_barrier", "s_sub_u32 s20, s20, 1"].map(String::from));
    lines.extend(["s_cmp_lg_u32 s20, 0".into(), format!("s_cbranch_scc1 .Lloop{number}")]);
    for i in 0..8 {
        let value = format!("v{}", 72 + i);
        let skip = format!(".Lskip{number}_{i}");
        lines.extend([
            format!("v_accvgpr_read_b32 {value}, a{}", 4 * i),
            format!("s_bitcmp1_b32 s6, {i}"),
            format!("s_cbranch_scc1 {skip}"),
            format!("v_mul_f32 {value}, {}.5, {value}", number + i),
            format!("{skip}:"),
            format!("global_store_dword v0, {value}, s[4:5] offset:{}", offset(i)),
        ]);
    }
    lines
}

fn kernel(slack: usize) -> String {
    let mut lines =
        vec!["s_load_dwordx4 s[4:7], s[0:1], 0".to_owned(), "s_waitcnt lgkmcnt(0)".into()];
    lines.extend((0..32).map(|i| format!("v_accvgpr_write_b32 a{i}, 0")));
    for number in 0.. {
        if lines.len() >= LINES {
            break;
        }
        lines.extend(stage(number, slack));
    }
    fixture("benches/kernels/frame.s").replace("// BODY", &lines.join("\n"))
}

fn main() {
    for (name, slack) in [("a clean kernel", 0), ("a kernel with a fault in every loop", 1)] {
        let project = Project::new();
        project.write("k.s", kernel(slack));
        let mut clang = Command::new(CLANG);
        clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-c"]);
        clang.arg(project.path("k.s")).arg("-o").arg(project.path("k.o"));
        let runs = [(); RUNS].map(|()| {
            let report = project.report(&["check", "k.s"]);
            assert_eq!(findings(&report).is_empty(), slack == 0, "{}", report["diagnostics"]);
            let timing = |stage: &str| report["timings"][stage].as_f64().unwrap();
            [timing("checks"), timing("build"), seconds_of(&mut clang)]
        });
        let [checks, build, clang] = [0, 1, 2].map(|it| 1e3 * median(runs.map(|run| run[it])));
        println!(
            "{name}: checks {checks:.0} ms; build {build:.0} ms; clang, assembling {clang:.0} ms"
        );
        at_most("checks, over the faster way to assemble", checks / build.min(clang), 1.0);
    }
}
