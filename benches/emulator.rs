//! The emulator's speed on the kernels of `kernels/`, against the same arithmetic as host code.
//!
//! Runs take turns, so that a slow spell of the machine falls on both sides of a ratio.

mod support;

use std::fs;
use std::process::Command;

use serde_json::Value;
use support::{CLANG, Project, Ran, assembly, at_least, at_most, median, repository, seconds_of};

const ROUNDS: usize = 21;
const ALU_GROUPS: u32 = 64;
const ALU_ITERATIONS: u32 = 16_000;
const GEMM_SIZE: u32 = 256;
const ONE_THREAD: &[&str] = &["--no-sanitize", "--threads", "1"];
const TWO_THREADS: &[&str] = &["--no-sanitize", "--threads", "2"];
const SANITIZED: &[&str] = &["--threads", "1"];

fn main() {
    let project = Project::new();
    let native = Native::build(&project);
    let alu = |target| Kernel::build(&project, "alu", target, &alu_launch());
    let gemm =
        |name, target| Kernel::build(&project, name, target, &gemm_launch(name, GEMM_SIZE, 1));
    let cdna = [alu("gfx942"), gemm("naive", "gfx942"), gemm("tiled", "gfx942")];
    let rdna = [alu("gfx1100"), gemm("naive", "gfx1100"), gemm("tiled", "gfx1100")];
    let mfma = gemm("mfma", "gfx942");
    for alu in [&cdna[0], &rdna[0]] {
        assert_eq!(alu.checksum(), native.run().1, "`alu` and native.c disagree");
    }

    let [alu, naive, tiled] = &cdna;
    let native_seconds = || native.run().0;
    let millions = |kernel: &Kernel| kernel.instructions() / 1e6;
    let native_rate = millions(alu) / median((0..ROUNDS).map(|_| native_seconds()));
    println!("native.c: {native_rate:.0} million instructions a second, counted as on gfx942");
    for kernel in cdna.iter().chain(&rdna).chain([&mfma]) {
        let seconds = median((0..ROUNDS).map(|_| kernel.alone()));
        let rate = millions(kernel) / seconds;
        println!("{}: {:.1} ms, {rate:.0} million a second", kernel.name, seconds * 1e3);
    }
    at_most("alu, over native.c", ratio(|| alu.alone(), native_seconds), 6.0);
    at_most(
        "alu with the sanitizer, over native.c",
        ratio(|| alu.seconds(SANITIZED), native_seconds),
        12.0,
    );
    for kernel in [naive, tiled] {
        let slower = ratio(|| kernel.alone(), native_seconds) * millions(alu) / millions(kernel);
        at_most(
            &format!("native.c's instruction rate, over that of {}", kernel.name),
            slower,
            30.0,
        );
    }
    at_most("mfma, over tiled", ratio(|| mfma.alone(), || tiled.alone()), 1.0);
    for (rdna, cdna) in rdna.iter().zip(&cdna) {
        let what = format!("{}, over gfx942", rdna.name);
        at_most(&what, ratio(|| rdna.alone(), || cdna.alone()), 1.5);
    }
    let cost = ratio(|| tiled.seconds(SANITIZED), || tiled.alone());
    at_most("tiled with the sanitizer, over without", cost, 5.0);
    for kernel in [alu, tiled] {
        let gain = ratio(|| kernel.alone(), || kernel.seconds(TWO_THREADS));
        at_least(&format!("{} on one thread, over two", kernel.name), gain, 1.8);
    }
    grid_size();
}

/// One tile is computed again and again, so the grid grows while the buffers do not.
fn grid_size() {
    let projects = [Project::new(), Project::new()];
    let [small, large] = [(&projects[0], 3_000), (&projects[1], 30_000)].map(|(project, grid)| {
        Kernel::build(project, "tiled", "gfx942", &gemm_launch("tiled", 16, grid))
    });
    at_most("ten times the grid, time", ratio(|| large.alone(), || small.alone()), 11.0);
    let growth = large.peak_kilobytes() / small.peak_kilobytes();
    at_most("ten times the grid, peak memory", growth, 1.05);
}

/// How many times longer one thing takes than another.
fn ratio(first: impl Fn() -> f64, second: impl Fn() -> f64) -> f64 {
    support::ratio(ROUNDS, first, second)
}

fn alu_launch() -> String {
    let count = 64 * ALU_GROUPS;
    format!(
        "launches: [{{name: run, grid: [{ALU_GROUPS}], workgroup: [64], args: [
          {{name: o, type: u32, count: {count}}}, {{name: f, type: f32, count: {count}}},
          {{name: n, type: i32, value: {ALU_ITERATIONS}}}]}}]"
    )
}

/// With A constant along its rows and B down its columns, each sum is exact and quick to check.
fn gemm_launch(kernel: &str, n: u32, repeats: u32) -> String {
    let tiles = n / 16;
    let count = n * n;
    let workgroup = if kernel == "mfma" { "64" } else { "16, 16" };
    format!(
        "launches: [{{name: run, grid: [{tiles}, {tiles}, {repeats}], workgroup: [{workgroup}], args: [
          {{name: C, type: f32, count: {count}, expect: 'n * A[i] * B[i]'}},
          {{name: A, type: f32, count: {count}, fill: 'i / {n}'}},
          {{name: B, type: f32, count: {count}, fill: 'i % {n}'}},
          {{name: n, type: i32, value: {n}}}]}}]"
    )
}

/// `native.c`, compiled for this host.
struct Native<'a>(&'a Project);

impl<'a> Native<'a> {
    fn build(project: &'a Project) -> Self {
        let mut clang = Command::new(CLANG);
        clang.args(["-O3", "-march=native"]).arg(repository("benches/kernels/native.c"));
        seconds_of(clang.arg("-o").arg(project.path("native")));
        Self(project)
    }

    /// The seconds that it took, and its checksum.
    fn run(&self) -> (f64, u32) {
        let sizes = [ALU_GROUPS, ALU_ITERATIONS].map(|size| size.to_string());
        let printed = Ran::of(Command::new(self.0.path("native")).args(sizes)).stdout;
        let words: Vec<&str> = printed.split(' ').collect();
        (words[0].parse().expect("seconds"), words[1].parse().expect("a checksum"))
    }
}

/// One kernel of `kernels.cl`, compiled for one target, with its launch file.
struct Kernel<'a> {
    project: &'a Project,
    name: String,
    source: String,
}

impl<'a> Kernel<'a> {
    fn build(project: &'a Project, kernel: &str, target: &str, launch: &str) -> Self {
        let source = format!("{kernel}_{target}.s");
        project.write(&source, assembly("kernels.cl", target, &format!("K_{kernel}")));
        project.write(&format!("{kernel}_{target}.launch.yaml"), launch);
        Self { project, name: format!("{kernel} on {target}"), source }
    }

    /// The report of its one launch, which must be free of errors.
    fn run(&self, flags: &[&str]) -> Value {
        let arguments = [&["run", &self.source, "--device", "emu"], flags].concat();
        let mut report = self.project.report(&arguments);
        assert_eq!(report["status"], "ok", "{report}");
        report["launches"][0].take()
    }

    fn seconds(&self, flags: &[&str]) -> f64 {
        self.run(flags)["seconds"].as_f64().expect("seconds")
    }

    /// The seconds that it takes on one thread, unchecked.
    fn alone(&self) -> f64 {
        self.seconds(ONE_THREAD)
    }

    fn instructions(&self) -> f64 {
        self.run(ONE_THREAD)["instructions"].as_f64().expect("a count")
    }

    /// The sum of `alu`'s integer results.
    fn checksum(&self) -> u32 {
        self.run(&["--no-sanitize", "--dump", "dump"]);
        let dump = fs::read(self.project.path("dump/run/o.npy")).expect("a dump");
        let values = npyz::NpyFile::new(&dump[..]).and_then(npyz::NpyFile::into_vec);
        values.expect("u32 values").into_iter().fold(0, u32::wrapping_add)
    }

    /// Under `--watch` the process outlives its launch, so Linux can still say what it held.
    fn peak_kilobytes(&self) -> f64 {
        let mut watch =
            self.project.watch(&[&[&self.source, "--device", "emu"], ONE_THREAD].concat());
        assert_eq!(watch.next_report()["status"], "ok");
        let status = fs::read_to_string(format!("/proc/{}/status", watch.child.id()));
        let peak = status.ok().and_then(|status| {
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
        });
        peak.expect("a peak in /proc")
    }
}
