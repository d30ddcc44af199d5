//! Named commands. Keys, the hint bar, the help page, the palette and the manual all come from them.

use super::app::App;

/// Something that the user can ask for by key or by name.
#[derive(Clone, Copy)]
pub struct Command {
    /// The name in the palette and in the configuration. It never changes.
    pub name: &'static str,
    /// The default keys, separated by spaces. A capital letter means shift.
    pub keys: &'static str,
    pub summary: &'static str,
    pub run: fn(&mut App),
    pub scope: Scope,
    /// A word for the hint bar, and the view that must have the focus for it to show.
    pub hint: Option<(&'static str, Scope)>,
    /// Whether it makes sense now. If not, its key goes to the next command that has it.
    pub available: fn(&App) -> bool,
}

/// Where a command works. The narrowest sorts first, and gets a key first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// While typing in the source pane.
    Editing,
    /// While the view of this name has the focus.
    View(&'static str),
    /// While the view of this name is open, wherever the focus is.
    Open(&'static str),
    Everywhere,
}

impl Command {
    /// A command that works everywhere and always, and is not in the hint bar.
    pub const fn new(
        name: &'static str,
        keys: &'static str,
        summary: &'static str,
        run: fn(&mut App),
    ) -> Self {
        Self { name, keys, summary, run, scope: Scope::Everywhere, hint: None, available: |_| true }
    }

    /// Works only while this view has the focus.
    pub const fn in_view(self, view: &'static str) -> Self {
        Self { scope: Scope::View(view), ..self }
    }

    /// Works only while this view is open, and then comes before the commands that work everywhere.
    pub const fn while_open(self, view: &'static str) -> Self {
        Self { scope: Scope::Open(view), ..self }
    }

    /// Works only while typing.
    pub const fn while_editing(self) -> Self {
        Self { scope: Scope::Editing, ..self }
    }

    /// Works only when `available` says so.
    pub const fn when(self, available: fn(&App) -> bool) -> Self {
        Self { available, ..self }
    }

    /// Shows in the hint bar wherever it works.
    pub const fn hint(self, word: &'static str) -> Self {
        self.hint_in(Scope::Everywhere, word)
    }

    /// Shows in the hint bar only in a narrower scope than it works in.
    pub const fn hint_in(self, scope: Scope, word: &'static str) -> Self {
        Self { hint: Some((word, scope)), ..self }
    }

    /// Whether it can run now.
    pub fn is_active(&self, app: &App) -> bool {
        self.scope.is_active(app) && (self.available)(app)
    }
}

impl Scope {
    /// Whether the focus is in this scope.
    pub fn is_active(self, app: &App) -> bool {
        match self {
            Self::Editing => app.is_editing(),
            Self::View(name) => app.panes.focused_view().name() == name,
            Self::Open(name) => app.panes.is_open(name),
            Self::Everywhere => true,
        }
    }
}
