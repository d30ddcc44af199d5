//! What came of one launch.

use std::sync::Arc;

use super::Entries;
use device::{Rate, Seconds, Timing};
use inspect::Counts;
use launch::{Contents, Prepared, Sample, Verdict, Work};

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
