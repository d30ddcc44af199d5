//! What the pipeline found out about one revision. Every view draws from this alone.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::LaunchReport;
use analysis::{Analysis, Resources};
use code_object::{Kernel, Program};
use diagnostic::{Diagnostic, Severity};
use isa::Target;
use launch::Verdict;
use toolchain::{Kind, Offer, Tools, UnusedDefine};

/// The outcome of one request. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The worst first.
    pub diagnostics: Vec<Diagnostic>,
    /// How many more there would be, had the user not silenced them.
    pub silenced: usize,
    pub target: Option<Target>,
    /// What the main file holds.
    pub kind: Kind,
    /// The code objects of a binary, of which `program` is one.
    pub offers: Arc<[Offer]>,
    /// The tools that made `program`.
    pub tools: Tools,
    /// The defines that the source never mentions.
    pub(super) unused_defines: Vec<UnusedDefine>,
    /// Absent when the build failed.
    pub program: Option<Arc<Program>>,
    /// The kernels that were checked: the chosen one, or all.
    pub kernels: Vec<KernelReport>,
    pub launches: Vec<LaunchReport>,
    /// The launch file, if there is one.
    pub launch_file: Option<PathBuf>,
    /// Every launch in it, run or not.
    pub launch_names: Vec<String>,
    /// Every file that was read or looked for. A change to any of them outdates this report.
    pub files: Vec<PathBuf>,
    pub timings: Timings,
    pub demands: Demands,
    /// Whether the job was not done as asked, so that no finding settles that the kernel is wrong.
    /// A broken launch file does this, since the build may have lacked its settings.
    pub(super) unsettled: bool,
}

/// One kernel, analysed.
#[derive(Clone, Debug)]
pub struct KernelReport {
    pub kernel: Arc<Kernel>,
    pub analysis: Arc<Analysis>,
}

/// What a report must meet to be `ok`, beyond having no error and no mismatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands {
    /// Every launch passes, and there is at least one.
    pub pass: bool,
    pub no_warnings: bool,
}

/// Seconds spent in each stage. One that was cached or skipped took none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timings {
    /// Assembling, linking and decoding.
    pub build: f64,
    pub checks: f64,
    /// Filling buffers, running and comparing.
    pub launch: f64,
}

/// The summary of a report. Its number is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok = 0,
    /// The kernel is wrong.
    Failed = 1,
    /// wavebench could not do the job.
    Error = 2,
}

impl Report {
    /// A report of nothing but this.
    pub fn of_finding(finding: Diagnostic) -> Self {
        Self::of_findings(vec![finding])
    }

    /// A report of nothing but these.
    pub fn of_findings(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..Self::default() }
    }

    /// A kernel that is known to be wrong has failed, even if something else could not be done.
    pub fn status(&self) -> Status {
        let errors = || self.diagnostics.iter().filter(|it| it.is_error() && !it.known);
        let wrong = errors().any(|finding| !finding.blocking)
            || self.launches.iter().any(|launch| launch.verdict.is_failure());
        match errors().next() {
            _ if wrong && !self.unsettled => Status::Failed,
            Some(_) => Status::Error,
            None if self.unmet_demand().is_some() => Status::Failed,
            None => Status::Ok,
        }
    }

    /// The flag that this report does not satisfy, if there is one.
    pub fn unmet_demand(&self) -> Option<&'static str> {
        if self.demands.pass && !self.is_pass() {
            return Some("--require-pass");
        }
        (self.demands.no_warnings && self.count(Severity::Warning) > 0).then_some("--deny-warnings")
    }

    /// Whether something was launched, and every launch passed.
    pub fn is_pass(&self) -> bool {
        !self.launches.is_empty() && self.launches.iter().all(|it| it.verdict == Verdict::Pass)
    }

    /// The first launch that failed, or else the first that did not pass.
    pub fn worst_verdict(&self) -> Option<Verdict> {
        let verdicts = || self.launches.iter().map(|launch| launch.verdict);
        let failure = verdicts().find(|verdict| verdict.is_failure());
        failure.or_else(|| verdicts().find(|&verdict| verdict != Verdict::Pass))
    }

    /// Such as "only 1 of 2 launches ran", if a launch or a kernel was left out.
    pub fn left_out(&self) -> Option<String> {
        let names: BTreeSet<_> = self.launches.iter().map(|launch| &launch.name).collect();
        let prepared = self.launches.iter().flat_map(LaunchReport::prepared_parts);
        let prepared = prepared.filter(|it| it.file.is_none());
        let kernels: BTreeSet<_> = prepared.map(|prepared| &prepared.dispatch.kernel).collect();
        let all_kernels = self.program.as_ref().map_or(0, |program| program.object.kernels.len());
        let shares = [
            (names.len(), self.launch_names.len(), "launches"),
            (kernels.len(), all_kernels, "kernels"),
        ];
        let (ran, all, what) = shares.into_iter().find(|(ran, all, _)| ran < all)?;
        Some(format!("only {ran} of {all} {what} ran"))
    }

    /// Says that the command could not do all that it was asked to, whatever the kernel is like.
    pub fn refuse(&mut self, finding: Diagnostic) {
        self.diagnostics.insert(0, finding);
        self.unsettled = true;
    }

    /// How many errors and warnings the baseline has too.
    pub fn known(&self) -> usize {
        self.diagnostics.iter().filter(|it| it.known && it.severity != Severity::Note).count()
    }

    /// How many findings that are not known have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|it| it.severity == severity && !it.known).count()
    }

    /// What a kernel takes of the hardware in the launch that leaves room for the fewest waves.
    pub fn resources(&self, of: &KernelReport) -> Resources {
        let resources = &of.analysis.resources;
        let dispatches = self.launches.iter().filter(|launch| !launch.is_guessed());
        let dispatches = dispatches
            .flat_map(LaunchReport::prepared_parts)
            .filter(|it| it.file.is_none())
            .map(|it| &it.dispatch);
        let launched = dispatches
            .filter(|dispatch| dispatch.kernel == of.kernel.name)
            .map(|dispatch| resources.launched(dispatch.workgroup, dispatch.lds_bytes));
        launched.min_by_key(|resources| resources.occupancy).unwrap_or_else(|| resources.clone())
    }

    /// The program that a launch with no steps, or a step, runs.
    pub fn program_of<'a>(&'a self, part: &'a LaunchReport) -> Option<&'a Arc<Program>> {
        part.foreign.as_ref().map(|it| &it.program).or(self.program.as_ref())
    }

    /// The analysis of its kernel.
    pub fn analysis_of<'a>(&'a self, part: &'a LaunchReport) -> Option<&'a Arc<Analysis>> {
        let own = || Some(&self.kernel(&part.prepared.as_ref()?.dispatch.kernel)?.analysis);
        part.foreign.as_ref().map(|it| &it.analysis).or_else(own)
    }

    /// The analysed kernel of that name.
    pub fn kernel(&self, name: &str) -> Option<&KernelReport> {
        self.kernels.iter().find(|report| report.kernel.name == name)
    }
}

impl std::ops::AddAssign for Timings {
    fn add_assign(&mut self, more: Self) {
        self.build += more.build;
        self.checks += more.checks;
        self.launch += more.launch;
    }
}
