//! The stepper's pane: where the wave stands, then its registers and its memory.

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::{NAME, memory, registers, shift_focus};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::features::View;
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::table::Table;
use crate::tui::theme::Theme;
use emulator::Context;
use inspect::effect::{Effect, Reading};
use inspect::stepper::{Moment, Stop};
use isa::{Counter, Register};

/// Rows kept for where the wave stands, so that the tables below hold still from step to step.
const HEAD_ROWS: usize = 6;
/// The operations in flight that are named on each counter, oldest first.
const MAX_IN_FLIGHT_SHOWN: usize = 4;

struct Pane;

/// How the pane is scrolled.
#[derive(Default)]
pub struct State {
    /// The one that the arrow keys move in.
    section: Section,
    pub scalars: Table,
    pub vectors: Table,
    pub memory: memory::State,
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
    fn table(&mut self, section: Section) -> &mut Table {
        match section {
            Section::Scalars => &mut self.scalars,
            Section::Vectors => &mut self.vectors,
            Section::Memory => &mut self.memory.table,
        }
    }
}

/// Opens the pane beside the source.
pub fn open(app: &mut App) {
    app.panes.open(Slot::Beside, &Pane);
}

/// Gives the arrow keys to the next table.
pub fn next_section(app: &mut App) {
    let section = &mut app.stepper.view.section;
    *section = SECTIONS[(*section as usize + 1) % SECTIONS.len()];
}

/// The register or the place in memory that is selected, as a watch would name it.
pub fn selected_place(app: &App) -> Option<String> {
    let state = &app.stepper;
    let moment = app.stepper.session.moment()?;
    let register =
        |all: Vec<Register>, table: &Table| all.get(table.selected).map(Register::to_string);
    match state.view.section {
        Section::Scalars => register(registers::scalars(state), &state.view.scalars),
        Section::Vectors => register(registers::vectors(state), &state.view.vectors),
        Section::Memory => memory::selected_place(&state.view.memory, moment),
    }
}

/// Scrolls to what the last instruction changed, and the source to the next one.
pub fn show_moment(app: &mut App, moves_cursor: bool) {
    let scalars = registers::scalars(&app.stepper);
    let vectors = registers::vectors(&app.stepper);
    let (Some(moment), state) = (app.stepper.session.moment(), &mut app.stepper.view) else {
        return;
    };
    state.finding.take_if(|(step, _)| *step != moment.wave().steps);
    if let Some((effect, _)) = &moment.last {
        let is_written = |it: &Register| effect.writes.iter().any(|new| new.register.overlaps(*it));
        for (registers, table) in [(scalars, &mut state.scalars), (vectors, &mut state.vectors)] {
            table.selected = registers.iter().position(is_written).unwrap_or(table.selected);
        }
        effect.touches.iter().for_each(|touch| state.memory.show(touch, moment));
    }
    let program = moment.stage.context().program;
    let line = program.code.get(moment.wave().pc).and_then(|it| program.source.span(it.address));
    if let Some(line) = line.filter(|_| moves_cursor && super::is_open(app)) {
        app.reveal(&line);
    }
}

/// Such as `v1=4 s[2:3]=&x[0] → v2=0.5, reads x[1]`.
pub fn effect_line(effect: &Effect, context: &Context, theme: &Theme) -> Line<'static> {
    let list = |readings: &[Reading]| {
        readings.iter().map(|reading| reading.show(context)).collect::<Vec<_>>().join("  ")
    };
    let touches =
        effect.touches.iter().map(|it| format!("{} {}", it.kind.verb(), it.place(context)));
    let uses_lanes = effect.reads.iter().chain(&effect.writes).any(|it| it.register.is_vector());
    let parts = [
        ("ui.text", list(&effect.reads)),
        ("ui.muted", if effect.writes.is_empty() { "" } else { "→" }.into()),
        ("value.changed", list(&effect.writes)),
        ("ui.accent", touches.collect::<Vec<_>>().join(", ")),
        ("ui.muted", if effect.exec == 0 && uses_lanes { "(no lane active)" } else { "" }.into()),
    ];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    parts.flat_map(|(scope, text)| [" ".into(), theme.span(scope, text)]).skip(1).collect()
}

/// A rule across the pane with a section's name in it.
pub fn draw_heading(canvas: &mut Canvas, name: &str, detail: Vec<Span<'static>>) {
    let scope = if canvas.focused { "ui.title.focus" } else { "ui.header" };
    let rule = |width| canvas.theme.span("ui.border", "─".repeat(width));
    let mut line = Line::from(vec![rule(1), canvas.theme.span(scope, format!(" {name} "))]);
    line.extend(detail.into_iter().flat_map(|span| [span, " ".into()]));
    line.push_span(rule(canvas.width().saturating_sub(line.width())));
    canvas.push(line);
}

impl View for Pane {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        if app.runs.is_stale(&app.runs.launched) { "Stepper (stale)" } else { "Stepper" }.into()
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let (focus, Some(subject)) = (app.stepper.focus, app.stepper.session.subject()) else {
            return Line::default();
        };
        let workgroup = subject.workgroup_name(focus.workgroup);
        let place = format!("group {workgroup} · wave {} · lane {}", focus.wave, focus.lane);
        app.theme.span("ui.muted", place).into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let session = &app.stepper.session;
        let Some(moment) = session.moment() else {
            return canvas.remark(session.refusal().unwrap_or("starting…"));
        };
        let top = canvas.area;
        draw_head(app, moment, canvas);
        canvas.take_top(HEAD_ROWS.saturating_sub((canvas.area.y - top.y).into()));

        let state = &mut app.stepper;
        let wanted = [registers::scalars(state).len() + 1, registers::vectors(state).len() + 2];
        let heights = share(canvas.height(), wanted, state.view.section);
        for (section, height) in SECTIONS.into_iter().zip(heights) {
            let mut part = canvas.take_top(height);
            part.focused &= section == state.view.section;
            match section {
                Section::Scalars => registers::draw_scalars(state, &mut part),
                Section::Vectors => registers::draw_vectors(state, &mut part),
                Section::Memory => memory::draw(state, &mut part),
            }
        }
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        match motion {
            Motion::Left => shift_focus(app, 0, -1),
            Motion::Right => shift_focus(app, 0, 1),
            Motion::WordLeft => shift_focus(app, 0, -8),
            Motion::WordRight => shift_focus(app, 0, 8),
            _ => app.stepper.view.table(app.stepper.view.section).move_by(motion),
        }
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        let state = &mut app.stepper.view;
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

fn draw_head(app: &App, moment: &Moment, canvas: &mut Canvas) {
    let theme = &app.theme;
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
    status.push_wrapped(status_line(app, moment));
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
    if !app.stepper.watches.is_empty() {
        canvas.push(vec![label("watch "), theme.span("ui.text", app.stepper.watches.join(", "))]);
    }
}

/// An instruction's line, or else its address.
fn place(context: &Context, pc: usize) -> String {
    let address = context.program.code.get(pc).map_or(0, |it| it.address);
    let span = context.program.source.span(address);
    span.map_or_else(|| format!("{address:#x}"), |span| span.line.to_string())
}

fn status_line(app: &App, moment: &Moment) -> Line<'static> {
    let state = &app.stepper;
    let wave = moment.focus.wave;
    let (scope, why) = match (&moment.stop, &state.view.finding) {
        (Stop::Fault(message), _) | (_, Some((_, message))) => {
            ("diagnostic.error", message.clone())
        }
        (&Stop::Watch(index), _) => {
            let name = state.watches.get(index).map_or("a watch", String::as_str);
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
    Line::from(vec![app.theme.span("ui.header", step), app.theme.span(scope, why)])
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
