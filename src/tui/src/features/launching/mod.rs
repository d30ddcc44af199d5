//! The commands that choose what runs and where, and that start and stop it.

mod binary;

use crate::kit::popups::Choice;
use crate::model::{Action, Command, Feature, Model, Picker, Prompt};
use code_object::demangled;
use isa::{Processor, Target};
use launch::Overrides;
use pipeline::query::arguments::extents;
use pipeline::{Entries, Session};
use toolchain::Kind;

/// The commands themselves. What they choose is kept in the request.
#[derive(Default)]
pub struct Launching;

impl Feature for Launching {
    const TITLE: &'static str = "Launching";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("cancel", "c ctrl-c", "Stop what is running", |_, model| cancel(model)).when(|_, model| model.is_busy()),
        Command::new("launch", "r ctrl-r f5", "Launch again", |_, model| launch(model)).hint("launch"),
        Command::new("set-argument", "a", "Change a scalar or the grid, and launch", |_, model| choose_setting(model)).when(|_, model| has_launch(model)).hint("argument"),
        Command::new("pause", "p", "Pause launching on save, or resume it", |_, model| toggle_pause(model)).hint("pause"),
        Command::new("force-launch", "", "Launch on the GPU despite static errors or a guessed launch", |_, model| force(model)),
        Command::new("choose-kernel", "K", "Choose the kernel", |_, model| choose_kernel(model)).when(|_, model| has_kernels(model)).hint("kernel"),
        Command::new("choose-launch", "L", "Choose one launch of the launch file, or all", |_, model| choose_launch(model)).hint("which launch"),
        Command::new("choose-target", "T", "Choose the target", |_, model| choose_target(model)).hint("target"),
        Command::new("choose-entry", "", "Choose which entry of a preloading kernel the emulator takes", |_, model| choose_entry(model)),
        Command::new("sanitizer", "", "Turn the emulator's sanitizer off, or on", |_, model| model.runs.change(|it| it.run.no_sanitize ^= true)),
        Command::new("strict-waits", "", "Point out waits that are stricter than needed, or stop", |_, model| model.runs.change(|it| it.checks.strict_waits ^= true)),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::Reported { is_first: true, .. } = action {
            ask_which_kernel(model);
        }
    }
}

/// Asks at once if nothing says which of a binary's kernels is meant.
fn ask_which_kernel(model: &mut Model) {
    let Some(report) = model.runs.report.clone().filter(|it| it.kind == Kind::Binary) else {
        return;
    };
    let is_unsaid = model.runs.request.job.kernel.is_none() && report.launch_names.is_empty();
    if is_unsaid && binary::kernels_in(&report) > 1 && model.popups.is_empty() {
        binary::offer_kernels(model, &report);
    }
}

/// Something about a launch that can be changed without editing its file.
#[derive(Clone)]
enum Setting {
    Scalar(String),
    Grid,
    Workgroup,
}

fn cancel(model: &mut Model) {
    model.runs.session().into_iter().for_each(Session::cancel);
    model.jobs.cancel_all();
}

fn launch(model: &mut Model) {
    model.runs.session().into_iter().for_each(Session::launch);
    if model.documents.all().any(|document| document.is_modified()) {
        model.tell(format!("launched what is on disk; {} saves your edits", model.key_for("save")));
    }
}

fn force(model: &mut Model) {
    model.runs.session().into_iter().for_each(|session| session.once(|it| it.force = true));
}

fn toggle_pause(model: &mut Model) {
    model.runs.set_paused(!model.runs.is_paused());
    if model.runs.is_paused() {
        model.tell(format!("saves now build and check only; {} launches", model.key_for("launch")));
    } else {
        launch(model);
    }
}

fn has_kernels(model: &Model) -> bool {
    model.runs.built.is_some() || model.runs.report.as_ref().is_some_and(|it| !it.offers.is_empty())
}

fn choose_kernel(model: &mut Model) {
    if let Some(binary) = model.runs.report.clone().filter(|it| !it.offers.is_empty()) {
        return binary::offer_kernels(model, &binary);
    }
    let Some(program) = model.runs.built.as_ref().and_then(|report| report.program.clone()) else {
        return;
    };
    let kernels = program.object.kernels.iter().map(|kernel| &kernel.name);
    let choices = kernels.map(|name| Choice::new(demangled(name), "", Some(name.clone())));
    let all = [Choice::new("all", "every kernel in the file", None)];
    let picker = Picker::new("Kernel", all.into_iter().chain(choices), |model, kernel| {
        model.runs.request.job.kernel = kernel;
        model.runs.request.only = None;
        model.runs.submit();
    });
    model.push(
        picker.starting_at(&demangled(model.runs.request.job.kernel.as_deref().unwrap_or(""))),
    );
}

fn choose_launch(model: &mut Model) {
    let names = model.runs.report.iter().flat_map(|report| &report.launch_names);
    let choices = names.map(|name| Choice::new(name, "", Some(name.clone())));
    let all = [Choice::new("all", "every launch in the launch file", None)];
    let picker = Picker::new("Launch", all.into_iter().chain(choices), |model, only| {
        model.runs.request.only = only;
        model.runs.submit();
    });
    model.push(picker.starting_at(model.runs.request.only.as_deref().unwrap_or_default()));
}

fn choose_target(model: &mut Model) {
    if let Some(binary) = model.runs.report.clone().filter(|it| !it.offers.is_empty()) {
        return binary::offer_targets(model, &binary);
    }
    let choice = |processor: &'static Processor| {
        Choice::new(processor.name, "", Some(Target::from(processor)))
    };
    let auto = [Choice::new("auto", "the launch file's, the source's or the local GPU's", None)];
    let picker = Picker::new(
        "Target",
        auto.into_iter().chain(Processor::all().iter().map(choice)),
        |model, target| {
            model.runs.request.job.target = target;
            model.runs.submit();
        },
    );
    model.push(
        picker
            .starting_at(model.runs.request.job.target.map_or("", |target| target.processor.name)),
    );
}

fn choose_entry(model: &mut Model) {
    let choices = [
        Choice::new("preload", "256 bytes in, with the arguments in SGPRs", Entries::Preload),
        Choice::new("fallback", "at the start, as firmware that cannot preload", Entries::Fallback),
        Choice::new("both", "run the two and compare them", Entries::Both),
    ];
    model.push(Picker::new("Entry", choices, |model, entry| {
        model.runs.change(|it| it.run.entry = entry)
    }));
}

fn has_launch(model: &Model) -> bool {
    model.shown_launch().is_some_and(|launch| launch.prepared.is_some())
        || !model.runs.request.overrides.is_empty()
}

fn choose_setting(model: &mut Model) {
    let mut settings = Vec::new();
    if let Some(prepared) = model.shown_launch().and_then(|launch| launch.prepared.as_ref()) {
        let scalars = prepared.values.iter().filter(|value| value.is_scalar);
        settings
            .extend(scalars.map(|value| (Setting::Scalar(value.name.clone()), value.text.clone())));
        if prepared.steps.is_empty() {
            settings.push((Setting::Grid, extents(prepared.dispatch.grid, ", ")));
            settings.push((Setting::Workgroup, extents(prepared.dispatch.workgroup, ", ")));
        }
    }
    let choice = |(setting, now): (Setting, String)| {
        Choice::new(setting.name().to_owned(), now.clone(), Some((setting, now)))
    };
    let reset = (!model.runs.request.overrides.is_empty())
        .then(|| Choice::new("reset", "back to the launch file's values", None));
    model.push(Picker::new(
        "Change",
        settings.into_iter().map(choice).chain(reset),
        |model, chosen| match chosen {
            Some((setting, now)) => ask_for(model, setting, &now),
            None => {
                model.runs.request.overrides.clear();
                model.runs.submit();
            }
        },
    ));
}

fn ask_for(model: &mut Model, setting: Setting, now: &str) {
    let Some(launch) = model.shown_launch().map(|launch| launch.name.clone()) else { return };
    let title = format!("{} of {launch} (empty for the launch file's)", setting.name());
    model.push(Prompt::new(title, now, move |model, text| {
        let all = &mut model.runs.request.overrides;
        let overrides = all.entry(launch.clone()).or_default();
        let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        match (&setting, text) {
            (Setting::Grid, text) => overrides.grid = text,
            (Setting::Workgroup, text) => overrides.workgroup = text,
            (Setting::Scalar(name), Some(text)) => {
                drop(overrides.scalars.insert(name.clone(), text))
            }
            (Setting::Scalar(name), None) => drop(overrides.scalars.remove(name)),
        }
        all.retain(|_, overrides| *overrides != Overrides::default());
        model.runs.submit();
        Ok(())
    }));
}

impl Setting {
    fn name(&self) -> &str {
        match self {
            Self::Scalar(name) => name,
            Self::Grid => "grid",
            Self::Workgroup => "workgroup",
        }
    }
}
