//! The user's configuration file. A mistake in it is a finding with its line.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::command::Command;
use super::features;
use super::keymap::Key;
use super::layout::Arrangement;
use super::theme::{self, Depth};
use base::yaml::{Format, Node};
use diagnostic::{Code, Diagnostic, Origin, Span, closest, listed};
use worker::Place;

/// A mistake in the configuration or in a theme.
pub const BAD_CONFIG: Code = Code {
    name: "bad-config",
    summary: "The configuration file or a theme has a mistake.",
    explanation: "The settings from before stay in force until the file is fixed, and take effect \
        as soon as it is saved. `docs/guides/configuration.md` lists every setting.",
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
const COLORS: &[(&str, Option<Depth>)] = &[
    ("auto", None),
    ("none", Some(Depth::None)),
    ("16", Some(Depth::Ansi16)),
    ("256", Some(Depth::Ansi256)),
    ("truecolor", Some(Depth::True)),
];
const LAYOUTS: &[(&str, Arrangement)] = &[
    ("auto", Arrangement::Auto),
    ("columns", Arrangement::Columns),
    ("stack", Arrangement::Stack),
    ("grid", Arrangement::Grid),
];
const SWITCHES: &[(&str, bool)] =
    &[("true", true), ("false", false), ("on", true), ("off", false), ("yes", true), ("no", false)];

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

    /// Reads the file at `path`, for the workbench and the commands alike. It need not exist.
    pub fn load(path: &Path) -> Result<Self, Box<Diagnostic>> {
        match fs::read(path) {
            Ok(bytes) => Self::parse(&bytes, path),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Self::standard(path))
            }
            Err(error) => Err(mistake(error.to_string(), Span::file(path)).into()),
        }
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self, Box<Diagnostic>> {
        let mut config = Self::standard(path);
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
            self.theme = theme.text("theme")?.into();
            self.theme_span = theme.span.clone();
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
            // `~` is a key here, whatever it is to YAML.
            let bound = binding(key.scalar().unwrap_or_default(), command.text("a key")?);
            self.keys.push(bound.map_err(|why| command.error(why))?);
        }
        let binary = fields.optional("remote_binary", Node::text)?.map(String::from);
        for node in fields.items("remote") {
            let place =
                Place::behind(node.text("remote")?).map_err(|why| node.error(why.to_string()))?;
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

/// The remotes of the user's configuration.
pub fn configured_remotes() -> Result<Vec<Place>, Box<Diagnostic>> {
    let path = Folders::of_user().map(|folders| folders.config_path()).unwrap_or_default();
    Config::load(&path).map(|config| config.remotes)
}

/// The finding for a mistake in the user's settings.
pub fn mistake(message: impl Into<String>, at: Span) -> Diagnostic {
    Diagnostic::warning(&BAD_CONFIG, Origin::Static, message)
        .at(at)
        .with_help("the settings from before stay in force")
}

fn binding(key: &str, name: &str) -> Result<(Key, Option<&'static Command>), String> {
    let key = Key::parse(key).ok_or_else(|| match features::command(key) {
        Some(_) => format!("the key comes first: write `{name}: {key}`"),
        None => format!("`{key}` is not a key such as ctrl-b, f2, alt-left or R"),
    })?;
    let command = features::command(name);
    if command.is_some() || name == "none" {
        return Ok((key, command));
    }
    let near = closest(name, features::commands().map(|command| command.name));
    let guess = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(format!("there is no command `{name}`{guess}"))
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
        check("mouse: false\nthem: dark", 2, "unknown key `them`");
        check("\ncolors: 88", 2, "`colors` is one of auto, none");
        check("theme = \"dark\"", 1, "`key: value` pairs");
        check("keys:\n  launch: ctrl-b", 2, "write `ctrl-b: launch`");
        check("tab_width: 0", 1, "from 1 to 16");
        check("keys:\n  f2: save\n  f4: lanch", 3, "did you mean `launch`?");
        check("keys:\n  control-x: save", 2, "`control-x` is not a key");
    }

    #[test]
    fn files_are_read_as_people_write_them() {
        assert!(parse("").unwrap().mouse && parse("# nothing yet\n").unwrap().mouse);
        let config = parse("\u{feff}colors: 256\r\nkeys: {1: none, y: redo}\r\n").unwrap();
        assert_eq!((config.colors, config.keys.len()), (Some(Depth::Ansi256), 2));
        let config = parse("tab_width: \"8\"\nlayout: Columns\nmouse: off").unwrap();
        assert_eq!(
            (config.tab_width, config.layout, config.mouse),
            (8, Arrangement::Columns, false)
        );
    }

    #[test]
    fn a_file_in_utf_16_gives_its_remote() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let units = "\u{feff}remote: ssh gpu\r\n".encode_utf16();
        fs::write(&file, units.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        assert_eq!(Config::load(file.path()).ok().unwrap().remotes[0].prefix, ["ssh", "gpu"]);
    }

    #[test]
    fn the_manuals_example_is_valid() {
        let page = include_str!("../../docs/guides/configuration.md");
        let example = page.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
        assert!(!parse(example).unwrap().keys.is_empty());
    }
}
