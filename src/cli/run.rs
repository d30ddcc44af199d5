//! `wavebench run`: everything, once or after every save.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueHint;
use indicatif::{ProgressBar, ProgressStyle};

use super::flags::{Input, RunFlags};
use super::output::eprint;
use super::outputs::refuse_input;
use super::summary::print_report;
use base::Cancel;
use diagnostic::{Diagnostic, Origin, listed, printable};
use pipeline::{Event, Pipeline, Progress, Report, Request, Session, Stage, Status, Update, codes};

/// A launch that ends sooner than this never shows a progress bar.
const QUIET_TIME: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: RunFlags,
    /// Run again after every save, until interrupted
    #[arg(long)]
    watch: bool,
    /// After the run, write every buffer to DIR/LAUNCH/NAME.npy
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    dump: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<Status> {
    let request = args.launch.apply(args.input.request(Stage::Launch));
    if args.watch { watch(request, &args) } else { finish(once(&request), &args) }
}

/// Runs a request, with a progress bar on a terminal.
fn once(request: &Request) -> Report {
    let bar = Bar::new();
    Pipeline::default().run(request, &Cancel::default(), &|update| {
        if let Update::Progress(progress) = update {
            bar.show(progress);
        }
    })
}

fn watch(request: Request, args: &Args) -> Result<Status> {
    let (sender, events) = crossbeam_channel::unbounded();
    let _session = Session::start(request, move |event| drop(sender.send(event)));
    let mut status = Status::Error;
    let mut bar = None;
    for event in events {
        match event {
            Event::Changed(paths) if !args.input.json => {
                bar = None;
                let names = listed(paths.iter().map(|path| path.display()));
                eprint(&format!("\n-- {} changed\n", printable(&names)))?;
            }
            Event::Started => bar = Some(Bar::new()),
            Event::Progress(progress) => bar.iter().for_each(|bar| bar.show(progress.clone())),
            Event::Finished(report) => {
                bar = None;
                status = finish(Arc::unwrap_or_clone(report), args)?;
            }
            _ => {}
        }
    }
    Ok(status)
}

fn finish(mut report: Report, args: &Args) -> Result<Status> {
    if let Some(Err(error)) = args.dump.as_ref().map(|folder| dump(folder, &report)) {
        let message = format!("cannot dump the buffers: {error:#}");
        report.refuse(Diagnostic::blocked(&codes::USAGE, Origin::Launch, message));
    }
    Ok(print_report(&report, args.input.json)?)
}

/// Writes every buffer, or none if one would land on an input.
fn dump(folder: &Path, report: &Report) -> Result<()> {
    let mut files = Vec::new();
    for launch in &report.launches {
        let file = |buffer| (launch::dump_path(folder, &launch.name, buffer), buffer);
        files.extend(launch.buffers.iter().map(file));
    }
    files.iter().try_for_each(|(path, _)| refuse_input(path, report))?;
    files.iter().try_for_each(|(path, buffer)| {
        launch::dump(path, buffer).with_context(|| format!("cannot write `{}`", path.display()))
    })
}

/// A progress bar on standard error, which clears itself when dropped.
struct Bar {
    bar: ProgressBar,
    /// Whether a log, which gets no bar, has been told of a slow expression.
    has_told: AtomicBool,
}

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {msg}, {elapsed}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { bar: ProgressBar::no_length().with_style(style), has_told: AtomicBool::new(false) }
    }

    fn show(&self, progress: Progress) {
        if self.bar.elapsed() < QUIET_TIME {
            return;
        }
        let text = printable(&progress.text()).into_owned();
        let is_news = || !self.has_told.swap(true, Ordering::Relaxed);
        if self.bar.is_hidden() && progress.working_out.is_some() && is_news() {
            _ = eprint(&format!("{text}\n"));
        }
        self.bar.set_length(progress.total);
        self.bar.set_position(progress.done);
        self.bar.set_prefix(printable(&progress.launch).into_owned());
        self.bar.set_message(text);
    }
}
