//! Inputs that are not assembly: choosing within a binary, making an editable copy of one, and the
//! compiler's options.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ratatui::text;

use super::app::App;
use super::command::Command;
use super::editor::file_name;
use super::features::Feature;
use super::layers::{Choice, Picker, Prompt};
use super::panes::listing;
use super::runs::open_kernel;
use code_object::demangled;
use diagnostic::{Diagnostic, Span, counted};
use isa::Target;
use pipeline::Report;
use toolchain::{Kind, Toolchain};

/// Binaries and compiled sources.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Binaries and compiled sources",
    commands: &[
        Command::new("editable-copy", "E", "Write the code as assembly, beside this file, and work on that", copy).when(can_copy).hint("editable copy"),
        Command::new("preload", "C", "Have the compiler preload each kernel's first arguments", ask_for_preload).when(is_compiled).hint("preload"),
        Command::new("compiler-options", "", "Pass options to the compiler", ask_for_options).when(is_compiled),
    ],
    gutter: address,
    ..Feature::NONE
};

/// Takes in a report that is about to replace `app.runs.report`.
pub fn adopt(app: &mut App, report: &Report) {
    let source = report.program.as_ref().map(|program| &program.source);
    if let Some(file) = source.filter(|it| it.is_listing).and_then(|it| it.files.first()) {
        let mut documents = app.documents.all_mut();
        documents.find(|it| it.path == file.path).into_iter().for_each(|it| it.show(file.text()));
    }
    // A chosen kernel may lie anywhere in the listing.
    let first = |report: &Report| report.kernels.first().map(|it| it.kernel.name.clone());
    if report.kind == Kind::Binary
        && app.runs.built.as_deref().and_then(first) != first(report)
        && let Some(span) = source.zip(first(report)).and_then(|(map, name)| map.label(&name))
    {
        app.reveal(&span);
    }
    if app.runs.report.is_some() {
        return;
    }
    let is_open_question = app.runs.request.job.kernel.is_none() && report.launch_names.is_empty();
    match report.kind {
        Kind::Compiled(_) => listing::open(app),
        Kind::Binary if is_open_question && kernels_in(report) > 1 && app.layers.is_empty() => {
            offer_kernels(app, report);
        }
        _ => {}
    }
}

/// Lists every kernel of a binary, for every target.
pub fn offer_kernels(app: &mut App, report: &Report) {
    let choice = |target: Target, name: &String| {
        let whole = demangled(name);
        let label = shortened(&demangled(name));
        let detail = format!("{target}  {}", if label == whole { "" } else { &whole });
        Choice::new(label, detail, (Some(target), Some(name.clone())))
    };
    let offers = report.offers.iter();
    let kernels = offers.flat_map(|it| it.kernels.iter().map(|name| choice(it.target, name)));
    let all = Choice::new("all", "every kernel of this code object", (report.target, None));
    let title = format!("{} in this file", counted(kernels_in(report), "kernel"));
    let picker = Picker::new(title, kernels.chain([all]), |app, (target, kernel)| {
        let request = &mut app.runs.request;
        request.job.target = target;
        request.job.kernel = kernel;
        request.only = None;
        app.runs.submit();
    });
    let chosen = app.runs.request.job.kernel.as_deref().unwrap_or_default();
    app.push(picker.starting_at(&shortened(&demangled(chosen))));
}

/// Lists the targets that a binary has code for.
pub fn offer_targets(app: &mut App, report: &Report) {
    let choice = |target: Target| {
        let offers = report.offers.iter().filter(|offer| offer.target == target);
        let count: usize = offers.map(|offer| offer.kernels.len()).sum();
        Choice::new(target.to_string(), counted(count, "kernel"), target)
    };
    let choices = toolchain::targets(report.offers.iter()).into_iter().map(choice);
    let picker = Picker::new("Targets in this file", choices, |app, target| {
        app.runs.request.job.target = Some(target);
        app.runs.submit();
    });
    app.push(picker.starting_at(&report.target.map(|it| it.to_string()).unwrap_or_default()));
}

/// A name that filled the list would hide its target. The filter still sees all of it.
fn shortened(name: &str) -> String {
    const KEPT_AT_EACH_END: usize = 34;
    let (head, tail) = name.split_at(name.floor_char_boundary(KEPT_AT_EACH_END));
    match tail.floor_char_boundary(tail.len().saturating_sub(KEPT_AT_EACH_END)) {
        0 => name.into(),
        cut => format!("{head}…{}", &tail[cut..]),
    }
}

/// The address of a line of a binary's listing, whose own comment is seldom in sight.
fn address(app: &App, span: &Span) -> Option<text::Span<'static>> {
    let source = &app.runs.built.as_ref()?.program.as_ref()?.source;
    let stretches = Some(&source.stretches).filter(|_| source.is_listing)?;
    let stretch = &stretches[stretches.binary_search_by(|it| it.span.cmp(span)).ok()?];
    Some(app.theme.span("ui.muted", format!(" {:05x}", stretch.addresses.start)))
}

fn kernels_in(report: &Report) -> usize {
    report.offers.iter().map(|offer| offer.kernels.len()).sum()
}

fn is_compiled(app: &App) -> bool {
    app.runs.report.as_ref().is_some_and(|report| matches!(report.kind, Kind::Compiled(_)))
}

fn can_copy(app: &App) -> bool {
    app.runs.built.as_ref().is_some_and(|report| report.kind != Kind::Assembly)
}

fn copy(app: &mut App) {
    let Some(report) = app.runs.built.clone() else { return };
    let request = app.runs.request.clone();
    app.jobs.spawn("disassembling", move |job| {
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
        job.post(move |app| match written {
            Some(Ok(path)) => open_copy(app, &path, launch_file, said),
            Some(Err(error)) => app.complain(format!("cannot write the copy: {error}")),
            None => app.complain(said.unwrap_or_default()),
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

/// The copy runs the same launches as the original.
fn open_copy(app: &mut App, path: &Path, launch_file: Option<PathBuf>, shortfall: Option<String>) {
    let job = &mut app.runs.request.job;
    job.preload = None;
    job.cflags = Vec::new();
    listing::close(app);
    open_kernel(app, path);
    if launch_file.as_ref().is_some_and(|it| *it != app.runs.request.launch_path()) {
        app.runs.request.launch_file = launch_file;
        app.runs.submit();
    }
    match shortfall {
        Some(shortfall) => app.complain(format!("wrote {}, but {shortfall}", file_name(path))),
        None => app.tell(format!("wrote {}, which builds to the same code", path.display())),
    }
}

fn ask_for_preload(app: &mut App) {
    let now = app.runs.request.job.preload.map(|it| it.to_string()).unwrap_or_default();
    app.push(Prompt::new("How many arguments to preload (empty for none)", &now, |app, text| {
        let count = Some(text.trim()).filter(|it| !it.is_empty()).map(str::parse).transpose();
        app.runs.request.job.preload = count.map_err(|_| "give a whole number")?;
        app.runs.submit();
        Ok(())
    }));
}

fn ask_for_options(app: &mut App) {
    let now = shlex::try_join(app.runs.request.job.cflags.iter().map(String::as_str));
    let title = "Options for clang, such as -O1 or -ffast-math";
    app.push(Prompt::new(title, &now.unwrap_or_default(), |app, text| {
        app.runs.request.job.cflags = shlex::split(text).ok_or("a quote is left open")?;
        app.runs.submit();
        Ok(())
    }));
}
