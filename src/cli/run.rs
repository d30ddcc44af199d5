//! `wavebench run`: everything, once or after every save.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueHint;
use indicatif::{ProgressBar, ProgressStyle};

use super::flags::{Input, LaunchFlags};
use super::output::{eprint, print_report};
use crate::cancel::Cancel;
use crate::diagnostic::{listed, printable};
use crate::launch;
use crate::pipeline::{Event, Pipeline, Progress, Report, Request, Session, Stage, Status, Update};

/// A launch that ends sooner than this never shows a progress bar.
const QUIET_TIME: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Run again after every save, until interrupted
    #[arg(long)]
    watch: bool,
    /// After the run, write every buffer to DIR/LAUNCH/NAME.npy
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    dump: Option<PathBuf>,
}

pub fn main(args: Args) -> Result<Status> {
    let request = args.launch.apply(args.input.request(Stage::Launch));
    if args.watch { watch(request, &args) } else { finish(&once(&request), &args) }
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
    let (mut status, mut bar) = (Status::Error, None);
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
                status = finish(&report, args)?;
            }
            _ => {}
        }
    }
    Ok(status)
}

fn finish(report: &Report, args: &Args) -> Result<Status> {
    if let Some(folder) = &args.dump {
        for launch in report.launches.iter().filter(|launch| !launch.buffers.is_empty()) {
            launch::dump(folder, &launch.name, &launch.buffers)
                .with_context(|| format!("cannot write buffers into `{}`", folder.display()))?;
        }
    }
    Ok(print_report(report, args.input.json)?)
}

/// A progress bar on standard error, which clears itself when dropped.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template(
            "{msg} {bar:30} {human_pos}/{human_len} workgroups, {elapsed}",
        );
        Self(
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
        )
    }

    fn show(&self, progress: Progress) {
        if self.0.elapsed() >= QUIET_TIME {
            self.0.set_length(progress.workgroups);
            self.0.set_position(progress.workgroups_done);
            self.0.set_message(printable(&progress.launch).into_owned());
        }
    }
}
