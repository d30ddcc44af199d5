//! Choosing what to work on: a sample, a file in this folder, or a new kernel.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ratatui::text::Line;

use super::app::App;
use super::canvas::Canvas;
use super::editor::file_name;
use super::layers::{Choice, Picker, Prompt};
use super::runs::open_kernel;
use crate::samples::{SAMPLES, Sample};
use abi::{PlanOptions, Skeleton};
use pipeline::new_kernel;

const KERNEL_EXTENSIONS: [&str; 9] = ["s", "S", "asm", "amdgcn", "hip", "cl", "ll", "co", "hsaco"];
const EXAMPLE: &str = "kernel.s out:ptr:f32 x:ptr:f32 n:u32";

enum Start {
    File(PathBuf),
    Sample(&'static Sample),
    New,
    Elsewhere,
}

/// Says why a path cannot be opened, if it cannot.
pub fn check_openable(path: &Path) -> anyhow::Result<()> {
    let file = fs::metadata(path).with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(file.is_file(), "{} is not a file", path.display());
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
    ensure!(!is_yaml, "{} is a launch file; open its kernel instead", path.display());
    Ok(())
}

/// Opens the list.
pub fn offer(app: &mut App) {
    let is_kernel = |path: &PathBuf| {
        path.extension().is_some_and(|it| KERNEL_EXTENSIONS.iter().any(|known| it == *known))
    };
    let entries = fs::read_dir(".").into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> =
        entries.map(|entry| entry.file_name().into()).filter(is_kernel).collect();
    files.sort();
    let samples = SAMPLES
        .iter()
        .map(|it| Choice::new(it.name, format!("sample: {}", it.summary), Start::Sample(it)));
    let new = Choice::new("new kernel", "a skeleton that runs, from its arguments", Start::New);
    let other = Choice::new("other file", "a source or a binary, by its path", Start::Elsewhere);
    let files = files
        .into_iter()
        .map(|path| Choice::new(file_name(&path), "in this folder", Start::File(path)));
    app.push(Picker::new("Open a kernel", samples.chain([new, other]).chain(files), begin));
}

/// What shows above the list before any kernel is open.
pub fn draw_greeting(canvas: &mut Canvas) {
    canvas.take_top(canvas.height().saturating_sub(20) / 3);
    let lines = [
        ("ui.title.focus", "wavebench"),
        ("ui.text", "Every save assembles, checks and runs your AMD GPU kernel."),
        ("ui.muted", "With no GPU here, it runs on the built-in emulator."),
    ];
    for (scope, text) in lines {
        canvas.push(Line::from(canvas.theme.span(scope, text)).centered());
    }
    canvas.take_top(1);
    canvas.take_bottom(canvas.height().saturating_sub(20));
}

fn begin(app: &mut App, start: Start) {
    match start {
        Start::File(path) => open_kernel(app, &path),
        Start::Sample(sample) => {
            let folder = app.settings.folders.state.join("samples");
            match fs::create_dir_all(&folder).and_then(|()| sample.write_to(&folder)) {
                Ok(path) => {
                    open_kernel(app, &path);
                    let help = app.key_for("help");
                    app.tell(format!("your copy is {}; {help} lists the keys", path.display()));
                }
                Err(error) => {
                    app.complain(format!(
                        "cannot write the sample to {}: {error}",
                        folder.display()
                    ));
                    offer(app);
                }
            }
        }
        Start::Elsewhere => {
            offer(app);
            app.push(Prompt::new("The path of the file", "", |app, text| {
                let path = typed_path(text);
                check_openable(&path).map_err(|error| format!("{error:#}"))?;
                open_kernel(app, &path);
                Ok(())
            }));
        }
        Start::New => {
            offer(app);
            let title = "New kernel: its file, then each argument as NAME:TYPE or NAME:ptr:TYPE";
            app.push(Prompt::new(title, EXAMPLE, |app, text| {
                create(app, text).map_err(|error| format!("{error:#}"))
            }));
        }
    }
}

fn create(app: &mut App, text: &str) -> anyhow::Result<()> {
    let words = shlex::split(text).context("a quote is left open")?;
    let (path, signature) = words.split_first().context("give the file a name")?;
    let path = typed_path(path);
    let target = app.runs.request.job.target.unwrap_or_default();
    let name = new_kernel::name_for(&path);
    let parameters = new_kernel::signature(signature, target)?;
    new_kernel::write(&path, &Skeleton::new(&name, &parameters, &PlanOptions::new(target)))?;
    open_kernel(app, &path);
    Ok(())
}

/// A path with `~` read as a shell would.
fn typed_path(text: &str) -> PathBuf {
    let in_home = |rest| Some(std::env::home_dir()?.join(rest));
    text.trim().strip_prefix("~/").and_then(in_home).unwrap_or_else(|| text.trim().into())
}
