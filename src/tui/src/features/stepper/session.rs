//! Keeps the stepper on the launch on show, and makes its moves off the drawing thread.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{PANE, Stepping};
use crate::model::{Effect, Model};
use diagnostic::Span;
use emulator::Options;
use inspect::stepper::{Focus, Moment, Move, StageError, Stepper, Traps};
use pipeline::query::diff::follow_line;
use pipeline::query::lines::{entrances, lines_from};
use pipeline::stepping::SteppedLaunch;

const JOB: &str = "stepping";

/// The stepper, and the moves that it has yet to make.
#[derive(Default)]
pub struct Session {
    subject: Option<SteppedLaunch>,
    /// Absent before the first move, and during each.
    stepper: Option<Stepper>,
    /// Where it stands, or why it could not start.
    outcome: Option<Result<Moment, StageError>>,
    /// Each with whether the source's cursor is to follow it.
    moves: VecDeque<(Move, bool)>,
    /// Tells the move under way from one that was given up.
    ticket: Option<Arc<()>>,
}

impl Session {
    /// The launch that is being stepped.
    pub fn subject(&self) -> Option<&SteppedLaunch> {
        self.subject.as_ref()
    }

    /// Where the last move ended.
    pub fn moment(&self) -> Option<&Moment> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    /// Why there is no moment, if it is not just that the first move is under way.
    pub fn refusal(&self) -> Option<String> {
        self.outcome.as_ref()?.as_ref().err().map(StageError::to_string)
    }

    /// Whether a move is under way.
    pub fn is_at_work(&self) -> bool {
        self.ticket.is_some()
    }
}

impl Stepping {
    /// The launch on show in the results, by the entry that is being stepped.
    pub(super) fn launch_on_show(&self, model: &Model) -> Option<SteppedLaunch> {
        let options = model.runs.request.run.for_emulator();
        let options = Options { entry: self.entry.unwrap_or(options.entry), ..options };
        SteppedLaunch::new(model.shown_report()?, model.shown_part()?, options)
    }

    /// The user's breakpoints and watches.
    pub(super) fn traps(&self) -> Traps {
        let launch = self.session.subject();
        launch.map(|it| it.traps(&self.breakpoints, &self.watches)).unwrap_or_default()
    }

    /// The instructions at which a wave enters the cursor's line.
    pub(super) fn instructions_at_cursor(&self, model: &Model) -> Vec<usize> {
        let place = self.session.subject.as_ref().zip(model.cursor_span());
        place.map(|(subject, line)| entrances(&subject.program, &line)).unwrap_or_default()
    }

    /// The same, or those of the code just below a comment or a label.
    pub(super) fn instructions_from_cursor(&self, model: &Model) -> Vec<usize> {
        let place = self.session.subject.as_ref().zip(model.cursor_span());
        let found = place.and_then(|(subject, line)| {
            let mut lines = lines_from(&line, 4).map(|line| entrances(&subject.program, &line));
            lines.find(|pcs| !pcs.is_empty())
        });
        found.unwrap_or_default()
    }

    /// Makes a move once those before it are made.
    pub(super) fn order(&mut self, model: &mut Model, to: Move) {
        self.session.moves.push_back((to, true));
        self.next_move(model);
    }

    /// Changes the lane in focus. Another workgroup starts afresh, and runs to the same line.
    pub(super) fn look_at(&mut self, model: &mut Model, focus: Focus) {
        if std::mem::replace(&mut self.focus, focus).workgroup == focus.workgroup {
            if self.session.outcome.is_some() {
                self.order(model, Move::Look { wave: focus.wave, lane: focus.lane });
            }
        } else {
            self.reopen(model);
        }
    }

    /// Gives up the stepper, and takes the launch on show as the subject.
    pub(super) fn restart(&mut self, model: &mut Model) {
        model.jobs.cancel(JOB);
        let subject = self.launch_on_show(model);

        if let Some(new) = &subject {
            self.focus = new.nearest(self.focus);
            self.watches.retain(|watch| new.parse_watch(watch).is_ok());
            if let Some(old) = &self.session.subject {
                let carry = |line: &mut Span| {
                    *line = follow_line(line, &old.program.source, &new.program.source)
                };
                self.breakpoints.iter_mut().for_each(carry);
            }
        }
        self.session = Session { subject, ..Session::default() };
    }

    /// Keeps up with the launch on show, and stops a run that nobody is looking at.
    pub(super) fn follow_launch(&mut self, model: &mut Model) {
        self.entry = self.entry.filter(|_| model.panes.is_open(PANE));
        let subjects = (self.launch_on_show(model), self.session.subject());
        if let (Some(new), old) = subjects
            && !old.is_some_and(|old| old.is(&new))
        {
            self.reopen(model);
        }
        if !model.panes.is_open(PANE) && self.session.is_at_work() {
            model.jobs.cancel(JOB);
        }
    }

    /// Starts afresh, and if the stepper is open returns to the same pass over the same line.
    fn reopen(&mut self, model: &mut Model) {
        let outcome = self.session.outcome.take();
        self.restart(model);
        let session = &mut self.session;
        let Some(subject) = session.subject.as_ref().filter(|_| model.panes.is_open(PANE)) else {
            return;
        };
        let old = outcome.as_ref().and_then(|outcome| outcome.as_ref().ok());
        let to = old.and_then(|old| subject.return_to(old)).unwrap_or(Move::ToStep(0));
        // The old moment stays on screen until the new one is there.
        session.outcome = outcome;
        session.moves.push_back((to, false));
        self.next_move(model);
    }

    fn next_move(&mut self, model: &mut Model) {
        let focus = self.focus;
        let session = &mut self.session;
        let Some(subject) = session.subject.clone().filter(|_| !session.is_at_work()) else {
            return;
        };
        let Some((to, moves_cursor)) = session.moves.pop_front() else { return };
        let stepper = session.stepper.take();
        let ticket = session.ticket.insert(Arc::new(())).clone();
        model.effects.push(Effect::Linger);
        model.jobs.spawn(JOB, move |job| {
            let open = || Ok(Stepper::new(subject.stage(focus.workgroup, &job.cancel)?, focus));
            let moved = stepper.map_or_else(open, Ok).map(|mut it| (it.go(&to, &job.cancel), it));
            let was_cancelled = job.cancel.is_cancelled();
            let arrive = move |it: &mut Self, model: &mut Model| {
                let session = &mut it.session;
                if session.ticket.take_if(|held| Arc::ptr_eq(held, &ticket)).is_none() {
                    return;
                }
                session.moves.retain(|_| !was_cancelled);
                session.outcome = Some(moved.map(|(moment, stepper)| {
                    session.stepper = Some(stepper);
                    moment
                }));
                if let Some(moment) = session.moment().filter(|_| session.moves.is_empty()) {
                    it.focus = moment.focus;
                }
                it.show_moment(model, moves_cursor);
                it.next_move(model);
            };
            // A cancelled move still hands the stepper back.
            job.post_regardless(|model| model.call(arrive));
        });
    }
}
