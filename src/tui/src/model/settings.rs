//! The settings in force: read from the configuration whenever it changes, and changed by commands.

use std::path::PathBuf;
use std::rc::Rc;

use tracing::debug;

use super::Model;
use crate::kit::theme::{self, Depth, Theme};
use base::files::read_file;
use diagnostic::{Diagnostic, Span};
use pipeline::config::{self, Colors, Config, Folders};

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
    /// The standard settings, until the model loads the user's.
    pub fn new(folders: Folders) -> Self {
        let detected_depth = Depth::detect();
        Self { folders, config: Config::default(), mistake: None, detected_depth, read: Vec::new() }
    }

    /// The colours to draw in.
    pub fn depth(&self) -> Depth {
        match self.config.colors {
            Colors::Auto => self.detected_depth,
            Colors::None => Depth::None,
            Colors::Ansi16 => Depth::Ansi16,
            Colors::Ansi256 => Depth::Ansi256,
            Colors::True => Depth::True,
        }
    }

    /// The files that the settings come from, whether or not they exist.
    pub fn files(&self) -> [PathBuf; 2] {
        let theme = Theme::path(theme_name(&self.config), &self.folders.themes());
        [self.folders.config_path(), theme]
    }

    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        let limit = config::MAX_BYTES.max(theme::MAX_BYTES);
        self.files().iter().map(|path| read_file(path, limit).ok()).collect()
    }

    fn theme_of(&self, config: &Config) -> Result<Theme, Box<Diagnostic>> {
        Theme::load(theme_name(config), &self.folders.themes()).map_err(|error| {
            let named_at = config.theme.as_ref().map(|(_, span)| span.clone());
            let span = named_at.unwrap_or_else(|| Span::file(self.folders.config_path()));
            config::mistake(format!("{error:#}"), span).into()
        })
    }
}

fn theme_name(config: &Config) -> &str {
    config.theme.as_ref().map_or(theme::DEFAULT, |(name, _)| name)
}

impl Model {
    /// Reads the configuration if it has changed. With a mistake in it, the old settings stay.
    pub(super) fn load_settings(&mut self) {
        if self.settings.read == self.settings.contents() && self.settings.mistake.is_none() {
            return;
        }
        self.settings.mistake = self.apply_config().err().map(|mistake| *mistake);
        debug!(
            theme = theme_name(&self.settings.config),
            colours = ?self.settings.depth(),
            mistake = self.settings.mistake.as_ref().map(|it| &it.message),
            "loaded the settings"
        );
        self.settings.read = self.settings.contents();
        self.watch_open_files();
        self.gather_findings();
    }

    fn apply_config(&mut self) -> Result<(), Box<Diagnostic>> {
        let config = Config::load(&self.settings.folders.config_path())?;
        let theme = self.settings.theme_of(&config)?;
        // This is the last step that can fail, and the first that changes anything.
        self.commands.bind(&config.keys)?;
        if config.layout != self.settings.config.layout {
            self.panes.arrange(config.layout);
        }
        self.runs.set_paused(!config.launch_on_save);
        self.documents.all_mut().for_each(|open| open.buffer.tab_width = config.tab_width);
        // Remotes that came from a flag or from the picker stay.
        let remotes = &mut self.runs.request.run.remotes;
        if *remotes == self.settings.config.remotes && *remotes != config.remotes {
            remotes.clone_from(&config.remotes);
            self.runs.submit();
        }
        self.settings.config = config;
        self.set_theme(theme);
        Ok(())
    }

    /// With no colours, only the default theme still shows a selection.
    pub fn set_theme(&mut self, theme: Theme) {
        let plain = self.settings.depth() == Depth::None;
        self.theme = Rc::new(if plain { Theme::built_in(theme::DEFAULT) } else { theme });
    }
}
