//! Features without their types, so that one list can hold them all.

use std::any::Any;

use ratatui::text::{self, Line};

use super::{Action, Annotations, CommandInfo, Feature, Mark, Model, Pane, View};
use crate::kit::canvas::Canvas;
use diagnostic::Span;
use pipeline::LaunchReport;

/// The shell's way to a [`Feature`]. Every feature has it, and none implements it by hand.
pub trait AnyFeature: Any + Annotations {
    fn commands(&self) -> Vec<CommandInfo>;
    /// Whether each of its commands makes sense now.
    fn availability(&self, model: &Model) -> Vec<bool>;
    /// Runs the command of this name, if it has one.
    fn run(&mut self, model: &mut Model, name: &str);
    fn panes(&self) -> Vec<Pane>;
    /// What fills a pane, if that is one of its own.
    fn view(&self, pane: Pane) -> Option<&dyn View>;
    fn view_mut(&mut self, pane: Pane) -> Option<&mut dyn View>;
    fn handle(&mut self, model: &mut Model, action: &Action);
    fn follow(&mut self, model: &mut Model);
}

impl<F: Feature> AnyFeature for F {
    fn commands(&self) -> Vec<CommandInfo> {
        F::COMMANDS.iter().map(|command| command.info).collect()
    }

    fn availability(&self, model: &Model) -> Vec<bool> {
        // A command that is out of scope cannot run anyway, and its answer may be costly.
        let commands = F::COMMANDS.iter();
        commands
            .map(|it| !it.info.scope.is_active(&model.panes) || (it.is_available)(self, model))
            .collect()
    }

    fn run(&mut self, model: &mut Model, name: &str) {
        if let Some(command) = F::COMMANDS.iter().find(|command| command.info.name == name) {
            (command.run)(self, model);
        }
    }

    fn panes(&self) -> Vec<Pane> {
        F::PANES.iter().map(|it| it.pane).collect()
    }

    fn view(&self, pane: Pane) -> Option<&dyn View> {
        F::PANES.iter().find(|it| it.pane == pane).map(|it| (it.view)(self))
    }

    fn view_mut(&mut self, pane: Pane) -> Option<&mut dyn View> {
        F::PANES.iter().find(|it| it.pane == pane).map(|it| (it.view_mut)(self))
    }

    fn handle(&mut self, model: &mut Model, action: &Action) {
        Feature::handle(self, model, action);
    }

    fn follow(&mut self, model: &mut Model) {
        Feature::follow(self, model);
    }
}

impl<F: Feature> Annotations for F {
    fn mark(&self, model: &Model, line: &Span) -> Option<Mark> {
        Feature::mark(self, model, line)
    }

    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        Feature::gutter(self, model, line)
    }

    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        Feature::footer(self, model, line)
    }

    fn draw_under_launch(&self, model: &Model, launch: &LaunchReport, canvas: &mut Canvas) {
        Feature::draw_under_launch(self, model, launch, canvas);
    }
}
