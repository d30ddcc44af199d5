//! `wavebench build`: the linked code object, as a file.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;

use super::flags::Input;
use super::json;
use super::output::print_findings;
use super::outputs::{Outputs, Overwrite};
use pipeline::{Stage, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where to write the code object
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

pub fn main(Args { input, output, overwrite }: Args) -> Result<Status> {
    let report = pipeline::run(&input.request(Stage::Build));
    if let Some(program) = report.program.as_ref().filter(|_| report.status() == Status::Ok) {
        Outputs::at(&output, &overwrite).write(&output, &program.object.bytes, &report)?;
    }
    if input.json { json::print(&report, ()) } else { print_findings(&report) }?;
    Ok(report.status())
}
