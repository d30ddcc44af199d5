//! `wavebench export`: all that is known of each kernel, as files in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueHint;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::flags::Input;
use super::json;
use super::output::{print, print_findings};
use super::outputs::{Outputs, Overwrite};
use base::Cancel;
use base::files::read_file;
use code_object::{Program, demangled};
use diagnostic::{Diagnostic, Severity, printable};
use isa::Target;
use pipeline::{KernelReport, Pipeline, Report, Request, Stage, Status};
use toolchain::{Job, Kind, Listing, Toolchain};

/// Well inside the 255 bytes that file systems allow. Template names run to thousands.
const FOLDER_NAME_LIMIT: usize = 120;
/// Larger files that kernels share are hard links to one another.
const LINKED_BYTES: usize = 1 << 20;
/// Far more than any source that a compiler has just taken.
const MAX_SOURCE_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The folder that gets one folder for each kernel
    #[arg(short, long, value_name = "DIR", default_value = "export", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

#[derive(Serialize)]
struct Extra {
    folders: Vec<String>,
}

/// The work so far.
struct Exporter<'a> {
    request: &'a Request,
    root: PathBuf,
    outputs: Outputs,
    /// Whether each target has a folder of its own under the root.
    by_target: bool,
    toolchain: Toolchain,
    done: FxHashSet<(Target, String)>,
    folders: Vec<PathBuf>,
    /// The same in lower case, since some file systems ignore case.
    taken: FxHashSet<String>,
    /// The files that kernels last shared, and the first folder that has them.
    written: Option<(Files, PathBuf)>,
    findings: Vec<Diagnostic>,
}

type Files = Vec<(String, Vec<u8>)>;

pub fn main(Args { input, output, overwrite }: Args) -> Result<Status> {
    let request = input.request(Stage::Check);
    let mut pipeline = Pipeline::default();
    let cancel = Cancel::default();
    let mut toolchain = Toolchain::new(request.assembler);
    let is_binary = Kind::of_file(&request.job.path) == Kind::Binary;
    let stock = if is_binary { toolchain.list(&request.job, &cancel) } else { Default::default() };
    let wanted: Vec<_> = toolchain::offered(&stock.offers, &request.job).collect();
    let mut exporter = Exporter {
        request: &request,
        outputs: Outputs::at(&output, &overwrite),
        root: output,
        by_target: wanted.iter().any(|(target, _)| *target != wanted[0].0),
        toolchain,
        done: FxHashSet::default(),
        folders: Vec::new(),
        taken: FxHashSet::default(),
        written: None,
        findings: stock.diagnostics,
    };
    let mut report = Report::default();
    if wanted.is_empty() {
        report = pipeline.run(&request, &cancel, &|_| {});
        exporter.findings.clear();
        exporter.export(&report)?;
    }
    // A binary holds many code objects, and a run loads the one that has the kernel it names.
    for (target, name) in wanted {
        if !exporter.done.contains(&(target, name.clone())) {
            let kernel = request.job.kernel.as_ref().and(Some(name.clone()));
            let target = Some(target);
            let launched = vec![name.clone()];
            let job = Job { target, kernel, launched, ..request.job.clone() };
            let earlier = std::mem::take(&mut report.kernels);
            report = pipeline.run(&Request { job, ..request.clone() }, &cancel, &|_| {});
            exporter.export(&report)?;
            report.kernels.splice(..0, earlier);
        }
    }
    report.diagnostics = exporter.findings;
    let folders: Vec<String> = exporter.folders.iter().map(|it| it.display().to_string()).collect();
    if input.json {
        json::print(&report, Extra { folders })?;
    } else {
        print_findings(&report)?;
        print(&folders.iter().map(|it| format!("wrote {}\n", printable(it))).collect::<String>())?;
    }
    Ok(report.status())
}

impl Exporter<'_> {
    /// Writes the kernels of one code object. What the checks say of them is `check`'s business.
    fn export(&mut self, report: &Report) -> Result<()> {
        let is_aside =
            |it: &&Diagnostic| report.kind == Kind::Binary && it.severity == Severity::Note;
        let findings = report.diagnostics.iter().filter(|it| it.kernel.is_none() && !is_aside(it));
        self.findings.extend(findings.cloned());
        let Some(program) = &report.program else { return Ok(()) };
        let shared = self.shared_files(program, report.kind);
        let listing = Listing::of(program);
        self.written.take_if(|(files, _)| *files != shared);
        for kernel in &report.kernels {
            if !self.done.insert((program.object.target, kernel.kernel.name.clone())) {
                continue;
            }
            let folder = self.new_folder(program.object.target, &kernel.kernel.name)?;
            let own = self.own_files(program, &listing, kernel)?;
            // A kernel's folder is replaced whole or not at all.
            for (name, contents) in own.iter().chain(&shared) {
                self.outputs.check(&folder.join(name), contents, report)?;
            }
            for (name, contents) in own {
                self.outputs.write(&folder.join(name), &contents, report)?;
            }
            for (name, contents) in &shared {
                // A library's code object would otherwise be copied once for each of its kernels.
                let twin = self.written.as_ref().filter(|_| contents.len() > LINKED_BYTES);
                let path = folder.join(name);
                if twin.is_none_or(|(_, first)| fs::hard_link(first.join(name), &path).is_err()) {
                    self.outputs.write(&path, contents, report)?;
                }
            }
            self.written.get_or_insert_with(|| (shared.clone(), folder));
        }
        Ok(())
    }

    /// The files that are the same for every kernel of the object.
    fn shared_files(&mut self, program: &Program, kind: Kind) -> Files {
        let mut files = vec![("kernel.co".into(), program.object.bytes.clone())];
        let Kind::Compiled(language) = kind else { return files };
        let path = &self.request.job.path;
        let name = Path::new("source").with_extension(path.extension().unwrap_or_default());
        let source = read_file(path, MAX_SOURCE_BYTES).ok();
        files.extend(source.map(|bytes| (name.display().to_string(), bytes)));
        let job = self.request.job_with_launch_file();
        match self.toolchain.ir(&job, language, program.object.target) {
            Ok(ir) => files.push(("kernel.ll".into(), ir)),
            Err(findings) => self.findings.extend(findings),
        }
        files
    }

    fn own_files(
        &mut self,
        program: &Program,
        listing: &Listing,
        of: &KernelReport,
    ) -> Result<Files> {
        let kernel = &*of.kernel;
        let path = &self.request.job.path;
        let (source, findings) =
            self.toolchain.source_of(program, Some(kernel), path, &Cancel::default());
        self.findings.extend(findings);
        let texts = [
            ("kernel.s", source),
            ("isa.txt", Some(listing.render(program, program.range_of(kernel)))),
            ("metadata.yaml", toolchain::metadata_yaml(&program.object, kernel)),
            ("resources.json", Some(serde_json::to_string_pretty(&of.analysis.resources)? + "\n")),
        ];
        Ok(texts.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))).collect())
    }

    /// Creates a folder that no other kernel has taken.
    fn new_folder(&mut self, target: Target, symbol: &str) -> Result<PathBuf> {
        let mut stem = folder_name(symbol);
        if self.by_target {
            stem = format!("{}/{stem}", target.to_string().replace(':', "_"));
        }
        let mut names = [stem.clone()].into_iter().chain((2..).map(|it| format!("{stem}.{it}")));
        let name = names.find(|name| self.taken.insert(name.to_lowercase()));
        let folder = self.root.join(name.unwrap_or_default());
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create `{}`", folder.display()))?;
        self.folders.push(folder.clone());
        Ok(folder)
    }
}

/// A kernel's name, made safe as one part of a path.
fn folder_name(symbol: &str) -> String {
    let name = demangled(symbol);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    stem.truncate(FOLDER_NAME_LIMIT);
    if stem.is_empty() { "kernel".into() } else { stem }
}
