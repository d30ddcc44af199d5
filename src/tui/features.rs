//! The table of the workbench's features, and what a feature can add to the screen.
//!
//! A feature is one file with a `FEATURE` constant, a row in [`FEATURES`], and a field of
//! [`App`] if it has state.

use ratatui::layout::Position;
use ratatui::text::{self, Line};

use super::app::App;
use super::canvas::Canvas;
use super::command::Command;
use super::motion::Motion;
use super::{editing, files, help, launching, navigation, panes, settings};
use diagnostic::Span;

/// In the order of the help page, the hint bar and the gutter.
pub const FEATURES: &[&Feature] = &[
    &panes::diagnostics::FEATURE,
    &panes::results::FEATURE,
    &panes::kernarg::FEATURE,
    &editing::FEATURE,
    &launching::FEATURE,
    &super::stepper::FEATURE,
    &super::trace::FEATURE,
    &super::devices::FEATURE,
    &super::history::FEATURE,
    &super::sweep::FEATURE,
    &files::FEATURE,
    &panes::profile::FEATURE,
    &panes::resources::FEATURE,
    &panes::instruction::FEATURE,
    &panes::listing::FEATURE,
    &super::inputs::FEATURE,
    &navigation::PANES,
    &settings::FEATURE,
    &help::FEATURE,
    &navigation::MOTIONS,
];

/// A group of commands, with hooks. Start from [`Feature::NONE`].
///
/// Hooks name a source line as reports do. The source pane allows for unsaved edits.
pub struct Feature {
    /// Its heading in the help page.
    pub title: &'static str,
    pub commands: &'static [Command],
    /// Called when a revision has finished, and `app.runs` holds its report.
    pub on_report: fn(&mut App),
    /// Called after every action, for a feature that follows what others change.
    pub on_update: fn(&mut App),
    /// Marks a source line. The first feature's mark wins.
    pub mark: fn(&App, &Span) -> Option<Mark>,
    /// A cell of this feature's column in the gutter. The column shows if any line on screen has one.
    pub gutter: fn(&App, &Span) -> Option<text::Span<'static>>,
    /// Remarks under the source, about the cursor's line. They share a row if they fit.
    pub footer: fn(&App, &Span) -> Vec<Line<'static>>,
}

/// A sign beside a source line.
pub struct Mark {
    /// One cell wide.
    pub glyph: &'static str,
    /// The theme scope of the glyph and the note.
    pub scope: &'static str,
    /// Shown after the line's text, as far as there is room.
    pub note: String,
}

/// What fills a pane. Its state lives in [`App`], where its commands can reach it.
pub trait View {
    /// The name that scopes its commands.
    fn name(&self) -> &'static str;

    /// The text at the top left of its frame.
    fn title(&self, app: &App) -> String;

    /// The text at the top right of its frame.
    fn detail(&self, _app: &App) -> Line<'static> {
        Line::default()
    }

    /// Whether, beside the source, it leaves room below for the diagnostics and the results.
    fn leaves_room(&self) -> bool {
        false
    }

    /// How many rows it has use for, if it can spare the rest for the panes above and below.
    fn rows_wanted(&self, _app: &App) -> Option<usize> {
        None
    }

    /// Draws inside the frame.
    fn draw(&self, app: &mut App, canvas: &mut Canvas);

    /// Takes an arrow key or the like.
    fn move_by(&self, _app: &mut App, _motion: Motion) {}

    /// Takes a press of the mouse button, or a drag with it held.
    fn click(&self, _app: &mut App, _at: Position, _dragging: bool) {}

    /// Takes a turn of the wheel, up or down.
    fn scroll(&self, app: &mut App, motion: Motion) {
        self.move_by(app, motion);
    }
}

impl Feature {
    /// Adds nothing.
    pub const NONE: Self = Self {
        title: "",
        commands: &[],
        on_report: |_| {},
        on_update: |_| {},
        mark: |_, _| None,
        gutter: |_, _| None,
        footer: |_, _| Vec::new(),
    };
}

/// Every command.
pub fn commands() -> impl Iterator<Item = &'static Command> {
    FEATURES.iter().flat_map(|feature| feature.commands)
}

/// The command of this name.
pub fn command(name: &str) -> Option<&'static Command> {
    commands().find(|command| command.name == name)
}
