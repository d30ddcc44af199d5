//! `wavebench exec`: another program, on the virtual GPU. Standard output is the program's alone.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueHint;
use serde::Serialize;

use super::flags::{EmulatorFlags, seconds};
use super::json::{self, Json};
use super::output::{eprint, print_findings};
use super::summary;
use diagnostic::counted;
use driver::{Gpu, Launches, Settings};
use emulator::Options;
use isa::Target;
use pipeline::exec::{self, Execution};
use pipeline::{Demands, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The GPU to present: mi210, mi300x, mi308x, mi325x, mi350x, mi355x, rx7900xtx or rx9070xt
    #[arg(long, value_name = "MODEL", conflicts_with = "target")]
    gpu: Option<Gpu>,
    /// Present a GPU with this processor, such as gfx90a [default: gfx942]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Write the JSON report here
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    report: Option<PathBuf>,
    /// Exit 1 on any warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    emulator: EmulatorFlags,
    /// Treat a kernel that runs this long as hung [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// An entry of `launches`, which stands for all that were alike.
#[derive(Serialize)]
struct Launch<'a> {
    #[serde(flatten)]
    usual: json::Launch<'a>,
    count: u64,
    grid: [u32; 3],
    workgroup: [u32; 3],
    lds: u32,
}

#[derive(Serialize)]
struct Ending {
    /// 128 and more stands for a signal, as in a shell.
    program_status: u8,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let gpu = args.gpu.map_or_else(|| Gpu::of(args.target.unwrap_or_default()), Ok)?;
    let EmulatorFlags { no_sanitize, threads } = args.emulator;
    let emulator =
        Options { sanitize: !no_sanitize, threads, timeout: args.timeout, ..Options::default() };
    // A report that cannot be written should not cost a long run.
    let cannot_write = |path: &Path| format!("cannot write `{}`", path.display());
    let create = |path| super::outputs::create_report(path).with_context(|| cannot_write(path));
    let file: Option<File> = args.report.as_deref().map(create).transpose()?;
    let (program, arguments) = args.command.split_first().context("name a program")?;
    let mut command = Command::new(program);
    command.args(arguments);

    let execution = exec::run(command, &Settings { gpu, emulator })?;
    let whole = execution.whole(Demands { no_warnings: args.deny_warnings, pass: false });
    let ending = execution.ending;
    let program_status = ending.code().or(ending.signal().map(|it| 128 + it)).unwrap_or(1) as u8;
    if let Some((mut file, path)) = file.zip(args.report.as_deref()) {
        let text = as_json(&execution, &whole, program_status)?;
        file.write_all(text.as_bytes()).with_context(|| cannot_write(path))?;
    }
    // The status still counts if nobody reads standard error.
    _ = execution
        .parts
        .iter()
        .try_for_each(print_findings)
        .and_then(|()| eprint(&totals(&execution, &whole)));
    Ok(ExitCode::from(if program_status != 0 { program_status } else { whole.status() as u8 }))
}

fn as_json(execution: &Execution, whole: &Report, program_status: u8) -> Result<String> {
    let launches = whole.launches.iter().zip(&execution.launches).map(|(report, alike)| {
        let &Launches { count, grid, workgroup, lds_bytes, .. } = alike;
        let mut usual = json::Launch::of(report);
        usual.kernel = Some(&alike.kernel);
        Launch { usual, count, grid, workgroup, lds: lds_bytes }
    });
    let launches: Vec<_> = launches.collect();
    Ok(Json::new(whole, json::Kernel::all_of(whole), launches, Ending { program_status }).line()?)
}

fn totals(execution: &Execution, whole: &Report) -> String {
    let launches: u64 = execution.launches.iter().map(|it| it.count).sum();
    let plural = if launches == 1 { "" } else { "es" };
    let kernels = counted(whole.kernels.len(), "kernel");
    let ending = (!execution.ending.success())
        .then(|| format!("; the program {}", worker::describe_ending(execution.ending)));
    format!(
        "wavebench: {launches} launch{plural} of {kernels}, {}{}\n",
        summary::findings(whole),
        ending.unwrap_or_default()
    )
}
