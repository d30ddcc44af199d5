//! How long an estimate takes: `profile` of the tunable GEMM, against a run of the same workgroups.

mod support;

use support::{Project, at_most, fixture, median, seconds};

const ROUNDS: usize = 5;

fn main() {
    let project =
        Project::with_kernel(&fixture("samples/gemm.s"), &fixture("samples/gemm.launch.yaml"));
    let time = |command: &str, flags: &[&str]| {
        seconds(|| {
            let report = project.report(&[&[command, "k.s", "--device", "emu"], flags].concat());
            let has_estimate = report["launches"][0]["estimate"].is_object();
            assert!(report["status"] == "ok" && has_estimate == (command == "profile"), "{report}");
        })
    };
    let large = ["-DM=8192", "-DN=8192", "-DK=8192", "-DTILE=128", "-DPAD=8", "-DPREFETCH=1"];
    for (name, flags) in [("the sample", &[][..]), ("8192³", &large)] {
        let sampled = [flags, &["--sample=8"]].concat();
        let pairs: Vec<_> =
            (0..ROUNDS).map(|_| (time("profile", flags), time("run", &sampled))).collect();
        println!("a profile of {name}: {:.2} s", median(pairs.iter().map(|it| it.0)));
        at_most("that, over a sample of 8", median(pairs.iter().map(|it| it.0 / it.1)), 2.0);
    }
}
