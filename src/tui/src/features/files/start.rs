//! Choosing what to work on: a sample, a file in this folder, or a new kernel.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;

use crate::kit::popups::Choice;
use crate::model::{Model, Picker, Prompt, check_openable};
use crate::samples::{SAMPLES, Sample};
use abi::{PlanOptions, Skeleton};
use editor::file_name;
use pipeline::new_kernel;

const KERNEL_EXTENSIONS: [&str; 9] = ["s", "S", "asm", "amdgcn", "hip", "cl", "ll", "co", "hsaco"];
const EXAMPLE: &str = "kernel.s out:ptr:f32 x:ptr:f32 n:u32";

enum Start {
    File(PathBuf),
    Sample(&'static Sample),
    New,
    Elsewhere,
}

/// Opens the list.
pub fn offer(model: &mut Model) {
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
    model.push(Picker::new("Open a kernel", samples.chain([new, other]).chain(files), begin));
}

fn begin(model: &mut Model, start: Start) {
    match start {
        Start::File(path) => model.open_kernel(&path),
        Start::Sample(sample) => {
            let folder = model.settings.folders.state.join("samples");
            match fs::create_dir_all(&folder).and_then(|()| sample.write_to(&folder)) {
                Ok(path) => {
                    model.open_kernel(&path);
                    let help = model.key_for("help");
                    model.tell(format!("your copy is {}; {help} lists the keys", path.display()));
                }
                Err(error) => {
                    model.complain(format!(
                        "cannot write the sample to {}: {error}",
                        folder.display()
                    ));
                    offer(model);
                }
            }
        }
        Start::Elsewhere => {
            offer(model);
            model.push(Prompt::new("The path of the file", "", |model, text| {
                let path = typed_path(text);
                check_openable(&path)?;
                model.open_kernel(&path);
                Ok(())
            }));
        }
        Start::New => {
            offer(model);
            let title = "New kernel: its file, then each argument as NAME:TYPE or NAME:ptr:TYPE";
            model.push(Prompt::new(title, EXAMPLE, create));
        }
    }
}

fn create(model: &mut Model, text: &str) -> anyhow::Result<()> {
    let words = shlex::split(text).context("a quote is left open")?;
    let (path, signature) = words.split_first().context("give the file a name")?;
    let path = typed_path(path);
    let target = model.runs.request.job.target.unwrap_or_default();
    let name = new_kernel::name_for(&path);
    let parameters = new_kernel::signature(signature, target)?;
    new_kernel::write(&path, &Skeleton::new(&name, &parameters, &PlanOptions::new(target)))?;
    model.open_kernel(&path);
    Ok(())
}

/// A path with `~` read as a shell would.
fn typed_path(text: &str) -> PathBuf {
    let in_home = |rest| Some(std::env::home_dir()?.join(rest));
    text.trim().strip_prefix("~/").and_then(in_home).unwrap_or_else(|| text.trim().into())
}
