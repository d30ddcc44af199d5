//! Typing, saving, and never losing edits.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crossterm::event::{Event, MouseButton, MouseEventKind};

use crate::model::Effect;
use crate::testing::Workbench;

fn open(text: &str) -> Workbench {
    Workbench::open(&[("k.s", text)])
}

/// Checks what is on disk after these keys and a save.
#[track_caller]
fn check(before: &str, keys: &str, after: &str) {
    assert_eq!(open(before).keys(keys).keys("<ctrl-s>").file("k.s"), after);
}

#[test]
fn keys_edit_the_file() {
    check("; a\r\n", "i<end><enter>; q?<esc>", "; a\r\n; q?\r\n");
    check("; a\n; b\n", "<ctrl-x><down><ctrl-v>", "; b\n; a\n");
    check("; one two\n", "/two<enter>i2<ctrl-z><ctrl-y>", "; one 2\n");
    check("; a\n; b\n; c\n", "g3<enter>i<shift-up><backspace>", "; a\n; c\n");
    check("; x\n; x\n; x\n", "/x<enter>nnNiy", "; x\n; y\n; x\n");
}

#[test]
fn escape_and_a_key_that_arrive_together_are_both_taken() {
    assert_eq!(open("; a\n").keys("i;<alt-w>").file("k.s"), ";; a\n");
}

#[test]
fn letters_do_not_type_until_asked() {
    open("; a\n").keys("~").shows("`~` does nothing; i starts typing").lacks("unsaved");
}

#[test]
fn the_mouse_selects_and_copying_reaches_the_terminal() {
    let mut bench = open("; 中文 one two\n");
    bench.mouse(MouseEventKind::Down(MouseButton::Left), "one");
    bench.mouse(MouseEventKind::Drag(MouseButton::Left), " two").keys("<ctrl-c>");
    assert_eq!(bench.app.model.effects, [Effect::Copy(b"one".into())]);
    bench.event(Event::Paste("1\r; 2".into())).keys("w");
    assert_eq!(bench.file("k.s"), "; 中文 1\n; 2 two\n");
}

#[test]
fn an_outside_change_never_destroys_edits() {
    let mut bench = open("; first\n");
    bench.save_outside("k.s", "; second\n").shows("; second").keys("i; mine<enter>");
    bench.save_outside("k.s", "; third\n").shows("; mine").shows("changed on disk");
    assert_eq!(bench.keys("<ctrl-s>").shows("overwrite it").file("k.s"), "; third\n");
    bench.keys("r").shows("; third").lacks("; mine").keys("<ctrl-z><ctrl-s>");
    assert_eq!(bench.file("k.s"), "; mine\n; second\n");
}

#[test]
fn quitting_asks_about_every_unsaved_file() {
    let mut bench = Workbench::kernel("; k\n", "# launch\n");
    bench.keys("i;<ctrl-o><enter>#<ctrl-q>").shows("k.launch.yaml and k.s");
    assert_eq!(bench.keys("<esc>").app.model.effects, []);
    assert_eq!(bench.keys("<ctrl-q>s").app.model.effects, [Effect::Quit]);
    assert_eq!([bench.file("k.s"), bench.file("k.launch.yaml")], [";; k\n", "## launch\n"]);
}

#[test]
fn a_failed_save_is_a_message_and_stops_the_quit() {
    let mut bench = open("; k\n");
    fs::set_permissions(bench.path("k.s"), Permissions::from_mode(0o444)).unwrap();
    bench.keys("i;<ctrl-q>s").shows("cannot save k.s: the file is read-only").shows(";; k");
    assert_eq!(bench.app.model.effects, []);
}

#[test]
fn edits_outlive_a_crash_but_not_a_discard() {
    let mut bench = open("; k\n");
    bench.keys("i; precious<enter>");
    let mut bench = bench.restart();
    bench.shows("restore them").keys("r").shows("; precious").keys("qd");
    bench.restart().lacks("restore them").lacks("; precious");
}

#[test]
fn the_other_editor_opens_at_the_cursor_and_sees_the_edits() {
    let mut bench = open("; a\n; b\n");
    bench.keys("ji;<ctrl-e>s");
    assert_eq!(bench.app.model.effects, [Effect::Edit(bench.path("k.s"), 2)]);
    assert_eq!(bench.file("k.s"), "; a\n;; b\n");
}

#[test]
fn restored_edits_do_not_replace_a_newer_file_without_a_question() {
    let mut bench = open("; first\n");
    bench.keys("i; mine<enter>");
    let mut bench = bench.restart();
    assert_eq!(bench.keys("rw").file("k.s"), "; mine\n; first\n");

    bench.keys("1g1<enter>i; more<enter>");
    fs::write(bench.path("k.s"), "; newer\n").unwrap();
    // The question outlives a second crash, too.
    let mut bench = bench.restart();
    bench.keys("r").shows("changed on disk");
    let mut bench = bench.restart();
    assert_eq!(bench.keys("rw").shows("k.s has changed on disk").file("k.s"), "; newer\n");
    assert_eq!(bench.keys("o").file("k.s"), "; more\n; mine\n; first\n");
}

#[test]
fn a_copy_that_does_not_name_its_base_opens_and_asks() {
    let mut bench = open("; first\n");
    bench.keys("i; mine<enter>").app.model.keep_unsaved();
    let copy = fs::read_dir(bench.path("state/unsaved")).unwrap().next().unwrap().unwrap();
    let name = copy.file_name().into_string().unwrap();
    let old_name = format!("{}-k.s", name.split('.').next().unwrap());
    fs::copy(copy.path(), copy.path().with_file_name(old_name)).unwrap();
    bench.keys("<ctrl-q>d");
    let mut bench = bench.restart();
    bench.keys("r").shows("; mine").keys("w").shows("may have changed on disk");
    assert_eq!(bench.file("k.s"), "; first\n");
}

#[test]
fn edits_that_cannot_be_restored_are_kept() {
    let mut bench = open("; first\n");
    bench.keys("i; mine<enter>");
    fs::write(bench.path("k.s"), b"\0").unwrap();
    let mut bench = bench.restart();
    bench.keys("r").shows("the edits stay in");
    fs::write(bench.path("k.s"), "; first\n").unwrap();
    bench.restart().keys("r").shows("; mine");
}
