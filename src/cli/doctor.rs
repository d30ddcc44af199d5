//! `wavebench doctor`: what this machine has, what will be used, and what to install.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::json::Json;
use super::output::print;
use crate::diagnostic::printable;
use crate::isa::Target;
use crate::pipeline::{Report, Status};
use crate::toolchain::{self, Survey};

#[derive(clap::Args)]
pub struct Args {
    /// The target to try each assembler on [default: the local GPU, else gfx942]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Whether LLVM runs as a library or as clang
    #[arg(long, value_name = "HOW", default_value = "auto")]
    assembler: toolchain::Choice,
    /// Print one report on one line of standard output
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Machine {
    version: &'static str,
    toolchain: Survey,
}

pub fn main(args: Args) -> Result<Status> {
    let toolchain = toolchain::survey(args.target.unwrap_or_default(), args.assembler);
    let status = if toolchain.can_build() { Status::Ok } else { Status::Error };
    let machine = Machine { version: env!("CARGO_PKG_VERSION"), toolchain };
    if args.json {
        Json { status, ..Json::new(&Report::default(), [(); 0], [(); 0], machine) }.print()?;
    } else {
        print(&printable(&machine.text()?))?;
    }
    Ok(status)
}

impl Machine {
    fn text(&self) -> Result<String> {
        let Survey { target, assemblers, linker, compiler, advice } = &self.toolchain;
        let mut text = format!("wavebench {}\n\nAssemblers, tried on {target}\n", self.version);
        for assembler in assemblers {
            let state = match &assembler.problem {
                Some(_) => "fails",
                None if assembler.used => "in use",
                None => "works",
            };
            let (kind, vendor, path) = (assembler.kind, assembler.vendor, assembler.path.display());
            writeln!(text, "  {state:8}{kind:12}{path} ({vendor})")?;
            if let Some(problem) = &assembler.problem {
                writeln!(text, "{:22}{problem}", "")?;
            }
        }
        if assemblers.is_empty() {
            text += "  none found\n";
        }
        for (title, tool) in [("Linker", linker), ("Compiler", compiler)] {
            let path = tool.as_ref().map_or("none found".into(), |path| path.to_string_lossy());
            writeln!(text, "{title}\n  {path}")?;
        }
        if !advice.is_empty() {
            writeln!(text, "\nWhat to install\n  {}", advice.join("\n  "))?;
        }
        Ok(text)
    }
}
