//! The differential tester: seeded random C, compiled by clang for the GPU and for the host.
//!
//! The emulator must give the host's bits, and neither the static checks nor the sanitizer may
//! have anything to say. docs/contributing/testing.md tells how to run more than the quick slice.

mod expression;
mod oracles;
mod program;
mod values;

use std::fmt::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::support::{BINARY, Project, Ran, verdicts};
use program::Programs;
pub use values::Random;

pub const CLANG: &str = "clang-22";
/// Signed overflow wraps, and each float operation rounds by itself.
const SEMANTICS: &str = "-w -fwrapv -fno-strict-aliasing -ffp-contract=off -fno-math-errno";

/// The scalar arguments of every kernel, as prelude.h declares them.
const ARGUMENTS: [(&str, &str); 4] =
    [("u32", "2654435769"), ("f32", "-1.375"), ("i64", "-81985529216486895"), ("i16", "-12345")];

/// What went wrong, a line for each.
type Problems = Vec<String>;

/// Each target, in each wave size that it has.
#[rustfmt::skip]
pub const MACHINES: [(&str, u32); 21] = [
    ("gfx900", 64), ("gfx906", 64), ("gfx908", 64), ("gfx90a", 64), ("gfx942", 64), ("gfx950", 64),
    ("gfx1012", 32), ("gfx1012", 64), ("gfx1030", 32), ("gfx1030", 64),
    ("gfx1100", 32), ("gfx1100", 64), ("gfx1102", 32), ("gfx1103", 64),
    ("gfx1150", 32), ("gfx1151", 64),
    ("gfx1200", 32), ("gfx1200", 64), ("gfx1201", 32), ("gfx1201", 64), ("gfx1250", 32),
];

/// One file of programs, and how it is compiled. All of it follows from the seed, and any 84
/// seeds in a row cover every machine at every level.
#[derive(Clone, Copy)]
pub struct Case {
    pub seed: u64,
    pub target: &'static str,
    pub wave_size: u32,
    /// The number after `-O`.
    pub level: u64,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let machines = MACHINES.len() as u64;
        let (target, wave_size) = MACHINES[(seed % machines) as usize];
        Self { seed, target, wave_size, level: (seed % machines + seed / machines) % 4 }
    }

    /// A project with this many random kernels in `programs.c`, compiled to `k.s`.
    pub fn compiled(self, count: usize) -> Project {
        let project = Project::new();
        self.compile(&Programs::generate(self.seed, count).source, &project).unwrap();
        project
    }

    fn compile(self, source: &str, project: &Project) -> Result<(), Problems> {
        project.write("prelude.h", include_str!("prelude.h"));
        project.write("programs.c", source);
        self.clang(project, &format!("{} -S programs.c -o k.s", self.gpu_flags()))
    }

    /// The target, and some of the options that change which instructions come out.
    fn gpu_flags(self) -> String {
        let Self { target, level, .. } = self;
        let mut flags = format!("--target=amdgcn-amd-amdhsa -nogpulib -mcpu={target} -O{level}");
        if self.wave_size == 64 {
            flags += " -mwavefrontsize64";
        }
        let options = [
            ("gfx", "-mllvm -amdgpu-atomic-optimizer-strategy=DPP"),
            ("gfx", "-mcode-object-version=5"),
            ("gfx1", "-mcumode"),
            ("gfx90", "-Xclang -target-feature -Xclang +enable-flat-scratch"),
            ("gfx103", "-Xclang -target-feature -Xclang +enable-flat-scratch"),
            ("gfx11", "-Xclang -target-feature -Xclang -real-true16"),
            ("gfx94", "-mllvm -amdgpu-kernarg-preload-count=16"),
            ("gfx95", "-mllvm -amdgpu-kernarg-preload-count=3"),
        ];
        let mut random = Random(!self.seed);
        for (prefix, option) in options {
            if random.one_in(3) && target.starts_with(prefix) {
                write!(flags, " {option}").unwrap();
            }
        }
        flags
    }

    fn clang(self, project: &Project, flags: &str) -> Result<(), Problems> {
        let flags = format!("{SEMANTICS} -DWAVE={} {flags}", self.wave_size);
        succeed(project.program(CLANG).args(flags.split(' ')))
    }

    /// Runs the programs on the host and on the emulator.
    fn compare(self, programs: &Programs, project: &Project) -> Result<(), Problems> {
        self.compile(&programs.source, project)?;
        project.write("input.bin", &programs.input);
        project.write("host.c", include_str!("host.c"));
        let arguments = ARGUMENTS.map(|(_, value)| value).join(",");
        self.clang(
            project,
            &format!("-DARGUMENTS={arguments} -fexcess-precision=16 host.c -o host -lm"),
        )?;
        succeed(&mut project.program(project.path("host")))?;
        project.write("k.launch.yaml", launch_file(programs.count));
        all_pass(project, programs.count)
    }

    /// Copies the project to where it outlives the test, and says where.
    fn keep(self, project: &Project) -> String {
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential").join(self.to_string());
        fs::create_dir_all(&folder).unwrap();
        for file in fs::read_dir(project.path("")).unwrap().map(Result::unwrap) {
            if file.path().is_file() {
                fs::copy(file.path(), folder.join(file.file_name())).unwrap();
            }
        }
        fs::write(
            folder.join("flags"),
            format!("{SEMANTICS} -DWAVE={} {}\n", self.wave_size, self.gpu_flags()),
        )
        .unwrap();
        folder.display().to_string()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-wave{}-O{}", self.seed, self.target, self.wave_size, self.level)
    }
}

fn launch_file(count: usize) -> String {
    let scalars = ARGUMENTS.map(|(ty, value)| format!("{{type: {ty}, value: {value}}}")).join(", ");
    let launch = |index| {
        format!(
            "  - {{name: p{index}, kernel: p{index}, grid: [2], workgroup: [96], args: [\
             {{name: out, type: u32, fill: zero, expect: {{file: p{index}.bin}}}}, \
             {{name: in, type: u32, file: input.bin}}, {scalars}]}}\n"
        )
    };
    format!("launches:\n{}", (0..count).map(launch).collect::<String>())
}

fn succeed(command: &mut Command) -> Result<(), Problems> {
    match Ran::of(command) {
        Ran { status: 0, .. } => Ok(()),
        ran => Err(vec![format!(
            "{:?} failed: {}",
            command.get_program(),
            ran.stderr.lines().next().unwrap_or("")
        )]),
    }
}

/// Runs `k.s`, whose launches must all pass with no error or warning.
fn all_pass(project: &Project, launches: usize) -> Result<(), Problems> {
    let mut command = project.program(env::var_os("DIFFERENTIAL_BINARY").unwrap_or(BINARY.into()));
    let ran =
        Ran::of(command.args(["run", "k.s", "--json", "--device", "emu", "--timeout", "600"]));
    let report: Value = serde_json::from_str(&ran.stdout).map_err(|_| vec![ran.stderr.clone()])?;
    let findings =
        report["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    let mut problems: Problems = findings
        .map(|it| format!("{} at line {}: {}", it["code"], it["line"], it["message"]))
        .collect();
    if problems.is_empty() && verdicts(&report) != vec!["pass"; launches] {
        problems.push(format!("the verdicts are {:?}", verdicts(&report)));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(format!("DIFFERENTIAL_{name}")).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs clang-22"]
fn random_programs_give_the_bits_that_the_host_gives() {
    let first = setting("SEED", 0);
    let count = setting("PROGRAMS", 1) as usize;
    let mut failed = 0;
    for case in (first..first + setting("FILES", MACHINES.len() as u64)).map(Case::new) {
        let project = Project::new();
        let problems =
            case.compare(&Programs::generate(case.seed, count), &project).err().unwrap_or_default();
        println!("{case}: {} problems", problems.len());
        problems.iter().take(10).for_each(|problem| println!("  {problem}"));
        if !problems.is_empty() || setting("KEEP", 0) != 0 {
            println!("  kept in {}", case.keep(&project));
        }
        failed += usize::from(!problems.is_empty());
    }
    assert_eq!(failed, 0, "files with problems");
}
