//! The profile: what each line did in the launch on show, in the gutter and ranked in a pane.

use std::sync::{Arc, Weak};

use ratatui::layout::Position;
use ratatui::text::{self, Line};

use super::results;
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::command::Command;
use crate::tui::features::{Feature, Mark, View};
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::spot;
use crate::tui::table::{Column, Table};
use code_object::Program;
use diagnostic::Span;
use inspect::{Counts, Profile};
use launch::Prepared;

const NAME: &str = "profile";
const JOB: &str = "profiling";

/// The profile.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "The profile",
    commands: &[
        Command::new("profile", "P alt-p", "Count executions, lanes, bank conflicts and cache lines by line, or stop", toggle).hint("profile"),
        Command::new("go-to-hot-line", "enter", "Go to this line", go_to_line).in_view(NAME).hint("go to line"),
    ],
    on_report: refresh,
    mark,
    gutter,
    footer,
    ..Feature::NONE
};

struct ProfileView;

/// The last profile, and the selected row.
#[derive(Default)]
pub struct State {
    /// The launch that was last asked for, whether or not its counts have come.
    asked: Weak<Prepared>,
    counted: Option<Result<Counted, String>>,
    table: Table,
}

struct Counted {
    launch: String,
    program: Arc<Program>,
    profile: Profile,
    ranked: Vec<(Span, Counts)>,
}

fn toggle(app: &mut App) {
    app.panes.toggle(Slot::Kernarg, &ProfileView);
    app.jobs.cancel(JOB);
    app.profile = State::default();
    refresh(app);
}

/// Starts counting if the profile is open and another launch is on show.
fn refresh(app: &mut App) {
    let Some(launch) = results::launch(app).filter(|_| app.panes.is_open(NAME)) else { return };
    let report = app.runs.launched.as_ref().or(app.runs.built.as_ref());
    let program = report.and_then(|report| report.program.clone());
    let (Some(prepared), Some(program)) = (launch.prepared.as_ref().map(Arc::downgrade), program)
    else {
        return;
    };
    if app.profile.asked.ptr_eq(&prepared) {
        return;
    }
    let launch = launch.clone();
    let options = app.runs.request.run.clone();
    app.profile.asked = prepared;
    app.jobs.spawn(JOB, move |job| {
        let counted = pipeline::profile(&program, &launch, &options, &job.cancel).map(|result| {
            let profile = result.map_err(|refusal| refusal.message)?;
            Ok(Counted { launch: launch.name, ranked: profile.ranked(), program, profile })
        });
        job.post(move |app| app.profile.counted = counted);
    });
}

/// The counts, if they are on show and are about the lines as they now stand.
fn current(app: &App) -> Option<&Counted> {
    let counted = app.profile.counted.as_ref()?.as_ref().ok()?;
    let is_current = Arc::ptr_eq(&counted.program, app.runs.report.as_ref()?.program.as_ref()?);
    (is_current && app.panes.is_open(NAME)).then_some(counted)
}

/// A count in at most four cells.
fn short(count: u64) -> String {
    let units = ["", "k", "M", "G", "T", "P", "E"];
    let power = if count < 10_000 { 0 } else { count.ilog10() / 3 };
    let scaled = count as f64 / 1000_f64.powi(power as i32);
    match power > 0 && scaled < 9.95 {
        true => format!("{scaled:.1}{}", units[power as usize]),
        false => format!("{}{}", scaled as u64, units[power as usize]),
    }
}

/// What a line wastes, if anything.
fn waste(counts: &Counts) -> Option<String> {
    let lines = || counts.lines_per_access().filter(|_| counts.is_scattered());
    let conflict = counts.conflict_ways().map(|ways| format!("{ways}-way bank conflict"));
    conflict.or_else(|| Some(format!("{} cache lines an access", lines()?)))
}

fn gutter(app: &App, line: &Span) -> Option<text::Span<'static>> {
    let counts = current(app)?.profile.at(line)?;
    let scope = match counts.count {
        0 => "ui.muted",
        _ if waste(counts).is_some() => "diagnostic.warning",
        _ => "ui.accent",
    };
    let lanes = counts.activity().unwrap_or_default();
    Some(app.theme.span(scope, format!("{:>4} {lanes:>4}", short(counts.count))))
}

fn mark(app: &App, line: &Span) -> Option<Mark> {
    let note = waste(current(app)?.profile.at(line)?)?;
    Some(Mark { glyph: "!", scope: "diagnostic.warning", note })
}

fn footer(app: &App, line: &Span) -> Vec<Line<'static>> {
    let counts = current(app).and_then(|counted| counted.profile.at(line));
    counts.map(|it| app.theme.span("ui.text", it.phrases().join(", ")).into()).into_iter().collect()
}

fn selected(app: &App) -> Option<Span> {
    Some(current(app)?.ranked.get(app.profile.table.selected)?.0.clone())
}

fn go_to_line(app: &mut App) {
    selected(app).into_iter().for_each(|line| app.jump(&line));
}

impl View for ProfileView {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        match &app.profile.counted {
            Some(Ok(counted)) if current(app).is_some() => format!("Profile of {}", counted.launch),
            Some(Ok(_)) => "Profile (stale)".into(),
            _ => "Profile".into(),
        }
    }

    fn detail(&self, app: &App) -> Line<'static> {
        app.theme.span("ui.muted", "counts, not time").into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        refresh(app);
        let Counted { profile, ranked, program, .. } = match &app.profile.counted {
            Some(Ok(counted)) => counted,
            Some(Err(refusal)) => return canvas.remark(refusal),
            None if app.is_busy() => return canvas.remark("counting…"),
            None => {
                return canvas.remark(format!(
                    "there is no launch to count; {} launches",
                    app.key_for("launch")
                ));
            }
        };
        let theme = app.theme.clone();
        if !profile.complete {
            canvas.push_wrapped(theme.span(
                "diagnostic.warning",
                "the launch did not finish, and the counts stop where it did",
            ));
        }
        canvas.push_wrapped(theme.span("ui.text", profile.total.phrases().join(", ")));
        let share = |&(kind, count): &(&str, u64)| {
            format!("{kind} {:.0}%", 100.0 * count as f64 / profile.total.count as f64)
        };
        canvas.remark(profile.mix.iter().map(share).collect::<Vec<_>>().join(", "));
        let mut columns = ["", "count", "lanes", "conflicts", "lines"].map(Column::Right).to_vec();
        columns.push(Column::Left(""));
        let mut table = app.profile.table.clone();
        table.draw(canvas, &columns, ranked.len(), |row| {
            let (line, counts) = &ranked[row];
            let loud = |is_loud| if is_loud { "diagnostic.warning" } else { "ui.text" };
            let conflicts = (counts.lds_cycles > 0).then(|| short(counts.bank_conflicts));
            vec![
                theme.span("ui.muted", spot::place(app, line).trim_start_matches("line ")),
                theme.span("ui.text", short(counts.count)),
                theme.span("ui.text", counts.activity().unwrap_or_default()),
                theme.span(loud(counts.bank_conflicts > 0), conflicts.unwrap_or_default()),
                theme.span(
                    loud(counts.is_scattered()),
                    counts.lines_per_access().unwrap_or_default(),
                ),
                theme.span("ui.muted", program.source.text(line).unwrap_or_default().trim()),
            ]
        });
        app.profile.table = table;
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        app.profile.table.move_by(motion);
        selected(app).into_iter().for_each(|line| app.reveal(&line));
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        if app.profile.table.click(at) {
            selected(app).into_iter().for_each(|line| app.reveal(&line));
        }
    }
}
