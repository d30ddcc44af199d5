//! `wavebench bench`: repeated timing, of one kernel or of every combination in a sweep.

mod data;
mod text;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::flags::{Input, RunFlags};
use super::output::{print, print_findings, print_plain};
use base::Cancel;
use diagnostic::{Diagnostic, Origin, listed};
use isa::Target;
use pipeline::sweep::{self, Axis, Column, Plan};
use pipeline::{Stage, Status, codes};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: RunFlags,
    /// Try each of these values of a symbol. Repeat it for every combination of several
    #[arg(long, value_name = "NAME=V1,V2,...")]
    sweep: Vec<Axis>,
    /// Try each of these targets
    #[arg(long, value_name = "ID,ID,...", value_delimiter = ',', conflicts_with = "target")]
    targets: Vec<Target>,
    /// Put the best of a column first, such as time, estimate or a symbol
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Print the table as CSV
    ///
    /// The columns are each symbol, target, launch, device, verdict, seconds, spread, runs,
    /// bytes_per_second, flops_per_second, instructions, bank_conflicts, cache_lines, vgprs, sgprs,
    /// lds, occupancy, problem (the first error), estimated_seconds and estimated_cycles.
    /// Figures are in base units, and times are empty
    /// without a GPU. The device is `none` if the build failed, and the verdict `error` for an
    /// error that it would not show. Text that a spreadsheet would take for a formula gets a
    /// leading `'`.
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub fn main(args: Args) -> Result<Status> {
    let plan = Plan::new(&args.sweep, &args.targets)?;
    let order = args.sort.as_ref().map(|name| column(name, &plan)).transpose()?;
    let request = args.launch.apply(args.input.request(Stage::Launch));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} combinations, {eta} left")?;
    let bar = ProgressBar::new(plan.count() as u64).with_style(style);
    let cancel = Cancel::from(catch_interrupts()?);
    let mut sweep = sweep::run(&request, &plan, &cancel, &mut |_| bar.inc(1));
    sweep.report.demands = request.demands;
    if cancel.is_cancelled() {
        let message =
            format!("interrupted after {} of {} combinations", bar.position(), plan.count());
        sweep.report.refuse(Diagnostic::blocked(&codes::USAGE, Origin::Launch, message));
    }
    bar.finish_and_clear();
    order.iter().for_each(|column| sweep::sort(&mut sweep.rows, column, false));
    if args.input.json {
        data::print_json(&sweep)?;
    } else {
        print_findings(&sweep.report)?;
        match args.csv {
            true => print_plain(&data::csv(&plan, &sweep.rows)?)?,
            false => print(&text::of(&plan, &sweep))?,
        }
    }
    if cancel.is_cancelled() {
        // Ending by the signal is what stops a shell's loop around this command.
        signal_hook::low_level::emulate_default_handler(SIGINT)?;
    }
    Ok(sweep.report.status())
}

/// A flag that the first Ctrl-C or SIGTERM sets, so that the finished rows are not lost. The second
/// ends the process at once.
fn catch_interrupts() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&flag))?;
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    Ok(flag)
}

fn column(name: &str, plan: &Plan) -> Result<Column> {
    let all = Column::all(plan);
    let is_it = |it: &&Column| it.names().iter().any(|known| known.eq_ignore_ascii_case(name));
    let exact = all.iter().find(|it| it.names().contains(&name));
    exact.or(all.iter().find(is_it)).cloned().ok_or_else(|| {
        let names = listed(all.iter().map(|column| column.names()[1]));
        anyhow!("there is no column `{name}` to sort by; the columns are {names}")
    })
}
