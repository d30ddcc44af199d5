//! The two assemblers against each other, and against AMD's own reader of code objects.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::binaries::{section, with_memory_cap};
use crate::comgr::Comgr;
use crate::support::{Project, Ran, findings, fixture, line_of, repository, verdicts};
use crate::toolchains::machine::Machine;

fn sources_in(folder: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| if path.is_dir() { sources_in(path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|it| it == "s")).collect()
}

#[test]
#[ignore = "needs clang and libamd_comgr"]
fn every_sample_and_case_builds_alike_and_comgr_reads_both() {
    let project = Project::new();
    let comgr = Comgr::load();
    let machines = [Machine::with_rust(), Machine::with_clang()];
    let sources = ["samples", "tests/cases"].map(repository).map(sources_in).concat();
    assert!(sources.len() > 20);
    for source in sources {
        let objects = machines.each_ref().map(|machine| {
            _ = fs::remove_file(project.path("k.co"));
            let ran = machine.run(&project, &["build", source.to_str().unwrap(), "-o", "k.co"]);
            assert_eq!(ran.status, 0, "{source:?}: {ran:?}");
            fs::read(project.path("k.co")).unwrap()
        });
        for name in [".text", ".rodata", ".note"] {
            assert_eq!(
                section(&objects[0], name),
                section(&objects[1], name),
                "{source:?}: {name}"
            );
        }
        let text = fs::read_to_string(&source).unwrap();
        let declared = text.lines().filter_map(|line| line.trim().strip_prefix(".amdhsa_kernel "));
        let declared: Vec<_> = declared.map(|name| format!("{}.kd", name.trim())).collect();
        for object in &objects {
            assert_eq!(comgr.kernel_symbols(object), declared, "{source:?}");
        }
    }
    assert!(machines[1].programs_run().contains("clang"));
}

/// A source with a byte-order mark, CRLF and Latin-1, behind a link, under an awkward name.
fn builds_source_as_people_have_it(how: &str) {
    let project = Project::new();
    let clean = fixture("samples/saxpy.s");
    let folder = "it's a \"b\" $c é";
    let fmac = "v_fmac_f32 v2, s6, v1";
    let untidy = |text: &str| {
        let lines = text.lines().map(|line| [line.as_bytes(), b"\r\n"].concat());
        [b"\xef\xbb\xbf// caf\xe9\r\n".to_vec()]
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .concat()
    };
    project.write("clean.s", &clean);
    project
        .write(&format!("{folder}/real.s"), untidy(&clean.replace(fmac, ".include \"a b.inc\"")));
    project.write(&format!("{folder}/a b.inc"), untidy(&format!("\t{fmac}")));
    symlink(format!("{folder}/real.s"), project.path("-k 'x'.s")).unwrap();
    let code = |name: &str| {
        let ran = project.run(&["build", "-o", "k.co", "--assembler", how, "--", name]);
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
        [".text", ".note"].map(|it| section(&fs::read(project.path("k.co")).unwrap(), it))
    };
    assert_eq!(code("-k 'x'.s"), code("clean.s"));

    project.write(&format!("{folder}/a b.inc"), untidy("s_nop 0\nv_bogus v0"));
    let report = project.report(&["check", &format!("{folder}/real.s"), "--assembler", how]);
    assert_eq!(findings(&report), [("assembler", 3)]);
    assert_eq!(report["diagnostics"][0]["file"], format!("{folder}/a b.inc"));
}

fn refuses_endless_sources(how: &str) {
    let project = Project::new();
    for (source, code, line) in [
        (".include \"k.s\"\n.include \"k.s\"", "include", 1),
        (".rept 99999\n.rept 99999\n.rept 99999\ns_nop 0\n.endr\n.endr\n.endr", "build-limit", 1),
        ("N = 3000\n.rept N\n.rept N\ns_nop 0\n.endr\n.endr", "build-limit", 3),
        (".macro m\nm\nm\n.endm\nm", "build-limit", 2),
        (".fill 100000000000, 4, 0", "build-limit", 1),
    ] {
        project.write("k.s", source);
        let command = project.command(&["check", "k.s", "--json", "--assembler", how]);
        let report = Ran::of(&mut with_memory_cap(&command)).report();
        assert_eq!(findings(&report), [(code, line)], "{source}");
    }
}

fn settles_targets_and_places_errors(how: &str) {
    let source = fixture("samples/saxpy_gfx1100.s")
        .replace("wavefront_size32 1", "wavefront_size32 0")
        .replace("wavefront_size: 32", "wavefront_size: 64")
        .replace("s_cbranch_execz", "v_cmp_eq_u32 vcc, 0, v0\n  s_cbranch_execz");
    let project = Project::with_kernel(&source, &fixture("samples/saxpy_gfx1100.launch.yaml"));
    let report = project.report(&["run", "k.s", "--device", "emu", "--assembler", how]);
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]));

    assert_eq!(project.run(&["new", "new.s", "y:ptr:f32", "--target", "gfx1250"]).status, 0);
    let report = project.report(&["check", "new.s", "--assembler", how]);
    assert_eq!((findings(&report), &report["kernels"][0]["target"]), (vec![], &"gfx1250".into()));

    let renamed = fixture("samples/saxpy.s").replace(".-saxpy", ".-saxpi");
    project.write("old.s", &renamed);
    let report = project.report(&["check", "old.s", "--assembler", how]);
    assert_eq!(findings(&report), [("undefined-symbol", line_of(&renamed, ".-saxpi"))]);

    let dropped = fixture("samples/saxpy.s").replace("--gfx942", "--gfx941");
    project.write("old.s", &dropped);
    let report = project.report(&["check", "old.s", "--assembler", how]);
    assert_eq!(findings(&report), [("target", line_of(&dropped, "--gfx941"))]);
}

#[test]
fn the_library_takes_source_as_people_have_it() {
    builds_source_as_people_have_it("in-process");
    settles_targets_and_places_errors("in-process");
}

#[test]
#[ignore = "needs clang"]
fn clang_takes_source_as_people_have_it() {
    builds_source_as_people_have_it("subprocess");
    settles_targets_and_places_errors("subprocess");
}

#[test]
fn the_library_refuses_endless_sources() {
    refuses_endless_sources("in-process");
}

#[test]
#[ignore = "needs clang"]
fn clang_refuses_endless_sources() {
    refuses_endless_sources("subprocess");
}

#[test]
#[ignore = "needs clang and llvm-objdump"]
fn both_disassemblers_write_the_same_source() {
    let project = Project::new();
    for sample in ["mfma_tile", "saxpy_gfx1201"] {
        project.write("k.s", fixture(&format!("samples/{sample}.s")));
        let binary = format!("{sample}.co");
        assert_eq!(project.run(&["build", "k.s", "-o", &binary]).status, 0);
        let machines = [Machine::with_rust(), Machine::with_clang()];
        let [library, objdump] =
            machines.each_ref().map(|it| it.run(&project, &["disasm", &binary]));
        assert!(library.stdout.contains("s_endpgm") && objdump.stderr.is_empty(), "{objdump:?}");
        assert_eq!(library.stdout, objdump.stdout);
        assert!(machines[1].programs_run().contains("llvm-objdump"));
    }
}
