//! What the pipeline found out about one revision. Every view draws from this alone.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Demands, Entries};
use analysis::{Analysis, Resources};
use code_object::{Kernel, Program};
use device::{Rate, Seconds, Timing};
use diagnostic::{Diagnostic, Severity, counted};
use inspect::Counts;
use isa::Target;
use launch::{Contents, Prepared, Verdict, Work};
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

/// One launch on one device.
#[derive(Clone, Debug)]
pub struct LaunchReport {
    pub name: String,
    /// `emu`, or `hip:N`.
    pub device: String,
    /// Which entries the emulator took, if the kernel has two.
    pub entries: Option<Entries>,
    /// The dispatch and the arguments. Absent when the launch does not fit the kernel.
    pub prepared: Option<Arc<Prepared>>,
    pub verdict: Verdict,
    /// Why the verdict is `unchecked`, as a clause.
    pub why_unchecked: Option<String>,
    /// Empty if it did not run, or the device lost them.
    pub buffers: Vec<Contents>,
    /// Wave-instructions, which only the emulator counts.
    pub instructions: Option<u64>,
    /// The profile's totals, which stand in for a time on the emulator.
    pub counts: Option<Counts>,
    pub work: Work,
    /// The execution alone. On the emulator this says nothing of a GPU's time.
    pub seconds: f64,
    /// From repeated runs on a GPU. `seconds` is then its median.
    pub timing: Option<Timing>,
    /// Whether running it raised an error, which the verdict alone may not show.
    pub has_errors: bool,
}

/// How far a launch has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub launch: String,
    /// The expression being worked out before the launch. The counts are then of its elements.
    pub working_out: Option<String>,
    /// In workgroups.
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// In words, such as "12 of 64 workgroups".
    pub fn text(&self) -> String {
        let done = self.done;
        match &self.working_out {
            Some(what) => {
                format!("working out {what}: {done} of {}", counted(self.total, "element"))
            }
            None => format!("{done} of {}", counted(self.total, "workgroup")),
        }
    }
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
        Self { diagnostics: vec![finding], ..Self::default() }
    }

    /// A kernel that is known to be wrong has failed, even if something else could not be done.
    pub fn status(&self) -> Status {
        let errors = || self.diagnostics.iter().filter(|finding| finding.is_error());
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

    /// Says that the command could not do all that it was asked to, whatever the kernel is like.
    pub fn refuse(&mut self, finding: Diagnostic) {
        self.diagnostics.insert(0, finding);
        self.unsettled = true;
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|finding| finding.severity == severity).count()
    }

    /// What a kernel takes of the hardware in the launch that leaves room for the fewest waves.
    pub fn resources(&self, of: &KernelReport) -> Resources {
        let resources = &of.analysis.resources;
        let dispatches = self.launches.iter().filter(|launch| !launch.is_guessed());
        let dispatches = dispatches.filter_map(|launch| Some(&launch.prepared.as_ref()?.dispatch));
        let launched = dispatches
            .filter(|dispatch| dispatch.kernel == of.kernel.name)
            .map(|dispatch| resources.launched(dispatch.workgroup, dispatch.lds_bytes));
        launched.min_by_key(|resources| resources.occupancy).unwrap_or_else(|| resources.clone())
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

impl LaunchReport {
    /// A launch that did not run.
    pub fn skipped(name: &str, device: &str, prepared: Option<Arc<Prepared>>) -> Self {
        Self {
            name: name.into(),
            device: device.into(),
            entries: None,
            prepared,
            verdict: Verdict::Skipped,
            why_unchecked: None,
            buffers: Vec::new(),
            instructions: None,
            counts: None,
            work: Work::default(),
            seconds: 0.0,
            timing: None,
            has_errors: false,
        }
    }

    /// Whether its device is real hardware.
    pub fn is_on_gpu(&self) -> bool {
        self.device.starts_with("hip")
    }

    /// Bytes a second, if it was timed and its work is known.
    pub fn bandwidth(&self) -> Option<Rate> {
        self.timing?.rate(self.work.bytes?, "B")
    }

    /// Floating-point operations a second, if it was timed and its work is known.
    pub fn throughput(&self) -> Option<Rate> {
        self.timing?.rate(self.work.flops?, "FLOP")
    }

    /// What a GPU took, in words, if it finished.
    pub fn gpu_figures(&self) -> Option<String> {
        let Some(timing) = self.timing else {
            return (self.seconds > 0.0).then(|| format!("{} in one run", Seconds(self.seconds)));
        };
        let rates = self.bandwidth().into_iter().chain(self.throughput());
        let rates: String = rates.map(|rate| format!(", {rate}")).collect();
        Some(format!("{timing} over {} runs{rates}", timing.runs))
    }

    /// Whether wavebench made the launch up, since there is no launch file.
    pub fn is_guessed(&self) -> bool {
        self.prepared.as_ref().is_some_and(|prepared| prepared.guessed)
    }
}
