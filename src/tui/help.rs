//! The palette, the help page and the hint bar: three views of the table of commands.

use ratatui::text::Line;

use super::app::{App, Effect};
use super::command::{Command, Scope};
use super::features::{self, FEATURES, Feature};
use super::keymap::Keymap;
use super::layers::{Choice, Dialog, Picker};
use super::panes::source;
use super::{editing, files};

/// Finding commands, and leaving.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "The workbench",
    commands: &[
        Command::new("palette", ": ctrl-p", "Run any command by name, or go to a line by its number", palette).hint("commands"),
        Command::new("help", "? f1", "Show the keys", help).hint("help"),
        Command::new("suspend", "ctrl-z", "Go to the shell; `fg` comes back", |app| app.effects.push(Effect::Suspend)),
        Command::new("save-and-quit", "", "Save every file, and quit", files::save_all_and_quit),
        Command::new("quit", "q ctrl-q ctrl-c", "Quit, asking first about unsaved edits", files::quit).hint("quit"),
    ],
    ..Feature::NONE
};

/// When the bar is short, these hints go first and in this order. Then the others go, last first.
#[rustfmt::skip]
const SPARE_HINTS: &[&str] = &[
    "choose-target", "choose-launch", "choose-kernel", "choose-device", "pause", "zoom", "listing",
    "resources", "next-pane", "hex", "history", "profile", "open", "palette",
    "set-argument", "launch", "external-editor", "stepper",
];
/// The ways out, which go only when nothing else is left.
const KEPT_HINTS: &[&str] = &["close-view", "quit", "help"];

/// What habit types into the palette for some commands.
const ALIASES: &[(&str, &[&str])] = &[
    ("save", &["w", "write"]),
    ("quit", &["q", "q!", "exit"]),
    ("save-and-quit", &["wq", "x"]),
    ("launch", &["run"]),
];

/// The main commands, which open the help page.
#[rustfmt::skip]
const OVERVIEW: &[[(&str, &str); 3]] = &[
    [("edit", "start typing"), ("save", "save"), ("external-editor", "$EDITOR")],
    [("launch", "launch"), ("cancel", "cancel"), ("pause", "pause launching")],
    [("set-argument", "scalars and grid"), ("choose-launch", "which launch"), ("open", "launch file")],
    [("choose-kernel", "kernel"), ("choose-target", "target"), ("choose-device", "device")],
    [("next-finding", "next finding"), ("fix", "apply its fix"), ("explain", "explain it")],
    [("next-mismatch", "next mismatch"), ("heat-map", "heat map"), ("trace", "trace an element")],
    [("stepper", "step both ways"), ("breakpoint", "breakpoint"), ("instruction", "instruction help")],
    [("profile", "profile"), ("resources", "occupancy"), ("listing", "listing")],
    [("history", "history"), ("sweep", "sweep"), ("bench", "time on a GPU")],
    [("next-pane", "next pane"), ("zoom", "zoom"), ("palette", "any command")],
];

const INTRODUCTION: &str = "Every save, here or in another editor, builds, checks and launches. \
    Letters are commands until you start typing in the source; keys with ctrl work throughout.";

/// The keys that matter now, each with its word, as many as fit in `width` with three blanks each.
/// Those of the focused view come first.
pub fn hints(app: &App, width: usize) -> Vec<(String, String)> {
    let hint = |command: &Command| {
        let (word, scope) = command.hint.filter(|(_, scope)| scope.is_active(app))?;
        let key = app.keymap.working_key(command.name, app)?;
        Some((scope.min(command.scope), command.name, key.to_string(), word))
    };
    let mut hints: Vec<_> = features::commands().filter_map(hint).collect();
    hints.sort_by_key(|hint| hint.0);
    let others = hints.iter().rev().map(|hint| hint.1).filter(|name| !KEPT_HINTS.contains(name));
    for name in [SPARE_HINTS, &others.collect::<Vec<_>>(), KEPT_HINTS].concat() {
        if hints.iter().map(|hint| hint.2.len() + hint.3.len() + 3).sum::<usize>() > width {
            hints.retain(|hint| hint.1 != name);
        }
    }
    hints.into_iter().map(|(.., key, word)| (key, word.to_owned())).collect()
}

fn palette(app: &mut App) {
    let choice = |command: &'static Command| {
        let key = app.keymap.working_key(command.name, app).map(|key| key.to_string());
        let aliases = ALIASES.iter().find(|it| it.0 == command.name).map_or(&[][..], |it| it.1);
        let choice = Choice::new(command.name, command.summary, command);
        choice.with_key(key.unwrap_or_default()).with_aliases(aliases)
    };
    let active = features::commands().filter(|command| command.is_active(app));
    let picker = Picker::new("Commands", active.map(choice), |app, command| (command.run)(app));
    app.push(picker.with_numbers("go to line", editing::show_line));
}

fn help(app: &mut App) {
    let keys = |command: &Command| keys_of(command, &app.keymap).join(" ");
    let width = features::commands().map(|command| keys(command).len()).max().unwrap_or(0);
    let mut body = [vec![Line::raw(INTRODUCTION), Line::default()], overview(app)].concat();
    let is_about_this_view = |command: &Command| {
        !matches!(command.scope, Scope::Everywhere | Scope::View(source::NAME))
            && command.scope.is_active(app)
    };
    let mut groups: Vec<_> = FEATURES.iter().filter(|it| !it.commands.is_empty()).collect();
    groups.sort_by_key(|feature| !feature.commands.iter().any(is_about_this_view));
    for feature in groups {
        body.extend([Line::default(), app.theme.span("ui.header", feature.title).into()]);
        body.extend(feature.commands.iter().map(|command| {
            let place = place_of(command).map(|place| format!(" ({place})")).unwrap_or_default();
            Line::from(vec![
                app.theme.span("ui.key", format!("{:width$}  ", keys(command))),
                app.theme.span("ui.text", command.summary),
                app.theme.span("ui.muted", place),
            ])
        }));
    }
    app.push(Dialog::new("Keys", body));
}

fn overview(app: &App) -> Vec<Line<'static>> {
    let cell = |(name, words): (&str, &str)| {
        let key = app.keymap.keys_of(name).next().map_or(":".into(), |key| key.to_string());
        [
            app.theme.span("ui.key", format!("{key:>6} ")),
            app.theme.span("ui.text", format!("{words:17}")),
        ]
    };
    OVERVIEW.iter().map(|row| row.map(cell).concat().into()).collect()
}

/// A command's keys, or failing any the way to it through the palette.
fn keys_of(command: &Command, keymap: &Keymap) -> Vec<String> {
    let keys: Vec<String> = keymap.keys_of(command.name).map(|key| key.to_string()).collect();
    if keys.is_empty() { vec![format!(":{}", command.name)] } else { keys }
}

fn place_of(command: &Command) -> Option<&'static str> {
    match command.scope {
        Scope::Editing => Some("typing"),
        Scope::View(name) | Scope::Open(name) => Some(name),
        Scope::Everywhere => None,
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    const MARKER: &str =
        "<!-- The rest is generated: WAVEBENCH_BLESS=1 cargo test --lib the_manual -->\n";

    #[test]
    fn the_lists_name_real_commands() {
        let overview = OVERVIEW.iter().flatten().map(|(name, _)| name);
        for name in
            overview.chain(ALIASES.iter().map(|it| &it.0)).chain(SPARE_HINTS).chain(KEPT_HINTS)
        {
            assert!(features::command(name).is_some(), "{name}");
        }
    }

    #[test]
    fn the_palette_takes_what_habit_types() {
        let mut bench = crate::tui::testing::Workbench::sample("store");
        bench.keys(":3<enter>i// x<esc>:w<enter>");
        assert!(bench.file("k.s").lines().nth(2).unwrap().contains("// x"));
    }

    #[test]
    fn the_manual_lists_every_key() {
        let keymap = Keymap::new(&[]);
        let mut tables = String::new();
        for feature in FEATURES.iter().filter(|feature| !feature.commands.is_empty()) {
            let heading = "| Keys | Command | Where | What it does |\n|---|---|---|---|";
            writeln!(tables, "\n### {}\n\n{heading}", feature.title).unwrap();
            for command @ Command { name, summary, .. } in feature.commands {
                let keys = keymap.keys_of(name).map(|key| format!("`{key}`").replace('|', "\\|"));
                let keys = keys.collect::<Vec<_>>().join(" ");
                let place = place_of(command).unwrap_or("");
                writeln!(tables, "| {keys} | `{name}` | {place} | {summary} |").unwrap();
            }
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/keys.md");
        let page = std::fs::read_to_string(path).unwrap();
        let (prose, listed) = page.split_once(MARKER).unwrap();
        if std::env::var_os("WAVEBENCH_BLESS").is_some() {
            return std::fs::write(path, [prose, MARKER, &tables].concat()).unwrap();
        }
        assert!(listed == tables, "docs/reference/keys.md is out of date: {MARKER}");
    }
}
