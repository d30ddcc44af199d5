//! Inputs that are not assembly: a binary's listing and its editable copy, and the compiler's
//! options.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use ratatui::text;

use crate::model::{Action, Command, Feature, Model, Prompt};
use diagnostic::{Diagnostic, Span};
use editor::file_name;
use pipeline::KnownFrom;
use pipeline::Report;
use pipeline::query::lines::address_in_listing;
use toolchain::{Kind, Toolchain};

/// The commands for binaries and compiled sources.
#[derive(Default)]
pub struct Inputs;

impl Feature for Inputs {
    const TITLE: &'static str = "Binaries and compiled sources";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("editable-copy", "E", "Write the code as assembly, beside this file, and work on that", |_, model| copy(model)).when(|_, model| can_copy(model)).hint("editable copy"),
        Command::new("preload", "C", "Have the compiler preload each kernel's first arguments", |_, model| ask_for_preload(model)).when(|_, model| is_compiled(model)).hint("preload"),
        Command::new("compiler-options", "", "Pass options to the compiler", |_, model| ask_for_options(model)).when(|_, model| is_compiled(model)),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::Reported { built_before, .. } = action {
            show_chosen_kernel(model, built_before.as_deref());
        }
    }

    /// The address of a line of a binary's listing, whose own comment is seldom in sight.
    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let source = &model.runs.built.as_ref()?.program.as_ref()?.source;
        Some(model.theme.span("ui.muted", format!(" {:05x}", address_in_listing(source, line)?)))
    }
}

/// A newly chosen kernel may lie anywhere in a binary's listing.
fn show_chosen_kernel(model: &mut Model, built_before: Option<&Report>) {
    let Some(report) = model.runs.report.clone().filter(|it| it.kind == Kind::Binary) else {
        return;
    };
    let first = |report: &Report| report.kernels.first().map(|it| it.kernel.name.clone());
    let chosen = first(&report).filter(|name| built_before.and_then(first).as_ref() != Some(name));
    let label = chosen.and_then(|name| report.program.as_ref()?.source.label(&name));
    label.iter().for_each(|span| model.reveal(span));
}

fn is_compiled(model: &Model) -> bool {
    model.runs.report.as_ref().is_some_and(|report| matches!(report.kind, Kind::Compiled(_)))
}

fn can_copy(model: &Model) -> bool {
    model.runs.built.as_ref().is_some_and(|report| report.kind != Kind::Assembly)
}

fn copy(model: &mut Model) {
    let Some(report) = model.runs.built.clone() else { return };
    let request = model.runs.request.clone();
    model.jobs.spawn("disassembling", move |job| {
        let Some(program) = &report.program else { return };
        let only = request.job.kernel.as_ref().and(report.kernels.first()).map(|it| &*it.kernel);
        let original = &request.job.path;
        let mut toolchain = Toolchain::new(request.assembler);
        let (text, findings) = toolchain.source_of(program, only, original, &job.cancel);
        let said = findings.into_iter().next().map(|Diagnostic { message, .. }| message);
        let written = text.filter(|_| !job.cancel.is_cancelled()).map(|text| {
            // A library's own folder is seldom ours to write in.
            let here = Path::new(original.file_name().unwrap_or_default());
            write_beside(original, &text).or_else(|_| write_beside(here, &text))
        });
        let launch_file = report.launch_file.clone();
        job.post(move |model| match written {
            Some(Ok(path)) => open_copy(model, &path, launch_file, said),
            Some(Err(error)) => model.complain(format!("cannot write the copy: {error}")),
            None => model.complain(said.unwrap_or_default()),
        });
    });
}

/// Writes `STEM.s`, or else the first of `STEM-2.s` and so on that does not exist.
fn write_beside(original: &Path, text: &str) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let mut name = original.file_stem().unwrap_or_default().to_owned();
        name.push(if number == 1 { ".s".into() } else { format!("-{number}.s") });
        let path = original.with_file_name(name);
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => {
                let written = file?.write_all(text.as_bytes());
                return written.inspect_err(|_| _ = std::fs::remove_file(&path)).map(|()| path);
            }
        }
    }
}

/// The copy runs the same launches as the original, whose findings are known.
fn open_copy(
    model: &mut Model,
    path: &Path,
    launch_file: Option<PathBuf>,
    shortfall: Option<String>,
) {
    let job = &mut model.runs.request.job;
    job.preload = None;
    job.cflags = Vec::new();

    let original = job.path.clone();
    model.open_kernel(path);
    model.runs.change(|request| request.known = Some(KnownFrom::File(original)));
    if launch_file.as_ref().is_some_and(|it| *it != model.runs.request.launch_path()) {
        model.runs.change(|request| request.launch_file = launch_file);
    }
    match shortfall {
        Some(shortfall) => model.complain(format!("wrote {}, but {shortfall}", file_name(path))),
        None => model.tell(format!("wrote {}, which builds to the same code", path.display())),
    }
}

fn ask_for_preload(model: &mut Model) {
    let now = model.runs.request.job.preload.map(|it| it.to_string()).unwrap_or_default();
    model.push(Prompt::new(
        "How many arguments to preload (empty for none)",
        &now,
        |model, text| {
            let count = Some(text.trim()).filter(|it| !it.is_empty()).map(str::parse).transpose();
            model.runs.request.job.preload = count.ok().context("give a whole number")?;
            model.runs.submit();
            Ok(())
        },
    ));
}

fn ask_for_options(model: &mut Model) {
    let now = shlex::try_join(model.runs.request.job.cflags.iter().map(String::as_str));
    let title = "Options for clang, such as -O1 or -ffast-math";
    model.push(Prompt::new(title, &now.unwrap_or_default(), |model, text| {
        model.runs.request.job.cflags = shlex::split(text).context("a quote is left open")?;
        model.runs.submit();
        Ok(())
    }));
}
