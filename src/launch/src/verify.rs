//! From what a device returned to a verdict.

use serde::Serialize;

use super::evidence::UNWRITTEN_OUTPUT;
use super::expectation::{Basis, Expected};
use super::mistake::mistake;
use super::prepare::Check;
use super::watchdog::Progress;
use super::{Contents, End, Outcome, Prepared, Watchdog, Work, causes, evidence};
use base::Cancel;
use diagnostic::{Code, Diagnostic, Origin, counted};

pub const MISMATCH: Code = Code {
    name: "mismatch",
    summary: "A buffer does not hold what was expected.",
    explanation: "The finding names the first wrong element and the one that is furthest off. \
        Comparison is exact unless the buffer has a `tolerance`. Expressions are worked out in \
        double precision and rounded once, so a kernel that rounds at each step needs a tolerance, \
        or casts such as `f32(a * x[i])` in its `expect`. Its help names a usual cause if one \
        fits: results that are transposed, shifted or scaled, 8-bit floats read in the other encoding, \
        or only the last tile wrong. `wavebench trace` shows where an element came from.",
};

pub const CANNOT_SAMPLE: Code = Code {
    name: "cannot-sample",
    summary: "Some workgroups cannot be checked without all the others.",
    explanation: "Where workgroups add into the same elements, or wait for each other, a sample runs \
        each line or plane of the grid that belongs together. This says that they share in some other \
        way, or that too many belong together. Run the whole launch, or a smaller one.",
};

/// The part of a grid that was emulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sample {
    pub workgroups: u64,
    pub of: u64,
    /// Whether workgroups outside it may add to the elements that it reached with atomics.
    #[serde(skip)]
    pub lacks_sharers: bool,
    /// For each axis, whether the workgroups along it were taken together.
    #[serde(skip)]
    pub together: [bool; 3],
    /// Whether a wrong kernel could have failed it, and it wrote over half of its share.
    #[serde(skip)]
    pub is_telling: bool,
}

/// What a launch showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// Only a sample ran, and nothing was wrong with it.
    Partial,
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
    /// Why the verdict is `unchecked` or `partial`, as a clause.
    pub why_unchecked: Option<String>,
    pub sample: Option<Sample>,
    /// Empty if the device lost them.
    pub buffers: Vec<Contents>,
    /// The device's findings, then the mismatches.
    pub diagnostics: Vec<Diagnostic>,
    pub printed: String,
    pub instructions: Option<u64>,
    /// As the launch file states it, or else as the device counted it.
    pub work: Work,
    pub seconds: f64,
    /// Those that ran, if it has steps.
    pub steps: Vec<dispatch::StepRun>,
}

impl Verdict {
    /// That of a run of which nothing is compared.
    pub fn of_run(end: End) -> Self {
        match end {
            End::Finished => Self::Unchecked,
            End::Fault => Self::Fault,
            End::Timeout => Self::Timeout,
            End::Unsupported | End::TooLarge | End::Waiting | End::Cancelled => Self::Skipped,
        }
    }

    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Partial => "partial",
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
        let finished = [Verdict::Pass, Verdict::Partial, Verdict::Mismatch, Verdict::Unchecked];
        if !finished.contains(&self.verdict) || !finished.contains(&other.verdict) {
            return Vec::new();
        }
        let mut differences = Vec::new();
        for (buffer, other) in self.buffers.iter_mut().zip(&other.buffers) {
            // Two results can both be within the tolerance of `expect`, on opposite sides.
            let both_right = buffer.expected.is_some() && buffer.wrong + other.wrong == 0;
            let compared = buffer
                .clone()
                .expecting(Some(other.as_expected(Basis::Reference, None)), &Progress::default());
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
pub fn verify(
    prepared: &Prepared,
    mut outcome: Outcome,
    sample: Option<Sample>,
    (watchdog, cancel): (&Watchdog, &Cancel),
) -> Checked {
    let mut diagnostics = std::mem::take(&mut outcome.diagnostics);
    let compared = compare(prepared, &mut outcome, sample, (watchdog, cancel));
    let failure =
        prepared.lazy.iter().find_map(|(data, formula)| Some(formula.error(data.failure()?)));
    let (buffers, end) = match failure.map_or(compared, Err) {
        _ if cancel.is_cancelled() => (Vec::new(), End::Cancelled),
        Ok((buffers, findings)) => {
            diagnostics.extend(findings);
            (buffers, outcome.end)
        }
        // What the kernel did with contents that mean nothing says nothing.
        Err(finding) => {
            diagnostics = vec![finding];
            (Vec::new(), End::Unsupported)
        }
    };
    if end == End::Finished && buffers.iter().any(differs_in_last_bits) {
        diagnostics.extend(outcome.approximation);
    }
    let mut why_unchecked = None;
    let mut sample = sample;
    let verdict = match (end, &mut sample) {
        (End::Finished, _) if buffers.iter().any(|buffer| buffer.wrong > 0) => Verdict::Mismatch,
        (End::Finished, Some(sample)) => {
            let (reason, is_telling) = judge_sample(*sample, &buffers);
            why_unchecked = Some(reason);
            sample.is_telling = is_telling;
            Verdict::Partial
        }
        (End::Finished, None) => match evidence::weakness(&buffers) {
            None => Verdict::Pass,
            Some(weakness) => {
                why_unchecked = Some(weakness.reason);
                diagnostics.extend(weakness.finding.filter(|_| !prepared.guessed));
                Verdict::Unchecked
            }
        },
        (stopped, _) => Verdict::of_run(stopped),
    };
    for finding in &mut diagnostics {
        finding.launch = Some(prepared.name.clone());
        if prepared.steps.is_empty() {
            finding.kernel = Some(prepared.dispatch.kernel.clone());
        }
    }
    let moved = outcome.bytes_moved.filter(|_| sample.is_none());
    let work = Work { bytes: prepared.work.bytes.or(moved), ..prepared.work };
    let Outcome { printed, instructions, seconds, steps, .. } = outcome;
    Checked {
        verdict,
        why_unchecked,
        sample,
        buffers,
        diagnostics,
        printed,
        instructions,
        work,
        seconds,
        steps,
    }
}

/// Each buffer, and what is wrong with them.
fn compare(
    prepared: &Prepared,
    outcome: &mut Outcome,
    sample: Option<Sample>,
    (watchdog, cancel): (&Watchdog, &Cancel),
) -> Result<(Vec<Contents>, Vec<Diagnostic>), Diagnostic> {
    let is_finished = outcome.end == End::Finished;
    let is_part = sample.is_some_and(|it| it.workgroups < it.of);
    let mut written = outcome.written.drain(..).map(Some).chain(outcome.inferred.drain(..));
    let results =
        prepared.dispatch.buffers.iter().zip(&prepared.checks).zip(outcome.buffers.drain(..));
    let buffers: Vec<_> = results
        .map(|((buffer, check), after)| {
            // A large launch that stopped early is not worth comparing where it never got.
            let is_part = is_part
                || !is_finished
                    && check.expected.as_ref().is_some_and(|it| it.bytes.held().is_none());
            Contents::new(buffer, after, written.next().flatten(), is_part, check.tolerance)
        })
        .collect();
    // Expectations come back to an input's elements again and again.
    buffers.iter().filter(|it| !it.is_output()).for_each(|it| it.before.keep_pages());
    let mut findings = Vec::new();
    let mut compared = Vec::new();
    for (index, (buffer, Check { expected, span, .. })) in
        buffers.iter().zip(&prepared.checks).enumerate()
    {
        let work = |progress: &Progress| buffer.clone().expecting(expected.clone(), progress);
        let mut contents = match expected.as_ref().filter(|it| it.bytes.held().is_none()) {
            None => work(&Progress::default()),
            Some(expected) => {
                let what = format!("`expect` of `{}`", buffer.name);
                let count = buffer.counted_elements() as u64;
                watchdog.watch(&what, count, cancel, work).map_err(|too_slow| {
                    let help = "raise `--timeout`, or ask for a part with `--sample N`";
                    mistake(expected.span.clone(), format!("in `expect`: {too_slow}"))
                        .with_help(help)
                })?
            }
        };
        let is_shared =
            sample.is_some_and(|it| it.lacks_sharers) && outcome.updated.get(index) == Some(&true);
        if is_shared && contents.wrong > 0 && is_finished {
            let name = &buffer.name;
            let message = format!(
                "`{name}` is not compared, because workgroups outside the sample may add to the same elements"
            );
            findings.push(
                Diagnostic::warning(&CANNOT_SAMPLE, Origin::Launch, message).at(span.clone()),
            );
            contents = buffer.clone().expecting(None, &Progress::default());
        }
        findings.extend(match expected {
            _ if !is_finished || cancel.is_cancelled() => None,
            Some(expected) => mismatch(&contents, expected, &buffers),
            None if prepared.guessed => None,
            None => unwritten(&contents).map(|finding| finding.at(span.clone())),
        });
        compared.push(contents);
    }
    Ok((compared, findings))
}

/// Says what a sample compared, and gives whether that [tells](Sample::is_telling).
fn judge_sample(sample: Sample, buffers: &[Contents]) -> (String, bool) {
    let expected = || buffers.iter().filter(|it| it.expected.is_some());
    let elements: usize = expected().map(Contents::counted_elements).sum();
    let all: usize = expected().map(Contents::count).sum();
    let share = all as f64 * sample.workgroups as f64 / sample.of as f64;
    let ran = format!("a sample ran {} of {}", sample.workgroups, counted(sample.of, "workgroup"));
    match evidence::weakness(buffers) {
        _ if elements == 0 => (format!("{ran}, and nothing was compared"), false),
        Some(weakness) => (format!("{ran}, and {}", weakness.reason), false),
        None => {
            let reason = format!("{ran}, and compared {}", counted(elements, "element"));
            (reason, 2.0 * elements as f64 > share)
        }
    }
}

/// Whether it holds floats that differ from those expected, and by no more than rounding could.
fn differs_in_last_bits(contents: &Contents) -> bool {
    /// Sums that cancel lose more than their last bits, so an error is also held against the
    /// largest value in the buffer.
    const SMALL_SHARE: f64 = 1e-3;
    const FEW_ULPS: u64 = 4;
    let element = contents.element;
    let error = contents.largest_error;
    if !element.is_float() {
        return false;
    }
    let largest_value = || {
        let expected = contents.counted_cells().filter_map(|(_, cell)| cell.expected);
        let values = expected.map(|bits| element.decode(bits).to_f64().abs());
        values.filter(|value| value.is_finite()).fold(0.0, f64::max)
    };
    let is_small = || {
        contents.wrong == 0 || error.ulp <= FEW_ULPS || error.abs <= SMALL_SHARE * largest_value()
    };
    error.abs > 0.0 && error.abs.is_finite() && is_small()
}

fn mismatch(contents: &Contents, expected: &Expected, buffers: &[Contents]) -> Option<Diagnostic> {
    let first = contents.first_wrong?;
    let describe = |index| {
        let cell = contents.cell(index);
        let label = contents.label(index);
        let element = contents.element;
        let size = contents.element.size();
        let bytes = contents.bytes_of(index..index + 1);
        let got = match &contents.written {
            Some(written) if cell.unwritten && written.any(bytes) => {
                "was only partly written".into()
            }
            _ if cell.unwritten => "was never written".into(),
            _ if cell.actual == element.poison() && size > 2 => "is poison".into(),
            _ => format!("is {}", element.show(cell.actual)),
        };
        let want = element.show(cell.expected.unwrap_or_default());
        match (expected.basis.run(), cell.should_be_unwritten) {
            (Some(run), true) => format!("{label} {got}, where {run} wrote nothing"),
            (Some(run), false) => format!("{label} {got}, where {run} has {want}"),
            (None, true) => format!("{label} {got}, expected to stay unwritten"),
            (None, false) => format!("{label} {got}, expected {want}"),
        }
    };
    let wrong = contents.wrong;
    let all = match &contents.sampled {
        Some(_) => counted(contents.counted_elements(), "sampled element"),
        None => counted(contents.count(), "element"),
    };
    let mut message = format!("{}; {wrong} of {all} wrong", describe(first));
    if let Some(worst) = contents.worst_wrong.filter(|&worst| worst != first) {
        message += &format!("; at worst, {}", describe(worst));
    }
    let most = contents.tolerance.most_outliers(contents.counted_elements());
    if contents.tolerance.outliers > 0.0 && contents.outliers == 0 && wrong > most {
        message += &format!("; the tolerance allows {}", counted(most, "outlier"));
    }
    let finding = Diagnostic::error(&MISMATCH, Origin::Launch, message).at(expected.span.clone());
    Some(Diagnostic { help: causes::of_mismatch(contents, buffers), ..finding })
}

fn unwritten(contents: &Contents) -> Option<Diagnostic> {
    let count = Some(contents.unwritten).filter(|&count| count > 0)?;
    let first = contents.label(contents.counted_cells().find(|it| it.1.unwritten)?.0);
    let all = counted(contents.count(), "element");
    let message = format!("{first} was never written; {count} of {all} unwritten");
    Some(Diagnostic::warning(&UNWRITTEN_OUTPUT, Origin::Launch, message))
}
