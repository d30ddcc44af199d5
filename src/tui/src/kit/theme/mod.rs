//! Themes: `.tmTheme` files that style both the source and the rest of the screen.
//!
//! Scopes are dotted and fall back to their parent. What a theme leaves out comes from the
//! built-in theme of the same name, or else from the terminal-colours one.

mod depth;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use rustc_hash::FxHashMap;
use syntect::highlighting::{self, FontStyle, Highlighter, StyleModifier, ThemeSet};
use syntect::parsing::Scope;

pub use depth::Depth;

use base::files::read_file;
use diagnostic::{Severity, listed, printable};

/// The theme that uses the terminal's own colours.
pub const DEFAULT: &str = "terminal";

/// The largest theme that is read.
pub const MAX_BYTES: u64 = 16 << 20;

const BUILT_IN: [(&str, &str); 3] = [
    (DEFAULT, include_str!("../../../themes/terminal.tmTheme")),
    ("dark", include_str!("../../../themes/dark.tmTheme")),
    ("light", include_str!("../../../themes/light.tmTheme")),
];

/// The style of everything on screen.
pub struct Theme {
    /// The first layer that styles a scope decides it.
    layers: Vec<highlighting::Theme>,
    resolved: RefCell<FxHashMap<Scope, Style>>,
    /// The same by name, since making a scope takes a lock.
    named: RefCell<FxHashMap<String, Style>>,
}

impl Theme {
    /// A built-in theme, or `NAME.tmTheme` in the user's `folder`.
    pub fn load(name: &str, folder: &Path) -> anyhow::Result<Self> {
        let path = Self::path(name, folder);
        let mut theme = Self::built_in(name);
        match read_file(&path, MAX_BYTES) {
            Ok(bytes) => {
                let own = parse(&bytes).map_err(|error| anyhow!("{}: {error}", path.display()))?;
                theme.layers.insert(0, own);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(|| path.display().to_string());
            }
            Err(_) if BUILT_IN.iter().any(|&(known, _)| known == name) => {}
            Err(_) => {
                bail!("there is no theme `{name}`; there are {}", listed(Self::names(folder)))
            }
        }
        Ok(theme)
    }

    /// Where the user's theme of this name would be.
    pub fn path(name: &str, folder: &Path) -> PathBuf {
        folder.join(format!("{name}.tmTheme"))
    }

    /// The built-in theme of this name, or else the default.
    pub fn built_in(name: &str) -> Self {
        let (_, text) = BUILT_IN.iter().find(|&&(known, _)| known == name).unwrap_or(&BUILT_IN[0]);
        let layers = parse(text.as_bytes()).into_iter().collect();
        Self { layers, resolved: RefCell::default(), named: RefCell::default() }
    }

    /// The built-in themes and those in the user's `folder`.
    pub fn names(folder: &Path) -> BTreeSet<String> {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let own =
            files.filter_map(|f| Some(f.file_name().to_str()?.strip_suffix(".tmTheme")?.into()));
        own.chain(BUILT_IN.map(|(name, _)| name.to_owned())).collect()
    }

    /// The colours of plain text and of the background.
    pub fn base(&self) -> Style {
        to_style(StyleModifier {
            foreground: self.layers.iter().find_map(|layer| layer.settings.foreground),
            background: self.layers.iter().find_map(|layer| layer.settings.background),
            font_style: None,
        })
    }

    /// The style of a scope such as `ui.border.focus`.
    pub fn style(&self, scope: &str) -> Style {
        if let Some(&style) = self.named.borrow().get(scope) {
            return style;
        }
        let style = Scope::new(scope).map_or(Style::new(), |scope| self.scope_style(scope));
        self.named.borrow_mut().insert(scope.into(), style);
        style
    }

    /// Text in the style of a scope, made safe to print on one line.
    pub fn span(&self, scope: &str, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(printable(text.as_ref()).replace(['\t', '\n'], " "), self.style(scope))
    }

    /// The style of a scope that a grammar has produced.
    pub fn scope_style(&self, scope: Scope) -> Style {
        *self.resolved.borrow_mut().entry(scope).or_insert_with(|| {
            let in_layer = |layer| to_style(Highlighter::new(layer).style_mod_for_stack(&[scope]));
            self.layers
                .iter()
                .map(in_layer)
                .find(|style| *style != Style::new())
                .unwrap_or_default()
        })
    }
}

/// The glyph and the scope that stand for a severity, so that colour is never the only sign.
pub fn severity_sign(severity: Severity) -> (&'static str, &'static str) {
    match severity {
        Severity::Error => ("✗", "diagnostic.error"),
        Severity::Warning => ("▲", "diagnostic.warning"),
        Severity::Note => ("•", "diagnostic.note"),
    }
}

/// The scope of one of several things that only need telling apart.
pub fn series(index: usize) -> &'static str {
    ["series.1", "series.2", "series.3", "series.4", "series.5", "series.6"][index % 6]
}

fn parse(bytes: &[u8]) -> Result<highlighting::Theme, syntect::LoadingError> {
    ThemeSet::load_from_reader(&mut Cursor::new(bytes))
}

fn to_style(rule: StyleModifier) -> Style {
    let mut style = Style::new();
    for (given, colour) in [(rule.foreground, &mut style.fg), (rule.background, &mut style.bg)] {
        let Some(highlighting::Color { r, g, b, a }) = given else { continue };
        // The format has no terminal colours. As in bat, an alpha near zero stands for them.
        match a {
            0 => *colour = Some(Color::Indexed(r)),
            1 => *colour = Some(Color::Reset),
            2 => style.add_modifier |= Modifier::DIM,
            3 => style.add_modifier |= Modifier::REVERSED,
            _ => *colour = Some(Color::Rgb(r, g, b)),
        }
    }
    let fonts = [
        (FontStyle::BOLD, Modifier::BOLD),
        (FontStyle::ITALIC, Modifier::ITALIC),
        (FontStyle::UNDERLINE, Modifier::UNDERLINED),
    ];
    for (font, modifier) in fonts {
        style.add_modifier.set(modifier, rule.font_style.is_some_and(|set| set.contains(font)));
    }
    style
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_theme_tells_outcomes_apart() {
        for (name, text) in BUILT_IN {
            parse(text.as_bytes()).unwrap();
            let theme = Theme::built_in(name);
            for depth in [Depth::Ansi16, Depth::Ansi256, Depth::True] {
                let colour = |scope| depth.reduce(theme.style(scope).fg.unwrap());
                assert_ne!(colour("verdict.pass"), colour("verdict.fail"), "{name}");
                assert_ne!(colour("kernarg.preloaded"), colour("kernarg.loaded"), "{name}");
            }
        }
    }

    #[test]
    fn a_users_theme_lists_only_what_differs() {
        let folder = tempfile::tempdir().unwrap();
        let rule = "<dict><key>scope</key><string>comment</string><key>settings</key>\
                    <dict><key>foreground</key><string>#010203</string></dict></dict>";
        let text = format!(
            "<plist><dict><key>settings</key><array>\
             <dict><key>settings</key><dict/></dict>{rule}</array></dict></plist>"
        );
        fs::write(folder.path().join("dark.tmTheme"), text).unwrap();
        let theme = Theme::load("dark", folder.path()).unwrap();
        assert_eq!(theme.style("comment.line").fg, Some(Color::Rgb(1, 2, 3)));
        assert_eq!(theme.style("ui.border"), Theme::built_in("dark").style("ui.border"));
        assert_eq!(theme.base(), Theme::built_in("dark").base());
    }
}
