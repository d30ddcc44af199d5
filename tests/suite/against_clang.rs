//! The kernarg map and occupancy, against what clang says of its own output.

#![allow(clippy::unwrap_used)]

use std::fmt::Write;

use serde_json::{Value, json};

use crate::differential::{CLANG, Random};
use crate::support::{Project, Ran, findings};

/// Compiles OpenCL to assembly, and gives each kernel's text beside wavebench's report of it.
fn compiled(project: &Project, source: &str, flags: &str) -> Vec<(String, Value)> {
    project.write("k.cl", source);
    let flags =
        format!("-target amdgcn-amd-amdhsa -nogpulib -cl-no-stdinc -O1 -S k.cl -o k.s {flags}");
    let ran = Ran::of(project.program(CLANG).args(flags.split_whitespace()));
    assert_eq!(ran.status, 0, "{flags}: {ran:?}");
    let assembly = std::fs::read_to_string(project.path("k.s")).unwrap();
    let report = project.report(&["layout", "k.s"]);
    assert_eq!(findings(&report), [], "{flags}: {}", report["diagnostics"]);
    let texts = assembly.split("-- Begin function").filter(|it| it.contains(".amdhsa_kernel "));
    let texts = texts.map(String::from);
    let kernels: Vec<_> = texts.zip(report["kernels"].as_array().unwrap().clone()).collect();
    assert_eq!(kernels.len(), source.matches("kernel ").count());
    kernels
}

/// The word after `key`.
fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key)?.1.split_whitespace().next()
}

fn number(text: &str, key: &str) -> u64 {
    after(text, key).map_or(0, |word| word.parse().unwrap())
}

/// The numbers in `s4` or `s[4:7]`.
fn registers(text: &str) -> Vec<u64> {
    let ends: Vec<u64> =
        text.split(['s', '[', ':', ']']).filter_map(|it| it.parse().ok()).collect();
    (ends[0]..=ends[ends.len() - 1]).collect()
}

#[test]
#[ignore = "needs clang-22"]
fn the_map_agrees_with_clang_for_random_preload_counts() {
    let types = ["global int *", "global int *", "int", "float", "long", "short", "char"];
    let project = Project::new();
    let mut random = Random(7);
    let mut compared = 0;
    for target in ["gfx90a", "gfx942", "gfx950", "gfx1250"]
        .repeat(3)
        .into_iter()
        .chain(["gfx908", "gfx1100", "gfx1201"])
    {
        let mut source = String::new();
        for kernel in 0..10 {
            let args: Vec<_> =
                (0..=random.below(20)).map(|_| types[random.below(7) as usize]).collect();
            let declared: Vec<_> = (0..).zip(&args).map(|(at, ty)| format!("{ty} a{at}")).collect();
            // One statement names them all, so that clang says where each is at the same moment.
            let said: String = (0..args.len()).map(|at| format!(" a{at}= %{at}")).collect();
            let given: Vec<_> = (0..)
                .zip(&args)
                .map(|(at, ty)| match *ty {
                    "short" | "char" => format!("\"v\"((int)a{at})"),
                    _ => format!("\"s\"(a{at})"),
                })
                .collect();
            writeln!(
                source,
                "kernel void k{kernel}({}) {{ __asm volatile(\";{said}\" :: {}); }}",
                declared.join(", "),
                given.join(", ")
            )
            .unwrap();
        }
        let flags =
            format!("-mcpu={target} -mllvm -amdgpu-kernarg-preload-count={}", random.below(22));
        for (text, map) in compiled(&project, &source, &flags) {
            let length = number(&text, "_preload_length");
            let users = number(&text, "_user_sgpr_count");
            assert_eq!(map["preload_length"], length, "{text}");
            let x = if target.starts_with("gfx12") { Value::Null } else { json!(users) };
            assert_eq!(map["workgroup_id_sgprs"]["x"], x, "{text}");
            let args = map["args"].as_array().unwrap().iter().filter(|arg| arg["hidden"].is_null());
            for (at, arg) in args.enumerate() {
                let end = arg["offset"].as_u64().unwrap() + arg["size"].as_u64().unwrap();
                assert_eq!(
                    arg["how"],
                    if end <= 4 * length { "preloaded" } else { "loaded" },
                    "a{at} {text}"
                );
                let place = after(&text, &format!(" a{at}=")).unwrap();
                if place.starts_with('s') && !text.contains("s_mov") {
                    assert_eq!(arg["sgprs"], json!(registers(place)), "a{at} {text}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 500, "only {compared} arguments stayed where they arrived");
}

#[test]
#[ignore = "needs clang-22"]
fn occupancy_is_clangs_on_every_target() {
    let project = Project::new();
    let mut random = Random(11);
    let listed =
        Ran::of(project.program(CLANG).args(["-target", "amdgcn", "--print-supported-cpus"]));
    let listed = listed.stdout + &listed.stderr;
    let is_supported = |name: &&str| name.starts_with("gfx9") || name.starts_with("gfx1");
    let targets: Vec<&str> = listed.split_whitespace().filter(is_supported).collect();
    assert!(targets.len() >= 35, "{listed}");
    for target in targets {
        let has_agprs =
            ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic"].contains(&target);
        let mut source = String::new();
        for kernel in 0..12 {
            let size = [64, 128, 192, 256, 320, 512, 1024][random.below(7) as usize];
            // A large workgroup must fit, so it cannot have all the registers.
            let most = 24 << random.below(if size > 256 { 2 } else { 4 });
            let vgpr = random.below(most + most / 3);
            let sgpr = random.below(96);
            let agpr = (has_agprs && size <= 256 && random.one_in(2))
                .then(|| format!(", \"a{}\"", random.below(most)));
            let most_words = 16384 >> random.below(8);
            let lds = 1 + random.below(most_words);
            let attribute = match random.one_in(3) && size <= 256 {
                true => String::new(),
                false => format!("__attribute__((reqd_work_group_size({size}, 1, 1)))"),
            };
            writeln!(source, "{attribute} kernel void k{kernel}() {{ local int lds[{lds}]; \
                __asm volatile(\"v_mov_b32 v{vgpr}, %0\\ns_mov_b32 s{sgpr}, 0\" :: \"v\"(lds) : \"v{vgpr}\", \"s{sgpr}\"{}); }}", agpr.unwrap_or_default()).unwrap();
        }
        let has_modes = target.starts_with("gfx1") && !target.starts_with("gfx125");
        let mode = ["", "-mwavefrontsize64", "-mcumode"]
            [random.below(if has_modes { 3 } else { 1 }) as usize];
        for (text, map) in compiled(&project, &source, &format!("-mcpu={target} {mode}")) {
            let resources = &map["resources"];
            assert_eq!(
                resources["occupancy"],
                number(&text, "; Occupancy:"),
                "{target} {mode} {resources} {text}"
            );
        }
    }
}
