//! Sweeps, as text, CSV and JSON.

use super::{LAUNCH, Rig, assert_says, each, store};
use crate::support::{Project, findings, verdicts};

/// With a grid of more than one, the workgroups all store to one address.
const RACING: &str = "--no-sanitize";

/// It is longer by `PAD`, wrong where that is 3, and does not assemble where it is 4.
fn padded() -> Project {
    let padding = ".rept PAD\ns_nop 0\n.endr\n.if PAD == 3\nv_mov_b32 v1, 0\n.elseif PAD == 4\n\
        .error \"=too, long\"\n.endif\n  global_store";
    Project::with_kernel(&store().replace("  global_store", padding), LAUNCH)
}

#[test]
fn a_broken_combination_does_not_stop_the_rest() {
    let report =
        padded().report(&["bench", "k.s", "--sweep=PAD=0x2,3,4,1", "--sweep=N=1,2", RACING]);
    assert_eq!(each(&report, "define/PAD"), "2 2 3 3 4 4 1 1");
    assert_eq!(report["launches"][7]["define"], serde_json::json!({"PAD": 1, "N": 2}));
    assert_eq!(each(&report, "verdict"), "pass pass mismatch mismatch skipped skipped pass pass");
    assert_eq!(each(&report, "status"), "ok ok failed failed failed failed ok ok");
    assert_eq!(each(&report, "instructions"), "9 18 11 22 null null 8 16");
    assert_eq!((findings(&report).len(), &report["status"]), (2, &"failed".into()));
    assert_says(&report, "mismatch", "(with PAD=3 N=1, and 1 other combination)");
}

#[test]
fn the_table_sorts_and_names_the_best() {
    let ran = padded().run(&["bench", "k.s", "--sweep", "PAD=4,3,10,2", "--sort=instructions"]);
    insta::assert_snapshot!(ran.stdout, @r"
      PAD  device  verdict   estimate  instructions  vgprs  sgprs  occupancy  problem
        2  emu     pass       2.36 µs             9      2     13          8
       10  emu     pass       2.37 µs            17      2     13          8
        3  emu     mismatch                      11      2     13          8  mismatch
        4  none    error                                                      assembler

    fastest by the estimate in six: PAD=2
    Estimates come from a model of mi300x, and not from a GPU.

    failed: 2 errors, 0 warnings
    ");
}

#[test]
fn targets_stand_side_by_side() {
    let ran = padded().run(&["bench", "k.s", "--sweep=PAD=1,3", "--targets=gfx90a,gfx942,gfx1100"]);
    insta::assert_snapshot!(ran.stdout.split("\n\n").nth(1).unwrap().replace("\n  ", "\n").trim(), @r"
      launch     gfx90a    gfx942    gfx1100
      PAD=1 six  pass      pass      error
      PAD=3 six  mismatch  mismatch  error
    ");
}

#[test]
fn text_stays_text_in_csv() {
    let project = padded();
    project.write("k.launch.yaml", LAUNCH.replace("six", r#""=1+1,\"x\"\e""#));
    let ran = project.run(&["bench", "k.s", "--sweep=PAD=1,-1+5", "--csv"]);
    let mut reader = csv::Reader::from_reader(ran.stdout.as_bytes());
    let headers = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let column = |name| {
        let at = headers.iter().position(|header| header == name).unwrap();
        rows.iter().map(|row| &row[at]).collect::<Vec<_>>()
    };
    assert_eq!(column("PAD"), ["1", "'-1+5"]);
    assert_eq!(column("launch"), ["'=1+1,\"x\"␛"; 2]);
    assert_eq!((column("verdict"), column("seconds")), (vec!["pass", "error"], vec![""; 2]));
}

#[test]
fn a_symbol_that_changes_nothing_is_pointed_out() {
    let report = padded().report(&[
        "bench",
        "k.s",
        "--sweep=PAD=1,2",
        "--sweep=TYPO=1,2",
        "--sweep=N=1,2",
        RACING,
    ]);
    assert_eq!(findings(&report), [("sweep-no-effect", 0)]);
    assert_says(&report, "sweep-no-effect", "`TYPO`");
}

#[test]
fn a_sweep_spreads_over_the_gpus_that_match() {
    let rig = Rig::new("gpus=gfx942,gfx90a,gfx942 us=10");
    let report = rig.report(&["bench", "k.s", "--sweep=N=4,1,3,2", "--sort=time"]);
    assert_eq!((each(&report, "define/N"), verdicts(&report)), ("1 2 3 4".into(), vec!["pass"; 4]));
    let devices = each(&report, "device");
    assert!(devices.contains("hip:0") && devices.contains("hip:2") && !devices.contains("hip:1"));
}
