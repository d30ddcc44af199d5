//! Sweeps on the emulator, with files that change under them.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::Status;
use crate::codes::INPUT_CHANGED;
use diagnostic::Diagnostic;
use launch::Verdict;
use toolchain::testing::kernel;

const LAUNCH: &str =
    "launches: [{grid: 1, workgroup: 1, args: [{name: y, type: u32, count: 1, expect: 7}]}]";

/// A kernel that stores the word that `value` puts in `v1`, after `PAD` idle instructions.
fn project(value: &str) -> (TempDir, Request) {
    let body = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0\n.rept PAD\ns_nop 0\n.endr\n{value}\n\
         s_waitcnt lgkmcnt(0)\nglobal_store_dword v0, v1, s[4:5]\ns_endpgm"
    );
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.s"), kernel("gfx942", &body)).unwrap();
    fs::write(folder.path().join("k.launch.yaml"), LAUNCH).unwrap();
    let mut request = Request::new(folder.path().join("k.s"));
    request.run.device = device::Choice::Emu;
    (folder, request)
}

/// Runs the points of a sweep one by one, as its threads do, with `change` made after the first.
fn two_points(request: &Request, change: impl FnOnce()) -> (Verdict, Option<Diagnostic>) {
    let revision = Revision::begin(&[]);
    let mut request = request.clone();
    request.job.snapshot = revision.snapshot.clone();
    let mut run_point = |pad: &str| {
        request.job.defines = vec![("PAD".into(), pad.into())];
        let report = crate::run(&request);
        revision.covers(&report.files);
        report.launches[0].verdict
    };
    assert_eq!(run_point("1"), Verdict::Pass);
    change();
    (run_point("2"), revision.change())
}

#[test]
fn an_include_is_read_once() {
    let (folder, mut request) = project(".include \"value.inc\"");
    let include = folder.path().join("inc/value.inc");
    request.job.includes.push(folder.path().join("inc"));
    fs::create_dir(&request.job.includes[0]).unwrap();
    fs::write(&include, "v_mov_b32 v1, 7").unwrap();
    let change = || {
        for path in [&include, &folder.path().join("value.inc"), &request.job.path] {
            fs::write(path, "v_mov_b32 v1, 8").unwrap();
        }
    };
    assert_eq!(two_points(&request, change), (Verdict::Pass, None));
}

#[test]
fn the_launch_file_and_its_data_are_read_once() {
    let (folder, request) = project("v_mov_b32 v1, 7");
    let data = folder.path().join("y.bin");
    fs::write(&data, 7_u32.to_le_bytes()).unwrap();
    fs::write(request.launch_path(), LAUNCH.replace("7", "{file: y.bin}")).unwrap();
    let change = || {
        fs::write(&data, 8_u32.to_le_bytes()).unwrap();
        fs::remove_file(request.launch_path()).unwrap();
    };
    assert_eq!(two_points(&request, change), (Verdict::Pass, None));
}

#[test]
fn a_change_to_a_file_that_llvm_reads_ends_the_sweep() {
    let (folder, request) = project(".incbin \"move.bin\"");
    let file = folder.path().join("move.bin");
    // `v_mov_b32 v1, VALUE`, with the value as an inline constant.
    let write =
        |path: &Path, value: u32| fs::write(path, (0x7e02_0280 + value).to_le_bytes()).unwrap();
    write(&file, 7);
    assert_eq!(two_points(&request, || write(&file, 7)), (Verdict::Pass, None));
    let finding = two_points(&request, || write(&file, 8)).1.unwrap();
    assert_eq!((&*finding.code, &*finding.span.unwrap().file), (INPUT_CHANGED.name, &*file));
}

#[test]
fn a_cancelled_sweep_gives_its_finished_rows() {
    let (_folder, request) = project("v_mov_b32 v1, 7");
    let values: Vec<String> = (0..500).map(|pad| pad.to_string()).collect();
    let plan = Plan::new(&[Axis { name: "PAD".into(), values }], &[]).unwrap();
    let cancel = Cancel::default();
    let mut heard = 0;
    let sweep = run(&request, &plan, &cancel, &mut |rows| {
        heard += rows.len();
        cancel.cancel();
    });
    assert!(heard > 0 && sweep.rows.len() == heard);
    assert!(sweep.rows.iter().all(|row| row.launch.verdict == Verdict::Pass));
    assert_eq!(sweep.report.status(), Status::Ok);
}

#[test]
fn only_a_row_that_passed_ranks_above_one_that_did() {
    let (_folder, request) = project("v_mov_b32 v1, 7");
    let mut rows =
        run(&request, &"PAD=0,1,2,3".parse().unwrap(), &Cancel::default(), &mut |_| {}).rows;
    rows[0].launch.verdict = Verdict::Mismatch;
    rows[1].launch.verdict = Verdict::Unchecked;
    assert_eq!(best(&rows, &rows[0]).unwrap().0.point.index, 2);
    assert!(best(&rows[..2], &rows[0]).is_none());
    for column in [Column::Instructions, Column::Verdict] {
        sort(&mut rows, &column, false);
        assert_eq!(rows.iter().map(|row| row.point.index).collect::<Vec<_>>(), [2, 3, 1, 0]);
    }
}
