//! A step back at instruction one million: from the key to the redrawn screen.

#[path = "../tests/suite/pty.rs"]
mod pty;
mod support;

use pty::Pty;
use support::{Project, at_most, fixture, median, seconds};

const STEP: u64 = 1_000_000;
const STEPS_BACK: u64 = 300;

fn main() {
    // The reduction's four waves go through their LDS rounds again and again.
    let again =
        ".endr\n  s_add_u32 s3, s3, 1\n  s_cmp_lt_u32 s3, 15000\n  s_cbranch_scc1 .Lagain\n";
    let source = fixture("samples/reduce.s")
        .replace(".irp half", "  s_mov_b32 s3, 0\n.Lagain:\n.irp half")
        .replace(".endr\n", again);
    let launch = "launches: [{grid: 1, workgroup: 256, args: [
        {name: sums, type: u32, count: 1}, {name: x, type: u32, count: 256, fill: iota}]}]";
    let project = Project::with_kernel(&source, launch);
    let mut screen = Pty::spawn(&project.command(&["k.s"]), 120, 40);
    screen.wait_for("unchecked").send("d").wait_for("step 0");
    let there = seconds(|| {
        screen.send(format!(":go-to-step\r{STEP}\r")).wait_for(&format!("step {STEP},"));
    });
    let mut step_back = |back| {
        seconds(|| {
            screen.send("S").wait_for(&format!("step {},", STEP - back));
        }) * 1e3
    };
    let times: Vec<f64> = (1..=STEPS_BACK).map(&mut step_back).collect();
    let slowest = times.iter().copied().fold(0.0, f64::max);
    println!("running to step {STEP} {:.0} ms; a step back {:.1} ms", there * 1e3, median(times));
    at_most("the slowest step back, in ms", slowest, 50.0);
}
