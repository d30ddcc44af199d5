//! The stepper's commands, and its marks in the source.

mod line_values;
mod matrices;
mod memory;
mod paint;
mod registers;
mod session;
mod shown;
#[cfg(test)]
mod tests;
mod view;

use anyhow::Context;
use ratatui::text::{self, Line};

use crate::kit::popups::Choice;
use crate::model::{
    Action, Command, Feature, Model, Pane, PaneOf, Picker, Prompt, Slot, StepTarget,
};
use diagnostic::Span;
use emulator::Entry;
use inspect::Notation;
use inspect::stepper::{Focus, Move, Traps};
use launch::Element;
use paint::around;
use pipeline::query::lines::comes_from;
use session::Session;

const PANE: Pane = Pane { shows_values: true, ..Pane::new("stepper", Slot::Beside) };

/// What the user has chosen, and where the stepper stands.
#[derive(Default)]
pub struct Stepping {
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

impl Feature for Stepping {
    const TITLE: &'static str = "Stepping";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("step", "s f10", "Run the wave's next instruction", |it: &mut Self, model| it.order(model, Move::By(1))).while_open(PANE).hint("step"),
        Command::new("step-back", "S shift-f10", "Undo the wave's last instruction", |it: &mut Self, model| it.order(model, Move::By(-1))).while_open(PANE).hint("step back"),
        Command::new("continue", "c", "Run to a breakpoint, a watch or the end", |it: &mut Self, model| it.run(model, Move::Run, false)).while_open(PANE).when(Self::is_at_rest).hint("continue"),
        Command::new("continue-back", "C", "Run backwards to a breakpoint, a watch or the start", |it: &mut Self, model| it.run(model, Move::Reverse, false)).while_open(PANE).when(Self::is_at_rest),
        Command::new("run-to-cursor", "t", "Run to the cursor's line", |it: &mut Self, model| it.run(model, Move::Run, true)).while_open(PANE).hint("to cursor"),
        Command::new("run-back-to-cursor", "T", "Run backwards to the cursor's line", |it: &mut Self, model| it.run(model, Move::Reverse, true)).while_open(PANE),
        Command::new("go-to-step", "", "Go to where the wave has run a given number of instructions", Self::ask_for_step).while_open(PANE),
        Command::new("stepper", "d", "Open the stepper at the cursor's line, or close it", Self::toggle).when(|it, model| it.launch_on_show(model).is_some()).hint("debug"),
        Command::new("breakpoint", "b f9", "Set or clear a breakpoint on the cursor's line", Self::toggle_breakpoint),
        Command::new("watch", "W", "Watch a register or an address, or stop watching it", Self::ask_for_watch).while_open(PANE).hint("watch"),
        Command::new("choose-wave", "@", "Choose the workgroup, wave and lane to look at", Self::ask_for_focus).when(|it, model| it.launch_on_show(model).is_some()),
        Command::new("next-wave", "}", "Look at the next wave", |it: &mut Self, model| it.shift_focus(model, 1, 0)).while_open(PANE),
        Command::new("previous-wave", "{", "Look at the previous wave", |it: &mut Self, model| it.shift_focus(model, -1, 0)).while_open(PANE),
        Command::new("next-section", "space", "Scroll the next of scalars, vectors and memory", |it: &mut Self, _| it.view.next_section()).in_pane(PANE).hint("section"),
        Command::new("next-memory", ".", "Show the next of the matrix operands, LDS, scratch and the buffers", |it: &mut Self, _| it.turn_memory(1)).while_open(PANE),
        Command::new("previous-memory", ",", "Show the previous memory", |it: &mut Self, _| it.turn_memory(-1)).while_open(PANE),
        Command::new("element-type", "v", "Choose the type in which vector registers and LDS show", Self::choose_notation).while_open(PANE).hint("type"),
        Command::new("line-values", "", "Show or hide the values that the cursor's line read and wrote", |it: &mut Self, _| it.lines.is_hidden ^= true),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::StepTo(target) = action {
            self.open_at(model, target);
        }
    }

    fn follow(&mut self, model: &mut Model) {
        self.follow_launch(model);
        self.refresh_line_values(model);
    }

    /// The column stays while the stepper is open, so that the text holds still.
    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let is_open = model.panes.is_open(PANE);
        let moment = self.session.moment().filter(|_| is_open);
        if moment.is_some_and(|it| comes_from(it.stage.context().program, it.wave().pc, line)) {
            Some(model.theme.span("ui.accent", "▶"))
        } else if self.breakpoints.contains(line) {
            Some(model.theme.span("diagnostic.error", "●"))
        } else {
            is_open.then(|| " ".into())
        }
    }

    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        self.line_values(model, line)
    }
}

impl Stepping {
    /// Opens the stepper at a moment of the launch on show.
    fn open_at(&mut self, model: &mut Model, StepTarget { site, entry, message }: &StepTarget) {
        let lane = (site.lanes.trailing_zeros() % u64::BITS) as usize;
        self.entry = *entry;
        self.focus = Focus { workgroup: site.workgroup, wave: site.wave as usize, lane };
        self.restart(model);
        model.panes.open(PANE);
        self.order(model, Move::ToStep(site.step));
        self.view.finding = message.clone().map(|message| (site.step, message));
    }

    fn ask_for_step(&mut self, model: &mut Model) {
        model.push(Prompt::new("Instructions that the wave has run", "", |model, text| {
            let step =
                text.trim().replace(['_', ','], "").parse().ok().context("type a whole number")?;
            model.call(move |it: &mut Self, model| it.order(model, Move::ToStep(step)));
            Ok(())
        }));
    }

    fn ask_for_watch(&mut self, model: &mut Model) {
        let Some(launch) = self.launch_on_show(model) else { return };
        let selected = self.selected_place().unwrap_or_default();
        let title = "Watch, such as v3, exec, y[12] or lds+64";
        model.push(Prompt::new(title, &selected, move |model, text| {
            let watch = launch.parse_watch(text)?;
            let launch = launch.clone();
            let typed = text.trim().to_owned();
            model.call(move |it: &mut Self, _| {
                let is_same =
                    |other: &String| launch.parse_watch(other).is_ok_and(|it| it == watch);
                match it.watches.iter().position(is_same) {
                    Some(index) => drop(it.watches.remove(index)),
                    None => it.watches.push(typed),
                }
            });
            Ok(())
        }));
    }

    fn ask_for_focus(&mut self, model: &mut Model) {
        let Some(launch) = self.launch_on_show(model) else { return };
        let Focus { workgroup, wave, lane } = self.focus;
        let now = format!("{} {wave} {lane}", launch.workgroup_name(workgroup));
        let title = "Workgroup (x or x,y,z), wave and lane";
        model.push(Prompt::new(title, &now, move |model, text| {
            let focus = launch.parse_focus(text)?;
            model.call(move |it: &mut Self, model| it.look_at(model, focus));
            Ok(())
        }));
    }

    fn is_at_rest(&self, _: &Model) -> bool {
        !self.session.is_at_work()
    }

    fn toggle(&mut self, model: &mut Model) {
        if model.panes.is_open(PANE) {
            return model.panes.close(PANE);
        }
        let pcs = self.instructions_from_cursor(model);
        let stands_there = self.session.moment().is_some_and(|it| pcs.contains(&it.wave().pc));
        model.panes.open(PANE);
        match pcs.is_empty() {
            _ if stands_there => {}
            true => self.order(model, Move::ToStep(0)),
            false => self.order(model, Move::ToArrival { pcs, nth: 1 }),
        }
    }

    fn run(&mut self, model: &mut Model, way: fn(Traps) -> Move, to_cursor: bool) {
        let mut traps = self.traps();
        if to_cursor {
            let pcs = self.instructions_at_cursor(model);
            if pcs.is_empty() {
                return model.complain("there is no instruction on the cursor's line");
            }
            traps.breakpoints.extend(pcs);
        }
        self.order(model, way(traps));
    }

    fn toggle_breakpoint(&mut self, model: &mut Model) {
        let Some(line) = model.cursor_span() else { return model.complain("save this line first") };
        if self.breakpoints.contains(&line) {
            self.breakpoints.retain(|other| *other != line);
        } else if self.instructions_at_cursor(model).is_empty() {
            model.complain("there is no instruction on the cursor's line");
        } else {
            self.breakpoints.push(line);
        }
    }

    /// Looks some waves or lanes further on, going round at the ends.
    fn shift_focus(&mut self, model: &mut Model, waves: isize, lanes: isize) {
        let Some(subject) = self.launch_on_show(model) else { return };
        let Focus { workgroup, wave, lane } = self.focus;
        let wave = around(wave, waves, subject.waves());
        let lane = around(lane, lanes, subject.lanes());
        self.look_at(model, Focus { workgroup, wave, lane });
    }

    fn choose_notation(&mut self, model: &mut Model) {
        let plain = [
            Choice::new(
                Notation::Guess.name(),
                "as each was loaded or last computed",
                Notation::Guess,
            ),
            Choice::new(Notation::Bits.name(), "", Notation::Bits),
        ];
        let typed =
            Element::NAMES.map(|(name, element)| Choice::new(name, "", Notation::As(element)));
        let choose = |model: &mut Model, notation| {
            model.call(move |it: &mut Self, _| it.notation = notation)
        };
        let picker = Picker::new("Element type", plain.into_iter().chain(typed), choose);
        model.push(picker.starting_at(self.notation.name()));
    }
}
