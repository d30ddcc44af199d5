//! Each toolchain alone runs the save loop, and one that is chosen and fails is not replaced.

pub mod machine;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Project, Watch, findings, fixture, verdicts};
use machine::{DEBIAN_PROGRAMS, Machine, debian_library, rust_sysroot};

fn saxpy() -> Project {
    Project::with_kernel(&fixture("samples/saxpy.s"), &fixture("samples/saxpy.launch.yaml"))
}

/// The assembler, the decoder and the linker that a report names.
fn tools(report: &Value) -> [PathBuf; 3] {
    ["assembler", "decoder", "linker"]
        .map(|role| report["toolchain"][role].as_str().unwrap().into())
}

/// Every `libLLVM` that one of a process's workers has loaded, by the kernel's account.
fn loaded_libraries(parent: u32) -> BTreeSet<PathBuf> {
    let processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    let read = |process: &Path, name| fs::read_to_string(process.join(name)).unwrap_or_default();
    let workers = processes.filter(|process| {
        read(process, "status").contains(&format!("\nPPid:\t{parent}\n"))
            && read(process, "cmdline").contains("__worker")
    });
    let maps: String = workers.map(|worker| read(&worker, "maps")).collect();
    let files = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    files.filter(|file| file.contains("libLLVM")).map(PathBuf::from).collect()
}

/// Breaks saxpy and fixes it under `run --watch`. Gives the tools that `doctor` names, once they
/// are seen to be the ones that ran.
fn save_loop(machine: &Machine) -> [PathBuf; 3] {
    let project = saxpy();
    let source = fixture("samples/saxpy.s");
    let mut watch = Watch::of(&mut machine.command(&project, &["run", "k.s", "--device", "emu"]));
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);
    project.save_by_rename("k.s", source.replace("v_fmac_f32 v2", "v_mul_f32 v2"));
    assert_eq!(verdicts(&watch.next_report()), ["mismatch"]);
    project.save_by_rename("k.s", source);
    let report = watch.next_report();
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]));
    let programs = machine.programs_run();

    let doctor = machine.run(&project, &["doctor", "--target", "gfx942", "--json"]).report();
    assert_eq!(doctor["status"], "ok");
    let tools = tools(&doctor);
    assert_eq!(
        ["assembler", "decoder", "linker"].map(|role| &report["tools"][role]),
        tools.each_ref().map(|it| it.to_str().unwrap())
    );
    let text = machine.run(&project, &["doctor", "--target", "gfx942"]).stdout;
    assert!(text.contains(&format!("  decoder    {}\n", tools[1].display())), "{text}");

    let is_library = |tool: &&PathBuf| tool.to_str().unwrap().contains("libLLVM");
    let libraries = tools.iter().filter(is_library).map(|it| fs::canonicalize(it).unwrap());
    assert_eq!(loaded_libraries(watch.child.id()), libraries.collect());
    let scripts = tools.iter().filter(|it| !is_library(it) && it.starts_with(machine.path("")));
    let names = scripts.map(|it| it.file_name().unwrap().to_str().unwrap().to_owned());
    assert_eq!(programs, names.collect());
    tools
}

/// The one finding that stops a run, as its code and all its words.
fn refusal(machine: &Machine, args: &[&str]) -> (String, String) {
    let project = saxpy();
    let report = machine.run(&project, &[&["run", "k.s", "--json"], args].concat()).report();
    assert_eq!(
        (report["status"].as_str(), findings(&report).len()),
        (Some("error"), 1),
        "{report}"
    );
    (findings(&report)[0].0.into(), report["diagnostics"].to_string())
}

#[test]
fn rusts_llvm_alone_runs_the_save_loop() {
    let [assembler, decoder, linker] = save_loop(&Machine::with_rust());
    assert!(assembler.starts_with(rust_sysroot()) && decoder == assembler, "{assembler:?}");
    assert!(linker.starts_with(rust_sysroot()) && linker.ends_with("rust-lld"), "{linker:?}");
}

#[test]
#[ignore = "needs libLLVM and lld"]
fn the_systems_library_alone_runs_the_save_loop() {
    for (library, programs) in [
        (&*debian_library(), DEBIAN_PROGRAMS),
        ("usr/lib64/libLLVM.so.22.1", "usr/bin"),
        ("opt/rocm/lib/llvm/lib/libLLVM.so.22.0git", "opt/rocm/lib/llvm/bin"),
        ("opt/rocm-7.2.0/llvm/lib/libLLVM-22git.so", "opt/rocm-7.2.0/llvm/bin"),
        ("conda/lib/libLLVM.so.22.1", "conda/bin"),
    ] {
        let machine = Machine::empty();
        machine.add_library(library);
        machine.add_programs(programs, &["ld.lld"]);
        let expected = [library, library, &format!("{programs}/ld.lld")].map(|it| machine.path(it));
        assert_eq!(save_loop(&machine), expected);
    }
}

#[test]
#[ignore = "needs clang, llvm-objdump and lld"]
fn clang_alone_runs_the_save_loop() {
    let machine = Machine::with_clang();
    let program = |name| machine.path(DEBIAN_PROGRAMS).join(name);
    assert_eq!(save_loop(&machine), ["clang", "llvm-objdump", "ld.lld"].map(program));
}

#[test]
#[ignore = "needs clang, llvm-objdump and lld"]
fn a_library_goes_before_any_clang() {
    let machine = Machine::with_rust();
    machine.add_programs("opt/rocm/llvm/bin", &["clang", "llvm-objdump", "ld.lld"]);
    assert!(save_loop(&machine)[0].starts_with(rust_sysroot()));
}

#[test]
#[ignore = "needs clang, llvm-objdump and lld"]
fn run_and_doctor_name_the_package_that_is_missing() {
    for (programs, advice) in [
        (&["clang", "ld.lld"][..], "the package is `llvm-22`"),
        (&["clang", "llvm-objdump"], "the package is `lld-22`"),
        (&["ld.lld"], "install Rust with rustup"),
    ] {
        let machine = Machine::empty();
        machine.add_programs(DEBIAN_PROGRAMS, programs);
        let (code, words) = refusal(&machine, &[]);
        assert!(code == "no-toolchain" && words.contains(advice), "{words}");
        let doctor = machine.run(&saxpy(), &["doctor"]);
        assert!(doctor.status == 2 && doctor.stdout.contains(advice), "{doctor:?}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_chosen_tool_that_fails_is_not_replaced() {
    for (script, code, said) in [
        ("echo 'no such option' >&2; exit 1", "no-toolchain", "no such option"),
        ("kill -SEGV $$", "llvm-crash", "the disassembler crashed"),
        ("exit 0", "no-toolchain", "cannot be read"),
    ] {
        // Rust's library could decode, and must not be asked to.
        let machine = Machine::with_rust();
        machine.add_programs(DEBIAN_PROGRAMS, &["clang"]);
        machine.add_script(&format!("{DEBIAN_PROGRAMS}/llvm-objdump"), script);
        let found = refusal(&machine, &["--assembler", "subprocess"]);
        assert!(found.0 == code && found.1.contains(said), "{found:?}");
        let doctor = machine.run(&saxpy(), &["doctor", "--assembler", "subprocess"]);
        assert!(doctor.status == 2 && doctor.stdout.contains(said), "{doctor:?}");
    }
}

#[test]
fn a_broken_library_is_not_passed_over_in_silence() {
    let machine = Machine::with_rust();
    let broken = machine.path("opt/rocm/llvm/lib/libLLVM.so.22.0git");
    fs::create_dir_all(broken.parent().unwrap()).unwrap();
    fs::write(&broken, [0; 8192]).unwrap();
    let ran = machine.run(&saxpy(), &["run", "k.s", "--device", "emu"]);
    let note = format!("passed over {}", broken.display());
    assert!(ran.status == 0 && ran.stderr.contains(&note), "{ran:?}");
}

#[test]
#[ignore = "needs libLLVM, clang, llvm-objdump and lld"]
fn every_toolchain_reads_and_writes_words_with_unused_fields() {
    let words = ".long 0xd4460003, 0x02020100\n.long 0xd7ff0000, 0x000000ff, 0x7e0002ff\ns_endpgm";
    let project = Project::new();
    project.write("k.s", fixture("samples/saxpy_gfx1100.s").replace("s_endpgm", words));
    assert_eq!(project.run(&["build", "k.s", "-o", "k.co"]).status, 0);
    for machine in Machine::each_alone() {
        let ran = machine.run(&project, &["disasm", "k.co"]);
        let expected = "  v_cmp_ge_i32_e64 s3, v0, v0\n  .long 0xd7ff0000, 0x000000ff, 0x7e0002ff\n  s_endpgm\n";
        assert!(ran.stdout.contains(expected) && ran.stderr.is_empty(), "{ran:?}");
    }
}

#[test]
fn a_word_that_crashes_the_decoder_is_left_undecoded() {
    // LLVM 22 dies on a comparison whose destination is a literal.
    let source =
        fixture("samples/saxpy.s").replace("s_endpgm", "s_endpgm\n.long 0xd0c000ff, 0x04221108");
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    assert_eq!(verdicts(&project.report(&["run", "k.s", "--device", "emu"])), ["pass"]);
}
