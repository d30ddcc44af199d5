//! What a feature is: a type that holds its own state, with commands, panes and hooks.

use ratatui::text::{self, Line};

use super::{Action, CommandInfo, Mark, Model, Pane, Scope, View};
use crate::kit::canvas::Canvas;
use diagnostic::Span;
use pipeline::LaunchReport;

/// One thing that the workbench can do. It sees its own state and the model, and no other feature.
///
/// Hooks name a source line as reports do. The source pane allows for unsaved edits.
pub trait Feature: Default + 'static {
    /// Its heading in the help page.
    const TITLE: &'static str;
    const COMMANDS: &'static [Command<Self>] = &[];
    const PANES: &'static [PaneOf<Self>] = &[];

    /// Takes an action that the model or any feature has posted.
    fn handle(&mut self, _model: &mut Model, _action: &Action) {}

    /// Called after every key and every result, for a feature that follows what others change.
    fn follow(&mut self, _model: &mut Model) {}

    /// Marks a source line. The first feature's mark wins.
    fn mark(&self, _model: &Model, _line: &Span) -> Option<Mark> {
        None
    }

    /// A cell of this feature's column in the gutter. The column shows if any line on screen has one.
    fn gutter(&self, _model: &Model, _line: &Span) -> Option<text::Span<'static>> {
        None
    }

    /// Remarks under the source, about the cursor's line. They share a row if they fit.
    fn footer(&self, _model: &Model, _line: &Span) -> Vec<Line<'static>> {
        Vec::new()
    }

    /// Adds rows under the figures of the launch on show.
    fn draw_under_launch(&self, _model: &Model, _launch: &LaunchReport, _canvas: &mut Canvas) {}
}

/// A pane of the feature `F`, and the part of its state that fills it.
pub struct PaneOf<F> {
    pub pane: Pane,
    pub view: fn(&F) -> &dyn View,
    pub view_mut: fn(&mut F) -> &mut dyn View,
}

impl<F: View> PaneOf<F> {
    /// A pane that the feature itself fills.
    pub const fn new(pane: Pane) -> Self {
        Self { pane, view: |feature| feature, view_mut: |feature| feature }
    }
}

/// Something that the user can ask of the feature `F`, by key or by name.
pub struct Command<F> {
    pub info: CommandInfo,
    pub run: fn(&mut F, &mut Model),
    pub is_available: fn(&F, &Model) -> bool,
}

impl<F: Feature> Command<F> {
    /// A command that works everywhere and always, and is not in the hint bar.
    pub const fn new(
        name: &'static str,
        keys: &'static str,
        summary: &'static str,
        run: fn(&mut F, &mut Model),
    ) -> Self {
        let info = CommandInfo {
            name,
            keys,
            summary,
            group: F::TITLE,
            scope: Scope::Everywhere,
            hint: None,
            passes_popups: false,
            is_available: true,
        };
        Self { info, run, is_available: |_, _| true }
    }

    /// Works only in this scope.
    pub const fn within(mut self, scope: Scope) -> Self {
        self.info.scope = scope;
        self
    }

    /// Works only while this pane has the focus.
    pub const fn in_pane(self, pane: Pane) -> Self {
        self.within(Scope::of(pane))
    }

    /// Works only while this pane shows, and then comes before the commands that work everywhere.
    pub const fn while_open(self, pane: Pane) -> Self {
        self.within(Scope::Open(pane))
    }

    /// Works only while typing.
    pub const fn while_editing(self) -> Self {
        self.within(Scope::Editing)
    }

    /// Works even while a popup is open.
    pub const fn past_popups(mut self) -> Self {
        self.info.passes_popups = true;
        self
    }

    /// Works only when `is_available` says so. That is asked before every key, so keep it cheap.
    pub const fn when(self, is_available: fn(&F, &Model) -> bool) -> Self {
        Self { is_available, ..self }
    }

    /// Shows in the hint bar wherever it works.
    pub const fn hint(self, word: &'static str) -> Self {
        self.hint_in(Scope::Everywhere, word)
    }

    /// Shows in the hint bar only in a narrower scope than it works in.
    pub const fn hint_in(mut self, scope: Scope, word: &'static str) -> Self {
        self.info.hint = Some((word, scope));
        self
    }
}
