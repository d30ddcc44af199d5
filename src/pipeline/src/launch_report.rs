//! What came of one launch.

use std::sync::Arc;

use super::Entries;
use analysis::Analysis;
use code_object::Program;
use device::{Rate, Seconds, Timing};
use diagnostic::counted;
use inspect::Counts;
use launch::{Contents, Prepared, Sample, Verdict, Work};

/// One launch on one device, or one step of it.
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
    /// Why the verdict is `unchecked` or `partial`, as a clause.
    pub why_unchecked: Option<String>,
    /// The part of the grid that ran, if not all.
    pub sample: Option<Sample>,
    /// Empty if it did not run, or the device lost them.
    pub buffers: Vec<Contents>,
    /// What the kernel printed on the emulator.
    pub printed: String,
    /// Wave-instructions, which only the emulator counts.
    pub instructions: Option<u64>,
    /// The profile's totals.
    pub counts: Option<Counts>,
    /// What it would take on a GPU model.
    pub estimate: Option<Arc<timing::Estimate>>,
    pub work: Work,
    /// The execution alone. On the emulator this says nothing of a GPU's time.
    pub seconds: f64,
    /// From repeated runs on a GPU. `seconds` is then its median.
    pub timing: Option<Timing>,
    /// Whether running it raised an error, which the verdict alone may not show.
    pub has_errors: bool,
    /// Empty unless the launch file lists them. A step compares nothing, and so has no buffers.
    pub steps: Vec<LaunchReport>,
    /// The kernel that a step takes from another file.
    pub foreign: Option<Foreign>,
}

/// A kernel of another file than the one being launched.
#[derive(Clone, Debug)]
pub struct Foreign {
    pub program: Arc<Program>,
    pub analysis: Arc<Analysis>,
    /// Whether clang named its arguments.
    pub is_compiled: bool,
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
            sample: None,
            buffers: Vec::new(),
            printed: String::new(),
            instructions: None,
            counts: None,
            estimate: None,
            work: Work::default(),
            seconds: 0.0,
            timing: None,
            has_errors: false,
            steps: Vec::new(),
            foreign: None,
        }
    }

    /// Each of its steps, or itself if it has none.
    pub fn parts(&self) -> &[Self] {
        if self.steps.is_empty() { std::slice::from_ref(self) } else { &self.steps }
    }

    /// Its kernels as they were prepared, whether or not they ran.
    pub fn prepared_parts(&self) -> &[Prepared] {
        self.prepared.as_deref().map_or(&[], Prepared::parts)
    }

    /// What is worth keeping of it once its results have been looked at.
    pub fn without_buffers(&self) -> Self {
        Self {
            prepared: self.prepared.as_ref().map(|it| Arc::new(it.without_buffers())),
            buffers: Vec::new(),
            steps: self.steps.iter().map(Self::without_buffers).collect(),
            foreign: None,
            ..self.clone()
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

    /// How a step fared, in words, with its estimate if that is known.
    pub fn step_figures(&self, estimate: Option<&timing::Estimate>) -> String {
        let ran = match (self.verdict, self.instructions) {
            (Verdict::Unchecked, Some(count)) => counted(count, "instruction"),
            (Verdict::Unchecked, None) => Seconds(self.seconds).to_string(),
            (verdict, _) => verdict.name().into(),
        };
        let estimate = estimate.map(|it| format!(", est. {}", Seconds(it.seconds)));
        let errors =
            if self.has_errors && !self.verdict.is_failure() { ", with errors" } else { "" };
        format!("{ran}{errors}{}", estimate.unwrap_or_default())
    }

    /// Whether wavebench made the launch up, since there is no launch file.
    pub fn is_guessed(&self) -> bool {
        self.prepared.as_ref().is_some_and(|prepared| prepared.guessed)
    }
}
