//! The emulator's speed on kernels of many kinds, each against host code for the same work.
//!
//! Names on the command line pick kernels, as in `cargo bench --bench kinds -- gemm`.

mod support;

use std::fs;
use std::process::Command;

use serde_json::Value;
use support::{
    CLANG, Project, Ran, assembly, at_least, at_most, fixture, ratio, repository, seconds_of,
};

const ROUNDS: usize = 5;
const KERNELS: [&str; 11] = [
    "hash",
    "layernorm",
    "softmax",
    "attention",
    "reduce",
    "transpose",
    "quantise",
    "gate",
    "mandelbrot",
    "histogram",
    "gemm",
];
const PLAIN: &[&str] = &["--no-sanitize", "--threads", "1"];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let project = Project::new();
    project.write("k.yaml", fixture("benches/kernels/suite.launch.yaml"));
    let mut clang = Command::new(CLANG);
    clang.args(["-O3", "-march=native", "-ffast-math"]).arg(repository("benches/kernels/host.c"));
    seconds_of(clang.args(["-lm", "-o"]).arg(project.path("host")));
    for (target, wave) in [("gfx942", 64), ("gfx1100", 32), ("gfx1201", 32)] {
        let define = format!("WAVE={wave}");
        let source = assembly("suite.cl", target, &define);
        project.write("k.s", &source);
        project.write("flushed.s", source.replace("denorm_mode_32 3", "denorm_mode_32 0"));
        for name in KERNELS
            .into_iter()
            .filter(|&it| wanted.is_empty() || wanted.iter().any(|name| name == it))
        {
            // Only its matrix instructions differ from gfx1100's.
            if target == "gfx1201" && name != "gemm" {
                continue;
            }
            let label = format!("\n{name}:");
            project.write(
                "masked.s",
                source.replace(&label, &format!("{label} s_bitset0_b32 exec_lo, 5")),
            );
            Kernel { project: &project, name, define: &define }.measure(target);
        }
    }
}

struct Kernel<'a> {
    project: &'a Project,
    name: &'a str,
    define: &'a str,
}

impl Kernel<'_> {
    fn measure(&self, target: &str) {
        let what = |what: &str| format!("{} on {target}, {what}", self.name);
        let files = self.files_for_host();
        let host = || {
            let ran = Ran::of(
                self.project.program(self.project.path("host")).arg(self.name).args(&files),
            );
            ran.stdout.trim().parse::<f64>().expect("seconds")
        };
        let plain = || self.seconds("k.s", PLAIN);
        at_most(&what("over the host"), ratio(ROUNDS, plain, host), 6.0);
        self.compare_with_host();
        let sanitized = || self.seconds("k.s", &["--threads", "1"]);
        at_most(&what("with the sanitizer"), ratio(ROUNDS, sanitized, host), 12.0);
        for (source, how) in [("flushed.s", "flushing denormals"), ("masked.s", "with a lane off")]
        {
            at_most(&what(how), ratio(ROUNDS, || self.seconds(source, PLAIN), plain), 1.5);
        }
        let two = || self.seconds("k.s", &["--no-sanitize", "--threads", "2"]);
        at_least(&what("on one thread over two"), ratio(ROUNDS, plain, two), 1.8);
    }

    fn run(&self, source: &str, flags: &[&str]) -> Value {
        let name = self.name;
        let chosen = ["--launch", "k.yaml", "--only", name, "--kernel", name, "-D", self.define];
        self.project.report(&[&["run", source, "--device", "emu"], &chosen[..], flags].concat())
    }

    fn seconds(&self, source: &str, flags: &[&str]) -> f64 {
        let report = self.run(source, flags);
        assert_eq!(report["launches"][0]["verdict"], "unchecked", "{report}");
        report["launches"][0]["seconds"].as_f64().expect("seconds")
    }

    /// Each buffer as the emulator leaves it, without its header. The output comes first.
    fn files_for_host(&self) -> Vec<&'static str> {
        let report = self.run("k.s", &["--dump", "dump"]);
        assert_eq!(report["status"], "ok", "{report}");
        let write =
            |name: &&str| self.dumped(name).map(|it| self.project.write(name, it.1)).is_some();
        ["out", "a", "b", "c"].into_iter().filter(write).collect()
    }

    /// A buffer's NumPy type and its bytes.
    fn dumped(&self, buffer: &str) -> Option<(String, Vec<u8>)> {
        let file = fs::read(self.project.path(&format!("dump/{}/{buffer}.npy", self.name))).ok()?;
        let mut rest = &file[..];
        let header = npyz::NpyHeader::from_reader(&mut rest).expect("a header");
        Some((header.dtype().descr(), rest.to_vec()))
    }

    /// The two must have done the same work.
    fn compare_with_host(&self) {
        let (kind, ours) = self.dumped("out").expect("an output");
        let theirs = fs::read(self.project.path("out")).expect("the host's output");
        let values = |bytes: &[u8]| -> Vec<f32> {
            match kind.trim_matches('\'') {
                "<f4" => bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect(),
                "<f2" => bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&it| half::f16::from_le_bytes(it).into())
                    .collect(),
                _ => bytes.iter().map(|&it| it.into()).collect(),
            }
        };
        let is_near = |(a, b): (f32, f32)| (a - b).abs() <= 3e-3 * b.abs() + 1e-4;
        assert!(
            values(&ours).into_iter().zip(values(&theirs)).all(is_near),
            "{} differs",
            self.name
        );
    }
}
