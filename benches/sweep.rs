//! A 64-point sweep of a small kernel, against 64 single saves of it.
//!
//! Most of the cost of either is starting a linker for each build. Saves in a row pay for that, as a
//! sweep does, so they are the yardstick. Saves with pauses between them find the linker started, and
//! their total, without the pauses, is printed too.

mod support;

use std::thread::sleep;
use std::time::Duration;

use support::{Project, at_most, fixture, median, seconds, verdicts};

const POINTS: usize = 64;
const ROUNDS: usize = 3;
const PAUSE: Duration = Duration::from_millis(150);

fn main() {
    // Each point and each save has code of its own, so that nothing comes from a cache.
    let source = fixture("samples/saxpy.s").replace(".Ldone:", ".Ldone:\n  s_mov_b32 s8, POINT");
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    let values: Vec<String> = (0..POINTS).map(|point| point.to_string()).collect();
    let axis = format!("POINT={}", values.join(","));

    let sweep = || {
        project.write("k.s", &source);
        seconds(|| {
            let report = project.report(&["bench", "k.s", "--device=emu", "--sweep", &axis]);
            assert_eq!(verdicts(&report), ["pass"; POINTS]);
        })
    };
    let saves = |pause| -> f64 {
        let mut watch = project.watch(&["k.s", "--device=emu", "-DPOINT=99"]);
        watch.next_report();
        let save = |value: &String| {
            sleep(pause);
            seconds(|| {
                project.save_by_rename("k.s", source.replace("POINT", value));
                assert_eq!(verdicts(&watch.next_report()), ["pass"]);
            })
        };
        values.iter().map(save).sum()
    };
    let rounds = [(); ROUNDS].map(|()| [sweep(), saves(Duration::ZERO), saves(PAUSE)]);
    let [sweep, in_a_row, rested] = [0, 1, 2].map(|at| median(rounds.map(|it| it[at])) * 1e3);
    println!("a sweep of {POINTS} points {sweep:.0} ms");
    println!("{POINTS} saves in a row {in_a_row:.0} ms; with pauses, not counted, {rested:.0} ms");
    at_most("the sweep, over the saves in a row", sweep / in_a_row, 1.0);
}
