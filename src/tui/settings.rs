//! The settings in force: read from the configuration whenever it changes, and changed by commands.

use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use super::app::App;
use super::command::Command;
use super::config::{Config, Folders, mistake};
use super::features::Feature;
use super::keymap::Keymap;
use super::layers::{Choice, Picker};
use super::panes::diagnostics;
use super::theme::{Depth, Theme};
use diagnostic::Diagnostic;

/// Settings that last until the workbench ends.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Settings",
    commands: &[
        Command::new("theme", "", "Choose a theme", choose_theme),
        Command::new("mouse", "", "Turn the mouse off, so that the terminal can select text, or on", toggle_mouse),
    ],
    ..Feature::NONE
};

/// The configuration, and what is wrong with it.
pub struct Settings {
    pub folders: Folders,
    pub config: Config,
    pub mistake: Option<Diagnostic>,
    /// What the environment says of the terminal.
    pub detected_depth: Depth,
    /// What [`Settings::files`] held when last read. Until that changes, commands have their way.
    read: Vec<Option<Vec<u8>>>,
}

impl Settings {
    /// The standard settings, until [`load`] is called.
    pub fn new(folders: Folders) -> Self {
        let detected_depth = Depth::detect();
        let config = Config::standard(&folders.config_path());
        Self { folders, config, mistake: None, detected_depth, read: Vec::new() }
    }

    /// The colours to draw in.
    pub fn depth(&self) -> Depth {
        self.config.colors.unwrap_or(self.detected_depth)
    }

    /// The files that the settings come from, whether or not they exist.
    pub fn files(&self) -> [PathBuf; 2] {
        [self.folders.config_path(), Theme::path(&self.config.theme, &self.folders.themes())]
    }

    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        self.files().iter().map(|path| fs::read(path).ok()).collect()
    }

    fn read_config(&self) -> Result<(Config, Theme), Box<Diagnostic>> {
        let config = Config::load(&self.folders.config_path())?;
        match Theme::load(&config.theme, &self.folders.themes()) {
            Ok(theme) => Ok((config, theme)),
            Err(error) => Err(mistake(format!("{error:#}"), config.theme_span).into()),
        }
    }
}

/// Reads the configuration if it has changed. With a mistake in it, the old settings stay.
pub fn load(app: &mut App) {
    if app.settings.read == app.settings.contents() && app.settings.mistake.is_none() {
        return;
    }
    app.settings.mistake = match app.settings.read_config() {
        Ok((config, theme)) => {
            app.keymap = Keymap::new(&config.keys);
            app.panes.arrangement = config.layout;
            app.runs.set_paused(!config.launch_on_save);
            app.documents.all_mut().for_each(|open| open.buffer.tab_width = config.tab_width);
            let remotes = &mut app.runs.request.run.remotes;
            if *remotes == app.settings.config.remotes && *remotes != config.remotes {
                remotes.clone_from(&config.remotes);
                app.runs.submit();
            }
            app.settings.config = config;
            set_theme(app, theme);
            None
        }
        Err(mistake) => Some(*mistake),
    };
    app.settings.read = app.settings.contents();
    super::files::watch_open_files(app);
    diagnostics::gather(app);
}

/// With no colours, only the default theme still shows a selection.
fn set_theme(app: &mut App, theme: Theme) {
    let plain = app.settings.depth() == Depth::None;
    app.theme = Rc::new(if plain { Theme::built_in(super::theme::DEFAULT) } else { theme });
}

fn choose_theme(app: &mut App) {
    let names = Theme::names(&app.settings.folders.themes());
    let choices = names.into_iter().map(|name| Choice::new(name.clone(), "", name));
    app.push(Picker::new("Theme", choices, |app, name: String| {
        match Theme::load(&name, &app.settings.folders.themes()) {
            Ok(theme) => {
                set_theme(app, theme);
                app.tell(format!(
                    "to keep it, put `theme: {name}` in config.yaml ({} opens it)",
                    app.key_for("open")
                ));
            }
            Err(error) => app.complain(format!("{error:#}")),
        }
    }));
}

fn toggle_mouse(app: &mut App) {
    app.settings.config.mouse ^= true;
    app.tell(if app.settings.config.mouse { "the mouse is on" } else { "the mouse is off" });
}
