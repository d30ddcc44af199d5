//! Which key runs which command.

use crokey::{KeyCombination, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::App;
use super::command::{Command, Scope};
use super::features;

/// A key with its modifiers. Shift is part of a character, as terminals report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

/// The default keys with the user's changes.
pub struct Keymap {
    /// Narrow scopes first, and within a scope the user's keys first.
    bindings: Vec<(Key, &'static Command)>,
}

impl Key {
    /// Reads `ctrl-s`, `f5`, `alt-left`, `?` or `R`.
    pub fn parse(text: &str) -> Option<Self> {
        let KeyCombination { codes: OneToThree::One(mut code), modifiers } =
            crokey::parse(text).ok()?
        else {
            return None;
        };
        if let KeyCode::Char(c) = &mut code
            && text.ends_with(c.to_ascii_uppercase())
            && !modifiers.contains(KeyModifiers::CONTROL)
        {
            c.make_ascii_uppercase();
        }
        Some(KeyEvent::new(code, modifiers).into())
    }

    /// The character that this key types, if any.
    pub fn typed(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers.is_empty())
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let KeyEvent { mut code, mut modifiers, .. } = event;
        if code == KeyCode::Tab && modifiers.contains(KeyModifiers::SHIFT) {
            code = KeyCode::BackTab;
        }
        if matches!(code, KeyCode::Char(_) | KeyCode::BackTab) {
            modifiers.remove(KeyModifiers::SHIFT);
        }
        Self { code, modifiers }
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> Self {
        Self::new(key.code, key.modifiers)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = [
            (KeyModifiers::CONTROL, "ctrl"),
            (KeyModifiers::ALT, "alt"),
            (KeyModifiers::SHIFT, "shift"),
        ];
        for (_, name) in names.iter().filter(|(modifier, _)| self.modifiers.contains(*modifier)) {
            write!(f, "{name}-")?;
        }
        match self.code {
            KeyCode::Char(' ') => f.write_str("space"),
            KeyCode::Char(c) => write!(f, "{c}"),
            KeyCode::F(number) => write!(f, "f{number}"),
            KeyCode::BackTab => f.write_str("shift-tab"),
            code => f.write_str(&format!("{code:?}").to_lowercase()),
        }
    }
}

impl Keymap {
    /// The default keys, changed by `own`: each key with its command, or with none to free it.
    pub fn new(own: &[(Key, Option<&'static Command>)]) -> Self {
        let replaced = |key, default: &Command| {
            let takes_over = |command: &Command| match command.scope {
                Scope::Everywhere => default.scope != Scope::Editing,
                scope => default.scope == scope,
            };
            own.iter().any(|&(own, command)| own == key && command.is_none_or(takes_over))
        };
        let defaults = features::commands().flat_map(|command| {
            let keys = command.keys.split_whitespace().filter_map(Key::parse);
            keys.filter(move |&key| !replaced(key, command)).map(move |key| (key, command))
        });
        let own = own.iter().filter_map(|&(key, command)| Some((key, command?)));
        let mut bindings: Vec<_> = own.chain(defaults).collect();
        bindings.sort_by_key(|(_, command)| command.scope);
        Self { bindings }
    }

    /// The command that a key runs now. While editing, a key that types runs none.
    pub fn lookup(&self, key: Key, app: &App) -> Option<&'static Command> {
        if app.is_editing() && key.typed().is_some() {
            return None;
        }
        self.commands_of(key).find(|command| command.is_active(app))
    }

    /// Every command that has this key, whatever its scope.
    pub fn commands_of(&self, key: Key) -> impl Iterator<Item = &'static Command> {
        self.bindings.iter().filter(move |(bound, _)| *bound == key).map(|&(_, command)| command)
    }

    /// Every key of the command with this name.
    pub fn keys_of(&self, name: &str) -> impl Iterator<Item = Key> {
        self.bindings.iter().filter(move |(_, command)| command.name == name).map(|&(key, _)| key)
    }

    /// The first key that would run the named command now.
    pub fn working_key(&self, name: &str, app: &App) -> Option<Key> {
        self.keys_of(name).find(|&key| self.lookup(key, app).is_some_and(|c| c.name == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_keys_are_spelled_as_they_are_shown() {
        for text in features::commands().flat_map(|command| command.keys.split_whitespace()) {
            assert_eq!(Key::parse(text).map(|key| key.to_string()).as_deref(), Some(text));
        }
    }

    #[test]
    fn no_two_commands_share_a_name_or_a_key_in_one_scope() {
        // These hand the key on whenever they have nothing to do.
        let yielding = ["cancel", "clear"];
        let all: Vec<_> = features::commands().collect();
        for (index, a) in all.iter().enumerate() {
            for b in &all[index + 1..] {
                assert_ne!(a.name, b.name);
                let keys = |command: &Command| command.keys.split_whitespace();
                let clash = a.scope == b.scope && keys(a).any(|key| keys(b).any(|k| k == key));
                assert!(!clash || yielding.contains(&a.name), "{} and {}", a.name, b.name);
            }
        }
    }
}
