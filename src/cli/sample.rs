//! `wavebench sample`: the built-in samples, as files.

use std::path::Path;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::output::print;
use pipeline::Status;
use tui::samples::SAMPLES;

#[derive(clap::Args)]
pub struct Args {
    /// The sample to write into this folder, with its launch file. With none, list them
    #[arg(value_parser = PossibleValuesParser::new(SAMPLES.iter().map(|it| PossibleValue::new(it.name).help(it.summary))))]
    name: Option<String>,
}

pub fn main(args: Args) -> Result<Status> {
    let text = match SAMPLES.iter().find(|sample| Some(sample.name) == args.name.as_deref()) {
        Some(sample) => {
            let path = sample.write_to(Path::new("")).context("cannot write the sample here")?;
            format!("Open it with: wavebench {}\n", path.display())
        }
        None => SAMPLES.iter().map(|it| format!("{:16}{}\n", it.name, it.summary)).collect(),
    };
    print(&text)?;
    Ok(Status::Ok)
}
