//! Where a key, a paste or a click goes: to the top popup, to a command, or to a pane.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::App;
use crate::kit::key::Key;
use crate::kit::popups::{Input, Reply};
use crate::model::{Action, Slot};
use editor::Motion;

impl App {
    /// Takes one event of the terminal's.
    pub(super) fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) if self.has_popup() => self.give_to_popup(Input::Text(text)),
            Event::Paste(text) if self.model.panes.is_at_home(Slot::Source) => {
                self.model.edit(|buffer| buffer.paste(&text));
            }
            Event::FocusGained => self.model.refresh_files(),
            _ => {}
        }
    }

    /// The slot last drawn at a place on the screen.
    pub fn slot_at(&self, at: Position) -> Option<Slot> {
        self.placed.iter().find(|(_, area)| area.contains(at)).map(|&(slot, _)| slot)
    }

    fn has_popup(&self) -> bool {
        !self.model.popups.is_empty()
    }

    fn key(&mut self, event: KeyEvent) {
        self.model.notice = None;
        let key = Key::from(event);
        let is_unbound = self.model.commands.with_key(key).next().is_none();
        // Over a slow link, escape and the key after it arrive together, and read as alt.
        if event.modifiers.contains(KeyModifiers::ALT)
            && event.code.as_char().is_some()
            && self.model.runs.has_kernel()
            && is_unbound
        {
            self.key(KeyCode::Esc.into());
            self.features.deliver(&mut self.model);
            return self.key(KeyEvent::new(event.code, event.modifiers - KeyModifiers::ALT));
        }
        if self.has_popup() {
            return self.key_in_popup(event);
        }
        let model = &mut self.model;
        self.features.check_commands(model);
        if let Some(command) = model.commands.lookup(key, &model.panes) {
            model.post(Action::Run(command.name));
        } else if let Some(c) = key.typed().filter(|_| model.panes.is_editing()) {
            model.edit(|buffer| buffer.type_char(c));
        } else if let Some(c) = key.typed().filter(|_| is_unbound) {
            let edit = model.key_for("edit");
            let help = model.key_for("help");
            model.tell(format!(
                "`{c}` does nothing; {edit} starts typing, and {help} lists the keys"
            ));
        }
    }

    fn key_in_popup(&mut self, event: KeyEvent) {
        if let Some(input) = Input::of(event) {
            return self.give_to_popup(input);
        }
        let command = self.model.commands.with_key(event.into()).find(|it| it.passes_popups);
        if let Some(name) = command.map(|command| command.name) {
            self.model.post(Action::Run(name));
        }
    }

    fn give_to_popup(&mut self, input: Input) {
        let model = &mut self.model;
        let Some(mut popup) = model.popups.pop() else { return };
        let depth = model.popups.len();
        let cancels = input == Input::Cancel;
        // It goes back under any popups that it has opened.
        if popup.input(model, input) == Reply::Keep && !cancels {
            model.popups.insert(depth.min(model.popups.len()), popup);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let input = match mouse.kind {
            MouseEventKind::ScrollUp => Input::Move(Motion::Up),
            MouseEventKind::ScrollDown => Input::Move(Motion::Down),
            MouseEventKind::Down(MouseButton::Left) => Input::Click(at),
            // A drag stays with the pane that it began in.
            MouseEventKind::Drag(MouseButton::Left) if !self.has_popup() => {
                return self.click(self.model.panes.focused(), at, true);
            }
            _ => return,
        };
        if self.has_popup() {
            return self.give_to_popup(input);
        }
        let Some(slot) = self.slot_at(at) else { return };
        if let Input::Move(motion) = input {
            self.features
                .with_view(&mut self.model, slot, |view, model| view.scroll(model, motion));
        } else {
            self.model.panes.focus(slot);
            self.click(slot, at, false);
        }
    }

    fn click(&mut self, slot: Slot, at: Position, dragging: bool) {
        self.features
            .with_view(&mut self.model, slot, |view, model| view.click(model, at, dragging));
    }
}
