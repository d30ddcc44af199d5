//! `wavebench disasm`: any input as a source that builds again, or as a listing.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;
use serde::Serialize;

use super::flags::Input;
use super::json;
use super::output::{print_findings, print_plain};
use super::outputs::{Outputs, Overwrite};
use base::Cancel;
use diagnostic::printable;
use pipeline::{Report, Request, Stage, Status};
use toolchain::{Listing, Toolchain};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where to write it [default: standard output]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Write addresses, encodings and source lines, for reading and not for building
    #[arg(long)]
    listing: bool,
    #[command(flatten)]
    overwrite: Overwrite,
}

#[derive(Serialize)]
struct Extra {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

pub fn main(Args { input, output, listing, overwrite }: Args) -> Result<Status> {
    let request = input.request(Stage::Build);
    let mut report = pipeline::run(&request);
    let mut text = disassemble(&request, listing, &mut report);
    if let Some(path) = &output
        && let Some(text) = text.take()
    {
        Outputs::at(path, &overwrite).write(path, text.as_bytes(), &report)?;
    }
    if input.json {
        json::print(&report, Extra { text })?;
    } else {
        print_findings(&report)?;
        // A symbol has no way to escape a character, so only what a terminal gets is changed.
        let text = text.unwrap_or_default();
        print_plain(&if io::stdout().is_terminal() {
            printable(&text)
        } else {
            text.as_str().into()
        })?;
    }
    Ok(report.status())
}

fn disassemble(request: &Request, listing: bool, report: &mut Report) -> Option<String> {
    let job = &request.job;
    let program = report.program.clone()?;
    let chosen = job.kernel.as_ref().map(|_| pipeline::chosen_kernels(&program, job)).transpose();
    let only = chosen.map_err(|it| report.diagnostics.push(*it)).ok()?.and_then(<[_]>::first);
    if listing {
        let instructions = only.map_or(0..program.code.len(), |kernel| program.range_of(kernel));
        return Some(Listing::of(&program).render(&program, instructions));
    }
    let mut toolchain = Toolchain::new(request.assembler);
    let (text, findings) = toolchain.source_of(&program, only, &job.path, &Cancel::default());
    report.diagnostics.extend(findings);
    text
}
