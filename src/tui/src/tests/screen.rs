//! Layouts, colours and the popups that list commands.

use ratatui::style::{Color, Modifier};

use super::BROKEN;
use crate::model::Effect;
use crate::testing::Workbench;

/// The numbers of the panes on screen, a string for each row that has titles.
fn titles(bench: &mut Workbench) -> Vec<String> {
    let digits = |row: &str| -> String {
        // A pane that is down to its title has no corner.
        let row = row.replace("─ 2 ", "┌ 2 ").replace("─ 4 ", "┌ 4 ");
        row.split(['┌', '┏']).skip(1).filter_map(|title| title.chars().nth(1)).collect()
    };
    bench.screen().lines().map(digits).filter(|row| !row.is_empty()).collect()
}

#[test]
fn panes_rearrange_with_the_window() {
    let mut bench = Workbench::open(&[("k.s", BROKEN)]);
    assert_eq!(titles(bench.resize(200, 50)), ["1234"]);
    assert_eq!(titles(bench.keys("2Z")), ["134"]);
    assert_eq!(titles(bench.keys("2z")), ["2"]);
    assert_eq!(titles(bench.keys("z1").resize(120, 40)), ["12", "3", "4"]);
    assert_eq!(titles(bench.resize(80, 24)), ["12", "4", "3"]);
    assert_eq!(titles(bench.resize(50, 24)), ["1", "3"]);
    assert_eq!(titles(bench.keys("4")), ["4"]);
}

#[test]
fn a_pane_with_little_to_say_leaves_its_rows_to_the_others() {
    let mut bench = Workbench::sample("store");
    let source_rows = |bench: &mut Workbench| {
        bench.screen().lines().position(|row| row.contains("3 Diagnostics")).unwrap()
    };
    let roomy = source_rows(bench.resize(80, 24));
    assert!(source_rows(bench.save_outside("k.s", BROKEN)) + 4 < roomy);
    bench.keys("2Z").shows("2 folded");
}

#[test]
fn every_size_draws() {
    let mut bench = Workbench::sample("bug_hunt");
    for keys in ["", "x", "<esc>:", "<esc>/中中中", "<esc><ctrl-a>", "4v"] {
        bench.keys(keys);
        for width in [0, 1, 2, 3, 5, 8, 13, 70] {
            for height in [0, 1, 2, 3, 4, 5, 7, 14] {
                assert_eq!(
                    bench.resize(width, height).screen().lines().count(),
                    usize::from(height)
                );
            }
        }
    }
}

#[test]
fn the_palette_runs_commands_and_help_lists_their_keys() {
    let mut bench = Workbench::open(&[("k.s", BROKEN)]);
    bench
        .keys("?")
        .shows("↑↓ scroll")
        .shows("T target")
        .shows("Apply the finding's fix")
        .keys("<esc>:zoo<enter>")
        .shows("zoomed");
}

#[test]
fn a_short_hint_bar_keeps_what_matters_now() {
    let mut bench = Workbench::open(&[("k.s", BROKEN)]);
    bench.resize(200, 24).shows("p pause").shows("T target");
    bench.resize(60, 24).lacks("r launch").shows("x explain").shows("? help  q quit");
}

#[test]
fn control_characters_are_drawn_as_pictures() {
    let mut bench = Workbench::open(&[("k\x1b[2J.s", ".error \"\x1b]0;x\x07\" ; \u{202e}\n")]);
    let screen = bench.shows("k␛[2J.s").shows("␛]0;x␇").screen();
    assert!(!screen.contains(['\x1b', '\x07', '\u{202e}']));
}

#[test]
fn no_colour_still_shows_the_selection() {
    let files = [("k.s", BROKEN), ("config/config.yaml", "{theme: dark, colors: none}")];
    let cells = Workbench::open(&files).keys("<shift-end>").cells().content;
    assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    let reversed = cells.iter().filter(|cell| cell.modifier.contains(Modifier::REVERSED));
    assert_eq!(reversed.map(|cell| cell.symbol()).collect::<String>(), ".text");
}

#[test]
fn with_no_file_it_offers_samples_and_a_new_kernel() {
    assert_eq!(Workbench::open(&[]).keys("<esc>").app.model.effects, [Effect::Quit]);
    Workbench::open(&[]).keys("store<enter>").shows("1 store.s").shows(" 15:3 ");

    Workbench::sample("saxpy").keys("d").shows("Stepper").keys("Ostore<enter>").lacks("Stepper");

    let mut bench = Workbench::open(&[]);
    let path = bench.path("mine.s").display().to_string();
    bench.keys(&format!("new<enter>'{path}' y:ptr:f32 n:u33<enter>")).shows("u33");
    bench.keys("<backspace>2<enter>").shows("1 mine.s");
    bench.keys("Oother<enter>nowhere.s<enter>").shows("cannot open nowhere.s");
    bench.keys(&format!("<ctrl-u>{path}<enter>")).lacks("The path of the file");
    assert!(bench.file("mine.launch.yaml").contains("name: y"));
}
