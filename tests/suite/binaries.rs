//! Code objects, bundles and host files, whole and damaged.

use std::cell::RefCell;
use std::fs;
use std::process::Command;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::support::{Project, Ran, Watch, findings, fixture, verdicts};

/// The contents of a section that must exist.
pub fn section(object: &[u8], name: &str) -> Vec<u8> {
    let file = ElfFile64::<LittleEndian>::parse(object).unwrap();
    file.section_by_name(name).unwrap().data().unwrap().into()
}

/// The same command, with 400 MB of memory for each of its processes.
pub fn with_memory_cap(command: &Command) -> Command {
    let mut capped = Command::new("sh");
    capped.args(["-c", "ulimit -d 400000 && exec \"$@\"", "sh"]);
    capped.arg(command.get_program()).args(command.get_args());
    capped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Each thread's stack counts against the cap.
    capped.env("RAYON_NUM_THREADS", "2").current_dir(command.get_current_dir().unwrap());
    capped
}

fn built(project: &Project, source: &str) -> Vec<u8> {
    project.write("built.s", source);
    let ran = project.run(&["build", "built.s", "-o", "built.co"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    fs::read(project.path("built.co")).unwrap()
}

fn sample(project: &Project, name: &str) -> Vec<u8> {
    built(project, &fixture(&format!("samples/{name}.s")))
}

/// An offload bundle, with the host's empty entry first.
fn bundle(objects: &[&[u8]]) -> Vec<u8> {
    const ID: &[u8] = b"hipv4-amdgcn-amd-amdhsa--gfx000";
    let entries = [&[&[][..]], objects].concat();
    let mut bytes =
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(entries.len() as u64).to_le_bytes()].concat();
    let mut offset = bytes.len() + entries.len() * (24 + ID.len());
    for entry in &entries {
        bytes.extend([offset, entry.len(), ID.len()].map(|it| (it as u64).to_le_bytes()).concat());
        bytes.extend(ID);
        offset += entry.len();
    }
    [bytes, entries.concat()].concat()
}

/// Version 2 of clang's compressed format. Method 0 is zlib, and 1 is Zstandard.
fn compressed(bundle: &[u8], method: u8) -> Vec<u8> {
    let packed = match method {
        0 => miniz_oxide::deflate::compress_to_vec_zlib(bundle, 1),
        _ => compress_to_vec(bundle, CompressionLevel::Fastest),
    };
    let sizes = [packed.len() + 24, bundle.len()].map(|it| (it as u32).to_le_bytes()).concat();
    [&b"CCOB\x02\0"[..], &[method, 0], &sizes, &[0; 8], &packed].concat()
}

/// The same objects in every kind of wrapping.
fn wrappings(objects: &[&[u8]]) -> [Vec<u8>; 4] {
    let bundle = bundle(objects);
    let archive =
        [b"!<arch>\nCCOB\0\0 is not a bundle here", &objects.concat()[..], b"tail"].concat();
    [compressed(&bundle, 0), compressed(&bundle, 1), bundle, archive]
}

#[test]
fn a_kernel_is_found_and_run_in_any_wrapping() {
    let project = Project::new();
    let mangled = fixture("samples/saxpy.s").replace("saxpy", "_ZN4blas4axpyIfEEvPT_");
    let objects =
        [sample(&project, "store"), built(&project, &mangled), sample(&project, "saxpy_gfx1100")];
    let launch = fixture("samples/saxpy.launch.yaml");
    project.write(
        "k.launch.yaml",
        launch.replace("    grid", "    kernel: blas::axpy<float>\n    grid"),
    );
    for file in wrappings(&objects.each_ref().map(Vec::as_slice)) {
        project.write("k.s", file);
        let listed =
            "gfx942   store\ngfx942   blas::axpy<float>  _ZN4blas4axpyIfEEvPT_\ngfx1100  saxpy\n";
        assert_eq!(project.run(&["list", "k.s"]).stdout, listed);
        assert_eq!(verdicts(&project.report(&["run", "k.s", "--device", "emu"])), ["pass"]);
    }
    let others = project.report(&["run", "k.s", "--device", "emu", "--kernel", "store"]);
    assert_eq!(verdicts(&others), ["unchecked"], "{others}");
    let chosen = |flags: &[&str]| {
        let report = project.report(&[&["check", "k.s"], flags].concat());
        format!("{} {}", report["kernels"][0]["name"], report["diagnostics"][0]["message"])
    };
    assert_eq!(chosen(&["--kernel", "sto"]), "\"store\" null");
    assert_eq!(chosen(&["--target", "gfx1100"]), "\"saxpy\" null");
    assert!(
        chosen(&["--target", "gfx90a"]).contains("holds code for gfx942 and gfx1100, not gfx90a")
    );
    assert!(chosen(&["--kernel", "gemm"]).contains("no kernel's name holds `gemm`"));

    assert_eq!(project.run(&["export", "k.s", "-o", "out"]).status, 0);
    let exported = |name: &str| fs::read_to_string(project.path(&format!("out/{name}"))).unwrap();
    assert_eq!(fs::read(project.path("out/gfx1100/saxpy/kernel.co")).unwrap(), objects[2]);
    assert!(exported("gfx942/blas-axpy-float/isa.txt").contains("v_fmac_f32_e32 v2, s6, v1"));
    assert!(exported("gfx942/store/metadata.yaml").contains(".symbol: store.kd"));
    assert!(exported("gfx942/store/kernel.s").contains(".amdhsa_kernel store"));
    let resources: serde_json::Value =
        serde_json::from_str(&exported("gfx942/store/resources.json")).unwrap();
    for figure in ["vgprs", "agprs", "sgprs", "lds", "scratch", "occupancy"] {
        assert!(resources[figure].is_number(), "{figure}: {resources}");
    }
}

#[test]
fn a_large_library_opens_one_kernel_at_a_time() {
    let project = Project::new();
    let long = fixture("samples/store.s").replace("s_endpgm", "s_endpgm\n.fill 1100000, 4, 0");
    project.write("k.co", built(&project, &(fixture("samples/saxpy.s") + &long)));
    let report = project.report(&["check", "k.co"]);
    assert_eq!(report["kernels"].as_array().unwrap().len(), 1);
    assert!(
        report["diagnostics"][0]["message"].as_str().unwrap().contains("first of its 2 kernels")
    );
    project.write("k.launch.yaml", fixture("samples/saxpy.launch.yaml"));
    let report = project.report(&["run", "k.co", "--kernel", "axp", "--device", "emu"]);
    assert_eq!((findings(&report), verdicts(&report)), (vec![], vec!["pass"]));
}

#[test]
fn a_disassembled_binary_still_runs_after_an_insertion() {
    let project = Project::new();
    project.write("k.launch.yaml", fixture("samples/saxpy.launch.yaml"));
    project.write("k.co", sample(&project, "saxpy"));
    let source = project.run(&["disasm", "k.co"]).stdout;
    let longer = source.replace("  s_waitcnt", "  s_nop 1\n  s_nop 2\n  s_waitcnt");
    assert_ne!(longer, source);
    project.write("k.s", longer);
    let report = project.report(&["run", "k.s", "--device", "emu", "--entry", "both"]);
    assert!(findings(&report).is_empty() && verdicts(&report).contains(&"pass"), "{report}");
}

#[test]
fn a_finding_in_a_binary_names_a_line_of_its_listing() {
    let project = Project::new();
    project.write("k.co", built(&project, &fixture("tests/cases/waitcnt_off_by_one/bad.s")));
    let report = project.report(&["check", "k.co"]);
    let [("missing-wait", line)] = findings(&report)[..] else { panic!("{report}") };
    let listing = project.run(&["disasm", "k.co", "--listing"]).stdout;
    let text = listing.lines().nth(line as usize - 1).unwrap();
    assert!(text.contains("v5") && project.run(&["check", "k.co"]).stderr.contains(text.trim()));
    assert!(report["diagnostics"][0]["fix"].is_null());
}

#[test]
fn what_cannot_be_opened_is_named() {
    let project = Project::new();
    let object = sample(&project, "store");
    let with =
        |offset: usize, byte: u8| [&object[..offset], &[byte], &object[offset + 1..]].concat();
    let halves = wrappings(&[&object]).map(|file| file[..file.len() / 2].to_vec());
    let mut vast = compressed(&bundle(&[&object]), 1);
    vast[12..16].fill(0xff);
    let [zlib, zstd, plain, _] = halves;
    for (file, words) in [
        (with(8, 0), "version 2 code object"),
        (with(48, 0x40), "dropped `gfx940`"),
        (with(7, 65), "such as PAL"),
        (object[..object.len() - 9].into(), "cut short"),
        (zlib, "cut short"),
        (zstd, "cut short"),
        (plain, "cut short"),
        (vast, "larger than the limit"),
        (bundle(&[]), "no machine code for an AMD GPU"),
        (vec![0; 100], "not a source"),
    ] {
        project.write("k.co", file);
        let ran = project.run(&["check", "k.co"]);
        assert!(ran.status == 2 && ran.stderr.contains(words), "{words}: {ran:?}");
    }
}

/// Cuts a file short or overwrites parts of it, with bytes that make sizes huge or zero.
fn damaged(files: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![Just(0), Just(0xff), Just(0x7f), any::<u8>()];
    let blows = prop::collection::vec((any::<Index>(), byte, 1..=8_usize), 1..6);
    let cut = prop::option::weighted(0.1, any::<Index>());
    (prop::sample::select(files), blows, cut).prop_map(|(mut file, blows, cut)| {
        for (place, byte, length) in blows {
            let start = place.index(file.len());
            file.iter_mut().skip(start).take(length).for_each(|it| *it = byte);
        }
        file.truncate(cut.map_or(usize::MAX, |cut| cut.index(file.len())));
        file
    })
}

#[test]
fn damage_never_panics_hangs_or_exhausts_memory() {
    let project = Project::new();
    let objects = ["saxpy", "reduce", "saxpy_gfx1201"].map(|name| sample(&project, name));
    let files = [&objects[..], &objects[..], &wrappings(&[&objects[0]])].concat();
    project.write("k.co", &objects[0]);
    let command =
        project.command(&["run", "k.co", "--device", "emu", "--threads", "1", "--timeout", "0.05"]);
    let watch = RefCell::new((Watch::of(&mut with_memory_cap(&command)), 0_u32));
    watch.borrow_mut().0.next_report();

    let config = ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&damaged(files), |file| {
        let (watch, count) = &mut *watch.borrow_mut();
        *count += 1;
        // A save that changes nothing gets no report.
        prop_assume!(fs::read(project.path("k.co")).unwrap() != file);
        project.save_by_rename("k.co", file);
        let report = watch.next_report();
        prop_assert!(findings(&report).iter().all(|it| it.0 != "internal-error"), "{report}");
        if count.is_multiple_of(10) {
            Ran::of(&mut with_memory_cap(&project.command(&["disasm", "k.co", "--json"]))).report();
        }
        Ok(())
    });
    outcome.unwrap();
}
