//! What the virtual GPU adds to a HIP program. It needs `CONDA_HIP=$(.ci/hip)`.

mod support;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use support::{Project, Ran, at_most, busy_share, median, repository, seconds, seconds_of};

const STARTS: usize = 7;

fn main() {
    let project = Project::new();
    seconds_of(project.program(repository("tests/hip/build")).args(["program.hip", "gfx942"]));
    let exec = |what| project.command(&["exec", "--", "./program", what]);
    // With no GPU, the program loads HIP and stops at its first call.
    let alone = || seconds(|| drop(Ran::of(project.program("./program").arg("once"))));
    let added = median((0..STARTS).map(|_| seconds_of(&mut exec("once")) - alone()));
    at_most("seconds added to a program with one launch", added, 1.0);

    let mut child =
        exec("time").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("exec starts");
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().expect("a pipe")).read_line(&mut line).expect("a line");
    at_most(
        "milliseconds for a launch, waited for",
        1e3 * line.trim().parse::<f64>().expect("a time"),
        1.0,
    );
    at_most(
        "percent of a core while it sleeps",
        100.0 * busy_share(&[child.id()], || sleep(Duration::from_secs(5))),
        0.5,
    );
    assert!(child.wait().expect("exec ends").success());
}
