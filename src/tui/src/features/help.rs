//! The palette and the help page: two views of the table of commands.

use ratatui::text::Line;

use crate::kit::popups::Choice;
use crate::model::{
    Action, Command, CommandInfo, Commands, Dialog, Effect, Feature, Model, Picker, Scope, Slot,
};

/// The commands that find other commands, and that leave.
#[derive(Default)]
pub struct Help;

impl Feature for Help {
    const TITLE: &'static str = "The workbench";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("palette", ": ctrl-p", "Run any command by name, or go to a line by its number", |_, model| palette(model)).hint("commands"),
        Command::new("help", "? f1", "Show the keys", |_, model| help(model)).hint("help"),
        Command::new("suspend", "ctrl-z", "Go to the shell; `fg` comes back", |_, model| model.effects.push(Effect::Suspend)).past_popups(),
        Command::new("save-and-quit", "", "Save every file, and quit", |_, model| model.post(Action::SaveAllAndQuit)),
        Command::new("quit", "q ctrl-q ctrl-c", "Quit, asking first about unsaved edits", |_, model| model.post(Action::Quit)).past_popups().hint("quit"),
    ];
}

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

fn palette(model: &mut Model) {
    let choice = |command: &CommandInfo| {
        let key = model.commands.working_key(command.name, &model.panes).map(|key| key.to_string());
        let aliases = ALIASES.iter().find(|it| it.0 == command.name).map_or(&[][..], |it| it.1);
        let choice = Choice::new(command.name, command.summary, command.name);
        choice.with_key(key.unwrap_or_default()).with_aliases(aliases)
    };
    let active = model.commands.all().iter().filter(|command| command.is_active(&model.panes));
    let run = |model: &mut Model, name| model.post(Action::Run(name));
    let picker = Picker::new("Commands", active.map(choice), run);
    model.push(picker.with_numbers("go to line", Model::go_to_line));
}

fn help(model: &mut Model) {
    let keys = |command: &CommandInfo| keys_of(command, &model.commands).join(" ");
    let width = model.commands.all().iter().map(|command| keys(command).len()).max().unwrap_or(0);
    let mut body = [vec![Line::raw(INTRODUCTION), Line::default()], overview(model)].concat();
    let is_about_this_pane = |command: &CommandInfo| {
        !matches!(command.scope, Scope::Everywhere | Scope::Home(Slot::Source))
            && command.scope.is_active(&model.panes)
    };
    let mut groups: Vec<_> = model.commands.groups().collect();
    groups.sort_by_key(|group| !group.iter().any(is_about_this_pane));
    for group in groups {
        body.extend([Line::default(), model.theme.span("ui.header", group[0].group).into()]);
        body.extend(group.iter().map(|command| {
            let place = command.scope.name(&model.panes).map(|place| format!(" ({place})"));
            Line::from(vec![
                model.theme.span("ui.key", format!("{:width$}  ", keys(command))),
                model.theme.span("ui.text", command.summary),
                model.theme.span("ui.muted", place.unwrap_or_default()),
            ])
        }));
    }
    model.push(Dialog::new("Keys", body));
}

fn overview(model: &Model) -> Vec<Line<'static>> {
    let cell = |(name, words): (&str, &str)| {
        let key = model.commands.keys_of(name).next().map_or(":".into(), |key| key.to_string());
        [
            model.theme.span("ui.key", format!("{key:>6} ")),
            model.theme.span("ui.text", format!("{words:17}")),
        ]
    };
    OVERVIEW.iter().map(|row| row.map(cell).concat().into()).collect()
}

/// A command's keys, or failing any the way to it through the palette.
fn keys_of(command: &CommandInfo, commands: &Commands) -> Vec<String> {
    let keys: Vec<String> = commands.keys_of(command.name).map(|key| key.to_string()).collect();
    if keys.is_empty() { vec![format!(":{}", command.name)] } else { keys }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;
    use crate::testing::{Workbench, assert_are_commands};

    const MARKER: &str =
        "<!-- The rest is generated: WAVEBENCH_BLESS=1 cargo test --lib the_manual -->\n";

    #[test]
    fn the_lists_name_real_commands() {
        let overview = OVERVIEW.iter().flatten().map(|it| it.0);
        assert_are_commands(overview.chain(ALIASES.iter().map(|it| it.0)));
    }

    #[test]
    fn the_palette_takes_what_habit_types() {
        let mut bench = Workbench::sample("store");
        bench.keys(":3<enter>i// x<esc>:w<enter>");
        assert!(bench.file("k.s").lines().nth(2).unwrap().contains("// x"));
    }

    #[test]
    fn the_manual_lists_every_key() {
        let bench = Workbench::open(&[]);
        let Model { commands, panes, .. } = &bench.app.model;
        let mut tables = String::new();
        for group in commands.groups() {
            let heading = "| Keys | Command | Where | What it does |\n|---|---|---|---|";
            writeln!(tables, "\n### {}\n\n{heading}", group[0].group).unwrap();
            for CommandInfo { name, summary, scope, .. } in group {
                let keys = commands.keys_of(name).map(|key| format!("`{key}`").replace('|', "\\|"));
                let keys = keys.collect::<Vec<_>>().join(" ");
                let place = scope.name(panes).unwrap_or("");
                writeln!(tables, "| {keys} | `{name}` | {place} | {summary} |").unwrap();
            }
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/keys.md");
        let page = std::fs::read_to_string(path).unwrap();
        let (prose, listed) = page.split_once(MARKER).unwrap();
        if std::env::var_os("WAVEBENCH_BLESS").is_some() {
            return std::fs::write(path, [prose, MARKER, &tables].concat()).unwrap();
        }
        assert!(listed == tables, "docs/reference/keys.md is out of date: {MARKER}");
    }
}
