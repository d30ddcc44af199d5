//! The user's configuration file, and the folders of the user's own files.
//!
//! A mistake in the file is a finding with its line. The names of keys, commands and themes stay
//! text here, since only the view that has such things can tell whether they exist.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
pub use etcetera::HomeDirError;
use tracing::debug;

use base::files::read_file;
use base::yaml::{Format, Node};
use diagnostic::{Code, Diagnostic, Origin, Span, listed};
use worker::Place;

/// A mistake in the configuration or in a theme.
pub const BAD_CONFIG: Code = Code {
    name: "bad-config",
    summary: "The configuration file or a theme has a mistake.",
    explanation: "The settings from before stay in force until the file is fixed, and take effect \
        as soon as it is saved. `docs/guides/configuration.md` lists every setting.",
};

/// The largest configuration file that is read.
pub const MAX_BYTES: u64 = 16 << 20;

/// Where the user's own files live.
#[derive(Clone, Debug)]
pub struct Folders {
    /// Holds `config.yaml` and `themes/`.
    pub config: PathBuf,
    /// Holds copies of unsaved edits, and opened samples.
    pub state: PathBuf,
    /// Holds what may be lost at no cost.
    pub cache: PathBuf,
}

/// The settings. The default is that of an empty file.
#[derive(Clone, Debug)]
pub struct Config {
    /// The name of a theme, and where it is given.
    pub theme: Option<(String, Span)>,
    pub colors: Colors,
    pub mouse: bool,
    pub tab_width: usize,
    pub layout: Arrangement,
    pub launch_on_save: bool,
    /// Where the GPUs are, unless the command line says.
    pub remotes: Vec<Place>,
    pub keys: Vec<Binding>,
}

/// A key and its command, as written.
#[derive(Clone, Debug)]
pub struct Binding {
    pub key: String,
    pub command: String,
    pub span: Span,
}

/// How many colours to draw in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colors {
    /// As many as the terminal says that it has.
    Auto,
    None,
    Ansi16,
    Ansi256,
    True,
}

/// How the panes share the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrangement {
    /// By the window's width.
    #[default]
    Auto,
    /// Side by side.
    Columns,
    /// The source beside a stack of the others.
    Stack,
    /// Two by two.
    Grid,
    /// With no source, for use beside an editor.
    Companion,
}

static FORMAT: Format = Format {
    mistake: |message| Diagnostic::warning(&BAD_CONFIG, Origin::Static, message),
    synonyms: &[],
    expression_keys: &[],
};

const SETTINGS: &[&str] = &[
    "theme",
    "colors",
    "mouse",
    "tab_width",
    "layout",
    "launch_on_save",
    "remote",
    "remote_binary",
    "keys",
];
const COLORS: &[(&str, Colors)] = &[
    ("auto", Colors::Auto),
    ("none", Colors::None),
    ("16", Colors::Ansi16),
    ("256", Colors::Ansi256),
    ("truecolor", Colors::True),
];
const LAYOUTS: &[(&str, Arrangement)] = &[
    ("auto", Arrangement::Auto),
    ("columns", Arrangement::Columns),
    ("stack", Arrangement::Stack),
    ("grid", Arrangement::Grid),
    ("companion", Arrangement::Companion),
];
const SWITCHES: &[(&str, bool)] =
    &[("true", true), ("false", false), ("on", true), ("off", false), ("yes", true), ("no", false)];

impl Folders {
    /// The XDG folders, on macOS too, as is usual for terminal programs.
    pub fn of_user() -> Result<Self, HomeDirError> {
        let base = etcetera::choose_base_strategy()?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self {
            config: base.config_dir().join("wavebench"),
            state: state.join("wavebench"),
            cache: base.cache_dir().join("wavebench"),
        })
    }

    /// Folders side by side in `root`, for a run that must leave the user's own alone.
    pub fn under(root: &Path) -> Self {
        Self { config: root.join("config"), state: root.join("state"), cache: root.join("cache") }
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

impl Default for Config {
    fn default() -> Self {
        Self {
            theme: None,
            colors: Colors::Auto,
            mouse: true,
            tab_width: 4,
            layout: Arrangement::Auto,
            launch_on_save: true,
            remotes: Vec::new(),
            keys: Vec::new(),
        }
    }
}

impl Config {
    /// The user's own. A user with no home folder has the default.
    pub fn of_user() -> Result<Self, Box<Diagnostic>> {
        Folders::of_user().map_or(Ok(Self::default()), |folders| Self::load(&folders.config_path()))
    }

    /// Reads the file at `path`, which need not exist.
    pub fn load(path: &Path) -> Result<Self, Box<Diagnostic>> {
        let read = read_file(path, MAX_BYTES);
        debug!(path = %path.display(), found = read.is_ok(), "looked for the configuration");
        match read {
            Ok(bytes) => Self::parse(&bytes, path),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Self::default())
            }
            // A link to /dev/null is a common way to have no settings.
            Err(_) if path.canonicalize().is_ok_and(|it| it == Path::new("/dev/null")) => {
                Ok(Self::default())
            }
            Err(error) => Err(mistake(error.to_string(), Span::file(path)).into()),
        }
    }

    /// Reads the contents of the file at `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, Box<Diagnostic>> {
        let mut config = Self::default();
        let root = Node::parse(&encoding_rs::UTF_8.decode(bytes).0, path.into(), &FORMAT);
        root.and_then(|root| root.map_or(Ok(()), |root| config.read(&root))).map_err(|error| {
            let ours = mistake(error.message, error.span.unwrap_or(Span::file(path)));
            Box::new(Diagnostic { help: error.help.or(ours.help.clone()), ..ours })
        })?;
        Ok(config)
    }

    fn read(&mut self, root: &Node) -> Result<(), Diagnostic> {
        let fields = root.fields("the configuration", SETTINGS)?;
        if let Some(theme) = fields.get("theme") {
            self.theme = Some((theme.text("theme")?.into(), theme.span.clone()));
        }
        self.colors = fields.optional("colors", one_of(COLORS))?.unwrap_or(self.colors);
        self.layout = fields.optional("layout", one_of(LAYOUTS))?.unwrap_or(self.layout);
        self.mouse = fields.optional("mouse", one_of(SWITCHES))?.unwrap_or(self.mouse);
        self.launch_on_save =
            fields.optional("launch_on_save", one_of(SWITCHES))?.unwrap_or(self.launch_on_save);
        if let Some(node) = fields.get("tab_width") {
            let width = node.text("tab_width")?.parse().ok().filter(|it| (1..=16).contains(it));
            self.tab_width = width.ok_or_else(|| node.error("`tab_width` is from 1 to 16"))?;
        }
        let keys = fields.optional("keys", |node, _| node.entries("`keys`"))?;
        for (key, command) in keys.unwrap_or_default() {
            self.keys.push(Binding {
                // `~` is a key here, whatever it is to YAML.
                key: key.scalar().unwrap_or_default().into(),
                command: command.text("a key")?.into(),
                span: command.span.clone(),
            });
        }
        let binary = fields.optional("remote_binary", Node::text)?.map(String::from);
        for node in fields.items("remote") {
            let place = Place::behind(node.text("remote")?);
            let place = place.map_err(|why| node.error(why.to_string()))?;
            self.remotes.push(Place { binary: binary.clone(), ..place });
        }
        Ok(())
    }
}

/// Reads a setting that is one of a few words, in any case.
fn one_of<T: Copy>(words: &[(&str, T)]) -> impl FnOnce(&Node, &str) -> Result<T, Diagnostic> {
    move |node, key| {
        let given = node.text(key)?;
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(given));
        found.map(|&(_, value)| value).ok_or_else(|| {
            node.error(format!("`{key}` is one of {}", listed(words.iter().map(|it| it.0))))
        })
    }
}

/// The finding for a mistake in the user's settings.
pub fn mistake(message: impl Into<String>, at: Span) -> Diagnostic {
    Diagnostic::warning(&BAD_CONFIG, Origin::Static, message)
        .at(at)
        .with_help("the settings from before stay in force")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, Box<Diagnostic>> {
        Config::parse(text.as_bytes(), Path::new("config.yaml"))
    }

    #[track_caller]
    fn check(text: &str, line: u32, message: &str) {
        let finding = parse(text).unwrap_err();
        assert!(finding.message.contains(message), "{}", finding.message);
        assert_eq!(finding.span.unwrap().line, line);
    }

    #[test]
    fn mistakes_have_their_line() {
        check("mouse: false\nthem: dark", 2, "unknown key `them`");
        check("\ncolors: 88", 2, "`colors` is one of auto, none");
        check("theme = \"dark\"", 1, "`key: value` pairs");
        check("tab_width: 0", 1, "from 1 to 16");
    }

    #[test]
    fn files_are_read_as_people_write_them() {
        assert!(parse("").unwrap().mouse && parse("# nothing yet\n").unwrap().mouse);
        let config = parse("\u{feff}colors: 256\r\nkeys: {1: none, y: redo}\r\n").unwrap();
        assert_eq!((config.colors, config.keys.len()), (Colors::Ansi256, 2));
        let config = parse("tab_width: \"8\"\nlayout: Columns\nmouse: off").unwrap();
        assert_eq!(
            (config.tab_width, config.layout, config.mouse),
            (8, Arrangement::Columns, false)
        );
        assert!(Config::load(Path::new("/dev/null")).is_ok());
    }

    #[test]
    fn a_file_in_utf_16_gives_its_remote() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let units = "\u{feff}remote: ssh gpu\r\n".encode_utf16();
        std::fs::write(&file, units.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        assert_eq!(Config::load(file.path()).unwrap().remotes[0].prefix, ["ssh", "gpu"]);
    }
}
