//! Runs one prepared launch: on which devices, by which entries, and whether the runs agree.

use std::sync::Arc;
use std::time::Duration;

use tracing::debug;

use super::codes::{DEVICES_DIFFER, ENTRIES_DIFFER, GUESSED_LAUNCH, KEPT_OFF_GPU};
use super::run_options::EMULATOR_TIMEOUT;
use super::{
    Entries, Foreign, LaunchReport, Listener, Progress, Report, Request, Update, estimate, poison,
    sampling,
};
use base::Cancel;
use code_object::Program;
use device::{Choice, Devices, Id, Timing};
use diagnostic::{Diagnostic, Origin, Severity};
use emulator::{Entry, Options};
use inspect::{Counts, Profile};
use launch::{
    CANNOT_SAMPLE, Cache, Checked, Dispatch, End, Outcome, Prepared, Sample, Verdict, Watchdog,
};

/// A made-up size may well be a loop's bound, and nobody asked for this launch.
const GUESS_TIMEOUT: Duration = Duration::from_secs(2);
/// A launch that emulates for longer than this is slow.
pub const SLOW: Duration = Duration::from_millis(400);
/// How long it is tried for, to find that out.
const TRIAL: Duration = Duration::from_millis(30);
const GPU_TIMEOUT: Duration = Duration::from_secs(10);

/// What the runs of one program share.
pub struct Runner<'a> {
    pub devices: &'a mut Devices,
    pub cache: &'a Cache,
    pub request: &'a Request,
    pub program: &'a Program,
    /// By step, the kernels that come from other files.
    pub foreign: &'a [Option<Foreign>],
    pub cancel: &'a Cancel,
    pub listener: Listener<'a>,
}

impl<'a> Runner<'a> {
    /// The devices for a launch, once the rules that protect a GPU have been applied.
    pub fn choose(
        &mut self,
        prepared: &Prepared,
        has_static_errors: bool,
        report: &mut Report,
    ) -> Vec<Id> {
        if self.request.run.sample.is_some() {
            return vec![Id::Emu];
        }
        let choice = self.request.run.device;
        let chosen = self.devices.select(choice, &self.program.object.target, self.cancel);
        let devices =
            chosen.map_err(|finding| report.diagnostics.push(finding)).unwrap_or_default();
        let reason = match () {
            () if self.request.force || !devices.iter().any(|id| id.is_gpu()) => return devices,
            () if prepared.guessed => "the launch is guessed",
            () if has_static_errors => "the kernel has static errors",
            () => return devices,
        };
        report.diagnostics.push(kept_off_gpu(reason, choice));
        vec![Id::Emu]
    }

    /// Adds one entry to the report's launches for each device.
    pub fn run_all(&mut self, devices: &[Id], prepared: &Arc<Prepared>, report: &mut Report) {
        // Of two devices the emulator comes first, and the GPU is compared with it.
        let mut emulated: Option<Checked> = None;
        for &id in devices {
            let mut entry =
                LaunchReport::skipped(&prepared.name, &id.name(), Some(prepared.clone()));
            let verdict = emulated.as_ref().map(|checked| checked.verdict);
            if matches!(verdict, Some(Verdict::Fault | Verdict::Timeout)) && !self.request.force {
                let reason = "it did not finish on the emulator";
                report.diagnostics.push(kept_off_gpu(reason, self.request.run.device));
                report.launches.push(entry);
                continue;
            }
            let mut checked = self.run(id, prepared);
            entry.entries = self.has_two_entries(id, prepared).then_some(self.request.run.entry);
            if let Some(emulated) = &emulated {
                checked.work = emulated.work;
                let difference = checked.compare_with(emulated, ["on the GPU", "on the emulator"]);
                let finding = |text| Diagnostic::error(&DEVICES_DIFFER, Origin::Hardware, text);
                checked.diagnostics.extend(difference.into_iter().map(finding));
            }
            if self.request.run.timed
                && checked.sample.is_none()
                && !checked.diagnostics.iter().any(Diagnostic::is_error)
            {
                entry.counts = (id == Id::Emu).then(|| self.count(prepared, &checked)).flatten();
                // A GPU counts nothing, so its throughput rests on the emulator's count.
                let counted = report.launches.last().filter(|_| emulated.is_some());
                let flops = counted.and_then(|it| Some(it.counts?.flops));
                checked.work.flops = checked.work.flops.or(flops);
                entry.timing = self.time(id, prepared, &mut checked);
            }
            if prepared.guessed {
                self.downgrade_errors_of_guess(&mut checked);
            }
            entry.steps = self.steps_of(prepared, &checked, &entry.device);
            entry.has_errors = checked.diagnostics.iter().any(Diagnostic::is_error);
            let named = |finding| Diagnostic { launch: Some(prepared.name.clone()), ..finding };
            report.diagnostics.extend(checked.diagnostics.drain(..).map(named));
            entry.verdict = checked.verdict;
            entry.why_unchecked = checked.why_unchecked.clone();
            entry.sample = checked.sample;
            entry.buffers = checked.buffers.clone();
            entry.printed = checked.printed.clone();
            entry.instructions = checked.instructions;
            entry.work = checked.work;
            entry.seconds = entry.timing.map_or(checked.seconds, |timing| timing.median);
            if self.request.run.estimates && !entry.has_errors {
                let of_emulator = report.launches.last().filter(|_| emulated.is_some());
                entry.estimate = of_emulator.and_then(|it| it.estimate.clone());
                let estimate = || estimate(report, &entry, &self.request.run, self.cancel);
                match emulated.is_none().then(estimate).flatten() {
                    Some(Ok(estimated)) => estimated.add_to(&mut entry),
                    Some(Err(finding)) => report.diagnostics.push(*finding),
                    None => {}
                }
            }
            debug!(
                launch = entry.name,
                device = entry.device,
                verdict = entry.verdict.name(),
                instructions = entry.instructions,
                seconds = entry.seconds,
                "launched"
            );
            report.launches.push(entry);
            emulated = Some(checked);
        }
    }

    /// An entry for each step. One that did not run has nothing to look into.
    fn steps_of(&self, prepared: &Prepared, checked: &Checked, device: &str) -> Vec<LaunchReport> {
        let entry = |(index, step): (usize, &Prepared)| {
            let foreign = self.foreign.get(index).cloned().flatten();
            let skipped =
                LaunchReport { foreign, ..LaunchReport::skipped(&step.name, device, None) };
            let Some(ran) = checked.steps.get(index) else { return skipped };
            LaunchReport {
                prepared: Some(step.as_dispatched(&ran.dispatch).into()),
                verdict: Verdict::of_run(ran.end),
                sample: checked.sample.filter(|_| index + 1 == prepared.steps.len()),
                instructions: ran.instructions,
                seconds: ran.seconds,
                has_errors: checked
                    .diagnostics
                    .iter()
                    .any(|it| it.is_error() && it.step == Some(index)),
                ..skipped
            }
        };
        prepared.steps.iter().enumerate().map(entry).collect()
    }

    fn program_of(&self, dispatch: &Dispatch) -> &'a Program {
        let foreign = self.foreign.get(dispatch.step).and_then(Option::as_ref);
        foreign.map_or(self.program, |it| &it.program)
    }

    fn count(&self, prepared: &Prepared, checked: &Checked) -> Option<Counts> {
        let options = self.options(Id::Emu, Entry::default(), prepared);
        let whole = checked.steps.is_empty().then_some(&prepared.dispatch);
        let mut total = Counts::default();
        for dispatch in checked.steps.iter().map(|step| &step.dispatch).chain(whole) {
            let profile = Profile::of(self.program_of(dispatch), dispatch, &options, self.cancel);
            total += profile.ok().filter(|it| it.complete)?.total;
        }
        Some(total)
    }

    /// Times a launch that has just been right. If a later run fails, that becomes its result.
    fn time(&mut self, id: Id, prepared: &Prepared, checked: &mut Checked) -> Option<Timing> {
        let options = self.options(id, Entry::default(), prepared);
        let timing = self.devices.get(id).time(&prepared.dispatch, &options, self.cancel);
        timing.map_err(|stopped| *checked = self.verify(prepared, *stopped, None)).ok()?
    }

    /// Made-up sizes can make a sound kernel stray out of its buffers, or loop for ever.
    fn downgrade_errors_of_guess(&self, checked: &mut Checked) {
        if checked.verdict == Verdict::Timeout && self.request.run.timeout.is_some() {
            return;
        }
        let may_come_from_guess = |it: &&mut Diagnostic| {
            let is_about_the_code = it.code == emulator::BAD_INSTRUCTION_FETCH.name;
            it.is_error() && it.origin != Origin::Launch && !it.blocking && !is_about_the_code
        };
        let mut was_downgraded = false;
        for finding in checked.diagnostics.iter_mut().filter(may_come_from_guess) {
            finding.severity = Severity::Warning;
            was_downgraded = true;
        }
        if !was_downgraded || checked.diagnostics.iter().any(Diagnostic::is_error) {
            return;
        }
        checked.verdict = match checked.verdict {
            Verdict::Fault | Verdict::Timeout => Verdict::Skipped,
            _ => Verdict::Unchecked,
        };
        let message = "the guessed launch went wrong, and the kernel or the guess may be to blame";
        let help = format!("say what to run in {}", self.request.launch_path().display());
        let finding = Diagnostic::blocked(&GUESSED_LAUNCH, Origin::Launch, message);
        checked.diagnostics.push(finding.with_help(help));
    }

    /// Runs on one device. Only the emulator can choose its entry.
    pub fn run(&mut self, id: Id, prepared: &Prepared) -> Checked {
        match self.request.run.entry {
            Entries::Both if self.has_two_entries(id, prepared) => self.run_both_entries(prepared),
            Entries::Fallback => self.run_once(id, Entry::Fallback, prepared),
            _ => self.run_once(id, Entry::Preload, prepared),
        }
    }

    fn has_two_entries(&self, id: Id, prepared: &Prepared) -> bool {
        let preloads = |Prepared { dispatch, .. }: &Prepared| {
            let kernel = self.program_of(dispatch).object.kernel(&dispatch.kernel);
            kernel.is_some_and(|it| it.preload_entry().is_some())
        };
        id == Id::Emu && prepared.parts().iter().any(preloads)
    }

    /// The result is the preload entry's, unless only the fallback entry fails.
    fn run_both_entries(&mut self, prepared: &Prepared) -> Checked {
        let [mut preload, mut fallback] =
            [Entry::Preload, Entry::Fallback].map(|entry| self.run_once(Id::Emu, entry, prepared));
        let is_new = |it: &Diagnostic| {
            !preload.diagnostics.iter().any(|old| (&old.code, &old.span) == (&it.code, &it.span))
        };
        fallback.diagnostics.retain(is_new);
        for finding in &mut fallback.diagnostics {
            finding.message.insert_str(0, "from the fallback entry, ");
            finding.by_fallback = true;
        }
        let sides = ["from the fallback entry", "from the preload entry"];
        let kernel = &prepared.dispatch.kernel;
        let finding = |text| {
            Diagnostic::error(&ENTRIES_DIFFER, Origin::Emulator, text)
                .at(self.program.source.label(kernel))
        };
        let differences = fallback.compare_with(&preload, sides).into_iter().map(finding);
        let mut diagnostics = std::mem::take(&mut preload.diagnostics);
        diagnostics.extend(fallback.diagnostics.drain(..).chain(differences));
        let only_fallback = fallback.verdict != preload.verdict && !preload.verdict.is_failure();
        Checked { diagnostics, ..if only_fallback { fallback } else { preload } }
    }

    /// Whether emulating all of a launch would keep the user waiting.
    pub fn is_slow(&mut self, prepared: &Prepared) -> bool {
        let options = self.options(Id::Emu, Entry::default(), prepared);
        let options =
            Options { timeout: Some(TRIAL), is_patient: false, sanitize: false, ..options };
        let mut share = 0.0;
        let mut progress = |it: emulator::Progress| share = it.done as f64 / it.total as f64;
        self.cache.make_room_for(&prepared.dispatch.buffers);
        let outcome =
            inspect::run(self.program, &prepared.dispatch, &options, self.cancel, &mut progress);
        // The sanitizer about doubles the time.
        matches!(outcome.end, End::Timeout | End::TooLarge)
            && 2.0 * outcome.seconds > share * SLOW.as_secs_f64()
    }

    fn run_once(&mut self, id: Id, entry: Entry, prepared: &Prepared) -> Checked {
        let options = self.options(id, entry, prepared);
        let dispatch = &prepared.dispatch;
        self.cache.make_room_for(&dispatch.buffers);
        if let Some(count) = self.request.run.sample.filter(|_| id == Id::Emu) {
            return self.run_sample(prepared, count.get(), &options);
        }
        let mut outcome = self.launch_whole(id, prepared, dispatch, &options);
        let stopped_last = outcome.steps.len() == prepared.steps.len();
        if outcome.end == End::TooLarge
            && id == Id::Emu
            && stopped_last
            && prepared
                .parts()
                .last()
                .is_some_and(|it| it.dispatch.workgroups() > sampling::USUAL_SAMPLE)
        {
            debug!("the whole launch is too large, so a sample runs");
            let mut findings = std::mem::take(&mut outcome).diagnostics;
            let options =
                Options { timeout: options.timeout.max(Some(EMULATOR_TIMEOUT)), ..options };
            let mut checked = self.run_sample(prepared, sampling::USUAL_SAMPLE, &options);
            findings.retain(|old| {
                !checked.diagnostics.iter().any(|it| (&it.code, &it.span) == (&old.code, &old.span))
            });
            checked.diagnostics.extend(findings);
            return checked;
        }
        let other = poison::second_try(dispatch, &outcome);
        if let Some(other) = other.as_ref().filter(|_| outcome.end == End::Finished) {
            debug!("poison was left, so the launch runs again with other poison");
            let second = self.launch_whole(id, prepared, other, &options);
            match second.end {
                End::Finished => {
                    outcome.inferred = poison::written([(dispatch, &outcome), (other, &second)])
                }
                _ => outcome = second,
            }
        }
        self.verify(prepared, outcome, None)
    }

    fn launch_whole(
        &mut self,
        id: Id,
        prepared: &Prepared,
        first: &Dispatch,
        options: &Options,
    ) -> Outcome {
        launch::run_steps(prepared, first, false, &mut |step, dispatch| {
            self.launch(
                id,
                &prepared.name,
                dispatch,
                &Options { resident: step.resident, ..*options },
            )
        })
    }

    /// A step needs all that those before it wrote, so only the last is sampled.
    fn run_sample(&mut self, prepared: &Prepared, count: u64, options: &Options) -> Checked {
        let mut sample = None;
        let mut run = |step: &Prepared, dispatch: &Dispatch| {
            let options = Options { resident: step.resident, ..*options };
            let mut emulate = |dispatch: &Dispatch, options: &Options| {
                self.launch(Id::Emu, &prepared.name, dispatch, options)
            };
            if dispatch.step + 1 < prepared.steps.len() {
                return emulate(dispatch, &options);
            }
            let (outcome, taken) = sampling::run(dispatch, count, &options, &mut emulate);
            sample = Some(taken);
            if outcome.end != End::Waiting {
                return outcome;
            }
            let message =
                "this launch cannot be sampled, because its workgroups wait for too many others";
            Outcome::stopped(
                End::Waiting,
                Diagnostic::blocked(&CANNOT_SAMPLE, Origin::Emulator, message),
            )
        };
        let outcome = launch::run_steps(prepared, &prepared.dispatch, true, &mut run);
        self.verify(prepared, outcome, sample)
    }

    fn launch(&mut self, id: Id, name: &str, dispatch: &Dispatch, options: &Options) -> Outcome {
        let listener = self.listener;
        let mut progress = |emulator::Progress { done, total }| {
            listener(Update::Progress(Progress {
                launch: name.into(),
                working_out: None,
                done,
                total,
            }));
        };
        let program = self.program_of(dispatch);
        self.devices.get(id).run(program, dispatch, options, self.cancel, &mut progress)
    }

    fn verify(&self, prepared: &Prepared, outcome: Outcome, sample: Option<Sample>) -> Checked {
        self.cache.note_results(&outcome.buffers);
        let progress = Progress::of_expressions(&prepared.name, self.listener);
        let watchdog = Watchdog { limit: self.request.run.timeout, progress: &progress };
        launch::verify(prepared, outcome, sample, (&watchdog, self.cancel))
    }

    fn options(&self, id: Id, entry: Entry, prepared: &Prepared) -> Options {
        let run = &self.request.run;
        let timeout = run.timeout.or(Some(match id {
            Id::Hip(_) => GPU_TIMEOUT,
            Id::Emu if prepared.guessed => GUESS_TIMEOUT,
            Id::Emu => EMULATOR_TIMEOUT,
        }));
        let options = run.for_emulator();
        let is_patient = options.is_patient && !prepared.guessed;
        Options { entry, timeout, is_patient, resident: prepared.resident, ..options }
    }
}

/// A warning for whoever asked for the GPU by name.
fn kept_off_gpu(reason: &str, choice: Choice) -> Diagnostic {
    let severity = if choice == Choice::Auto { Severity::Note } else { Severity::Warning };
    let message = format!("this did not go to the GPU, because {reason}");
    Diagnostic::new(severity, &KEPT_OFF_GPU, Origin::Launch, message)
        .with_help("`--force` sends it")
}
