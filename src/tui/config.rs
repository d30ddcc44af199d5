//! The user's configuration file. A mistake in it is a finding with its line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;
use serde_saphyr::{Location, Spanned};

use super::command::Command;
use super::features;
use super::keymap::Key;
use super::layout::Arrangement;
use super::theme::{self, Depth};
use crate::diagnostic::{Code, Diagnostic, Origin, Span, closest};
use crate::worker::Place;

/// A mistake in the configuration or in a theme.
pub const BAD_CONFIG: Code = Code {
    name: "bad-config",
    summary: "The configuration file or a theme has a mistake.",
    explanation: "The settings from before stay in force until the file is mended, and take effect \
        as soon as it is saved. `docs/configuration.md` lists every setting.",
};

/// Where the user's own files live.
#[derive(Clone, Debug)]
pub struct Folders {
    /// Holds `config.yaml` and `themes/`.
    pub config: PathBuf,
    /// Holds copies of unsaved edits, and opened samples.
    pub state: PathBuf,
}

/// The settings, checked.
#[derive(Clone)]
pub struct Config {
    pub theme: String,
    /// Where the theme is named.
    pub theme_span: Span,
    pub colors: Option<Depth>,
    pub mouse: bool,
    pub tab_width: usize,
    pub layout: Arrangement,
    pub launch_on_save: bool,
    /// Where the GPUs are, unless the command line says.
    pub remotes: Vec<Place>,
    /// Each key with its command, or with none to free it.
    pub keys: Vec<(Key, Option<&'static Command>)>,
}

/// The file as written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    theme: Option<Spanned<String>>,
    colors: Option<Spanned<String>>,
    mouse: Option<bool>,
    tab_width: Option<Spanned<usize>>,
    layout: Arrangement,
    launch_on_save: Option<bool>,
    remote: Option<Spanned<Prefixes>>,
    remote_binary: Option<String>,
    keys: Option<BTreeMap<String, Spanned<String>>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "remote is a command, such as `ssh HOST`, or a list of them")]
enum Prefixes {
    One(String),
    Several(Vec<String>),
}

type Mistake = (Option<Location>, String);

impl Folders {
    /// The XDG folders, on macOS too, as is usual for terminal programs.
    pub fn of_user() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy()?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self { config: base.config_dir().join("wavebench"), state: state.join("wavebench") })
    }

    /// The configuration file.
    pub fn config_path(&self) -> PathBuf {
        self.config.join("config.yaml")
    }

    /// The folder of the user's themes.
    pub fn themes(&self) -> PathBuf {
        self.config.join("themes")
    }
}

impl Config {
    /// The settings of an empty file.
    pub fn standard(path: &Path) -> Self {
        Self {
            theme: theme::DEFAULT.into(),
            theme_span: Span::file(path),
            colors: None,
            mouse: true,
            tab_width: 4,
            layout: Arrangement::Auto,
            launch_on_save: true,
            remotes: Vec::new(),
            keys: Vec::new(),
        }
    }

    /// Reads the contents of the file at `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, Box<Diagnostic>> {
        let written = serde_saphyr::from_str::<Option<Written>>(&String::from_utf8_lossy(bytes));
        let written = written.map_err(|error| {
            let message = error.without_snippet().to_string();
            (error.location(), message.split(" at line ").next().unwrap_or_default().to_owned())
        });
        written.and_then(|written| written.unwrap_or_default().check(path)).map_err(
            |(at, message)| {
                Box::new(mistake(message, at.map_or(Span::file(path), |at| span(path, at))))
            },
        )
    }
}

impl Written {
    fn check(self, path: &Path) -> Result<Config, Mistake> {
        let mut config = Config::standard(path);
        if let Some(theme) = self.theme {
            (config.theme, config.theme_span) = (theme.value, span(path, theme.referenced));
        }
        if let Some(colors) = self.colors {
            config.colors = match colors.value.as_str() {
                "auto" => None,
                "none" => Some(Depth::None),
                "16" => Some(Depth::Ansi16),
                "256" => Some(Depth::Ansi256),
                "truecolor" => Some(Depth::True),
                _ => {
                    return Err((
                        Some(colors.referenced),
                        "colors is auto, none, 16, 256 or truecolor".into(),
                    ));
                }
            };
        }
        match self.tab_width {
            Some(Spanned { value: width @ 1..=16, .. }) => config.tab_width = width,
            Some(width) => {
                return Err((Some(width.referenced), "tab_width is from 1 to 16".into()));
            }
            None => {}
        }
        for (key, command) in self.keys.unwrap_or_default() {
            config.keys.push(
                binding(&key, &command.value).map_err(|why| (Some(command.referenced), why))?,
            );
        }
        if let Some(Spanned { value, referenced, .. }) = self.remote {
            let prefixes = match value {
                Prefixes::One(prefix) => vec![prefix],
                Prefixes::Several(prefixes) => prefixes,
            };
            for prefix in prefixes {
                let place = Place::behind(&prefix).map_err(|why| (Some(referenced), why))?;
                config.remotes.push(Place { binary: self.remote_binary.clone(), ..place });
            }
        }
        config.mouse = self.mouse.unwrap_or(config.mouse);
        config.launch_on_save = self.launch_on_save.unwrap_or(config.launch_on_save);
        config.layout = self.layout;
        Ok(config)
    }
}

/// The remotes of the user's configuration. A file that names none may have any mistake.
pub fn configured_remotes() -> Result<Vec<Place>, Box<Diagnostic>> {
    let path = Folders::of_user().map(|folders| folders.config_path()).unwrap_or_default();
    let bytes = std::fs::read(&path).unwrap_or_default();
    if !String::from_utf8_lossy(&bytes).contains("remote") {
        return Ok(Vec::new());
    }
    Config::parse(&bytes, &path).map(|config| config.remotes)
}

/// The finding for a mistake in the user's settings.
pub fn mistake(message: impl Into<String>, at: Span) -> Diagnostic {
    Diagnostic::warning(&BAD_CONFIG, Origin::Static, message)
        .at(at)
        .with_help("the settings from before stay in force")
}

fn binding(key: &str, name: &str) -> Result<(Key, Option<&'static Command>), String> {
    let key =
        Key::parse(key).ok_or(format!("`{key}` is not a key such as ctrl-b, f2, alt-left or R"))?;
    let command = features::command(name);
    if command.is_some() || name == "none" {
        return Ok((key, command));
    }
    let near = closest(name, features::commands().map(|command| command.name));
    let guess = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(format!("there is no command `{name}`{guess}"))
}

fn span(path: &Path, at: Location) -> Span {
    Span::line(path, at.line() as u32).with_column(at.column() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, Box<Diagnostic>> {
        Config::parse(text.as_bytes(), Path::new("config.yaml"))
    }

    #[track_caller]
    fn check(text: &str, line: u32, message: &str) {
        let finding = parse(text).err().unwrap();
        assert!(finding.message.contains(message), "{}", finding.message);
        assert_eq!(finding.span.unwrap().line, line);
    }

    #[test]
    fn mistakes_have_their_line() {
        check("mouse: false\nthem: dark", 2, "unknown field `them`");
        check("\ncolors: 88", 2, "colors is auto");
        check("tab_width: 0", 1, "from 1 to 16");
        check("keys:\n  f2: save\n  f4: lanch", 3, "did you mean `launch`?");
        check("keys:\n  control-x: save", 2, "`control-x` is not a key");
    }

    #[test]
    fn files_are_read_as_people_write_them() {
        assert!(parse("").unwrap().mouse && parse("# nothing yet\n").unwrap().mouse);
        let config = parse("\u{feff}colors: 256\r\nkeys: {1: none, y: redo}\r\n").unwrap();
        assert_eq!((config.colors, config.keys.len()), (Some(Depth::Ansi256), 2));
    }

    #[test]
    fn the_manuals_example_is_valid() {
        let page = include_str!("../../docs/configuration.md");
        let example = page.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
        assert!(!parse(example).unwrap().keys.is_empty());
    }
}
