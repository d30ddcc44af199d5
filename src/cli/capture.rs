//! `wavebench capture`: the launches of a running program, as sources, launch files and data.

use std::fs::{self, File};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use clap::ValueHint;

use super::exec;
use super::outputs::{Outputs, Overwrite};
use super::table::{plain, table};
use diagnostic::{Diagnostic, Origin, listed, printable};
use driver::{CANNOT_CAPTURE, Capture, Captured, Noticed};
use pipeline::Report;
use pipeline::capture::{Folder, folder_of};
use pipeline::exec::Execution;
use pipeline::query::arguments::extents;
use toolchain::Toolchain;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Record each kernel in DIR/NAME [default: captured, unless there is --list or --replace]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<PathBuf>,
    /// Only this kernel. Part of its name will do
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Record each kernel's Nth launch
    #[arg(long, value_name = "N", default_value = "1")]
    nth: NonZero<u64>,
    /// List the launches
    #[arg(long)]
    list: bool,
    /// Give a real GPU a replacement that has static errors
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    program: exec::Args,
}

/// Writes the launches as they come.
struct Recorder {
    root: PathBuf,
    outputs: Outputs,
    toolchain: Toolchain,
    /// The source of each that has been written.
    sources: Vec<PathBuf>,
    diagnostics: Vec<Diagnostic>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let is_default_wanted = !args.list && !args.program.replaces_any();
    let root = args.output.clone().or(is_default_wanted.then(|| "captured".into()));
    let recorder = root.map(|root| Recorder::at(root, &args.overwrite)).transpose()?;
    let recorder = Arc::new(Mutex::new(recorder));
    let shared = recorder.clone();
    let keep = Box::new(move |captured| {
        if let Ok(Some(recorder)) = shared.lock().as_deref_mut() {
            recorder.keep(captured);
        }
    });
    // No launch is the 0th, so the tap then only lists them.
    let number = if args.output.is_some() || is_default_wanted { args.nth.get() } else { 0 };
    let capture = Capture { kernel: args.kernel.clone(), number, keep };
    let has_gpu = || {
        File::options().read(true).write(true).open("/dev/kfd").is_ok()
            || Path::new("/dev/dxg").exists()
    };
    let settings = (args.program.names_a_gpu() || !has_gpu()).then(|| args.program.settings());
    exec::run(&args.program, settings.transpose()?, Some(capture), args.force, |execution| {
        let list = if args.list { list(&execution.noticed) } else { String::new() };
        let recorder = recorder.lock().ok().and_then(|mut recorder| recorder.take());
        list + &recorder.map(|recorder| recorder.conclude(execution, &args)).unwrap_or_default()
    })
}

impl Recorder {
    /// A folder that cannot be made should not cost a long run.
    fn at(root: PathBuf, overwrite: &Overwrite) -> Result<Self> {
        fs::create_dir_all(&root).with_context(|| format!("cannot create `{}`", root.display()))?;
        let outputs = Outputs::at(&root, overwrite);
        let toolchain = Toolchain::new(Default::default());
        Ok(Self { root, outputs, toolchain, sources: Vec::new(), diagnostics: Vec::new() })
    }

    fn keep(&mut self, captured: Captured) {
        let name = captured.launch.name.clone();
        let Folder { files, diagnostics } = folder_of(captured, &mut self.toolchain);
        self.diagnostics.extend(diagnostics);
        match self.write(&files) {
            Ok(()) => self.sources.extend(files.first().map(|(source, _)| self.root.join(source))),
            Err(error) => self.refuse(format!("`{name}` is not recorded: {error:#}"), None),
        }
    }

    /// Writes all of the files, or none if one would land on someone's work.
    fn write(&mut self, files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
        let no_inputs = &Report::default();
        files.iter().try_for_each(|(path, bytes)| {
            self.outputs.check(&self.root.join(path), bytes, no_inputs)
        })?;
        for (path, bytes) in files {
            let path = self.root.join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            self.outputs.write(&path, bytes, no_inputs)?;
        }
        Ok(())
    }

    fn refuse(&mut self, message: String, help: Option<String>) {
        self.diagnostics.push(Diagnostic {
            help,
            ..Diagnostic::blocked(&CANNOT_CAPTURE, Origin::Launch, message)
        });
    }

    /// Hands over the findings, and says what was written.
    fn conclude(mut self, execution: &mut Execution, args: &Args) -> String {
        let findings =
            || execution.parts.iter().flat_map(|it| &it.diagnostics).chain(&self.diagnostics);
        let is_explained = findings().any(|it| it.code == CANNOT_CAPTURE.name && it.is_error());
        if self.sources.is_empty() && !is_explained {
            let names = execution
                .noticed
                .iter()
                .filter(|it| it.first == 1)
                .map(|it| format!("`{}`", it.name));
            let help = match listed(names.take(16)) {
                names if names.is_empty() => {
                    "no launch reached wavebench through ROCr's tools interface".into()
                }
                names => format!("the program launched {names}; `--list` says how often"),
            };
            let of = args.kernel.as_ref().map_or("any kernel".into(), |name| format!("`{name}`"));
            self.refuse(
                format!("nothing was recorded, since there was no launch {} of {of}", args.nth),
                Some(help),
            );
        }
        execution.parts.push(Report::of_findings(self.diagnostics));
        let line =
            |source: &PathBuf| format!("recorded {}\n", printable(&source.display().to_string()));
        self.sources.iter().map(line).collect()
    }
}

fn list(launches: &[Noticed]) -> String {
    let row = |launch: &Noticed| {
        let last = (launch.count > 1).then(|| format!("-{}", launch.first + launch.count - 1));
        vec![
            plain(&launch.name),
            plain(format!("{}{}", launch.first, last.unwrap_or_default())),
            plain(extents(launch.grid, "x")),
            plain(extents(launch.workgroup, "x")),
            plain(launch.lds_bytes),
        ]
    };
    table("kernel >launch >grid >workgroup >lds", launches.iter().map(row).collect())
}
