//! The kernels that steps take from other files. Each is built and checked as the main file is.

use std::collections::HashMap;
use std::path::PathBuf;

use super::building::{Builder, check};
use super::{Foreign, Pipeline, Report, Request, Stage, is_same_file};
use base::Cancel;
use diagnostic::{Diagnostic, Origin};
use launch::{BAD_LAUNCH_FILE, Launch, Step};
use toolchain::Kind;

/// By the file and the kernel that a step names.
pub type Builders = HashMap<(PathBuf, Option<String>), Builder>;

impl Pipeline {
    /// One for each step that has a `file`. If one cannot be had, `report` says why.
    pub(super) fn foreign_kernels(
        &mut self,
        launch: &mut Launch,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
    ) -> Option<Vec<Option<Foreign>>> {
        let mut kernels = Vec::new();
        for step in &mut launch.steps {
            step.file.take_if(|file| is_same_file(file, &request.job.path));
            let Some(file) = &step.file else {
                check_if_left_out(step, &launch.name, request, report);
                kernels.push(None);
                continue;
            };
            let mut request = Request { stage: Stage::Check, ..request.clone() };
            request.job.path = file.clone();
            request.job.contents = None;
            request.job.target = report.target;
            request.job.kernel = step.kernel.clone();
            let builder = self.foreign.entry((file.clone(), step.kernel.clone())).or_default();
            builder.default_version = self.builder.default_version;
            let mut built = Report::default();
            builder.run(&request, &self.settings, &mut built, &mut || None, cancel);
            // Its own comments silence its findings, and its addresses mean nothing in the main file.
            let Report { diagnostics, program, files, kernels: checked, kind, silenced, .. } =
                self.with_findings_for_display(built);
            report.files.extend(files);
            report.silenced += silenced;
            for mut finding in diagnostics {
                finding.address.take_if(|_| finding.span.is_some());
                report
                    .diagnostics
                    .extend((!report.diagnostics.contains(&finding)).then_some(finding));
            }
            let found = program.filter(|_| !checked.is_empty()).map(|program| {
                let name = &step.kernel_in(&program.object, &launch.name)?.name;
                let analysed = checked.iter().find(|it| it.kernel.name == *name);
                let is_compiled = matches!(kind, Kind::Compiled(_));
                Ok(analysed.map(|it| Foreign {
                    program: program.clone(),
                    analysis: it.analysis.clone(),
                    is_compiled,
                }))
            });
            match found.unwrap_or(Ok(None)) {
                Ok(Some(kernel)) => kernels.push(Some(kernel)),
                Ok(None) => {
                    let message = format!("this step gets no kernel from {}", file.display());
                    let finding = Diagnostic::blocked(&BAD_LAUNCH_FILE, Origin::Launch, message);
                    report.diagnostics.push(finding.at(step.span.clone()));
                    return None;
                }
                Err(mistake) => {
                    report.diagnostics.push(mistake);
                    return None;
                }
            }
        }
        Some(kernels)
    }
}

/// Checks a step's kernel that `--kernel` has left out, since it runs all the same.
fn check_if_left_out(step: &Step, launch: &str, request: &Request, report: &mut Report) {
    let Some(program) = report.program.clone() else { return };
    let kernel = step.kernel_in(&program.object, launch).ok();
    if let Some(kernel) = kernel.filter(|it| report.kernel(&it.name).is_none()) {
        check(&program, std::slice::from_ref(kernel), &request.checks, report);
    }
}
