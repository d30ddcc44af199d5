//! The profile: what each line did in the launch on show, in the gutter and ranked in a pane.

use std::sync::{Arc, Weak};

use ratatui::layout::Position;
use ratatui::text::{self, Line};

use crate::kit::canvas::{Canvas, short};
use crate::kit::table::{Column, Table};
use crate::model::{Command, Feature, Mark, Model, Need, Pane, PaneOf, Scene, Slot, View};
use code_object::Program;
use diagnostic::{Diagnostic, Span};
use editor::Motion;
use inspect::{Counts, Profile};
use launch::Prepared;
use pipeline::Replayed;
use pipeline::query::profile::{bank_conflicts, mix, waste};
use pipeline::query::timing as words;
use timing::Gain;

const PANE: Pane = Pane::new("profile", Slot::Kernel);
/// With fewer rows, the table comes before the totals.
const LEAST_ROWS: usize = 11;
/// What the table's figures take.
const FIGURES_WIDTH: usize = 54;
const JOB: &str = "profiling";
/// A lower pane keeps its rows for the lines.
const ROOMY_ROWS: usize = 20;
const GAINS_JOB: &str = "finding gains";

/// The last profile, and the selected row.
#[derive(Default)]
pub struct Profiling {
    /// The launch that was last asked for, whether or not its counts have come.
    asked: Weak<Prepared>,
    counted: Option<Result<Counted, Box<Diagnostic>>>,
    /// The estimate that the lines are ranked by, and its gains once they have come.
    estimated: Option<Arc<Replayed>>,
    gains: Vec<Gain>,
    table: Table,
}

struct Counted {
    launch: String,
    program: Arc<Program>,
    profile: Profile,
    ranked: Vec<(Span, Counts)>,
}

impl Feature for Profiling {
    const TITLE: &'static str = "The profile";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("profile", "P alt-p", "Rank the lines by cycles, with their counts and what to change, or stop", Self::toggle).hint("profile"),
        Command::new("go-to-hot-line", "enter", "Go to this line", Self::go_to_line).in_pane(PANE).hint("go to line"),
    ];

    /// Starts counting if the profile is open and another launch is on show.
    fn follow(&mut self, model: &mut Model) {
        let Some(launch) = model.shown_part().filter(|_| model.panes.is_open(PANE)) else {
            return;
        };
        let launch = launch.clone();
        self.follow_estimate(model);
        let program = model.shown_program().cloned();
        let (Some(prepared), Some(program)) =
            (launch.prepared.as_ref().map(Arc::downgrade), program)
        else {
            return;
        };
        if self.asked.ptr_eq(&prepared) {
            return;
        }
        let options = model.runs.request.run.clone();
        self.asked = prepared;
        model.jobs.spawn(JOB, move |job| {
            let counted =
                pipeline::profile(&program, &launch, &options, &job.cancel).map(|result| {
                    let profile = result?;
                    Ok(Counted { launch: launch.name, ranked: profile.ranked(), program, profile })
                });
            job.deliver(|it: &mut Self, _| {
                it.counted = counted;
                it.rank();
            });
        });
    }

    fn mark(&self, model: &Model, line: &Span) -> Option<Mark> {
        let note = waste(self.current(model)?.profile.at(line)?)?;
        Some(Mark::new("!", "diagnostic.warning", note))
    }

    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let counts = self.current(model)?.profile.at(line)?;
        let scope = match counts.count {
            0 => "ui.muted",
            _ if waste(counts).is_some() => "diagnostic.warning",
            _ => "ui.accent",
        };
        let lanes = counts.activity().unwrap_or_default();
        Some(model.theme.span(scope, format!("{:>4} {lanes:>4}", short(counts.count))))
    }

    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        let counts = self.current(model).and_then(|counted| counted.profile.at(line));
        counts
            .map(|it| model.theme.span("ui.text", it.phrases().join(", ")).into())
            .into_iter()
            .collect()
    }
}

impl View for Profiling {
    fn title(&self, model: &Model) -> String {
        match &self.counted {
            Some(Ok(counted)) if self.current(model).is_some() => {
                format!("Profile of {}", counted.launch)
            }
            Some(Ok(_)) => "Profile (stale)".into(),
            _ => "Profile".into(),
        }
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        model.theme.span("ui.muted", "cycles are estimates").into()
    }

    fn need(&self, _: &Model) -> Need {
        Need::Much
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let Counted { profile, ranked, program, .. } = match &self.counted {
            Some(Ok(counted)) => counted,
            Some(Err(refusal)) => return canvas.remark(&refusal.message),
            None if model.is_busy() => return canvas.remark("counting…"),
            None => {
                return canvas.remark(format!(
                    "there is no launch to count; {} launches",
                    model.key_for("launch")
                ));
            }
        };
        let theme = model.theme.clone();
        let has_room = canvas.height() >= ROOMY_ROWS;
        if !profile.complete {
            canvas.push_wrapped(theme.span(
                "diagnostic.warning",
                "the launch did not finish, and the counts stop where it did",
            ));
        }
        if let Some(Replayed { estimate, .. }) = self.estimated.as_deref() {
            let gains = self.gains.iter().map(|gain| words::gain(gain, &program.source));
            let main_loop = estimate.loops.first();
            let trip = main_loop.map(|it| format!("loop to line {}: {}", it.line, words::trip(it)));
            let bound = format!("bound by {}", words::units(estimate));
            for line in [bound].into_iter().chain(trip.filter(|_| canvas.height() >= LEAST_ROWS)) {
                canvas.push_wrapped(theme.span("ui.text", line));
            }
            gains.for_each(|gain| canvas.push_wrapped(theme.span("ui.accent", gain)));
            let more = [words::headline(estimate)].into_iter().chain(words::roofline(estimate));
            more.filter(|_| has_room).for_each(|line| canvas.remark(line));
        }
        if canvas.height() >= LEAST_ROWS || self.estimated.is_none() {
            canvas.push_wrapped(theme.span("ui.text", profile.total.phrases().join(", ")));
        }
        if has_room || self.estimated.is_none() {
            let shares = mix(profile).map(|(kind, _, share)| format!("{kind} {share:.0}%"));
            canvas.remark(shares.collect::<Vec<_>>().join(", "));
        }
        let mut columns = vec![Column::Right(""), Column::Right("cycles"), Column::Left("stall")];
        columns.extend(["count", "lanes", "conflicts", "lines"].map(Column::Right));
        columns.push(Column::Left(""));
        // The source is at hand, so a line shows as its first word where it would be cut, or not at all.
        let room = canvas.width().saturating_sub(FIGURES_WIDTH);
        let text = |line: &Span| {
            let text = program.source.text(line).unwrap_or_default();
            let code = &text[line.bytes_in(text)];
            [code].into_iter().chain(code.split_whitespace().next()).find(|it| it.len() <= room)
        };
        let has_text = ranked.iter().take(canvas.height()).all(|(line, _)| text(line).is_some());
        self.table.draw(canvas, &columns, ranked.len(), |row| {
            let (line, counts) = &ranked[row];
            let loud = |is_loud| if is_loud { "diagnostic.warning" } else { "ui.text" };
            let conflicts = bank_conflicts(counts).map(short);
            let time = self.estimated.as_ref().and_then(|it| it.lines.get(line));
            vec![
                theme.span("ui.muted", model.name_of_line(line).trim_start_matches("line ")),
                theme.span(
                    "ui.text",
                    time.map(|it| short(it.cycles.round() as u64)).unwrap_or_default(),
                ),
                theme.span(
                    "diagnostic.warning",
                    time.and_then(words::stall).map_or("", |it| it.0.name()),
                ),
                theme.span("ui.text", short(counts.count)),
                theme.span("ui.text", counts.activity().unwrap_or_default()),
                theme.span(loud(counts.bank_conflicts > 0), conflicts.unwrap_or_default()),
                theme.span(
                    loud(counts.is_scattered()),
                    counts.lines_per_access().unwrap_or_default(),
                ),
                theme.span("ui.muted", text(line).filter(|_| has_text).unwrap_or_default()),
            ]
        });
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        self.table.move_by(motion);
        self.selected(model).into_iter().for_each(|line| model.reveal(&line));
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if self.table.click(at) {
            self.selected(model).into_iter().for_each(|line| model.reveal(&line));
        }
    }
}

impl Profiling {
    fn toggle(&mut self, model: &mut Model) {
        model.panes.toggle(PANE);
        model.jobs.cancel(JOB);
        model.jobs.cancel(GAINS_JOB);
        *self = Self::default();
    }

    /// Takes up the estimate of the launch on show, and looks for its gains.
    fn follow_estimate(&mut self, model: &mut Model) {
        let estimated = model.shown_replay().cloned();
        if estimated.as_ref().map(Arc::as_ptr) == self.estimated.as_ref().map(Arc::as_ptr) {
            return;
        }
        self.estimated = estimated.clone();
        self.gains.clear();
        self.rank();
        model.jobs.spawn(GAINS_JOB, move |job| {
            let gains = estimated.map(|it| it.gains(&job.cancel)).unwrap_or_default();
            job.deliver(|it: &mut Self, _| it.gains = gains);
        });
    }

    /// Puts the lines with the most cycles first.
    fn rank(&mut self) {
        if let (Some(Ok(counted)), Some(estimated)) = (&mut self.counted, &self.estimated) {
            let cycles = |line: &Span| estimated.lines.get(line).map_or(0.0, |it| it.cycles);
            counted.ranked.sort_by(|a, b| cycles(&b.0).total_cmp(&cycles(&a.0)));
        }
    }

    /// The counts, if they are on show and are about the lines as they now stand.
    fn current(&self, model: &Model) -> Option<&Counted> {
        let counted = self.counted.as_ref()?.as_ref().ok()?;
        let is_current =
            Arc::ptr_eq(&counted.program, model.runs.report.as_ref()?.program.as_ref()?);
        (is_current && model.panes.is_open(PANE)).then_some(counted)
    }

    fn selected(&self, model: &Model) -> Option<Span> {
        Some(self.current(model)?.ranked.get(self.table.selected())?.0.clone())
    }

    fn go_to_line(&mut self, model: &mut Model) {
        self.selected(model).into_iter().for_each(|line| model.jump(&line));
    }
}
