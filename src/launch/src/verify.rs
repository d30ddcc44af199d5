//! From what a device returned to a verdict.

use serde::Serialize;

use super::evidence::UNWRITTEN_OUTPUT;
use super::expectation::{Basis, Expected};
use super::prepare::Check;
use super::{Contents, Deviation, End, Outcome, Prepared, Work, evidence};
use diagnostic::{Code, Diagnostic, Origin, counted};

pub const MISMATCH: Code = Code {
    name: "mismatch",
    summary: "A buffer does not hold what was expected.",
    explanation: "The finding names the first wrong element and the one that is furthest off. \
        Comparison is exact unless the buffer has a `tolerance`. Expressions are worked out in \
        double precision and rounded once, so a kernel that rounds at each step needs a tolerance, \
        or casts such as `f32(a * x[i])` in its `expect`. `wavebench trace` shows where an element \
        came from.",
};

/// What a launch showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Mismatch,
    Fault,
    Timeout,
    /// It ran, but nothing was compared that a wrong kernel would have failed.
    Unchecked,
    /// It did not run, or not to the end, through no fault of the kernel's.
    Skipped,
}

/// A launch that has run and been compared.
#[derive(Clone, Debug)]
pub struct Checked {
    pub verdict: Verdict,
    /// Why the verdict is `unchecked`, as a clause.
    pub why_unchecked: Option<String>,
    /// Empty if the device lost them.
    pub buffers: Vec<Contents>,
    /// The device's findings, then the mismatches.
    pub diagnostics: Vec<Diagnostic>,
    pub printed: String,
    pub instructions: Option<u64>,
    /// As the launch file states it, or else as the device counted it.
    pub work: Work,
    pub seconds: f64,
}

impl Verdict {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Mismatch => "mismatch",
            Self::Fault => "fault",
            Self::Timeout => "timeout",
            Self::Unchecked => "unchecked",
            Self::Skipped => "skipped",
        }
    }

    /// Whether it shows the kernel to be wrong.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Mismatch | Self::Fault | Self::Timeout)
    }
}

impl Checked {
    /// Compares with another run of the same launch, and describes each buffer that differs beyond
    /// its tolerance. `sides` names this run and the other, as in "on the GPU".
    pub fn compare_with(&mut self, other: &Self, [ours, theirs]: [&str; 2]) -> Vec<String> {
        let finished = [Verdict::Pass, Verdict::Mismatch, Verdict::Unchecked];
        if !finished.contains(&self.verdict) || !finished.contains(&other.verdict) {
            return Vec::new();
        }
        let mut differences = Vec::new();
        for (buffer, other) in self.buffers.iter_mut().zip(&other.buffers) {
            // Two results can both be within the tolerance of `expect`, on opposite sides.
            let both_right = buffer.expected.is_some() && buffer.wrong + other.wrong == 0;
            let compared =
                buffer.clone().expecting(Some(other.as_expected(Basis::Reference, None)));
            let Some(first) = compared.first_wrong.filter(|_| !both_right) else { continue };
            let show = |of: &Contents| match of.cell(first) {
                cell if cell.unwritten => "unwritten".into(),
                cell => of.element.show(cell.actual),
            };
            let label = buffer.label(first);
            let all = counted(buffer.count(), "element");
            differences.push(format!(
                "{label} is {} {ours}, but {} {theirs}; {} of {all} different",
                show(buffer),
                show(other),
                compared.wrong
            ));
            if buffer.expected.is_none() {
                *buffer = compared;
                self.verdict = Verdict::Mismatch;
                self.why_unchecked = None;
            }
        }
        differences
    }
}

/// Compares the buffers. A launch that stopped early keeps its buffers, but gets no mismatches.
pub fn verify(prepared: &Prepared, outcome: Outcome) -> Checked {
    let Outcome { end, mut diagnostics, printed, instructions, seconds, .. } = outcome;
    let mut written = outcome.written.into_iter().map(Some).chain(outcome.inferred);
    let mut buffers = Vec::new();
    let checks = prepared.dispatch.buffers.iter().zip(&prepared.checks);
    for ((buffer, Check { expected, tolerance, span }), after) in checks.zip(outcome.buffers) {
        let contents = Contents::new(buffer, after, written.next().flatten(), *tolerance)
            .expecting(expected.clone());
        diagnostics.extend(match expected {
            _ if end != End::Finished => None,
            Some(expected) => mismatch(&contents, expected),
            None if prepared.guessed => None,
            None => unwritten(&contents).map(|finding| finding.at(span.clone())),
        });
        buffers.push(contents);
    }
    if end == End::Finished && buffers.iter().any(differs_in_last_bits) {
        diagnostics.extend(outcome.approximation);
    }
    let mut why_unchecked = None;
    let verdict = match end {
        End::Finished if buffers.iter().any(|buffer| buffer.wrong > 0) => Verdict::Mismatch,
        End::Finished => match evidence::weakness(&buffers) {
            None => Verdict::Pass,
            Some(weakness) => {
                why_unchecked = Some(weakness.reason);
                diagnostics.extend(weakness.finding.filter(|_| !prepared.guessed));
                Verdict::Unchecked
            }
        },
        End::Fault => Verdict::Fault,
        End::Timeout => Verdict::Timeout,
        End::Unsupported | End::Cancelled => Verdict::Skipped,
    };
    for finding in &mut diagnostics {
        finding.launch = Some(prepared.name.clone());
        finding.kernel = Some(prepared.dispatch.kernel.clone());
    }
    let work = Work { bytes: prepared.work.bytes.or(outcome.bytes_moved), ..prepared.work };
    Checked { verdict, why_unchecked, buffers, diagnostics, printed, instructions, work, seconds }
}

/// Whether it holds floats that differ from those expected, and by no more than rounding could.
fn differs_in_last_bits(contents: &Contents) -> bool {
    /// Sums that cancel lose more than their last bits, so an error is also held against the
    /// largest value in the buffer.
    const SMALL_SHARE: f64 = 1e-3;
    const FEW_ULPS: u64 = 4;
    let element = contents.element;
    let error = contents.largest_error;
    let Some(expected) = contents.expected.as_ref().filter(|_| element.is_float()) else {
        return false;
    };
    let largest_value = || {
        let values = element.unpack(expected).map(|bits| element.decode(bits).to_f64().abs());
        values.filter(|value| value.is_finite()).fold(0.0, f64::max)
    };
    let is_small = || {
        contents.wrong == 0 || error.ulp <= FEW_ULPS || error.abs <= SMALL_SHARE * largest_value()
    };
    error.abs > 0.0 && error.abs.is_finite() && is_small()
}

fn mismatch(contents: &Contents, expected: &Expected) -> Option<Diagnostic> {
    let first = contents.first_wrong?;
    let describe = |index| {
        let cell = contents.cell(index);
        let label = contents.label(index);
        let element = contents.element;
        let size = contents.element.size();
        let bytes = index * size..(index + 1) * size;
        let got = match &contents.written {
            Some(written) if cell.unwritten && written.any(bytes) => {
                "was only partly written".into()
            }
            _ if cell.unwritten => "was never written".into(),
            _ if cell.actual == element.poison() && size > 2 => "is poison".into(),
            _ => format!("is {}", element.show(cell.actual)),
        };
        let want = element.show(cell.expected.unwrap_or_default());
        match (expected.basis.run(), expected.is_unwritten(index)) {
            (Some(run), true) => format!("{label} {got}, where {run} wrote nothing"),
            (Some(run), false) => format!("{label} {got}, where {run} has {want}"),
            (None, true) => format!("{label} {got}, expected to stay unwritten"),
            (None, false) => format!("{label} {got}, expected {want}"),
        }
    };
    let wrong = contents.wrong;
    let all = counted(contents.count(), "element");
    let mut message = format!("{}; {wrong} of {all} wrong", describe(first));
    if let Some(worst) = contents.worst_wrong.filter(|&worst| worst != first) {
        message += &format!("; at worst, {}", describe(worst));
    }
    let finding = Diagnostic::error(&MISMATCH, Origin::Launch, message).at(expected.span.clone());
    Some(Diagnostic { help: hint(contents), ..finding })
}

fn unwritten(contents: &Contents) -> Option<Diagnostic> {
    let count = Some(contents.unwritten).filter(|&count| count > 0)?;
    let first = contents.label((0..contents.count()).find(|&it| contents.cell(it).unwritten)?);
    let all = counted(contents.count(), "element");
    let message = format!("{first} was never written; {count} of {all} unwritten");
    Some(Diagnostic::warning(&UNWRITTEN_OUTPUT, Origin::Launch, message))
}

/// Names the usual causes that the pattern of wrong elements points to.
fn hint(contents: &Contents) -> Option<String> {
    let name = &contents.name;
    let element = contents.element;
    let Some(worst) = contents.worst_wrong else {
        return Some("check the grid, `exec` and the width of the store".into());
    };
    if !contents.is_changed() {
        return Some(match &contents.written {
            Some(written) if written.is_empty() => format!("the kernel left `{name}` as it was"),
            Some(_) => format!("the kernel stored to `{name}`, but only what it already held"),
            None => format!("`{name}` holds what it held before the launch"),
        });
    }
    let cell = contents.cell(worst);
    let expected = cell.expected?;
    let Deviation { abs, rel: relative, ulp: steps } =
        Deviation::between(element, cell.actual, expected);
    let is_near = steps <= 4 || relative > 0.0 && relative < 1e-4;
    let could_be_rounding = element.is_float() && abs > 0.0 && abs.is_finite() && is_near;
    could_be_rounding.then(|| {
        format!("the worst is off by {steps} ulp, or {relative:.1e} relative; if that is rounding, set `tolerance`")
    })
}
