//! The workbench in a pseudo-terminal: a keystroke in a large file, a day's saves, and doing nothing.

#[path = "../tests/suite/pty.rs"]
mod pty;
mod support;

use std::thread::sleep;
use std::time::Duration;

use pty::Pty;
use support::{Project, at_most, busy_share, fixture, median, megabytes, seconds};

const LINES: usize = 50_000;
const KEYS: usize = 200;
const SAVES: usize = 5000;
const IDLE: Duration = Duration::from_secs(10);

fn main() {
    keystrokes();
    saves();
}

fn open(source: &str) -> (Project, Pty) {
    let project = Project::with_kernel(source, &fixture("samples/store.launch.yaml"));
    let mut pty = Pty::spawn(&project.command(&["k.s"]), 200, 50);
    pty.wait_for("✓ pass");
    (project, pty)
}

/// No two lines are alike, so that none is coloured from a cache.
fn large_source() -> String {
    let line = |n| format!("  v_add_u32 v1, {n:<6}, v0        // {:-<44}\n", format!("step {n} "));
    let body: String = (0..LINES).map(line).collect();
    let store = "  v_mov_b32 v1, s6";
    fixture("samples/store.s").replace(store, &(body + store))
}

fn keystrokes() {
    let source = large_source();
    println!("{} lines, {:.1} MB", source.lines().count(), source.len() as f64 / 1e6);
    let (_project, mut pty) = open(&source);
    let mut line = LINES / 2;
    pty.send(format!("g{line}\ri")).wait_for(&format!("editing {line}:3 "));

    // Each key is timed until the terminal has a frame with the cursor's new place in it.
    let mut time = |what: &str, key: &str, place: &mut dyn FnMut(usize) -> String| {
        let press = |index| {
            let place = format!("editing {} ", place(index));
            // People type no faster, and the copy of unsaved edits falls due meanwhile.
            sleep(Duration::from_millis(15));
            seconds(|| _ = pty.send(key).wait_for(&place)) * 1e3
        };
        let mut times: Vec<f64> = (0..KEYS).map(press).collect();
        times.sort_by(f64::total_cmp);
        println!("{what}: median {:.1} ms, worst {:.1} ms", median(times.clone()), times[KEYS - 1]);
        at_most(&format!("{what}, 99th percentile in ms"), times[KEYS * 99 / 100 - 1], 16.0);
    };
    time("a character", "x", &mut |index| format!("{line}:{}", 4 + index));
    time("backspace", "\x7f", &mut |index| format!("{line}:{}", 2 + KEYS - index));
    time("a new line, which scrolls", "\r", &mut |_| {
        line += 1;
        format!("{line}:3")
    });
    pty.send("\x13").wait_for("save 2 in");
    let peak = pty.processes().into_iter().map(|id| megabytes(id, "VmHWM")).sum();
    at_most("peak memory with the workers, after a save, in MB", peak, 400.0);
}

fn saves() {
    let source = fixture("samples/store.s");
    let (project, mut pty) = open(&source);
    let in_all =
        |pty: &Pty| pty.processes().into_iter().map(|id| megabytes(id, "VmRSS")).sum::<f64>();
    let mut memory = Vec::new();
    for save in 1..=SAVES {
        project.save_by_rename("k.s", source.replace("v1, s6", &format!("v1, {save}.5")));
        // Runs of saves that cancel one another alternate with saves that finish.
        if save / 50 % 2 == 0 || save % 50 == 0 {
            pty.wait_for(&format!(" is {save}.5"));
        } else {
            pty.read(Duration::from_millis(2));
        }
        if save % 500 == 0 {
            sleep(Duration::from_millis(300));
            memory.push(in_all(&pty));
        }
    }
    println!("memory in MB after every 500 saves: {memory:.1?}");
    at_most("memory after 5,000 saves, over that after 500", memory[9] / memory[0], 1.03);
    at_most("processes", pty.processes().len() as f64, 3.0);

    while pty.read(Duration::from_millis(500)) {}
    let drawn = pty.transcript.len();
    let share = busy_share(&pty.processes(), || while pty.read(IDLE) {});
    at_most("idle, per cent of a core", 100.0 * share, 0.1);
    at_most("idle, bytes drawn", (pty.transcript.len() - drawn) as f64, 0.0);
}
