//! What the benchmarks share. Each drives the real binary, and judges ratios within one run.

#![allow(dead_code, clippy::unwrap_used)]

#[path = "../../tests/suite/support.rs"]
mod project;

use std::process::Command;
use std::time::Instant;

pub use project::*;

/// The compiler that the yardsticks are measured with.
pub const CLANG: &str = "clang-22";

/// How long `work` takes.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// How long a command takes to succeed.
pub fn seconds_of(command: &mut Command) -> f64 {
    seconds(|| {
        let ran = Ran::of(command);
        assert_eq!(ran.status, 0, "{command:?}: {}", ran.stderr);
    })
}

/// A figure from `/proc/ID/status`.
pub fn megabytes(id: u32, name: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
    let field = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1));
    field.map_or(0.0, |kibibytes| kibibytes.parse::<f64>().expect("a number") * 1024.0 / 1e6)
}

/// The share of a core that some processes take during a wait.
pub fn busy_share(processes: &[u32], wait: impl FnOnce()) -> f64 {
    let nanoseconds = || -> f64 {
        let folders = processes.iter().flat_map(|id| std::fs::read_dir(format!("/proc/{id}/task")));
        let threads = folders.flatten().flatten();
        let times =
            threads.filter_map(|it| std::fs::read_to_string(it.path().join("schedstat")).ok());
        times.map(|text| text.split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    let before = nanoseconds();
    let start = Instant::now();
    wait();
    (nanoseconds() - before) / start.elapsed().as_nanos() as f64
}

/// How many times longer one thing takes than another, when they take turns.
pub fn ratio(rounds: usize, first: impl Fn() -> f64, second: impl Fn() -> f64) -> f64 {
    median((0..rounds).map(|_| first() / second()))
}

/// Compiles a file of `benches/kernels` to assembly for a GPU.
pub fn assembly(file: &str, target: &str, define: &str) -> String {
    let mut clang = Command::new(CLANG);
    clang.args(["-x", "cl", "-cl-std=CL2.0", "-O3", "-target", "amdgcn-amd-amdhsa", "-nogpulib"]);
    clang.args(["-w", "-S", "-o", "-", &format!("-mcpu={target}"), &format!("-D{define}")]);
    let ran = Ran::of(clang.arg(repository(&format!("benches/kernels/{file}"))));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

/// The middle sample.
pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Prints a figure beside the most that it should be.
pub fn at_most(what: &str, figure: f64, limit: f64) {
    println!("{what}: {figure:.2} (at most {limit}: {})", verdict(figure <= limit));
}

/// Prints a figure beside the least that it should be.
pub fn at_least(what: &str, figure: f64, limit: f64) {
    println!("{what}: {figure:.2} (at least {limit}: {})", verdict(figure >= limit));
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
