//! Findings in the gutter, in their pane and in their popup.

use ratatui::style::Modifier;

use super::BROKEN;
use crate::samples::SAMPLES;
use crate::testing::Workbench;

/// The smallest sample, without its wait.
fn without_wait() -> Workbench {
    let store = SAMPLES.iter().find(|sample| sample.name == "store").unwrap();
    let lines = store.source.split_inclusive('\n').filter(|line| !line.contains("s_waitcnt"));
    Workbench::kernel(&lines.collect::<String>(), store.launch)
}

#[test]
fn a_mark_stays_on_its_line_while_the_user_types() {
    let mut bench = Workbench::open(&[("k.s", BROKEN)]);
    bench.shows("✗ 3   v_mov_b33").keys("i<enter><enter>").shows("✗ 5   v_mov_b33");
    bench.keys("<esc>3<enter>").shows(" 5:3 ");
}

#[test]
fn enter_opens_the_included_file() {
    let mut bench = Workbench::open(&[("k.s", ".include \"a b.inc\"\n"), ("a b.inc", BROKEN)]);
    bench.shows("a b.inc:3").keys("3<enter>").shows("1 a b.inc").shows("✗ 3   v_mov_b33");
    bench.keys("o<enter>").shows("1 k.s");
}

#[test]
fn one_key_applies_a_fix_and_another_takes_it_back() {
    let mut bench = without_wait();
    let before = bench.file("k.s");
    bench.shows("missing-wait").keys("f").lacks("missing-wait");
    assert!(bench.file("k.s").contains("\n  s_waitcnt lgkmcnt(0)\n  v_mov_b32 v1, s6"));
    assert_eq!(bench.keys("uw").shows("missing-wait").file("k.s"), before);
}

#[test]
fn the_current_finding_shows_its_related_lines_and_its_fix() {
    let mut bench = without_wait();
    insta::assert_snapshot!(bench.keys("3z").pane());
    bench.keys("x").shows("+ s_waitcnt lgkmcnt(0)").keys("f").lacks("missing-wait");
}

#[test]
fn a_note_takes_the_place_of_a_long_comment_until_the_line_is_edited() {
    let source = BROKEN.replace("v0, 0", "v0, 0 ; a comment that leaves little room");
    let mut bench = Workbench::open(&[("k.s", &source)]);
    bench.shows("v0, 0  ◂ invalid instruction").keys("]i").shows("v0, 0 ; a comment");
}

#[test]
fn a_cause_comes_before_the_mismatch_that_follows_from_it() {
    let mut bench = Workbench::sample("bug_hunt");
    assert!(bench.shows("✗ mismatch").keys("f").file("k.s").contains("s_waitcnt vmcnt(0)"));
}

#[test]
fn the_word_at_fault_is_underlined() {
    let cells = Workbench::open(&[("k.s", BROKEN)]).cells().content;
    let underlined = cells.iter().filter(|cell| cell.modifier.contains(Modifier::UNDERLINED));
    assert_eq!(underlined.map(|cell| cell.symbol()).collect::<String>(), "v_mov_b33");
}

#[test]
fn the_popup_quotes_related_lines_and_explains_the_code() {
    let mut bench = without_wait();
    let code = pipeline::codes::all().find(|code| code.name == "missing-wait").unwrap();
    bench.keys("3zx").shows("s_load_dword s6, s[0:1], 0x8").shows(code.summary).keys("1");
    let buffer = &bench.app.model.documents.current.buffer;
    assert!(buffer.line(buffer.cursor_line()).contains("s_load_dword s6"));
}

#[test]
fn a_mistake_in_the_configuration_keeps_the_settings_from_before() {
    let config = "config/config.yaml";
    let mut bench = Workbench::open(&[("k.s", BROKEN), (config, "keys: {f2: zoom, z: none}\n")]);
    bench.keys("z").lacks("zoomed").save_outside(config, "mouse: true\ntheme: drak\n");
    bench.shows("config.yaml:2:8").shows("no theme `drak`").keys("<f2>").shows("zoomed");
    bench.save_outside(config, "").keys("z").lacks("zoomed").lacks("config.yaml");
}
