//! `wavebench list`: the targets and kernels that a file holds.

use std::borrow::Cow;

use anyhow::Result;
use serde::Serialize;

use super::flags::Input;
use super::json::Json;
use super::output::{print, print_findings};
use base::Cancel;
use code_object::demangled;
use diagnostic::{Diagnostic, Origin, Span, listed, printable};
use isa::Target;
use pipeline::{Report, Stage, Status, codes};
use toolchain::Toolchain;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    demangled: Cow<'a, str>,
    target: Target,
}

pub fn main(Args { input }: Args) -> Result<Status> {
    let request = input.request(Stage::Build);
    let job = request.job_with_launch_file();
    let built = Toolchain::new(request.assembler).list(&job, &Cancel::default());
    let offered = toolchain::offered(&built.offers, &request.job);
    let kernels: Vec<_> =
        offered.map(|(target, name)| Listed { name, demangled: demangled(name), target }).collect();
    let mut report = Report::default();
    report.diagnostics = built.diagnostics;
    report.demands = request.demands;
    if kernels.is_empty() && !built.offers.is_empty() {
        let targets = listed(toolchain::targets(built.offers.iter()));
        let message = format!("found no such kernel; the file holds code for {targets}");
        let finding = Diagnostic::blocked(&codes::NOT_FOUND, Origin::Assembler, message);
        report.diagnostics.push(finding.at(Span::file(job.path)));
    }
    if input.json {
        Json::new(&report, kernels, [(); 0], ()).print()?;
    } else {
        print_findings(&report)?;
        let width = kernels.iter().map(|it| it.target.to_string().len()).max().unwrap_or(0);
        let line = |Listed { name, demangled, target }: &Listed| {
            let symbol = if name == demangled { String::new() } else { format!("  {name}") };
            printable(&format!("{target:width$}  {demangled}{symbol}\n")).into_owned()
        };
        print(&kernels.iter().map(line).collect::<String>())?;
    }
    Ok(report.status())
}
