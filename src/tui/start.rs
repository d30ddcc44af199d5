//! Choosing what to work on: a sample, a file in this folder, or a new kernel.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ratatui::text::Line;

use super::app::App;
use super::canvas::Canvas;
use super::editor::file_name;
use super::layers::{Choice, Picker, Prompt};
use super::runs::open_kernel;
use crate::abi::{PlanOptions, Skeleton, is_identifier, parse_signature};
use crate::launch;
use crate::pipeline::samples::{SAMPLES, Sample};

const KERNEL_EXTENSIONS: [&str; 9] = ["s", "S", "asm", "amdgcn", "hip", "cl", "ll", "co", "hsaco"];
const EXAMPLE: &str = "kernel.s out:ptr:f32 x:ptr:f32 n:u32";

enum Start {
    File(PathBuf),
    Sample(&'static Sample),
    New,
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
    let files = files
        .into_iter()
        .map(|path| Choice::new(file_name(&path), "in this folder", Start::File(path)));
    app.push(Picker::new("Open a kernel", samples.chain([new]).chain(files), begin));
}

/// What shows behind the list before any kernel is open.
pub fn draw_greeting(canvas: &mut Canvas) {
    let name = canvas.theme.span("ui.title.focus", "wavebench");
    let promise =
        canvas.theme.span("ui.muted", "  every save assembles, checks and runs your kernel");
    canvas.push(Line::from(vec![name, promise]).centered());
}

fn begin(app: &mut App, start: Start) {
    match start {
        Start::File(path) => open_kernel(app, &path),
        Start::Sample(sample) => {
            let folder = app.settings.folders.state.join("samples");
            match fs::create_dir_all(&folder).and_then(|()| sample.write_to(&folder)) {
                Ok(path) => open_kernel(app, &path),
                Err(error) => {
                    app.complain(format!(
                        "cannot write the sample to {}: {error}",
                        folder.display()
                    ));
                    offer(app);
                }
            }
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
    let path = Path::new(path);
    let name = path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
    ensure!(
        is_identifier(&name),
        "the kernel is named after its file, and `{name}` cannot be a symbol"
    );
    let options = PlanOptions::new(app.runs.request.job.target.unwrap_or_default());
    let skeleton = Skeleton::new(&name, &parse_signature(signature)?, &options);
    let files = [
        (path.to_owned(), skeleton.assembly()),
        (launch::path_beside(path), skeleton.launch_file()),
    ];
    for (path, _) in &files {
        ensure!(!path.exists(), "{} exists already", path.display());
    }
    for (path, text) in &files {
        let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    open_kernel(app, path);
    Ok(())
}
