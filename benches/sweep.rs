//! A 64-point sweep of a small kernel, against 64 single saves of it.

mod support;

use std::thread::sleep;
use std::time::Duration;

use support::{Project, at_most, fixture, median, seconds, verdicts};

const POINTS: usize = 64;
const ROUNDS: usize = 3;
/// As in the benchmark of saves, this lets the next linker start. It is not counted.
const PAUSE: Duration = Duration::from_millis(150);

fn main() {
    // Each point and each save has code of its own, so that nothing comes from a cache.
    let source = fixture("samples/saxpy.s").replace(".Ldone:", ".Ldone:\n  s_mov_b32 s8, POINT");
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    let values: Vec<String> = (0..POINTS).map(|point| point.to_string()).collect();
    let axis = format!("POINT={}", values.join(","));

    let (mut sweeps, mut saves) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        project.write("k.s", &source);
        sweeps.push(seconds(|| {
            let report = project.report(&["bench", "k.s", "--device=emu", "--sweep", &axis]);
            assert_eq!(verdicts(&report), ["pass"; POINTS]);
        }));
        let mut watch = project.watch(&["k.s", "--device=emu", "-DPOINT=99"]);
        watch.next_report();
        let save = |value: &String| {
            sleep(PAUSE);
            seconds(|| {
                project.save_by_rename("k.s", source.replace("POINT", value));
                assert_eq!(verdicts(&watch.next_report()), ["pass"]);
            })
        };
        saves.push(values.iter().map(save).sum());
    }
    let (sweep, saves) = (median(sweeps), median(saves));
    println!(
        "a sweep of {POINTS} points {:.0} ms; {POINTS} saves {:.0} ms",
        sweep * 1e3,
        saves * 1e3
    );
    at_most("the sweep, over the saves", sweep / saves, 1.0);
}
