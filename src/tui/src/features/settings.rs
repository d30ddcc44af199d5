//! The commands that change a setting until the workbench ends.

use crate::kit::popups::Choice;
use crate::kit::theme::Theme;
use crate::model::{Command, Feature, Model, Picker};

/// The commands themselves. The settings are in the model.
#[derive(Default)]
pub struct Settings;

impl Feature for Settings {
    const TITLE: &'static str = "Settings";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("theme", "", "Choose a theme", |_, model| choose_theme(model)),
        Command::new("mouse", "", "Turn the mouse off, so that the terminal can select text, or on", |_, model| toggle_mouse(model)),
    ];
}

fn choose_theme(model: &mut Model) {
    let names = Theme::names(&model.settings.folders.themes());
    let choices = names.into_iter().map(|name| Choice::new(name.clone(), "", name));
    model.push(Picker::new("Theme", choices, |model, name: String| {
        match Theme::load(&name, &model.settings.folders.themes()) {
            Ok(theme) => {
                model.set_theme(theme);
                model.tell(format!(
                    "to keep it, put `theme: {name}` in config.yaml ({} opens it)",
                    model.key_for("open")
                ));
            }
            Err(error) => model.complain(format!("{error:#}")),
        }
    }));
}

fn toggle_mouse(model: &mut Model) {
    model.settings.config.mouse ^= true;
    model.tell(if model.settings.config.mouse { "the mouse is on" } else { "the mouse is off" });
}
