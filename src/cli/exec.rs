//! `wavebench exec`: another program, on the virtual GPU. Standard output is the program's alone.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueHint;
use serde::Serialize;

use super::flags::{EmulatorFlags, seconds};
use super::json::{self, Json};
use super::output::{MESSAGE_FORMAT, MessageFormat, eprint, print_findings};
use super::summary;
use diagnostic::{Diagnostic, counted};
use driver::{Capture, Gpu, Launches, Noticed, Replacement, Settings, Tap};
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
    /// How to write findings
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    message_format: MessageFormat,
    /// Exit 1 on any warning
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    emulator: EmulatorFlags,
    /// Run FILE's kernel wherever the program launches NAME
    ///
    /// FILE is a source or a binary, built with the settings of the launch file beside it. It keeps
    /// the program's grid, arguments and device variables.
    #[arg(long, value_name = "NAME=FILE", value_parser = name_and_file)]
    replace: Vec<(String, PathBuf)>,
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

fn name_and_file(text: &str) -> Result<(String, PathBuf)> {
    let (name, file) = text.split_once('=').context("write it as NAME=FILE")?;
    Ok((name.into(), file.into()))
}

impl Args {
    /// Whether the virtual GPU has been asked for by name.
    pub fn names_a_gpu(&self) -> bool {
        self.gpu.is_some() || self.target.is_some()
    }

    pub fn replaces_any(&self) -> bool {
        !self.replace.is_empty()
    }

    /// The virtual GPU that they ask for.
    pub fn settings(&self) -> Result<Settings> {
        let gpu = self.gpu.clone().map_or_else(|| Gpu::of(self.target.unwrap_or_default()), Ok)?;
        let EmulatorFlags { no_sanitize, threads } = self.emulator;
        let emulator = Options {
            sanitize: !no_sanitize,
            threads,
            timeout: self.timeout,
            ..Options::default()
        };
        Ok(Settings { gpu, emulator })
    }

    /// The kernels of `--replace`. The virtual GPU reports their findings once they have run. A real
    /// one is not given a kernel with errors, unless it is forced.
    fn replacements(&self, settings: Option<&Settings>, force: bool) -> Result<Vec<Replacement>> {
        let mut replacements = Vec::new();
        for (name, file) in &self.replace {
            let (replacement, report) =
                exec::replacement(name, file, settings.map(|it| it.gpu.target));
            if replacement.is_none() || settings.is_none() {
                print_findings(&report)?;
            }
            let file = file.display();
            let may_run = force
                || settings.is_some()
                || !report.diagnostics.iter().any(Diagnostic::endangers_gpu);
            replacements
                .push(replacement.with_context(|| format!("`{file}` gives no kernel to run"))?);
            ensure!(may_run, "`{file}` has errors, so it was kept off the GPU; `--force` sends it");
        }
        Ok(replacements)
    }
}

pub fn main(args: Args) -> Result<ExitCode> {
    run(&args, Some(args.settings()?), None, false, |_| String::new())
}

/// Runs the program, on a real GPU if there are no `settings`. `conclude` may add findings, and gives
/// what to say after them.
pub fn run(
    args: &Args,
    settings: Option<Settings>,
    capture: Option<Capture>,
    force: bool,
    conclude: impl FnOnce(&mut Execution) -> String,
) -> Result<ExitCode> {
    MESSAGE_FORMAT.get_or_init(|| args.message_format);
    let replacements = args.replacements(settings.as_ref(), force)?;
    let tap =
        (capture.is_some() || !replacements.is_empty()).then_some(Tap { replacements, capture });
    // A report that cannot be written should not cost a long run.
    let cannot_write = |path: &Path| format!("cannot write `{}`", path.display());
    let create = |path| super::outputs::create_report(path).with_context(|| cannot_write(path));
    let file: Option<File> = args.report.as_deref().map(create).transpose()?;
    let (program, arguments) = args.command.split_first().context("name a program")?;
    let mut command = Command::new(program);
    command.args(arguments);

    let mut execution = exec::run(command, settings.as_ref(), tap)?;
    let conclusion = conclude(&mut execution);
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
        .and_then(|()| eprint(&(conclusion + &totals(&execution, &whole, settings.is_some()))));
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

fn totals(execution: &Execution, whole: &Report, is_virtual: bool) -> String {
    let tapped =
        |wanted: fn(&Noticed) -> bool| execution.noticed.iter().filter(move |it| wanted(it));
    let (launches, kernels): (u64, _) = match is_virtual {
        true => (execution.launches.iter().map(|it| it.count).sum(), whole.kernels.len()),
        false => (tapped(|_| true).map(|it| it.count).sum(), tapped(|it| it.first == 1).count()),
    };
    let plural = if launches == 1 { "" } else { "es" };
    let mut kernels = counted(kernels, "kernel");
    if !is_virtual {
        kernels += " on the GPU, unchecked";
    }
    if let replaced @ 1.. = tapped(|it| it.was_replaced).map(|it| it.count).sum::<u64>() {
        kernels += &format!(", {replaced} replaced");
    }
    let ending = (!execution.ending.success())
        .then(|| format!("; the program {}", worker::describe_ending(execution.ending)));
    format!(
        "wavebench: {launches} launch{plural} of {kernels}, {}{}\n",
        summary::findings(whole),
        ending.unwrap_or_default()
    )
}
