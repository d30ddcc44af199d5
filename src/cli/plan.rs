//! `wavebench plan`: the best preload layout for a signature.

use std::io;

use anyhow::Result;

use super::json::Json;
use super::layout::draw;
use super::output::{print, print_findings};
use abi::{Item, Layout, Parameter, PlanOptions};
use base::Cancel;
use device::Devices;
use diagnostic::{Diagnostic, Origin};
use isa::Target;
use pipeline::{Report, Status, new_kernel};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    signature: Signature,
}

/// A signature, and the choices that shape its layout.
#[derive(clap::Args)]
pub struct Signature {
    /// In order of first use: NAME:TYPE, NAME:ptr or NAME:ptr:TYPE, such as `y:ptr:f32 n:u32`
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    /// Such as gfx942 or gfx90a:xnack- [default: the local GPU, gfx942]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Preload at most this many dwords
    #[arg(long, value_name = "DWORDS")]
    cap: Option<u32>,
    /// How many workgroup and work-item ids the kernel takes
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=3))]
    dims: u32,
    /// Load each argument by itself, and not all of them as one range
    #[arg(long)]
    lazy: bool,
    /// Keep the arguments in order, at their natural alignment
    #[arg(long)]
    keep_order: bool,
    /// Print one report on one line of standard output
    #[arg(long)]
    pub json: bool,
}

pub fn main(Args { signature }: Args) -> Result<Status> {
    let (parameters, options, report) = signature.read()?;
    let items: Vec<Item> = parameters.iter().map(Item::from).collect();
    let layout = abi::plan("plan", &items, &options);
    if signature.json {
        print_json(&report, &layout, ())?;
    } else {
        print_findings(&report)?;
        print(&[draw(&layout), remarks(&layout)].concat())?;
    }
    Ok(Status::Ok)
}

impl Signature {
    /// The arguments and the options, with a report of what was assumed.
    pub fn read(&self) -> Result<(Vec<Parameter>, PlanOptions, Report)> {
        let mut report = Report::default();
        let local = || Devices::default().local_target(&Cancel::default());
        let target = self.target.or_else(local).unwrap_or_else(|| {
            let message = format!("no target was given, so this is for {}", Target::default());
            let note = Diagnostic::note(&toolchain::TARGET, Origin::Static, message);
            report.diagnostics.push(note.with_help("choose another with --target"));
            Target::default()
        });
        let parameters = new_kernel::signature(&self.arguments, target)?;
        let Self { cap, dims: dimensions, lazy, keep_order, .. } = *self;
        let options = PlanOptions { cap, dimensions, lazy, keep_order, ..PlanOptions::new(target) };
        Ok((parameters, options, report))
    }
}

/// Prints a report whose one kernel is a planned layout.
pub fn print_json(
    report: &Report,
    layout: &Layout,
    extra: impl serde::Serialize,
) -> io::Result<()> {
    Json::new(report, [layout], [(); 0], extra).print()
}

/// What the tables of a planned layout do not show.
pub fn remarks(layout: &Layout) -> String {
    let off_boundary = layout.args.iter().filter(|it| it.sgprs.len() >= 4 && it.sgprs[0] % 4 != 0);
    let mut remarks: Vec<String> = off_boundary
        .map(|slot| {
            let name = &slot.name;
            let registers = slot.registers();
            format!("`{name}` is in {registers}; an operand of four SGPRs must start at a multiple of 4.")
        })
        .collect();
    if let Some(first) = layout.args.iter().find(|slot| slot.sgprs.is_empty()) {
        remarks.push(format!(
            "The SGPRs run out at `{}`; load from there on when needed.",
            first.name
        ));
    }
    remarks.iter().map(|remark| format!("\n{remark}\n")).collect()
}
