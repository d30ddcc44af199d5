//! The table of commands and their keys. The hint bar, the help, the palette and the manual read it.

use super::{Pane, Panes, Slot};
use crate::kit::key::Key;
use diagnostic::{Diagnostic, closest};
use pipeline::config::{self, Binding};

/// All that is known of a command but what it does.
#[derive(Clone, Copy)]
pub struct CommandInfo {
    /// The name in the palette and in the configuration. It never changes.
    pub name: &'static str,
    /// The default keys, separated by spaces. A capital letter means shift.
    pub keys: &'static str,
    pub summary: &'static str,
    /// The title of its feature.
    pub group: &'static str,
    pub scope: Scope,
    /// A word for the hint bar, and where the focus must be for it to show.
    pub hint: Option<(&'static str, Scope)>,
    /// Whether its key works even while a popup is open.
    pub passes_popups: bool,
    /// Whether it made sense when its feature was last asked. If not, its key goes to the next
    /// command that has it.
    pub is_available: bool,
}

/// Where a command works. The narrowest sorts first, and gets a key first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// While typing in the source.
    Editing,
    /// While the home pane of this slot has the focus.
    Home(Slot),
    /// While this other pane has the focus.
    Focused(Pane),
    /// While this pane shows, wherever the focus is.
    Open(Pane),
    Everywhere,
}

/// Every command, with the default keys as the user has changed them.
pub struct Commands {
    all: Vec<CommandInfo>,
    /// With indices into `all`. Narrow scopes come first, and within a scope the user's keys.
    bindings: Vec<(Key, usize)>,
}

/// A mistake under `keys` in the configuration.
#[derive(Debug, thiserror::Error)]
enum BadBinding<'a> {
    #[error("the key comes first: write `{}: {}`", .0.command, .0.key)]
    Reversed(&'a Binding),
    #[error("`{0}` is not a key such as ctrl-b, f2, alt-left or R")]
    NoSuchKey(&'a str),
    #[error("there is no command `{0}`")]
    NoSuchCommand(&'a str),
    #[error("there is no command `{0}`; did you mean `{1}`?")]
    Misspelt(&'a str, &'a str),
}

impl CommandInfo {
    /// Whether it can run now.
    pub fn is_active(&self, panes: &Panes) -> bool {
        self.is_available && self.scope.is_active(panes)
    }
}

impl Scope {
    /// The scope of a pane while it has the focus.
    pub const fn of(pane: Pane) -> Self {
        if pane.is_home { Self::Home(pane.slot) } else { Self::Focused(pane) }
    }

    /// Whether the focus is in this scope.
    pub fn is_active(self, panes: &Panes) -> bool {
        match self {
            Self::Editing => panes.is_editing(),
            Self::Home(slot) => panes.is_at_home(slot),
            Self::Focused(pane) => panes.has_focus(pane),
            Self::Open(pane) => panes.is_open(pane),
            Self::Everywhere => true,
        }
    }

    /// A word for it, unless it is everywhere.
    pub fn name(self, panes: &Panes) -> Option<&'static str> {
        match self {
            Self::Editing => Some("typing"),
            Self::Home(slot) => panes.home(slot).map(|pane| pane.name),
            Self::Focused(pane) | Self::Open(pane) => Some(pane.name),
            Self::Everywhere => None,
        }
    }
}

impl Commands {
    /// These commands, with their default keys.
    pub fn new(all: Vec<CommandInfo>) -> Self {
        let mut commands = Self { all, bindings: Vec::new() };
        commands.set_bindings(&[]);
        commands
    }

    /// In the order of their features.
    pub fn all(&self) -> &[CommandInfo] {
        &self.all
    }

    /// The commands of each feature that has any.
    pub fn groups(&self) -> impl Iterator<Item = &[CommandInfo]> {
        self.all.chunk_by(|a, b| a.group == b.group)
    }

    /// Takes an answer for each command, in order.
    pub fn set_available(&mut self, answers: Vec<bool>) {
        self.all.iter_mut().zip(answers).for_each(|(it, answer)| it.is_available = answer);
    }

    /// Lays the user's keys over the defaults. With a mistake among them, nothing changes.
    pub fn bind(&mut self, own: &[Binding]) -> Result<(), Box<Diagnostic>> {
        let read = |binding: &Binding| {
            let mistake = |why: BadBinding| config::mistake(why.to_string(), binding.span.clone());
            self.read(binding).map_err(|why| Box::new(mistake(why)))
        };
        let own = own.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        self.set_bindings(&own);
        Ok(())
    }

    /// A key with its command, or with none to free it.
    fn read<'a>(&self, binding: &'a Binding) -> Result<(Key, Option<usize>), BadBinding<'a>> {
        let index_of = |name: &str| self.all.iter().position(|command| command.name == name);
        let key = Key::parse(&binding.key).ok_or_else(|| match index_of(&binding.key) {
            Some(_) => BadBinding::Reversed(binding),
            None => BadBinding::NoSuchKey(&binding.key),
        })?;
        let name = binding.command.as_str();
        let index = index_of(name);
        if index.is_some() || name == "none" {
            return Ok((key, index));
        }
        let near = closest(name, self.all.iter().map(|command| command.name));
        Err(near.map_or(BadBinding::NoSuchCommand(name), |near| BadBinding::Misspelt(name, near)))
    }

    fn set_bindings(&mut self, own: &[(Key, Option<usize>)]) {
        let all = &self.all;
        let is_replaced = |key, default: &CommandInfo| {
            // A key for everywhere leaves alone what it does while typing.
            let takes_over = |index: usize| match all[index].scope {
                Scope::Everywhere => default.scope != Scope::Editing,
                scope => default.scope == scope,
            };
            own.iter().any(|&(own, command)| own == key && command.is_none_or(takes_over))
        };
        let defaults = all.iter().enumerate().flat_map(|(index, command)| {
            let keys = command.keys.split_whitespace().filter_map(Key::parse);
            keys.filter(move |&key| !is_replaced(key, command)).map(move |key| (key, index))
        });
        let bound = own.iter().filter_map(|&(key, command)| Some((key, command?)));
        self.bindings = bound.chain(defaults).collect();
        self.bindings.sort_by_key(|&(_, index)| all[index].scope);
    }

    /// The command that a key runs now. While editing, a key that types runs none.
    pub fn lookup(&self, key: Key, panes: &Panes) -> Option<&CommandInfo> {
        if panes.is_editing() && key.typed().is_some() {
            return None;
        }
        self.with_key(key).find(|command| command.is_active(panes))
    }

    /// Every command that has this key, whatever its scope.
    pub fn with_key(&self, key: Key) -> impl Iterator<Item = &CommandInfo> {
        self.bindings.iter().filter(move |it| it.0 == key).map(|it| &self.all[it.1])
    }

    /// Every key of the command with this name.
    pub fn keys_of(&self, name: &str) -> impl Iterator<Item = Key> {
        self.bindings.iter().filter(move |it| self.all[it.1].name == name).map(|it| it.0)
    }

    /// The first key that would run the named command now.
    pub fn working_key(&self, name: &str, panes: &Panes) -> Option<Key> {
        self.keys_of(name).find(|&key| self.lookup(key, panes).is_some_and(|it| it.name == name))
    }
}
