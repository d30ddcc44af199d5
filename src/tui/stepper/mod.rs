//! The stepper's commands, and its marks in the source.

mod line_values;
mod memory;
mod names;
mod registers;
mod session;
#[cfg(test)]
mod tests;
mod view;

use ratatui::text;

use super::app::App;
use super::command::Command;
use super::features::Feature;
use super::layers::{Choice, Picker, Prompt};
use super::panes::{diagnostics, results};
use diagnostic::{Origin, Site, Span};
use emulator::Entry;
use inspect::Notation;
use inspect::stepper::{Focus, Move, Traps};
use launch::Element;
use session::{Session, Subject};

/// The view's name.
pub const NAME: &str = "stepper";

/// Stepping.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Stepping",
    commands: &[
        Command::new("step", "s f10", "Run the wave's next instruction", |app| session::order(app, Move::By(1))).while_open(NAME).hint("step"),
        Command::new("step-back", "S shift-f10", "Undo the wave's last instruction", |app| session::order(app, Move::By(-1))).while_open(NAME).hint("step back"),
        Command::new("continue", "c", "Run to a breakpoint, a watch or the end", |app| run(app, Move::Run, false)).while_open(NAME).when(is_at_rest).hint("continue"),
        Command::new("continue-back", "C", "Run backwards to a breakpoint, a watch or the start", |app| run(app, Move::Reverse, false)).while_open(NAME).when(is_at_rest),
        Command::new("run-to-cursor", "t", "Run to the cursor's line", |app| run(app, Move::Run, true)).while_open(NAME).hint("to cursor"),
        Command::new("run-back-to-cursor", "T", "Run backwards to the cursor's line", |app| run(app, Move::Reverse, true)).while_open(NAME),
        Command::new("go-to-step", "", "Go to where the wave has run a given number of instructions", ask_for_step).while_open(NAME),
        Command::new("stepper", "d", "Open the stepper at the cursor's line, or close it", toggle).when(|app| Subject::of(app).is_some()).hint("debug"),
        Command::new("breakpoint", "b f9", "Set or clear a breakpoint on the cursor's line", toggle_breakpoint),
        Command::new("watch", "W", "Watch a register or an address, or stop watching it", ask_for_watch).while_open(NAME).hint("watch"),
        Command::new("choose-wave", "@", "Choose the workgroup, wave and lane to look at", ask_for_focus).when(|app| Subject::of(app).is_some()),
        Command::new("next-wave", "}", "Look at the next wave", |app| shift_focus(app, 1, 0)).while_open(NAME),
        Command::new("previous-wave", "{", "Look at the previous wave", |app| shift_focus(app, -1, 0)).while_open(NAME),
        Command::new("next-section", "space", "Scroll the next of scalars, vectors and memory", view::next_section).in_view(NAME).hint("section"),
        Command::new("next-memory", ".", "Show the next of LDS, scratch and the buffers", |app| memory::turn(app, 1)).while_open(NAME),
        Command::new("previous-memory", ",", "Show the previous memory", |app| memory::turn(app, -1)).while_open(NAME),
        Command::new("element-type", "v", "Choose the type in which vector registers and LDS show", choose_notation).while_open(NAME).hint("type"),
        Command::new("line-values", "", "Show or hide the values that the cursor's line read and wrote", |app| app.stepper.lines.is_hidden ^= true),
    ],
    on_update: |app| {
        session::follow(app);
        line_values::refresh(app);
    },
    gutter,
    footer: line_values::footer,
    ..Feature::NONE
};

/// What the user has chosen, and where the stepper stands.
#[derive(Default)]
pub struct State {
    focus: Focus,
    /// The entry of the finding that was last opened, in place of the request's.
    entry: Option<Entry>,
    /// Lines of the program in [`Session`].
    breakpoints: Vec<Span>,
    /// As typed.
    watches: Vec<String>,
    notation: Notation,
    session: Session,
    view: view::State,
    lines: line_values::State,
}

fn is_open(app: &App) -> bool {
    app.panes.is_open(NAME)
}

fn is_at_rest(app: &App) -> bool {
    !app.stepper.session.is_at_work()
}

fn toggle(app: &mut App) {
    if is_open(app) {
        return app.panes.close(NAME);
    }
    let pcs = session::instructions_from_cursor(app);
    let stands_there = app.stepper.session.moment().is_some_and(|it| pcs.contains(&it.wave().pc));
    view::open(app);
    match pcs.is_empty() {
        _ if stands_there => {}
        true => session::order(app, Move::ToStep(0)),
        false => session::order(app, Move::ToArrival { pcs, nth: 1 }),
    }
}

/// Opens the stepper just before the current finding's instruction, if the emulator made the finding.
pub fn open_at_finding(app: &mut App) -> bool {
    let emulated = diagnostics::current(app).filter(|finding| finding.origin == Origin::Emulator);
    let Some((site, finding)) = emulated.and_then(|it| Some((it.site?, it.clone()))) else {
        return false;
    };
    finding.launch.iter().for_each(|name| results::show_launch(app, name));
    open_at(app, site, finding.by_fallback.then_some(Entry::Fallback));
    app.stepper.view.finding = Some((site.step, finding.message));
    true
}

/// Opens the stepper at a moment of the launch on show, by this entry in place of the request's.
pub fn open_at(app: &mut App, site: Site, entry: Option<Entry>) {
    let lane = (site.lanes.trailing_zeros() % u64::BITS) as usize;
    app.stepper.entry = entry;
    app.stepper.focus = Focus { workgroup: site.workgroup, wave: site.wave as usize, lane };
    session::restart(app);
    view::open(app);
    session::order(app, Move::ToStep(site.step));
}

fn run(app: &mut App, way: fn(Traps) -> Move, to_cursor: bool) {
    let mut traps = session::traps(app);
    if to_cursor {
        let pcs = session::instructions_at_cursor(app);
        if pcs.is_empty() {
            return app.complain("there is no instruction on the cursor's line");
        }
        traps.breakpoints.extend(pcs);
    }
    session::order(app, way(traps));
}

fn toggle_breakpoint(app: &mut App) {
    let Some(line) = app.cursor_span() else { return app.complain("save this line first") };
    if app.stepper.breakpoints.contains(&line) {
        app.stepper.breakpoints.retain(|other| *other != line);
    } else if session::instructions_at_cursor(app).is_empty() {
        app.complain("there is no instruction on the cursor's line");
    } else {
        app.stepper.breakpoints.push(line);
    }
}

fn ask_for_step(app: &mut App) {
    app.push(Prompt::new("Instructions that the wave has run", "", |app, text| {
        let step =
            text.trim().replace(['_', ','], "").parse().map_err(|_| "type a whole number")?;
        session::order(app, Move::ToStep(step));
        Ok(())
    }));
}

fn ask_for_watch(app: &mut App) {
    let selected = view::selected_place(app).unwrap_or_default();
    app.push(Prompt::new("Watch, such as v3, exec, y[12] or lds+64", &selected, |app, text| {
        let subject = Subject::of(app).ok_or("there is no launch")?;
        let parse = |text: &str| subject.parse_watch(text);
        let watch = parse(text)?;
        let watches = &mut app.stepper.watches;
        match watches.iter().position(|other| parse(other) == Ok(watch)) {
            Some(index) => drop(watches.remove(index)),
            None => watches.push(text.trim().to_owned()),
        }
        Ok(())
    }));
}

fn ask_for_focus(app: &mut App) {
    let Some(subject) = Subject::of(app) else { return };
    let Focus { workgroup, wave, lane } = app.stepper.focus;
    let now = format!("{} {wave} {lane}", subject.workgroup_name(workgroup));
    app.push(Prompt::new("Workgroup (x or x,y,z), wave and lane", &now, move |app, text| {
        let focus = subject.parse_focus(text)?;
        session::look_at(app, focus);
        Ok(())
    }));
}

/// Looks some waves or lanes further on, going round at the ends.
fn shift_focus(app: &mut App, waves: isize, lanes: isize) {
    let Some(subject) = Subject::of(app) else { return };
    let Focus { workgroup, wave, lane } = app.stepper.focus;
    let wave = around(wave, waves, subject.waves());
    let lane = around(lane, lanes, subject.lanes());
    session::look_at(app, Focus { workgroup, wave, lane });
}

fn around(index: usize, by: isize, count: usize) -> usize {
    (index.cast_signed() + by).rem_euclid(count.max(1).cast_signed()).cast_unsigned()
}

fn choose_notation(app: &mut App) {
    let plain = [
        Choice::new(
            Notation::Guess.name(),
            "integer or float, as each value looks",
            Notation::Guess,
        ),
        Choice::new(Notation::Bits.name(), "", Notation::Bits),
    ];
    let typed = Element::NAMES.map(|(name, element)| Choice::new(name, "", Notation::As(element)));
    let choose = |app: &mut App, notation| app.stepper.notation = notation;
    let picker = Picker::new("Element type", plain.into_iter().chain(typed), choose);
    app.push(picker.starting_at(app.stepper.notation.name()));
}

/// The column stays while the stepper is open, so that the text holds still.
fn gutter(app: &App, line: &Span) -> Option<text::Span<'static>> {
    let moment = app.stepper.session.moment().filter(|_| is_open(app));
    let is_here = moment.is_some_and(|moment| {
        let program = moment.stage.context().program;
        let next = program.code.get(moment.wave().pc);
        let stretch = next.and_then(|next| program.source.stretch(next.address));
        stretch.is_some_and(|stretch| stretch.comes_from(&line.file, line.line))
    });
    match (is_here, app.stepper.breakpoints.contains(line)) {
        (true, _) => Some(app.theme.span("ui.accent", "▶")),
        (false, true) => Some(app.theme.span("diagnostic.error", "●")),
        (false, false) => is_open(app).then(|| " ".into()),
    }
}
