//! The stages that need no launch: the build and the static checks. Both are kept until an input
//! changes, so that a new scalar or a new data file costs only the launch.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use tracing::debug;

use super::codes::{NO_KERNEL, NOT_FOUND};
use super::{KernelReport, Report, Request, Stage, is_same_file};
use base::Cancel;
use code_object::{Kernel, Program};
use diagnostic::{Diagnostic, Origin, Span, closest, listed};
use isa::Target;
use launch::{LaunchFile, Step};
use toolchain::{Choice, Job, Toolchain};

/// Builds and checks, and keeps the result.
#[derive(Default)]
pub struct Builder {
    /// The code object version that the runtime needs, if not the usual one.
    pub default_version: Option<u32>,
    toolchain: Option<(Choice, Toolchain)>,
    /// The last good build: a report that holds nothing else, and what it was made from.
    last: Option<(Recipe, Report)>,
}

#[derive(PartialEq)]
struct Recipe {
    job: Job,
    assembler: Choice,
    checks: Option<analysis::Options>,
}

impl Builder {
    /// Adds the program, its kernels and their findings to `report`.
    pub fn run(
        &mut self,
        request: &Request,
        settings: &LaunchFile,
        report: &mut Report,
        local_gpu: &mut dyn FnMut() -> Option<Target>,
        cancel: &Cancel,
    ) {
        let recipe = Recipe {
            job: Job { default_version: self.default_version, ..job(request, settings) },
            assembler: request.assembler,
            checks: (request.stage >= Stage::Check).then_some(request.checks),
        };
        let built = match self.last.take() {
            Some((last, built)) if last == recipe => {
                debug!("kept the last build and its checks");
                Report { timings: report.timings, ..built }
            }
            _ => self.build(&recipe, local_gpu, cancel),
        };
        self.last = built.program.is_some().then(|| (recipe, built.clone()));
        report.diagnostics.extend(built.diagnostics);
        report.files.extend(built.files);
        report.target = built.target;
        report.timings = built.timings;
        report.kind = built.kind;
        report.offers = built.offers;
        report.tools = built.tools;
        report.unused_defines = built.unused_defines;
        report.program = built.program;
        report.kernels = built.kernels;
    }

    /// Drops the kept build if it read one of these files.
    pub fn forget(&mut self, changed: &[PathBuf]) {
        self.last.take_if(|(_, built)| changed.iter().any(|path| built.files.contains(path)));
    }

    /// The files that the kept build was made from.
    pub fn files(&self) -> &[PathBuf] {
        self.last.as_ref().map_or(&[], |(_, built)| &built.files)
    }

    /// Starts the process that the next build will need.
    pub fn warm_up(&mut self) {
        if let Some((_, toolchain)) = &mut self.toolchain {
            toolchain.warm_up();
        }
    }

    fn build(
        &mut self,
        recipe: &Recipe,
        local_gpu: &mut dyn FnMut() -> Option<Target>,
        cancel: &Cancel,
    ) -> Report {
        let started = Instant::now();
        self.toolchain.take_if(|(choice, _)| *choice != recipe.assembler);
        let new = || (recipe.assembler, Toolchain::new(recipe.assembler));
        let (_, toolchain) = self.toolchain.get_or_insert_with(new);
        let built = toolchain.build(&recipe.job, local_gpu, cancel);
        let mut report = Report {
            diagnostics: built.diagnostics,
            target: built.target,
            program: built.program.map(Arc::new),
            files: built.inputs,
            kind: built.kind,
            offers: built.offers.into(),
            tools: toolchain.take_tools(),
            unused_defines: built.unused_defines,
            ..Report::default()
        };
        report.timings.build = started.elapsed().as_secs_f64();
        debug!(
            path = %recipe.job.path.display(),
            kind = ?report.kind,
            gpu = report.target.map(tracing::field::display),
            instructions = report.program.as_ref().map(|program| program.code.len()),
            files = ?report.files,
            took = ?started.elapsed(),
            "built"
        );
        if let (Some(program), Some(options)) = (report.program.clone(), &recipe.checks) {
            let started = Instant::now();
            match chosen_kernels(&program, &recipe.job) {
                Ok(kernels) => check(&program, kernels, options, &mut report),
                Err(finding) => report.diagnostics.push(*finding),
            }
            report.timings.checks = started.elapsed().as_secs_f64();
            debug!(kernels = report.kernels.len(), took = ?started.elapsed(), "checked");
        }
        report
    }
}

/// The request's job, with the launch file's settings where the request has none.
pub fn job(request: &Request, settings: &LaunchFile) -> Job {
    let mut job = request.job.clone();
    job.target = job.target.or(settings.target);
    job.includes.extend_from_slice(&settings.include);
    let flagged = |name: &String| request.job.defines.iter().any(|(other, _)| other == name);
    job.defines.splice(..0, settings.define.iter().filter(|(name, _)| !flagged(name)).cloned());
    let steps = settings.launches.iter().flat_map(|launch| &launch.steps);
    let is_here =
        |step: &&Step| step.file.as_ref().is_none_or(|file| is_same_file(file, &request.job.path));
    job.launched.extend(steps.filter(is_here).filter_map(|step| step.kernel.clone()));
    job
}

impl Request {
    /// The job as a build would get it, for a caller that goes to the toolchain itself. The
    /// mistakes of a launch file are left for a run to report.
    pub fn job_with_launch_file(&self) -> Job {
        let settings = LaunchFile::load(&self.launch_path(), &self.job.snapshot);
        job(self, &settings.unwrap_or_default())
    }
}

/// The kernel that the job asks for, or all.
pub fn chosen_kernels<'a>(
    program: &'a Program,
    job: &Job,
) -> Result<&'a [Kernel], Box<Diagnostic>> {
    let kernels = &program.object.kernels;
    let finding = match &job.kernel {
        _ if kernels.is_empty() => {
            Diagnostic::error(&NO_KERNEL, Origin::Static, "this file holds no kernel").with_help(
                "a kernel needs an `.amdhsa_kernel` block; `wavebench new` writes a whole one",
            )
        }
        None => return Ok(kernels),
        Some(name) => match program.object.kernels_matching(name)[..] {
            [kernel] => return Ok(std::slice::from_ref(kernel)),
            [] => not_found("kernel", name, kernels.iter().map(|kernel| kernel.name.as_str())),
            ref several => {
                let names =
                    listed(several.iter().take(8).map(|kernel| format!("`{}`", kernel.name)));
                let message = format!("`{name}` fits {} kernels", several.len());
                Diagnostic::blocked(&NOT_FOUND, Origin::Launch, message)
                    .with_help(format!("give more of the name; they include {names}"))
            }
        },
    };
    Err(Box::new(finding.at(Span::file(job.path.as_path()))))
}

/// Says that there is no kernel or launch of that name, and which there are.
pub fn not_found<'a>(
    what: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Diagnostic {
    let help = match closest(name, names.clone()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            format!("the names include {}", listed(names.take(8).map(|name| format!("`{name}`"))))
        }
    };
    Diagnostic::blocked(&NOT_FOUND, Origin::Launch, format!("there is no {what} `{name}`"))
        .with_help(help)
}

/// Adds these kernels, analysed, and their findings.
pub fn check(
    program: &Program,
    kernels: &[Kernel],
    options: &analysis::Options,
    report: &mut Report,
) {
    let analyse = |kernel: &Kernel| KernelReport {
        kernel: Arc::new(kernel.clone()),
        analysis: Arc::new(analysis::analyse(program, kernel, options)),
    };
    let analysed: Vec<KernelReport> = kernels.par_iter().map(analyse).collect();
    for KernelReport { kernel, analysis } in &analysed {
        let named = |finding: &Diagnostic| Diagnostic {
            kernel: Some(kernel.name.clone()),
            ..finding.clone()
        };
        report.diagnostics.extend(analysis.diagnostics.iter().map(named));
    }
    report.kernels.extend(analysed);
}
