//! The stepper's pane: where the wave stands, then its registers and its memory.

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::paint::effect_line;
use super::{PANE, Stepping, memory, registers, shown};
use crate::kit::canvas::Canvas;
use crate::kit::table::Table;
use crate::kit::theme::Theme;
use crate::model::{Model, Scene, View};
use editor::Motion;
use emulator::Context;
use inspect::stepper::{Moment, Stop};
use isa::{Counter, Register};

/// Rows kept for where the wave stands, so that the tables below hold still from step to step.
const HEAD_ROWS: usize = 6;
/// The operations in flight that are named on each counter, oldest first.
const MAX_IN_FLIGHT_SHOWN: usize = 4;

/// How the pane is scrolled.
#[derive(Default)]
pub struct State {
    /// The one that the arrow keys move in.
    section: Section,
    pub scalars: Table,
    pub vectors: Table,
    pub memory: shown::State,
    /// The finding that the stepper was opened for, and the step that it is about.
    pub finding: Option<(u64, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Section {
    Scalars,
    #[default]
    Vectors,
    Memory,
}

const SECTIONS: [Section; 3] = [Section::Scalars, Section::Vectors, Section::Memory];

impl State {
    /// Gives the arrow keys to the next table.
    pub fn next_section(&mut self) {
        self.section = SECTIONS[(self.section as usize + 1) % SECTIONS.len()];
    }

    fn table(&mut self, section: Section) -> &mut Table {
        match section {
            Section::Scalars => &mut self.scalars,
            Section::Vectors => &mut self.vectors,
            Section::Memory => &mut self.memory.table,
        }
    }
}

impl View for Stepping {
    fn title(&self, model: &Model) -> String {
        if model.runs.is_stale(&model.runs.launched) { "Stepper (stale)" } else { "Stepper" }.into()
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let (focus, Some(subject)) = (self.focus, self.session.subject()) else {
            return Line::default();
        };
        let workgroup = subject.workgroup_name(focus.workgroup);
        let place = format!("group {workgroup} · wave {} · lane {}", focus.wave, focus.lane);
        model.theme.span("ui.muted", place).into()
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let session = &self.session;
        let Some(moment) = session.moment() else {
            return canvas.remark(session.refusal().unwrap_or_else(|| "starting…".into()));
        };
        let top = canvas.area;
        self.draw_head(model, moment, canvas);
        canvas.take_top(HEAD_ROWS.saturating_sub((canvas.area.y - top.y).into()));

        let wanted = [self.scalars().len() + 1, self.vectors().len() + 2];
        let heights = share(canvas.height(), wanted, self.view.section);
        for (section, height) in SECTIONS.into_iter().zip(heights) {
            let mut part = canvas.take_top(height);
            part.focused &= section == self.view.section;
            match section {
                Section::Scalars => self.draw_scalars(&mut part),
                Section::Vectors => self.draw_vectors(&mut part),
                Section::Memory => self.draw_memory(&mut part),
            }
        }
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        match motion {
            Motion::Left | Motion::Right if self.view.section == Section::Memory => {
                self.view.memory.shift(motion == Motion::Right);
            }
            Motion::Left => self.shift_focus(model, 0, -1),
            Motion::Right => self.shift_focus(model, 0, 1),
            Motion::WordLeft => self.shift_focus(model, 0, -8),
            Motion::WordRight => self.shift_focus(model, 0, 8),
            _ => self.view.table(self.view.section).move_by(motion),
        }
    }

    fn click(&mut self, _: &mut Model, at: Position, _: bool) {
        let state = &mut self.view;
        let clicked = SECTIONS.into_iter().find(|&section| state.table(section).click(at));
        state.section = clicked.unwrap_or(state.section);
    }
}

/// The registers get the rows that they want, within a share that is larger for the section in use.
/// Memory gets the rest.
fn share(height: usize, wanted: [usize; 2], in_use: Section) -> [usize; 3] {
    let fair = |section| if section == in_use { height * 4 / 9 } else { height * 5 / 18 };
    let vectors = wanted[1].min(fair(Section::Vectors));
    let scalars = wanted[0].min(height - vectors - fair(Section::Memory));
    let vectors = wanted[1].min(height - scalars - fair(Section::Memory));
    [scalars, vectors, height - scalars - vectors]
}

/// An instruction's line, or else its address.
fn place(context: &Context, pc: usize) -> String {
    let address = context.program.code.get(pc).map_or(0, |it| it.address);
    let span = context.program.source.span(address);
    span.map_or_else(|| format!("{address:#x}"), |span| span.line.to_string())
}

/// For each counter in use, how many operations are in flight, and their registers and lines.
fn flight_line(moment: &Moment, theme: &Theme) -> Line<'static> {
    let context = moment.stage.context();
    let name = |pc: usize| match context.program.code[pc].instruction.writes.first() {
        Some(register) => format!("{register}@{}", place(context, pc)),
        None => format!("@{}", place(context, pc)),
    };
    let mut line = Line::default();
    for counter in Counter::ALL.into_iter().filter(|&it| moment.flight.on(it).len() > 0) {
        let count = moment.flight.on(counter).len();
        let mut names: Vec<_> =
            moment.flight.on(counter).take(MAX_IN_FLIGHT_SHOWN).map(name).collect();
        names.extend((count > MAX_IN_FLIGHT_SHOWN).then(|| "…".into()));
        let counter = counter.name(context.machine.processor);
        line.push_span(theme.span("ui.accent", format!("{counter} {count} ")));
        line.push_span(theme.span("ui.text", format!("{}  ", names.join(" "))));
    }
    if line.spans.is_empty() { theme.span("ui.muted", "nothing in flight").into() } else { line }
}

impl Stepping {
    /// The register or the place in memory that is selected, as a watch would name it.
    pub(super) fn selected_place(&self) -> Option<String> {
        let moment = self.session.moment()?;
        let register =
            |all: Vec<Register>, table: &Table| all.get(table.selected()).map(Register::to_string);
        match self.view.section {
            Section::Scalars => register(self.scalars(), &self.view.scalars),
            Section::Vectors => register(self.vectors(), &self.view.vectors),
            Section::Memory => memory::selected_place(&self.view.memory, moment),
        }
    }

    /// Scrolls to what the last instruction changed, and the source to the next one.
    pub(super) fn show_moment(&mut self, model: &mut Model, moves_cursor: bool) {
        let scalars = self.scalars();
        let vectors = self.vectors();
        let (Some(moment), state) = (self.session.moment(), &mut self.view) else {
            return;
        };
        state.finding.take_if(|(step, _)| *step != moment.wave().steps);
        if let Some((effect, _)) = &moment.last {
            let is_written =
                |it: &Register| effect.writes.iter().any(|new| new.register.overlaps(*it));
            for (registers, table) in [(scalars, &mut state.scalars), (vectors, &mut state.vectors)]
            {
                table.select(registers.iter().position(is_written).unwrap_or(table.selected()));
            }
        }
        memory::follow(&mut state.memory, moment);
        let program = moment.stage.context().program;
        let line =
            program.code.get(moment.wave().pc).and_then(|it| program.source.span(it.address));
        if let Some(line) = line.filter(|_| moves_cursor && model.panes.is_open(PANE)) {
            model.reveal(&line);
        }
    }

    fn draw_head(&self, model: &Model, moment: &Moment, canvas: &mut Canvas) {
        let theme = &model.theme;
        let context = moment.stage.context();
        let wave = moment.wave();
        let label = |text: &str| theme.span("ui.muted", format!("{text:<5}"));
        let instruction = |name, pc: usize| {
            let text = context.program.code.get(pc).map_or("", |it| &it.instruction.text);
            let line = theme.span("ui.linenr", format!("{} ", place(context, pc)));
            Line::from(vec![label(name), line, theme.span("ui.text", text)])
        };
        let room = Rect { height: canvas.area.height.min(3), ..canvas.area };
        let mut status = canvas.part(room);
        status.push_wrapped(self.status_line(model, moment));
        let used = room.height - status.area.height;
        canvas.take_top(used.into());

        if let Some((effect, _)) = &moment.last {
            canvas.push(instruction("last", effect.pc));
            let mut values = effect_line(effect, context, theme);
            if effect.lane != moment.focus.lane {
                values.push_span(theme.span("ui.muted", format!(" in lane {}", effect.lane)));
            }
            canvas.push([vec![label("")], values.spans].concat());
        }
        if !moment.workgroup.has_ended(moment.focus.wave) {
            canvas.push(instruction("next", wave.pc));
        }
        canvas.push(registers::flags_line(moment, theme));
        canvas.push(flight_line(moment, theme));
        if !self.watches.is_empty() {
            canvas.push(vec![label("watch "), theme.span("ui.text", self.watches.join(", "))]);
        }
    }

    fn status_line(&self, model: &Model, moment: &Moment) -> Line<'static> {
        let wave = moment.focus.wave;
        let (scope, why) = match (&moment.stop, &self.view.finding) {
            (Stop::Fault(message), _) | (_, Some((_, message))) => {
                ("diagnostic.error", message.clone())
            }
            (&Stop::Watch(index), _) => {
                let name = self.watches.get(index).map_or("a watch", String::as_str);
                ("ui.accent", format!("{name} changes here"))
            }
            (Stop::Breakpoint, _) => ("ui.accent", "stopped".into()),
            (Stop::Cancelled, _) => ("ui.accent", "interrupted".into()),
            (Stop::Start, _) => ("ui.muted", "at the start".into()),
            (Stop::Unreached, _) => ("ui.accent", "this wave never reaches that line".into()),
            (Stop::End, _) => ("ui.muted", "the workgroup has finished".into()),
            _ if moment.workgroup.has_ended(wave) => ("ui.muted", "the wave has ended".into()),
            _ if moment.workgroup.is_waiting(wave) => ("ui.muted", "waiting at a barrier".into()),
            _ => ("ui.muted", String::new()),
        };
        let is_again = moment.visits > 0 && !moment.workgroup.has_ended(wave);
        let pass = is_again.then(|| format!(", pass {}", u64::from(moment.visits) + 1));
        let step = format!("step {}{}  ", moment.wave().steps, pass.unwrap_or_default());
        Line::from(vec![model.theme.span("ui.header", step), model.theme.span(scope, why)])
    }
}
