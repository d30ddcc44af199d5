//! Other people's programs: one built by clang, and Triton's JIT.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use super::{Hip, Machine, conda_prefix};
use crate::gpu::{assert_says, each};
use crate::support::{Project, Ran, findings, fixture, line_of, repository};

const PROGRAM: &str = "tests/hip/program.hip";

impl Machine {
    /// With `tests/hip/program.hip` built as `./program`.
    fn with_program(target: &'static str, options: &[&str]) -> Self {
        Self::with_built("program.hip", target, options)
    }

    /// Likewise with any source of that folder.
    pub(super) fn with_built(source: &str, target: &'static str, options: &[&str]) -> Self {
        let machine = Self::new(Hip::V6_3, target);
        let mut build = machine.project.program(repository("tests/hip/build"));
        let built = Ran::of(build.args([source, target]).args(options));
        assert_eq!(built.status, 0, "{built:?}");
        machine
    }

    /// Ends a command with a Python that has Triton launch a kernel, and runs it.
    pub(super) fn jit(&self, command: &mut Command, kernel: &str) -> Ran {
        let python =
            env::var("TRITON_PYTHON").expect("TRITON_PYTHON is set to what .ci/triton prints");
        command.args([&python, "-B"]).arg(repository("tests/triton/jit.py")).arg(kernel);
        // Python would load the system's C++ library first, which is too old for this HIP.
        command.env("LD_LIBRARY_PATH", conda_prefix().join("lib"));
        command.env("TRITON_HOME", self.project.path(".home"));
        Ran::of(command.env("TRITON_LIBHIP_PATH", self.hip.library()))
    }

    fn run(&self, what: &str) -> Ran {
        Ran::of(&mut self.exec(&["./program", what]))
    }

    #[track_caller]
    fn prints(&self, what: &str, text: &str) {
        let ran = self.run(what);
        assert_eq!(
            (ran.status, &*ran.stdout, findings(&self.seen())),
            (0, text, vec![]),
            "{ran:?}"
        );
    }
}

fn line(comment: &str) -> u64 {
    line_of(&fixture(PROGRAM), comment)
}

fn is_right_and_its_bugs_are_found(machine: &Machine) {
    const OUTPUT: &str = "lane 3 has 7, and 0.5\nsum 998001\n";
    machine.prints("right", OUTPUT);
    assert_eq!(each(&machine.seen(), "count"), "1 3 1");
    machine.prints("memories", "999 998 998910 12096\n");

    let ran = machine.run("off-by-one");
    let seen = machine.seen();
    assert_eq!((ran.status, &*ran.stdout), (1, OUTPUT));
    assert_eq!(findings(&seen), [("out-of-bounds", line("// past the end"))]);
    assert_says(
        &seen,
        "out-of-bounds",
        "bytes 4000 to 4003 of device allocation 1, which has 4000",
    );
    assert!(ran.stderr.contains("in[i + 1]") && ran.stderr.contains("add_next"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn a_program_runs_on_cdna_and_each_way_that_it_ends_is_told() {
    let machine = Machine::with_program("gfx942", &["-g"]);
    is_right_and_its_bugs_are_found(&machine);
    machine.prints("family", "499500 499500 499500 0\n");
    assert_eq!(machine.run("uninitialised").status, 1);
    assert_says(&machine.seen(), "uninitialised", "device allocation 1");

    // The runtime aborts, as it does on a real GPU.
    let ran = machine.run("freed");
    assert!(ran.status == 134 && ran.stderr.contains("Memory access fault"), "{ran:?}");
    assert!(ran.stderr.contains("device allocation 1 lay at this address, and has been freed"));
    let ran = machine.run("assert");
    assert!(ran.status == 134 && ran.stderr.contains("`threadIdx.x < n' failed"), "{ran:?}");
    assert_eq!(findings(&machine.seen()), [("trap", line("assert(threadIdx"))]);

    for signal in ["-TERM", "-KILL"] {
        leaves_nothing_running(&machine, signal);
    }
}

fn leaves_nothing_running(machine: &Machine, signal: &str) {
    let mut exec = machine.exec(&["./program", "hang"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut pids = String::new();
    BufReader::new(exec.stdout.take().unwrap()).read_line(&mut pids).unwrap();
    let kill = |signal, pid: &str| {
        Command::new("sh").args(["-c", &format!("kill {signal} {pid}")]).status()
    };
    assert!(kill(signal, &exec.id().to_string()).unwrap().success());
    assert!(!exec.wait().unwrap().success());
    let (program, child) = pids.trim().split_once(' ').unwrap();
    // A process that has ended has no working folder, even before it is reaped.
    let ends = |pid| {
        (0..6000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            !Path::new(&format!("/proc/{pid}/cwd")).exists()
        })
    };
    assert!(ends(program), "{signal}");
    // After SIGKILL nobody is left to end a child that never used the GPU.
    if signal == "-KILL" {
        kill(signal, child).unwrap();
    }
    assert!(ends(child), "{signal}");
}

#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn a_program_runs_on_rdna() {
    is_right_and_its_bugs_are_found(&Machine::with_program("gfx1201", &["-g"]));
}

#[test]
#[ignore = "needs HIP 6.3 and clang"]
fn with_no_debug_information_a_finding_is_on_the_listing() {
    let ran = Machine::with_program("gfx90a", &[]).run("off-by-one");
    assert!(ran.status == 1 && ran.stderr.contains("global_load_dword"), "{ran:?}");
}

#[test]
#[ignore = "needs HIP 6.3 and Triton"]
fn tritons_jit_multiplies_matrices() {
    let machine = Machine::new(Hip::V6_3, "gfx942");
    let ran = machine.jit(&mut machine.exec(&[]), "matmul");
    let seen = machine.seen();
    assert_eq!(
        (ran.status, findings(&seen), each(&seen, "kernel")),
        (0, vec![], "matmul".into()),
        "{ran:?}"
    );
}

#[test]
#[ignore = "needs ROCm's device libraries and clang"]
fn printf_and_assert_work_with_no_runtime() {
    let project = Project::new();
    project.write("k.hip", "#include <hip/hip_runtime.h>\n#include <cassert>\n\
        __global__ void talk() { if (threadIdx.x == 3) printf(\"%s %d\\n\", \"a lane, whose name takes more than one packet:\", 3); }\n\
        __global__ void insist(int n) { assert(threadIdx.x < n); }\n");
    project.write(
        "k.launch.yaml",
        "launches:\n\
        - {kernel: talk, grid: 40, workgroup: 128}\n\
        - {kernel: insist, grid: 1, workgroup: 64, args: [{name: n, type: i32, value: 60}]}\n",
    );
    // clang 22 drops the library's allocator before it adds the calls to it, unless something uses it.
    project.write(
        "k2.cl",
        "global char *__printf_alloc(uint);\n\
         __attribute__((used)) global char *keep(uint n) { return __printf_alloc(n); }\n\
         kernel void k(int n) { printf(\"%d: %s %v2hlf\\n\", n, \"is\", (float2)(1, 2)); }",
    );
    project.write(
        "k2.launch.yaml",
        "launches: [{grid: 1, workgroup: 2, args: [{name: n, type: i32, value: -4}]}]",
    );
    for target in ["gfx942", "gfx1201"] {
        let run = |file| {
            Ran::of(
                project
                    .command(&["run", file, "--json", "--device=emu", "--target", target])
                    .env("ROCM_PATH", conda_prefix()),
            )
            .report()
        };
        let report = run("k.hip");
        assert_eq!(
            report["launches"][0]["printed"],
            "a lane, whose name takes more than one packet: 3\n".repeat(40),
            "{report}"
        );
        assert_eq!(findings(&report), [("trap", 4)]);
        assert_says(&report, "trap", "`threadIdx.x < n' failed");
        assert_eq!(run("k2.cl")["launches"][0]["printed"], "-4: is 1.000000,2.000000\n".repeat(2));
    }
}
