//! Keys, and their names.

use crokey::{KeyCombination, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// A key with its modifiers. Shift is part of a character, as terminals report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// Reads `ctrl-s`, `f5`, `alt-left`, `?` or `R`.
    pub fn parse(text: &str) -> Option<Self> {
        let KeyCombination { codes: OneToThree::One(mut code), modifiers } =
            crokey::parse(text).ok()?
        else {
            return None;
        };
        // The parser drops the case, which tells `R` from `r`.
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
