//! The flags that commands share, and the request that they add up to.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueHint;

use super::output::{MESSAGE_FORMAT, MessageFormat};
use diagnostic::printable;
use isa::Target;
use pipeline::config::Config;
use pipeline::{Demands, Entries, Request, RunOptions, Stage};
use worker::Place;

/// A file, how to build it, and how to answer.
#[derive(clap::Args)]
pub struct Input {
    /// The kernel: assembly, a compiled source or a binary
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    #[command(flatten)]
    pub build: BuildFlags,
    /// Print one report on one line of standard output
    #[arg(long)]
    pub json: bool,
    /// How to write findings
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    message_format: MessageFormat,
    /// Exit 1 on any warning
    #[arg(long)]
    deny_warnings: bool,
    /// Findings that this source or binary has too are known, and do not count towards the exit status
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

/// The flags of a command that launches and then exits.
#[derive(clap::Args)]
pub struct RunFlags {
    #[command(flatten)]
    launch: LaunchFlags,
    /// Exit 1 unless every launch's verdict is `pass`
    #[arg(long)]
    require_pass: bool,
}

#[derive(clap::Args)]
pub struct BuildFlags {
    /// Such as gfx942 or gfx90a:xnack- [default: the launch file's, the source's, the local GPU, gfx942]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    includes: Vec<PathBuf>,
    /// Define an assembler symbol, or a macro for a compiled source
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    defines: Vec<(String, String)>,
    /// Only this kernel. Part of its name will do, mangled or not
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The launch file: YAML, or a `.py` file, which is run [default: STEM.launch.yaml beside the source]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    launch: Option<PathBuf>,
    /// Have the compiler preload each kernel's first N arguments into SGPRs
    #[arg(long, value_name = "N")]
    preload: Option<u32>,
    /// Pass an option to the compiler, such as --cflag=-ffast-math
    #[arg(long = "cflag", value_name = "OPTION", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// Whether LLVM runs as a library or as clang
    #[arg(long, value_name = "HOW", default_value = "auto")]
    assembler: toolchain::Choice,
    /// Also point out the waits that are stricter than needed
    #[arg(long)]
    strict_waits: bool,
}

#[derive(clap::Args)]
pub struct LaunchFlags {
    /// Only the launch of this name
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Launch on a GPU despite static errors or a guessed launch
    #[arg(long)]
    force: bool,
    /// auto (a GPU that matches the target, else the emulator), emu, hip, hip:N or both
    ///
    /// A GPU matches if it has the target's processor and any feature that the target states.
    /// `both` runs the emulator and then the GPU, and compares every buffer between them within its
    /// tolerance.
    #[arg(long, default_value = "auto")]
    device: device::Choice,
    #[command(flatten)]
    remote: RemoteFlags,
    /// Which entry of a preloading kernel the emulator takes
    ///
    /// `preload` fills the SGPRs and skips the first 256 bytes, `fallback` does neither, and `both`
    /// compares the two.
    #[arg(long, value_enum, default_value_t)]
    entry: Entries,
    #[command(flatten)]
    emulator: EmulatorFlags,
    /// Place each buffer across a 4 GiB boundary, where an address that drops its carry faults
    #[arg(long)]
    straddle: bool,
    /// Emulate only N workgroups, and compare what they wrote. The verdict is then `partial` at best
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<u64>>,
    /// The GPU to estimate for, such as mi300x [default: the first of the target]
    ///
    /// The models are mi210, mi300x, mi308x, mi325x, mi350x, mi355x, rx7900xtx and rx9070xt.
    #[arg(long, value_name = "MODEL")]
    gpu: Option<timing::Gpu>,
    /// Stop a launch, or one of its expressions, after this long [default: 30 on the emulator, 10 on a GPU]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct EmulatorFlags {
    /// Emulate without the sanitizer, which is faster
    #[arg(long)]
    pub no_sanitize: bool,
    /// How many threads the emulator uses [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
}

#[derive(clap::Args)]
pub struct RemoteFlags {
    /// Use the GPU behind a command, such as 'ssh HOST'. Repeat it to spread a sweep; '' is this machine
    #[arg(long, value_name = "PREFIX", value_parser = Place::behind, env = "WAVEBENCH_REMOTE")]
    remote: Vec<Place>,
    /// The path of wavebench at the far end [default: the same path as here, else on its PATH]
    #[arg(long, value_name = "PATH", env = "WAVEBENCH_REMOTE_BINARY")]
    remote_binary: Option<String>,
}

impl RemoteFlags {
    /// Each remote, from the flags or else the configuration. None stands for this machine.
    pub fn places(&self) -> Vec<Place> {
        let places = if self.remote.is_empty() {
            Config::of_user().map(|config| config.remotes)
        } else {
            Ok(self.remote.clone())
        };
        let places = places.unwrap_or_else(|mistake| {
            let at = mistake.span.map(|span| span.to_string()).unwrap_or_default();
            let warning = format!("warning: {at}: {}; no remote is used\n", mistake.message);
            _ = super::output::eprint(&printable(&warning));
            Vec::new()
        });
        let with_binary =
            |place: Place| Place { binary: self.remote_binary.clone().or(place.binary), ..place };
        places.into_iter().map(with_binary).collect()
    }
}

impl Input {
    /// The request to take this file as far as `stage`.
    pub fn request(&self, stage: Stage) -> Request {
        MESSAGE_FORMAT.get_or_init(|| self.message_format);
        let demands = Demands { no_warnings: self.deny_warnings, pass: false };
        let known = self.baseline.clone().map(pipeline::KnownFrom::File);
        Request { stage, demands, known, ..self.build.request(self.file.clone()) }
    }
}

impl RunFlags {
    /// `request` with these choices.
    pub fn apply(&self, mut request: Request) -> Request {
        request.demands.pass = self.require_pass;
        self.launch.apply(request)
    }
}

impl BuildFlags {
    /// The request to do everything with the file at `path`.
    pub fn request(&self, path: PathBuf) -> Request {
        let mut defines = self.defines.clone();
        // As with a compiler, the last definition of a name wins.
        defines
            .retain(|define| self.defines.iter().rfind(|last| last.0 == define.0) == Some(define));
        Request {
            job: toolchain::Job {
                path,
                target: self.target,
                includes: self.includes.clone(),
                defines,
                kernel: self.kernel.clone(),
                preload: self.preload,
                cflags: self.cflags.clone(),
                ..Default::default()
            },
            assembler: self.assembler,
            checks: analysis::Options { strict_waits: self.strict_waits },
            launch_file: self.launch.clone(),
            ..Request::default()
        }
    }
}

impl LaunchFlags {
    /// `request` with these choices.
    pub fn apply(&self, request: Request) -> Request {
        let &Self { device, entry, straddle, sample, gpu, timeout, .. } = self;
        let EmulatorFlags { no_sanitize, threads } = self.emulator;
        let remotes = self.remote.places();
        let run = RunOptions {
            device,
            remotes,
            entry,
            no_sanitize,
            straddle,
            threads,
            timeout,
            sample,
            gpu,
            ..RunOptions::default()
        };
        Request { only: self.only.clone(), force: self.force, run, ..request }
    }
}

/// Reads a time limit.
pub fn seconds(text: &str) -> Result<Duration> {
    // A year is as good as no limit, and leaves clock arithmetic room.
    let seconds = text.trim_end_matches('s').parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .map(|it| Duration::from_secs_f64(it.min(3e7)))
        .context("give a number of seconds above 0")
}

/// Reads `NAME=VALUE`. A bare name is 1.
fn definition(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    match name.trim() {
        "" => bail!("write it as NAME=VALUE"),
        name => Ok((name.into(), value.trim().into())),
    }
}
