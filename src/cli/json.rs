//! The JSON report. Scripts depend on these names: add to them, and never change one.

use std::borrow::Cow;
use std::io;

use serde::Serialize;

use super::output;
use abi::Layout;
use analysis::Resources;
use device::Timing;
use diagnostic::{Diagnostic, Edit, Origin, Severity, Site, Span, printable_json};
use inspect::Counts;
use launch::{Contents, Deviation, Tolerance, Verdict};
use pipeline::{KernelReport, LaunchReport, Report, Status, Timings};
use toolchain::Tools;

/// A whole report. A command with its own `kernels` or `launches` replaces those fields.
#[derive(Serialize)]
pub struct Json<'a, Kernels, Launches, Extra> {
    pub schema: u32,
    pub status: Status,
    pub diagnostics: Vec<Finding<'a>>,
    pub kernels: Kernels,
    pub launches: Launches,
    pub timings: Timings,
    pub tools: &'a Tools,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    severity: Severity,
    code: &'a str,
    origin: Origin,
    #[serde(flatten)]
    place: Place<'a>,
    message: &'a str,
    count: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    known: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<Related<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Fix<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<Moment>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    message: &'a str,
}

#[derive(Serialize)]
pub struct Fix<'a> {
    title: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(flatten)]
    edit: &'a Edit,
}

/// A [`Site`] with its lanes listed, since many JSON readers lose the low bits of a 64-bit mask.
#[derive(Serialize)]
struct Moment {
    workgroup: [u32; 3],
    wave: u32,
    lanes: Vec<u32>,
    step: u64,
}

#[derive(Serialize)]
pub struct Kernel<'a> {
    #[serde(flatten)]
    layout: &'a Layout,
    resources: Resources,
}

#[derive(Serialize)]
pub struct Launch<'a> {
    name: &'a str,
    pub kernel: Option<&'a str>,
    device: &'a str,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sample: Option<launch::Sample>,
    guessed: bool,
    instructions: Option<u64>,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<&'a timing::Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flops_per_second: Option<f64>,
    #[serde(skip_serializing_if = "str::is_empty")]
    printed: &'a str,
    buffers: Vec<Buffer<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Step<'a>>,
}

#[derive(Serialize)]
struct Step<'a> {
    name: &'a str,
    kernel: &'a str,
    finished: bool,
    instructions: Option<u64>,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<&'a timing::Estimate>,
}

#[derive(Serialize)]
struct Buffer<'a> {
    name: &'a str,
    r#type: String,
    shape: &'a [usize],
    checked: bool,
    wrong: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    outliers: Option<usize>,
    unwritten: usize,
    first_wrong: Option<usize>,
    changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_error: Option<Deviation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<Tolerance>,
}

/// Prints a report on one line, with the fields of `extra` after the usual ones.
pub fn print(report: &Report, extra: impl Serialize) -> io::Result<()> {
    let kernels: Vec<_> = Kernel::all_of(report);
    let launches: Vec<_> = report.launches.iter().map(Launch::of).collect();
    Json::new(report, kernels, launches, extra).print()
}

impl<'a, K: Serialize, L: Serialize, E: Serialize> Json<'a, K, L, E> {
    /// The status and the findings of `report`, around the given parts.
    pub fn new(report: &'a Report, kernels: K, launches: L, extra: E) -> Self {
        let diagnostics = report.diagnostics.iter().map(Finding::of).collect();
        let status = report.status();
        let timings = report.timings;
        Self {
            schema: 1,
            status,
            diagnostics,
            kernels,
            launches,
            timings,
            tools: &report.tools,
            extra,
        }
    }

    pub fn print(&self) -> io::Result<()> {
        output::print_plain(&self.line()?)
    }

    pub fn line(&self) -> serde_json::Result<String> {
        Ok(printable_json(serde_json::to_string(self)?) + "\n")
    }
}

impl<'a> Finding<'a> {
    fn of(finding: &'a Diagnostic) -> Self {
        let related = finding.related.iter();
        Self {
            severity: finding.severity,
            code: &finding.code,
            origin: finding.origin,
            place: Place::of(finding.span.as_ref()),
            message: &finding.message,
            count: finding.count,
            help: finding.help.as_deref(),
            related: related
                .map(|it| Related { place: Place::of(Some(&it.span)), message: &it.message })
                .collect(),
            fix: finding.fix.as_ref().map(Fix::of),
            known: finding.known,
            address: finding.address,
            kernel: finding.kernel.as_deref(),
            launch: finding.launch.as_deref(),
            step: finding.step,
            site: finding.site.map(|Site { workgroup, wave, lanes, step }| {
                let lanes = (0..64).filter(|lane| lanes >> lane & 1 != 0).collect();
                Moment { workgroup, wave, lanes, step }
            }),
        }
    }
}

impl<'a> Fix<'a> {
    pub fn of(fix: &'a diagnostic::Fix) -> Self {
        Self { title: &fix.title, place: Place::of(Some(&fix.span)), edit: &fix.edit }
    }
}

impl<'a> Place<'a> {
    fn of(span: Option<&'a Span>) -> Self {
        Self {
            file: span.map(|span| span.file.to_string_lossy()),
            line: span.map(|span| span.line).filter(|&line| line > 0),
            column: span.and_then(|span| span.column),
        }
    }
}

impl<'a> Kernel<'a> {
    pub fn all_of(report: &'a Report) -> Vec<Self> {
        let one = |kernel: &'a KernelReport| {
            let mut resources = report.resources(kernel);
            // Scripts read `lds` as the kernel's own, without a launch's dynamic part.
            resources.lds = kernel.analysis.resources.lds;
            Self { layout: &kernel.analysis.kernargs.layout, resources }
        };
        report.kernels.iter().map(one).collect()
    }
}

impl<'a> Launch<'a> {
    pub fn of(launch: &'a LaunchReport) -> Self {
        let buffer = |contents: &'a Contents| Buffer {
            name: &contents.name,
            r#type: contents.element.to_string(),
            shape: &contents.shape,
            checked: contents.expected.is_some(),
            wrong: contents.wrong,
            outliers: (contents.tolerance.outliers > 0.0).then_some(contents.outliers),
            unwritten: contents.unwritten,
            first_wrong: contents.first_wrong,
            changed: contents.is_changed(),
            max_error: contents.expected.as_ref().map(|_| contents.largest_error),
            tolerance: contents.expected.as_ref().map(|_| contents.tolerance),
        };
        let step = |(step, prepared): (&'a LaunchReport, &'a launch::Prepared)| Step {
            name: &step.name,
            kernel: &prepared.dispatch.kernel,
            finished: step.verdict == Verdict::Unchecked,
            instructions: step.instructions,
            seconds: step.seconds,
            estimate: step.estimate.as_deref(),
        };
        Self {
            steps: launch.steps.iter().zip(launch.prepared_parts()).map(step).collect(),
            name: &launch.name,
            kernel: launch.prepared.as_ref().map(|it| it.dispatch.kernel.as_str()),
            device: &launch.device,
            verdict: launch.verdict,
            reason: launch.why_unchecked.as_deref(),
            sample: launch.sample,
            guessed: launch.is_guessed(),
            instructions: launch.instructions,
            seconds: launch.seconds,
            counts: launch.counts,
            estimate: launch.estimate.as_deref(),
            timing: launch.timing,
            bytes_per_second: launch.bandwidth().map(|rate| rate.per_second),
            flops_per_second: launch.throughput().map(|rate| rate.per_second),
            printed: &launch.printed,
            buffers: launch.buffers.iter().map(buffer).collect(),
        }
    }
}
