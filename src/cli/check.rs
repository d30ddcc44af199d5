//! `wavebench check`: the build and the static checks.

use anyhow::Result;

use super::flags::Input;
use super::summary::print_report;
use pipeline::{Stage, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn main(Args { input }: Args) -> Result<Status> {
    Ok(print_report(&pipeline::run(&input.request(Stage::Check)), input.json)?)
}
