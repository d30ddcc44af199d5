//! `wavebench export`: all that is known of each kernel, as files in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueHint;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::build::write_output;
use super::flags::Input;
use super::json;
use super::output::{print, print_findings};
use crate::cancel::Cancel;
use crate::diagnostic::printable;
use crate::launch::LaunchFile;
use crate::object::{Program, demangled};
use crate::pipeline::{self, KernelReport, Report, Request, Stage, Status};
use crate::toolchain::{self, Kind, Listing, Toolchain};

/// Well inside the 255 bytes that file systems allow. Template names run to thousands.
const FOLDER_NAME_LIMIT: usize = 120;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The folder that gets one folder for each kernel
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
}

#[derive(Serialize)]
struct Extra {
    folders: Vec<String>,
}

type Files = Vec<(String, Vec<u8>)>;

pub fn main(Args { input, output }: Args) -> Result<Status> {
    let request = input.request(Stage::Check);
    let mut report = pipeline::run(&request);
    let mut folders = Vec::new();
    if let Some(program) = report.program.clone() {
        let shared = shared_files(&request, &program, &mut report);
        let listing = Listing::of(&program);
        let mut names = FxHashSet::default();
        for kernel in &report.kernels {
            let folder = output.join(folder_name(&kernel.kernel.name, &mut names));
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot create `{}`", folder.display()))?;
            for (name, contents) in shared.iter().chain(&own_files(&program, &listing, kernel)?) {
                write_output(&folder.join(name), contents, &report)?;
            }
            folders.push(folder.display().to_string());
        }
    }
    if input.json {
        json::print(&report, Extra { folders })?;
    } else {
        print_findings(&report)?;
        print(&folders.iter().map(|it| format!("wrote {}\n", printable(it))).collect::<String>())?;
    }
    Ok(report.status())
}

/// The files that are the same for every kernel of the object.
fn shared_files(request: &Request, program: &Program, report: &mut Report) -> Files {
    let (path, mut toolchain) = (&request.job.path, Toolchain::new(request.assembler));
    let mut files = vec![("kernel.co".into(), program.object.bytes.clone())];
    let (source, findings) = toolchain.source_of(program, path, &Cancel::default());
    report.diagnostics.extend(findings);
    files.extend(source.map(|text| ("kernel.s".into(), text.into())));
    if let Kind::Compiled(language) = report.kind {
        let name = Path::new("source").with_extension(path.extension().unwrap_or_default());
        files.extend(fs::read(path).ok().map(|bytes| (name.display().to_string(), bytes)));
        let job =
            pipeline::job(request, &LaunchFile::load(&request.launch_path()).unwrap_or_default());
        match toolchain.ir(&job, language, program.object.target) {
            Ok(ir) => files.push(("kernel.ll".into(), ir)),
            Err(findings) => report.diagnostics.extend(findings),
        }
    }
    files
}

fn own_files(program: &Program, listing: &Listing, report: &KernelReport) -> Result<Files> {
    let isa = listing.render(program, program.range_of(&report.kernel));
    let resources = serde_json::to_string_pretty(&report.analysis.resources)? + "\n";
    let mut files =
        vec![("isa.txt".into(), isa.into()), ("resources.json".into(), resources.into())];
    let metadata = toolchain::metadata_yaml(&program.object, &report.kernel);
    files.extend(metadata.map(|yaml| ("metadata.yaml".into(), yaml.into())));
    Ok(files)
}

/// A name that is safe as one part of a path, and that no other kernel has taken.
fn folder_name(symbol: &str, taken: &mut FxHashSet<String>) -> String {
    let name = demangled(symbol);
    let words =
        name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let mut stem = words.collect::<Vec<_>>().join("-");
    stem.truncate(FOLDER_NAME_LIMIT);
    if stem.is_empty() {
        stem = "kernel".into();
    }
    let numbered = (2..).map(|number| format!("{stem}.{number}"));
    let mut names = [stem.clone()].into_iter().chain(numbered);
    names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}
