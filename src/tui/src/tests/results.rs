//! Buffers as tables and as heat maps, and the way to a wrong element.

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::style::Color;

use crate::kit::theme::Depth;
use crate::samples::SAMPLES;
use crate::testing::Workbench;

/// A sample with one piece of its source or of its launch file changed.
fn changed(name: &str, old: &str, new: &str) -> Workbench {
    let sample = SAMPLES.iter().find(|sample| sample.name == name).unwrap();
    assert!(sample.source.contains(old) || sample.launch.contains(old));
    Workbench::kernel(&sample.source.replace(old, new), &sample.launch.replace(old, new))
}

/// The results pane from the buffers' names down, which leaves out the time.
fn buffer(bench: &mut Workbench) -> String {
    let pane = bench.pane();
    pane.lines().skip_while(|row| !row.contains('▸')).collect::<Vec<_>>().join("\n")
}

/// The lanes that hold rows 8 to 15 store to the rows of the other lanes' neighbours.
fn with_swapped_rows() -> Workbench {
    let find_row = "  v_lshl_add_u32 v1, v2, 6, v1";
    let swap = format!("  v_lshrrev_b32 v7, 1, v2\n  v_xor_b32 v2, v2, v7\n{find_row}");
    let mut bench = changed("mfma_tile", find_row, &swap);
    bench.resize(60, 30).keys("4");
    bench
}

#[test]
fn a_map_of_errors_shows_which_rows_are_wrong() {
    insta::assert_snapshot!(buffer(&mut with_swapped_rows()));
}

#[test]
fn a_map_of_values_shows_a_buffers_pattern() {
    let mut bench =
        changed("mfma_tile", "[16, 32], fill: random", "[16, 32], fill: 'i % 32 * (i / 32)'");
    insta::assert_snapshot!(buffer(bench.resize(40, 22).keys("4.")));
}

#[test]
fn one_wrong_element_survives_shrinking() {
    let mut bench = changed("saxpy", "+ y[i]\"", "+ y[i] + (if i == 777 { 1 } else { 0 })\"");
    insta::assert_snapshot!(buffer(bench.resize(40, 20).keys("v1").keys("4<ctrl-home>")));
    bench.keys("m").shows("✗ y[777]");
}

#[test]
fn with_colours_a_cell_holds_two_rows() {
    let mut bench = with_swapped_rows();
    bench.app.model.settings.detected_depth = Depth::True;
    let cells = bench.resize(24, 30).cells().content;
    let pixels = cells.iter().filter(|cell| cell.symbol() == "▀").flat_map(|it| [it.fg, it.bg]);
    let is_red = |colour: &Color| matches!(colour, Color::Rgb(200.., _, ..100));
    // One cell is the cursor's, and the legend has four swatches.
    assert_eq!(pixels.filter(is_red).count(), 8 * 16 + 2 * (4 - 1));
}

#[test]
fn keys_go_round_the_wrong_elements() {
    let mut bench = with_swapped_rows();
    let mut after = |keys| bench.keys(keys).app.model.selection.element;
    assert_eq!([after(""), after("m"), after("MM"), after("m")], [128, 129, 255, 128]);
    assert_eq!(after("1m"), 128);
    assert_eq!([after("kl"), after("m"), after("gc[2, 3]<enter>")], [113, 128, 35]);
    bench.keys("g16 0<enter>").shows("no such element").keys("<esc>");
    bench.mouse(MouseEventKind::Down(MouseButton::Left), "··").shows("c[0, 0]");
}

#[test]
fn a_new_scalar_relaunches_and_marks_what_changed() {
    let mut bench = Workbench::sample("store");
    bench.resize(60, 16).keys("4avalue<enter>8<enter>").shows("value=8.0*").shows("✗ mismatch");
    insta::assert_snapshot!(buffer(&mut bench));
    bench.keys("#").shows("0x41000000").keys("#areset<enter>").shows("~ out[0]").lacks("mismatch");
    bench.keys("r").lacks("~ out[0]").keys("}").shows("7.5");
}

#[test]
fn elements_that_were_never_stored_say_so() {
    changed("store", "count: 1, expect: 6.0", "count: 2").shows("?1").shows("? out[1]  unwritten");
}

#[test]
fn a_verdict_comes_with_its_grounds() {
    let mut bench = Workbench::sample("saxpy");
    bench.shows("y: largest error").shows("tolerance").shows("] written  x").lacks("x written");
    let mut bench = changed("store", ", expect: 6.0", "");
    let why = bench.app.model.shown_launch().unwrap().why_unchecked.clone();
    bench
        .resize(200, 40)
        .keys("4z")
        .shows("○ unchecked")
        .shows(&why.unwrap())
        .lacks("largest error");
}
