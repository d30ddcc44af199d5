//! Keeps the stepper on the launch on show, and makes its moves off the drawing thread.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::{is_open, names, view};
use crate::tui::app::App;
use crate::tui::panes::results;
use base::Cancel;
use code_object::{Program, SourceMap};
use diagnostic::{Span, counted};
use emulator::Options;
use inspect::stepper::{Focus, Moment, Move, Stage, Stepper, Traps, Watch};
use isa::Register;
use launch::Prepared;
use pipeline::Report;

const JOB: &str = "stepping";
/// After this, a comparison of two revisions settles for a coarser answer.
const DIFF_PATIENCE: Duration = Duration::from_millis(50);

/// A launch to step through.
#[derive(Clone)]
pub struct Subject {
    pub report: Arc<Report>,
    pub program: Arc<Program>,
    pub prepared: Arc<Prepared>,
    options: Options,
}

/// The stepper, and the moves that it has yet to make.
#[derive(Default)]
pub struct Session {
    subject: Option<Subject>,
    /// Absent before the first move, and during each.
    stepper: Option<Stepper>,
    /// Where it stands, or why it could not start.
    outcome: Option<Result<Moment, String>>,
    /// Each with whether the source's cursor is to follow it.
    moves: VecDeque<(Move, bool)>,
    /// Tells the move under way from one that was given up.
    ticket: Option<Arc<()>>,
    names: OnceCell<names::Names>,
}

impl Subject {
    /// The launch on show in the results.
    pub fn of(app: &App) -> Option<Self> {
        let report = results::report(app)?;
        let prepared = results::launch(app)?.prepared.clone()?;
        let options = app.runs.request.run.for_emulator();
        let options = Options { entry: app.stepper.entry.unwrap_or(options.entry), ..options };
        Some(Self { program: report.program.clone()?, report: report.clone(), prepared, options })
    }

    /// Whether it is the same launch of the same revision.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.prepared, &other.prepared) && self.options == other.options
    }

    /// Runs the launch up to a workgroup.
    pub fn stage(&self, workgroup: [u32; 3], cancel: &Cancel) -> Result<Stage, String> {
        let dispatch = self.prepared.dispatch.clone();
        Stage::before(workgroup, self.program.clone(), dispatch, &self.options, cancel)
            .map_err(|why| why.to_string())
    }

    /// How many lanes a wave has.
    pub fn lanes(&self) -> usize {
        let kernel = self.program.object.kernel(&self.prepared.dispatch.kernel);
        kernel.map_or(64, |kernel| kernel.wave_size() as usize)
    }

    /// How many waves a workgroup has.
    pub fn waves(&self) -> usize {
        let sides = self.prepared.dispatch.workgroup.into_iter();
        sides.fold(1_usize, |all, side| all.saturating_mul(side as usize)).div_ceil(self.lanes())
    }

    /// A workgroup's id, in as many dimensions as the grid has.
    pub fn workgroup_name(&self, id: [u32; 3]) -> String {
        let used = self.prepared.dispatch.grid.iter().rposition(|&side| side > 1).unwrap_or(0);
        id[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join(",")
    }

    /// Reads `3`, `3 1` or `3,2 1 17`: a workgroup, then perhaps a wave and a lane.
    pub fn parse_focus(&self, text: &str) -> Result<Focus, String> {
        let text = text.replace(", ", ",");
        let mut words = text.split_whitespace();
        let mut axes = words.next().unwrap_or("0").split(',');
        let below = |word: Option<&str>, count: usize, noun: &str| {
            let number = word.unwrap_or("0").parse::<usize>().ok().filter(|&it| it < count);
            number.ok_or_else(|| format!("there are {}, numbered from 0", counted(count, noun)))
        };
        let mut workgroup = [0; 3];
        for (id, side) in workgroup.iter_mut().zip(self.prepared.dispatch.grid) {
            *id = below(axes.next(), side as usize, "workgroup")? as u32;
        }
        let wave = below(words.next(), self.waves(), "wave")?;
        Ok(Focus { workgroup, wave, lane: below(words.next(), self.lanes(), "lane")? })
    }

    /// Reads a place to watch, perhaps by the source's own names.
    pub fn parse_watch(&self, text: &str) -> Result<Watch, String> {
        let parse =
            |text: &str| Watch::parse(text, &self.prepared.dispatch).map_err(|why| why.to_string());
        let spelt_out = || names::spelt_out(text, &self.program.object);
        parse(text).or_else(|why| spelt_out().and_then(|it| parse(&it).ok()).ok_or(why))
    }

    /// The nearest lane that the launch has.
    fn nearest(&self, Focus { workgroup, wave, lane }: Focus) -> Focus {
        let grid = self.prepared.dispatch.grid;
        Focus {
            workgroup: [0, 1, 2].map(|axis| workgroup[axis].min(grid[axis].saturating_sub(1))),
            wave: wave.min(self.waves().saturating_sub(1)),
            lane: lane.min(self.lanes() - 1),
        }
    }
}

impl Session {
    /// The launch that is being stepped.
    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// What the source calls a register.
    pub fn name_of(&self, register: Register) -> Option<&str> {
        let program = &self.subject.as_ref()?.program;
        self.names.get_or_init(|| names::of(program)).get(&register.to_string()).map(String::as_str)
    }

    /// Where the last move ended.
    pub fn moment(&self) -> Option<&Moment> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    /// Why there is no moment, if it is not just that the first move is under way.
    pub fn refusal(&self) -> Option<&str> {
        self.outcome.as_ref()?.as_ref().err().map(String::as_str)
    }

    /// Whether a move is under way.
    pub fn is_at_work(&self) -> bool {
        self.ticket.is_some()
    }
}

/// The instructions of a line, by index.
pub fn instructions_of(program: &Program, line: &Span) -> Vec<usize> {
    let addresses = program.source.addresses(&line.file, line.line);
    addresses.into_iter().filter_map(|address| program.index_of(address)).collect()
}

/// The instructions at which a wave enters a line. A macro call stops it once, not at each one.
fn entrances(program: &Program, line: &Span) -> Vec<usize> {
    let all = instructions_of(program, line);
    all.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]).collect()
}

/// The instructions at which a wave enters the cursor's line.
pub fn instructions_at_cursor(app: &App) -> Vec<usize> {
    let place = app.stepper.session.subject.as_ref().zip(app.cursor_span());
    place.map(|(subject, line)| entrances(&subject.program, &line)).unwrap_or_default()
}

/// The same, or those of the code just below a comment or a label.
pub fn instructions_from_cursor(app: &App) -> Vec<usize> {
    let place = app.stepper.session.subject.as_ref().zip(app.cursor_span());
    let found = place.and_then(|(subject, line)| {
        let mut lines = lines_from(&line, 4).map(|line| entrances(&subject.program, &line));
        lines.find(|pcs| !pcs.is_empty())
    });
    found.unwrap_or_default()
}

/// A line, and the few after it that may stand in for it.
fn lines_from(line: &Span, count: usize) -> impl Iterator<Item = Span> {
    (line.line..).take(count).map(|number| Span::line(line.file.clone(), number))
}

/// The user's breakpoints and watches.
pub fn traps(app: &App) -> Traps {
    let Some(subject) = app.stepper.session.subject() else { return Traps::default() };
    let lines = app.stepper.breakpoints.iter();
    let watches = app.stepper.watches.iter();
    Traps {
        breakpoints: lines.flat_map(|line| entrances(&subject.program, line)).collect(),
        watches: watches.filter_map(|it| subject.parse_watch(it).ok()).collect(),
    }
}

/// Makes a move once those before it are made.
pub fn order(app: &mut App, to: Move) {
    app.stepper.session.moves.push_back((to, true));
    next_move(app);
}

/// Changes the lane in focus. Another workgroup starts afresh, and runs to the same line.
pub fn look_at(app: &mut App, focus: Focus) {
    if std::mem::replace(&mut app.stepper.focus, focus).workgroup == focus.workgroup {
        if app.stepper.session.outcome.is_some() {
            order(app, Move::Look { wave: focus.wave, lane: focus.lane });
        }
    } else {
        reopen(app);
    }
}

/// Gives up the stepper, and takes the launch on show as the subject.
pub fn restart(app: &mut App) {
    app.jobs.cancel(JOB);
    let subject = Subject::of(app);
    let state = &mut app.stepper;
    if let Some(new) = &subject {
        state.focus = new.nearest(state.focus);
        state.watches.retain(|watch| new.parse_watch(watch).is_ok());
        if let Some(old) = &state.session.subject {
            let carry =
                |line: &mut Span| *line = carried(line, &old.program.source, &new.program.source);
            state.breakpoints.iter_mut().for_each(carry);
        }
    }
    state.session = Session { subject, ..Session::default() };
}

/// Keeps up with the launch on show, and stops a run that nobody is looking at.
pub fn follow(app: &mut App) {
    app.stepper.entry = app.stepper.entry.filter(|_| is_open(app));
    let subjects = (Subject::of(app), app.stepper.session.subject());
    if let (Some(new), old) = subjects
        && !old.is_some_and(|old| old.is(&new))
    {
        reopen(app);
    }
    if !is_open(app) && app.stepper.session.is_at_work() {
        app.jobs.cancel(JOB);
    }
}

/// Starts afresh, and if the stepper is open returns to the same pass over the same line.
fn reopen(app: &mut App) {
    let outcome = app.stepper.session.outcome.take();
    restart(app);
    let session = &mut app.stepper.session;
    let Some(subject) = session.subject.as_ref().filter(|_| app.panes.is_open(super::NAME)) else {
        return;
    };
    let old = outcome.as_ref().and_then(|outcome| outcome.as_ref().ok());
    let to = old.and_then(|old| same_place(old, &subject.program)).unwrap_or(Move::ToStep(0));
    // The old moment stays on screen until the new one is there.
    session.outcome = outcome;
    session.moves.push_back((to, false));
    next_move(app);
}

fn same_place(old: &Moment, new: &Program) -> Option<Move> {
    let program = old.stage.context().program;
    let pc = old.wave().pc;
    let line = program.source.span(program.code.get(pc)?.address)?;
    let expansion = instructions_of(program, &line).iter().position(|&it| it == pc)?;
    let line = carried(&line, &program.source, &new.source);
    // A line that has lost its instruction gives way to the next that has one.
    let pcs = lines_from(&line, 64)
        .map(|line| instructions_of(new, &line))
        .find(|pcs| !pcs.is_empty())?;
    let pc = *pcs.get(expansion).or(pcs.last())?;
    Some(Move::ToArrival { pcs: vec![pc], nth: old.visits.saturating_add(1) })
}

/// Where a line of one revision is in another.
fn carried(line: &Span, old: &SourceMap, new: &SourceMap) -> Span {
    let (Some(old), Some(new)) = (old.file(&line.file), new.file(&line.file)) else {
        return line.clone();
    };
    let [old, new] = [old, new].map(|file| file.lines().collect::<Vec<_>>());
    let deadline = Some(Instant::now() + DIFF_PATIENCE);
    let index = line.line.saturating_sub(1) as usize;
    let changes = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let moved = changes.iter().map(|it| it.as_tag_tuple()).find(|(_, old, _)| old.contains(&index));
    let index = moved.map_or(index, |(tag, old, new)| match tag {
        DiffTag::Delete => new.start,
        _ => (new.start + index - old.start).min(new.end - 1),
    });
    Span::line(line.file.clone(), index as u32 + 1)
}

fn next_move(app: &mut App) {
    let focus = app.stepper.focus;
    let session = &mut app.stepper.session;
    let Some(subject) = session.subject.clone().filter(|_| !session.is_at_work()) else { return };
    let Some((to, moves_cursor)) = session.moves.pop_front() else { return };
    let stepper = session.stepper.take();
    let ticket = session.ticket.insert(Arc::new(())).clone();
    app.jobs.spawn(JOB, move |job| {
        let open = || Ok(Stepper::new(subject.stage(focus.workgroup, &job.cancel)?, focus));
        let moved = stepper.map_or_else(open, Ok).map(|mut it| (it.go(&to, &job.cancel), it));
        let was_cancelled = job.cancel.is_cancelled();
        job.post_regardless(move |app| {
            let session = &mut app.stepper.session;
            if session.ticket.take_if(|held| Arc::ptr_eq(held, &ticket)).is_none() {
                return;
            }
            session.moves.retain(|_| !was_cancelled);
            session.outcome = Some(moved.map(|(moment, stepper)| {
                session.stepper = Some(stepper);
                moment
            }));
            if let Some(moment) = session.moment().filter(|_| session.moves.is_empty()) {
                app.stepper.focus = moment.focus;
            }
            view::show_moment(app, moves_cursor);
            next_move(app);
        });
    });
}
