//! The command line: a thin view of the pipeline's report, as text or as JSON.
//!
//! Results go to standard output and findings to standard error. With `--json`, standard output
//! gets one line a report and nothing else, even when the command cannot start.

mod bench;
mod build;
mod capture;
mod check;
mod disasm;
mod doctor;
mod exec;
mod explain;
mod export;
mod findings;
mod fix;
mod flags;
mod json;
mod layout;
mod list;
mod manual;
mod new;
mod output;
mod outputs;
mod perfetto;
mod plan;
mod profile;
mod python;
mod run;
mod sample;
mod self_test;
mod summary;
mod table;
mod trace;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};

use crate::{log, lsp};
use diagnostic::{Diagnostic, Origin, closest, printable};
use flags::{BuildFlags, LaunchFlags};
use pipeline::{Report, Status, codes};

/// A terminal workbench for AMD GPU assembly kernels. Every save assembles, checks and runs.
#[derive(Parser)]
#[command(name = "wavebench", version, args_conflicts_with_subcommands = true, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The kernel to open in the workbench. With none, pick a sample or start a new kernel
    #[arg(value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Leave out the source, and follow the file that another editor saves
    #[arg(long)]
    companion: bool,
    #[command(flatten)]
    build: BuildFlags,
    #[command(flatten)]
    launch: LaunchFlags,
}

const EXIT_STATUS: &str = "Exit status: 0 no errors and no mismatch; 1 the kernel is wrong; \
    2 wavebench could not do the job.";

#[derive(Subcommand)]
enum Command {
    /// Build, check, launch and compare
    Run(run::Args),
    /// Build and run the static checks
    Check(check::Args),
    /// Apply every fix that is safe, and check again
    ///
    /// A safe fix adds what the hardware needs, or declares what the code already does. Those that
    /// guess at a spelling are left alone. A fix's line is counted after those before it.
    Fix(fix::Args),
    /// Print the kernarg layout and the entry registers
    ///
    /// The upper strip is the kernarg segment and the lower one the SGPRs, a character to a byte.
    /// An argument is `preloaded`, `loaded` on the line given, `split` (preloaded in part),
    /// `unused`, or `unknown` (no load was found, but the kernarg pointer went where analysis
    /// cannot follow).
    Layout(layout::Args),
    /// Print the best preload layout for a signature
    ///
    /// The budget is the target's user SGPRs, less two for the kernarg pointer if anything must be
    /// loaded. Each argument in turn is preloaded if it still fits. Those come first, and each
    /// group is sorted largest first. The rest are loaded as one range, by the widest aligned
    /// loads.
    ///
    /// That is rocRoller's rule, except that arguments under 4 bytes share an SGPR, those of 16
    /// bytes or more keep their alignment, and a cap never takes the pointer's registers.
    Plan(plan::Args),
    /// Write a kernel skeleton and its launch file
    ///
    /// The kernel has a fallback prologue, a `.set sgpr_NAME` for each argument, and a body that
    /// stores 1 through the first pointer. The host's struct is printed in C and Rust. No file is
    /// ever replaced.
    New(new::Args),
    /// Write the linked code object
    Build(build::Args),
    /// List the targets and kernels in a file; --target and --kernel filter them
    List(list::Args),
    /// Write complete source that builds again
    ///
    /// It has labels, functions, constant data, descriptors and metadata, but no debug information.
    /// With `--kernel` it holds that kernel, the functions and data, and any kernel that they jump
    /// into.
    Disasm(disasm::Args),
    /// Write each kernel's code object, ISA, metadata and resource figures
    ///
    /// A kernel's folder holds `kernel.co`, `kernel.s` (source that builds it again), `isa.txt`,
    /// `metadata.yaml` and `resources.json`; for a compiled input, also `source.*` and the
    /// optimised `kernel.ll`. Several targets get a folder each. Copies over 1 MiB are hard links.
    Export(export::Args),
    /// Say which line, wave and lane wrote an element, and from what
    ///
    /// Under each step come those that made its sources. `runs` counts how many of an instruction's
    /// runs took part, and the values are the last one's. `gives` is the part of its result that
    /// was used, and `from` the sources that could have changed it.
    ///
    /// Of several stores, the last in dispatch order is followed. With none, the nearest is named.
    Trace(trace::Args),
    /// Time or estimate a kernel, or every combination of symbols and targets
    ///
    /// On the emulator, a large launch is sampled.
    Bench(bench::Args),
    /// Estimate cycles and stalls by line, and count bank conflicts and cache lines, on the emulator
    ///
    /// It takes the first launch, or the one that `--only` names. A line in a macro counts all its
    /// expansions, and a line that calls one counts all that it expands to. A large launch is sampled.
    Profile(profile::Args),
    /// Run a HIP or Triton program on a virtual GPU, with every check on each kernel
    ///
    /// Standard input and output are the program's, and findings go to standard error when it ends.
    /// The exit status is the program's if that is not 0, and else 1 if a kernel had an error.
    Exec(exec::Args),
    /// Record the launches of a HIP or Triton program, or run it with a kernel replaced
    ///
    /// Each kernel's folder holds `kernel.s`, `kernel.launch.yaml`, `data`, and in `origin` what it was
    /// compiled from, where that is known. The program runs on a real GPU if there is one and neither
    /// `--gpu` nor `--target` is given, and otherwise as under `exec`.
    Capture(capture::Args),
    /// Serve an editor as a language server, on standard input and output
    ///
    /// It checks as you type, and launches on the emulator when a file is opened or saved. The launch file
    /// beside a source gives its target, includes and defines. An include is checked as part of an open
    /// source that includes it, or else of one in its folder or the folder above.
    Lsp {
        /// Some editors pass this. It changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the JSON Schema of launch files
    Schema,
    /// Say what a finding's code means
    Explain(explain::Args),
    /// List the built-in samples, or write one into this folder
    Sample(sample::Args),
    /// Show the toolchains and devices found, and what to install
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man {
        /// Print it as Markdown
        #[arg(long)]
        markdown: bool,
    },
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker { role: Role },
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    Llvm,
    Hip,
    Python,
}

/// Runs the command that this process's arguments name.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse().map_err(blame_misspelt_command) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && wants_json() => return finish(Err(error.into())),
        Err(error) => error.exit(),
    };
    if let Err(error) = start_log(cli.command.as_ref()) {
        return finish(Err(error));
    }
    finish(match cli.command {
        None => workbench(cli),
        Some(Command::Run(args)) => run::main(args),
        Some(Command::Check(args)) => check::main(args),
        Some(Command::Fix(args)) => fix::main(args),
        Some(Command::Lsp { .. }) => return lsp::serve(),
        Some(Command::Schema) => output::print_plain(&format!("{:#}\n", launch::schema()))
            .map(|()| Status::Ok)
            .map_err(Into::into),
        Some(Command::Layout(args)) => layout::main(args),
        Some(Command::Plan(args)) => plan::main(args),
        Some(Command::New(args)) => new::main(args),
        Some(Command::Build(args)) => build::main(args),
        Some(Command::List(args)) => list::main(args),
        Some(Command::Disasm(args)) => disasm::main(args),
        Some(Command::Export(args)) => export::main(args),
        Some(Command::Trace(args)) => trace::main(args),
        Some(Command::Bench(args)) => bench::main(args),
        Some(Command::Profile(args)) => profile::main(args),
        Some(Command::Exec(args)) => {
            return exec::main(args).unwrap_or_else(|error| finish(Err(error)));
        }
        Some(Command::Capture(args)) => {
            return capture::main(args).unwrap_or_else(|error| finish(Err(error)));
        }
        Some(Command::Explain(args)) => explain::main(args),
        Some(Command::Sample(args)) => sample::main(args),
        Some(Command::Doctor(args)) => doctor::main(args),
        Some(Command::Completions { shell }) => manual::completions(Cli::command(), shell),
        Some(Command::Man { markdown: false }) => manual::man_page(Cli::command()),
        Some(Command::Man { markdown: true }) => manual::markdown(Cli::command()),
        Some(Command::Worker { role: Role::Llvm }) => return toolchain::serve(),
        Some(Command::Worker { role: Role::Python }) => return python::serve(),
        Some(Command::Worker { role: Role::Hip }) => return device::serve(),
    })
}

fn start_log(command: Option<&Command>) -> Result<()> {
    match command {
        // The workbench has the terminal.
        None => {
            log::start(Some(&pipeline::config::Folders::of_user()?.state.join("wavebench.log")))
        }
        // A worker's standard error is kept for its last words.
        Some(Command::Worker { .. }) => Ok(()),
        Some(_) => log::start(None),
    }
}

/// clap takes a misspelt command for the file, and blames the next word.
fn blame_misspelt_command(error: clap::Error) -> clap::Error {
    let mut cli = Cli::command();
    let word = std::env::args_os().nth(1).unwrap_or_default();
    let word = word.to_string_lossy();
    let commands = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name());
    let near = closest(&word, commands).filter(|near| *near != word && !word.starts_with('-'));
    match near
        .map(|near| format!("there is no command `{}`; did you mean `{near}`?", printable(&word)))
    {
        Some(message) if error.use_stderr() => cli.error(ErrorKind::InvalidSubcommand, message),
        _ => error,
    }
}

fn workbench(cli: Cli) -> Result<Status> {
    let request = cli.launch.apply(cli.build.request(cli.file.unwrap_or_default()));
    tui::run(request, cli.companion).map(|()| Status::Ok)
}

/// This looks at the arguments themselves, because it must also work when they do not parse.
fn wants_json() -> bool {
    std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json")
}

fn finish(result: Result<Status>) -> ExitCode {
    let status = result.unwrap_or_else(|error| {
        let reader_left = error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe);
        let message = format!("{error:#}");
        if wants_json() {
            let message =
                message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            let finding = Diagnostic::blocked(&codes::USAGE, Origin::Launch, message);
            let _ = json::print(&Report::of_finding(finding), ());
        } else if !reader_left {
            let _ = output::eprint(&format!("error: {}\n", printable(&message)));
        }
        Status::Error
    });
    ExitCode::from(status as u8)
}
