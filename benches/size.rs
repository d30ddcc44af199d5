//! Launches of real sizes: a sample of a large GEMM, and the memory that a whole launch holds.

mod support;

use support::{Project, assembly, at_most, fixture, median, megabytes, seconds, verdicts};

const ROUNDS: usize = 3;

fn main() {
    let project = Project::new();
    project.write("k.s", assembly("suite.cl", "gfx942", "WAVE=64"));
    let expect = "expect: 'sum(k, N, a[row, k] * b[col, k])', tolerance: {abs: 0.01}";
    let launches = fixture("benches/kernels/suite.launch.yaml");
    project.write(
        "k.launch.yaml",
        launches.replace("f32, shape: [N, N]", &format!("f32, shape: [N, N], {expect}")),
    );
    let gemm = |flags: &[&str], verdict| {
        let chosen = ["k.s", "--only", "gemm", "--kernel", "gemm", "-DWAVE=64", "--threads", "1"];
        measure(&project, &[&chosen, flags].concat(), verdict)
    };
    let pairs: Vec<_> = (0..ROUNDS)
        .map(|_| [gemm(&["-DN=4096", "--sample", "8"], "partial"), gemm(&["-DN=1024"], "pass")])
        .collect();
    println!("a sample of 4096³: {:.2} s", median(pairs.iter().map(|[sample, _]| sample.0)));
    at_most(
        "that, over all of 1024³",
        median(pairs.iter().map(|[sample, whole]| sample.0 / whole.0)),
        1.0,
    );
    at_most("its megabytes", median(pairs.iter().map(|[sample, _]| sample.1)), 500.0);

    // Two launches, each of 512 MiB, whose second buffer changes in place.
    project.write("saxpy.s", fixture("samples/saxpy.s"));
    let launch = |a: u32| {
        format!(
            "{{grid: 1 << 18, workgroup: 256, args: [
              {{name: y, type: f32, count: 1 << 26, fill: 'i % {a}', expect: 'a * x[i] + y[i]'}},
              {{name: x, type: f32, count: 1 << 26, fill: 'i % 9{a}'}},
              {{name: a, type: f32, value: {a}}}, {{name: n, type: u32, value: 1 << 26}}]}}"
        )
    };
    project.write("saxpy.launch.yaml", format!("launches: [{}, {}]", launch(2), launch(3)));
    let (_, peak) = measure(&project, &["saxpy.s"], "pass");
    at_most("two launches' memory, over one's buffers", peak / f64::from(512 << 20) * 1e6, 1.5);
}

/// The seconds to a report, and the megabytes at the peak. Under `--watch` the process outlives its
/// launches, so Linux can still say what it held.
fn measure(project: &Project, arguments: &[&str], verdict: &str) -> (f64, f64) {
    let mut watch = project.watch(&[arguments, &["--device", "emu"]].concat());
    let took = seconds(|| {
        let report = watch.next_report();
        assert!(
            verdicts(&report).iter().all(|it| *it == verdict) && report["status"] == "ok",
            "{report}"
        );
    });
    (took, megabytes(watch.child.id(), "VmHWM"))
}
