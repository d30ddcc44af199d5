//! OpenCL, HIP and LLVM IR sources, and what clang makes of them. None needs ROCm's libraries.

use std::fs;
use std::process::Command;

use crate::support::{Project, Ran, findings, verdicts};

const HIP: &str = r#"#include "it's \x.h"
__attribute__((constant)) float table[4] = {1, 2, 3, 4};
template <typename T> __attribute__((global)) void scale(T *y, T a) {
  unsigned i = __builtin_amdgcn_workitem_id_x();
  y[i] = twice(a) * table[i % 4];
}
template __attribute__((global)) void scale<float>(float *, float);
template __attribute__((global)) void scale<double>(double *, double);
"#;
const HEADER: &str = "template <typename T>
__attribute__((device, noinline)) T twice(T a) { return a + a; }
";
const OPENCL: &str = "kernel void scale(global float *y, float a) {
  uint i = __builtin_amdgcn_workitem_id_x();
  y[i] = 2 * a * (i % 4 + 1);
}
";

fn project(kernel: &str) -> Project {
    let project = Project::new();
    let args = "[{name: y, type: f32, count: 64, expect: '6 * (i % 4 + 1)'}, {name: a, type: f32, value: 3}]";
    let launch =
        format!("{{name: one, kernel: {kernel}, grid: [1], workgroup: [64], args: {args}}}");
    project.write("k.launch.yaml", format!("target: gfx942\nlaunches: [{launch}]"));
    [("k.hip", HIP), ("it's \\x.h", HEADER), ("k.cl", OPENCL)]
        .iter()
        .for_each(|it| project.write(it.0, it.1));
    project
}

fn tool(project: &Project, line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    let ran = Ran::of(Command::new(words[0]).args(&words[1..]).current_dir(project.path("")));
    assert_eq!(ran.status, 0, "{line}: {ran:?}");
}

#[track_caller]
fn passes(project: &Project, args: &[&str]) -> serde_json::Value {
    let report = project.report(&[&["run", "--device", "emu"], args].concat());
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]), "{report}");
    report
}

#[test]
#[ignore = "needs clang"]
fn opencl_runs_preloads_and_exports_ir_that_runs() {
    let project = project("scale");
    let report = passes(&project, &["k.cl", "--preload", "2"]);
    assert_eq!(report["kernels"][0]["args"][1]["how"], "preloaded");
    let listing = project.run(&["disasm", "k.cl", "--listing"]).stdout;
    assert!(listing.contains("  k.cl:3\n"), "{listing}");

    assert_eq!(project.run(&["export", "k.cl", "-o", "out"]).status, 0);
    assert_eq!(fs::read_to_string(project.path("out/scale/source.cl")).unwrap(), OPENCL);
    fs::copy(project.path("out/scale/kernel.ll"), project.path("k.ll")).unwrap();
    passes(&project, &["k.ll"]);
    assert!(project.run(&["disasm", "k.ll", "--listing"]).stdout.contains("  k.ll:"));
}

#[test]
#[ignore = "needs clang"]
fn arguments_keep_their_names_and_types() {
    let project = project("scale");
    let [y, a] = ["type: f32, count: 64, expect: '6 * (i % 4 + 1)'", "type: f32, value: 3"];
    for args in
        [format!("{{name: a, {a}}}, {{name: y, {y}}}"), format!("{{name: out, {y}}}, {{{a}}}")]
    {
        project.write(
            "k.launch.yaml",
            format!("launches: [{{grid: 1, workgroup: 64, args: [{args}]}}]"),
        );
        passes(&project, &["k.cl", "--target", "gfx942"]);
    }
    fs::remove_file(project.path("k.launch.yaml")).unwrap();
    let guessed = project.run(&["run", "k.hip", "--kernel", "<double>", "--device", "emu"]);
    assert!(guessed.stdout.contains("y[0] = 4.0, 8.0, 12.0"), "{guessed:?}");
}

#[test]
#[ignore = "needs clang"]
fn local_memory_needs_no_launch_file_and_draws_no_warning() {
    let project = Project::new();
    project.write(
        "k.cl",
        "kernel void k(global uint *y, local uint *given) {
        local uint own[64];
        uint i = __builtin_amdgcn_workitem_id_x();
        own[i] = i, given[i] = 2 * i;
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, \"workgroup\");
        y[i] = own[63 - i] + given[63 - i];
    }",
    );
    let ran = project.run(&["run", "k.cl", "--device", "emu"]);
    assert!(ran.stdout.contains("189, 186") && ran.stdout.contains("0 warnings"), "{ran:?}");
    project.write(
        "k.launch.yaml",
        "launches: [{grid: 1, workgroup: 64, args: [{name: y, type: u32, count: 64}]}]",
    );
    assert!(project.run(&["run", "k.cl"]).stderr.contains("type: u32, value: 256"));
}

#[test]
#[ignore = "needs clang"]
fn errors_are_on_their_lines_and_missing_libraries_are_named() {
    let project = project("scale");
    project.write("k.cl", OPENCL.replace("2 * a", "TWO * a"));
    assert_eq!(findings(&project.report(&["check", "k.cl"])), [("compiler", 3)]);
    passes(&project, &["k.cl", "-D", "TWO=2"]);
    for (slip, code) in
        [("__asm(\"v_foo\");", "compiler"), ("float f(); y[0] = f();", "undefined-symbol")]
    {
        project.write("k.cl", OPENCL.replace("  y[i] =", &format!("{slip} y[i] +=")));
        let report = project.report(&["check", "k.cl"]);
        assert_eq!((findings(&report), &report["status"]), (vec![(code, 3)], &"failed".into()));
    }

    project.write(
        "k.cl",
        OPENCL.replace("__builtin_amdgcn_workitem_id_x()", "get_local_id(0) + get_group_id(0)"),
    );
    let mut command = project.command(&["check", "k.cl", "--json"]);
    let report = Ran::of(command.env("HIP_DEVICE_LIB_PATH", project.path(""))).report();
    assert_eq!(
        (findings(&report), &report["status"]),
        (vec![("undefined-symbol", 2)], &"error".into())
    );
    assert!(report["diagnostics"][0]["help"].as_str().unwrap().contains("rocm-device-libs"));
}

#[test]
#[ignore = "needs clang"]
fn one_hip_kernel_becomes_assembly_that_runs_after_an_insertion() {
    let project = project("scale<float>");
    let mut watch = project.watch(&["k.hip", "--device", "emu"]);
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
    project.save_by_rename("it's \\x.h", HEADER.replace("a + a", "a"));
    assert_eq!(verdicts(&watch.next_report()), ["mismatch"]);
    drop(watch);
    project.write("it's \\x.h", HEADER);

    let ran = project.run(&["disasm", "k.hip", "--kernel", "<float>"]);
    assert!(ran.stderr.is_empty() && !ran.stdout.contains("scaleId"), "{ran:?}");
    project.write(
        "k.s",
        ran.stdout.replace("\n  s_", "\n  s_nop 0\n  s_").replace("\n.Lpc", "\n  s_nop 0\n.Lpc"),
    );
    passes(&project, &["k.s"]);
}

#[test]
#[ignore = "needs clang"]
fn clangs_objects_bundles_and_host_files_open() {
    let project = project("scale<float>");
    project.write("host.h", "struct dim3 { unsigned x, y, z; };\n\
        extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n");
    let hip = "clang-22 -x hip k.hip -O2 -nogpulib -nogpuinc -include host.h --offload-arch=gfx942";
    tool(&project, &format!("{hip} --offload-arch=gfx1100 --offload-compress -fPIC -c -o host.o"));
    tool(&project, "ld.lld-22 -shared host.o -o host.so");
    tool(&project, &format!("{hip} --cuda-device-only -c -o bundle"));
    for file in ["host.o", "host.so", "bundle"] {
        passes(&project, &[file, "--launch", "k.launch.yaml"]);
    }
    assert_eq!(project.run(&["list", "host.so", "--kernel", "double"]).stdout.lines().count(), 2);
}

#[test]
#[ignore = "needs clang"]
fn a_compilers_dump_and_its_relocatable_object_open() {
    let project = project("scale");
    let clang = "clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 k.cl";
    tool(&project, &format!("{clang} -c -o k.o"));
    tool(&project, &format!("{clang} -g -S -o k.amdgcn"));
    passes(&project, &["k.o"]);
    for how in ["in-process", "subprocess"] {
        passes(&project, &["k.amdgcn", "--assembler", how]);
    }
    assert!(project.run(&["disasm", "k.amdgcn", "--listing"]).stdout.contains("/k.cl:3\n"));
}

#[test]
#[ignore = "needs clang"]
fn a_header_that_shadows_another_or_was_missing_is_noticed() {
    let project = project("scale");
    let scaled = OPENCL.replace("2 * a", "F * a");
    // Each way to name the header, and the places where clang looks for it, from last to first.
    for (row, (lead, flags, places)) in [
        ("#include \"H\"", "", &["far/", "near/", ""][..]),
        ("#include <H>", "", &["far/", "near/"]),
        ("#define NAME \"H\"\n#include NAME", "", &["far/", ""]),
        ("#if __has_include(\"H\")\n#include \"H\"\n#endif", "", &["far/", "near/"]),
        ("#include \"sub/outer.h\"", "", &["far/", "sub/"]),
        ("", "--cflag=-includeH", &["far/", ""]),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("h{row}.h");
        project.write("k.cl", format!("{}\n{scaled}", lead.replace('H', &name)));
        project.write("sub/outer.h", format!("#include \"{name}\"\n"));
        let flags = flags.replace('H', &name);
        let args = ["k.cl", "--device", "emu", "-I", "near", "-I", "far", &flags];
        let mut watch =
            project.watch(&Vec::from_iter(args.into_iter().filter(|it| !it.is_empty())));
        assert_eq!(watch.next_report()["status"], "failed", "{lead}");
        for (folder, (factor, verdict)) in
            places.iter().zip([(2, "pass"), (3, "mismatch"), (2, "pass")])
        {
            fs::create_dir_all(project.path(folder)).unwrap();
            project.save_by_rename(&format!("{folder}{name}"), format!("#define F {factor}\n"));
            assert_eq!(verdicts(&watch.next_report()), [verdict], "{lead}: {folder}");
        }
    }
}
