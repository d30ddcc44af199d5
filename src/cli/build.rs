//! `wavebench build`: the linked code object, as a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueHint;

use super::flags::Input;
use super::json;
use super::output::print_findings;
use crate::pipeline::{self, Report, Stage, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where to write the code object
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: PathBuf,
}

pub fn main(Args { input, output }: Args) -> Result<Status> {
    let report = pipeline::run(&input.request(Stage::Build));
    if let Some(program) = report.program.as_ref().filter(|_| report.status() == Status::Ok) {
        write_output(&output, &program.object.bytes, &report)?;
    }
    if input.json { json::print(&report, ()) } else { print_findings(&report) }?;
    Ok(report.status())
}

/// Writes a command's product, unless that would destroy one of the files that it was made from.
pub fn write_output(path: &Path, contents: &[u8], report: &Report) -> Result<()> {
    let real = path.canonicalize().ok();
    if real.is_some() && report.files.iter().any(|input| input.canonicalize().ok() == real) {
        bail!("`{}` is one of the inputs; choose another name for the output", path.display());
    }
    fs::write(path, contents).with_context(|| format!("cannot write `{}`", path.display()))
}
