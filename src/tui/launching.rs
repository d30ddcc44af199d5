//! The commands that choose what runs and where, and that start and stop it.

use super::app::App;
use super::command::Command;
use super::features::Feature;
use super::inputs;
use super::layers::{Choice, Picker, Prompt};
use super::panes::results;
use code_object::demangled;
use isa::{Processor, Target};
use launch::Overrides;
use pipeline::{Entries, Request, Session};

/// Launching.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Launching",
    commands: &[
        Command::new("cancel", "c ctrl-c", "Stop what is running", cancel).when(App::is_busy),
        Command::new("launch", "r ctrl-r f5", "Launch again", launch).hint("launch"),
        Command::new("set-argument", "a", "Change a scalar or the grid, and launch", choose_setting).when(has_launch).hint("argument"),
        Command::new("pause", "p", "Pause launching on save, or resume it", toggle_pause).hint("pause"),
        Command::new("force-launch", "", "Launch on the GPU despite static errors or a guessed launch", force),
        Command::new("choose-kernel", "K", "Choose the kernel", choose_kernel).when(has_kernels).hint("kernel"),
        Command::new("choose-launch", "L", "Choose one launch of the launch file, or all", choose_launch).hint("which launch"),
        Command::new("choose-target", "T", "Choose the target", choose_target).hint("target"),
        Command::new("choose-entry", "", "Choose which entry of a preloading kernel the emulator takes", choose_entry),
        Command::new("sanitizer", "", "Turn the emulator's sanitizer off, or on", |app| change(app, |it| it.run.no_sanitize ^= true)),
        Command::new("strict-waits", "", "Point out waits that are stricter than needed, or stop", |app| change(app, |it| it.checks.strict_waits ^= true)),
    ],
    ..Feature::NONE
};

/// Something about a launch that can be changed without editing its file.
#[derive(Clone)]
enum Setting {
    Scalar(String),
    Grid,
    Workgroup,
}

fn cancel(app: &mut App) {
    app.runs.session().into_iter().for_each(Session::cancel);
    app.jobs.cancel_all();
}

fn launch(app: &mut App) {
    app.runs.session().into_iter().for_each(Session::launch);
    if app.documents.all().any(|document| document.is_modified()) {
        app.tell(format!("launched what is on disk; {} saves your edits", app.key_for("save")));
    }
}

fn force(app: &mut App) {
    app.runs.session().into_iter().for_each(|session| session.once(|it| it.force = true));
}

fn toggle_pause(app: &mut App) {
    app.runs.set_paused(!app.runs.is_paused());
    if app.runs.is_paused() {
        app.tell(format!("saves now build and check only; {} launches", app.key_for("launch")));
    } else {
        launch(app);
    }
}

fn has_kernels(app: &App) -> bool {
    app.runs.built.is_some() || app.runs.report.as_ref().is_some_and(|it| !it.offers.is_empty())
}

fn choose_kernel(app: &mut App) {
    if let Some(binary) = app.runs.report.clone().filter(|it| !it.offers.is_empty()) {
        return inputs::offer_kernels(app, &binary);
    }
    let Some(program) = app.runs.built.as_ref().and_then(|report| report.program.clone()) else {
        return;
    };
    let kernels = program.object.kernels.iter().map(|kernel| &kernel.name);
    let choices = kernels.map(|name| Choice::new(demangled(name), "", Some(name.clone())));
    let all = [Choice::new("all", "every kernel in the file", None)];
    let picker = Picker::new("Kernel", all.into_iter().chain(choices), |app, kernel| {
        app.runs.request.job.kernel = kernel;
        app.runs.request.only = None;
        app.runs.submit();
    });
    app.push(picker.starting_at(&demangled(app.runs.request.job.kernel.as_deref().unwrap_or(""))));
}

fn choose_launch(app: &mut App) {
    let names = app.runs.report.iter().flat_map(|report| &report.launch_names);
    let choices = names.map(|name| Choice::new(name, "", Some(name.clone())));
    let all = [Choice::new("all", "every launch in the launch file", None)];
    let picker = Picker::new("Launch", all.into_iter().chain(choices), |app, only| {
        app.runs.request.only = only;
        app.runs.submit();
    });
    app.push(picker.starting_at(app.runs.request.only.as_deref().unwrap_or_default()));
}

fn choose_target(app: &mut App) {
    if let Some(binary) = app.runs.report.clone().filter(|it| !it.offers.is_empty()) {
        return inputs::offer_targets(app, &binary);
    }
    let choice = |processor: &'static Processor| {
        Choice::new(processor.name, "", Some(Target::from(processor)))
    };
    let auto = [Choice::new("auto", "the launch file's, the source's or the local GPU's", None)];
    let picker = Picker::new(
        "Target",
        auto.into_iter().chain(Processor::all().iter().map(choice)),
        |app, target| {
            app.runs.request.job.target = target;
            app.runs.submit();
        },
    );
    app.push(
        picker.starting_at(app.runs.request.job.target.map_or("", |target| target.processor.name)),
    );
}

fn choose_entry(app: &mut App) {
    let choices = [
        Choice::new("preload", "256 bytes in, with the arguments in SGPRs", Entries::Preload),
        Choice::new("fallback", "at the start, as firmware that cannot preload", Entries::Fallback),
        Choice::new("both", "run the two and compare them", Entries::Both),
    ];
    app.push(Picker::new("Entry", choices, |app, entry| change(app, |it| it.run.entry = entry)));
}

/// Changes the request, and runs it.
fn change(app: &mut App, change: impl FnOnce(&mut Request)) {
    change(&mut app.runs.request);
    app.runs.submit();
}

fn has_launch(app: &App) -> bool {
    results::launch(app).is_some_and(|launch| launch.prepared.is_some())
        || !app.runs.request.overrides.is_empty()
}

fn choose_setting(app: &mut App) {
    let mut settings = Vec::new();
    if let Some(prepared) = results::launch(app).and_then(|launch| launch.prepared.as_ref()) {
        let scalars = prepared.values.iter().filter(|value| value.is_scalar);
        settings
            .extend(scalars.map(|value| (Setting::Scalar(value.name.clone()), value.text.clone())));
        settings.push((Setting::Grid, results::extents(prepared.dispatch.grid, ", ")));
        settings.push((Setting::Workgroup, results::extents(prepared.dispatch.workgroup, ", ")));
    }
    let choice = |(setting, now): (Setting, String)| {
        Choice::new(setting.name().to_owned(), now.clone(), Some((setting, now)))
    };
    let reset = (!app.runs.request.overrides.is_empty())
        .then(|| Choice::new("reset", "back to the launch file's values", None));
    app.push(Picker::new(
        "Change",
        settings.into_iter().map(choice).chain(reset),
        |app, chosen| match chosen {
            Some((setting, now)) => ask_for(app, setting, &now),
            None => {
                app.runs.request.overrides.clear();
                app.runs.submit();
            }
        },
    ));
}

fn ask_for(app: &mut App, setting: Setting, now: &str) {
    let Some(launch) = results::launch(app).map(|launch| launch.name.clone()) else { return };
    let title = format!("{} of {launch} (empty for the launch file's)", setting.name());
    app.push(Prompt::new(title, now, move |app, text| {
        let all = &mut app.runs.request.overrides;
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
        app.runs.submit();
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
