//! The workbench in a pseudo-terminal: the loop from a save to its result, and every way out.

use std::fs;
use std::process::Command;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::pty::{Pty, eventually};
use crate::support::{BINARY, Project, fixture, line_of};

const CTRL_C: &str = "\x03";
const CTRL_L: &str = "\x0c";
const CTRL_Q: &str = "\x11";
const CTRL_S: &str = "\x13";
const CTRL_Z: &str = "\x1a";
/// Doubled, so that the next key cannot be read as part of a sequence.
const ESCAPE: &str = "\x1b\x1b";
const CONFIG: &str = ".home/XDG_CONFIG_HOME/wavebench/config.yaml";

/// A project with the smallest sample, which stores 6.0, and a temporary folder of its own.
fn project() -> Project {
    let project =
        Project::with_kernel(&fixture("samples/store.s"), &fixture("samples/store.launch.yaml"));
    fs::create_dir(project.path("tmp")).unwrap();
    project
}

/// Runs a shell script in which `"$0"` is wavebench, until the workbench shows a verdict.
fn start(project: &Project, script: &str) -> Pty {
    let mut command = Command::new("sh");
    command.args(["-c", script, BINARY]).current_dir(project.path(""));
    command.envs(project.environment()).env("TMPDIR", project.path("tmp"));
    let mut pty = Pty::spawn(&command, 120, 40);
    pty.wait_for("✓ pass");
    pty
}

fn open(project: &Project) -> Pty {
    start(project, r#"exec "$0" k.s"#)
}

#[track_caller]
fn assert_nothing_is_left(pty: &Pty, project: &Project) {
    pty.wait_for_processes(0);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

/// The sample, storing a constant.
fn storing(value: &str) -> String {
    fixture("samples/store.s").replace("v_mov_b32 v1, s6", &format!("v_mov_b32 v1, {value}"))
}

/// Waits until the results pane has this as the first element.
#[track_caller]
fn wait_for_value(pty: &mut Pty, value: &str) {
    let has_it = |row: &str| {
        row.split_once("out[0]").is_some_and(|it| it.1.split_whitespace().next() == Some(value))
    };
    pty.wait_until(value, |screen| screen.contents().lines().any(has_it));
}

#[test]
fn a_rename_save_shows_its_error_on_its_line_and_then_the_new_value() {
    let project = project();
    let mut pty = open(&project);
    wait_for_value(&mut pty, "6.0");

    let broken = storing("s6 s7");
    let line = line_of(&broken, "s6 s7");
    project.save_by_rename("k.s", &broken);
    pty.wait_for(&format!("✗{line}   v_mov_b32 v1, s6 s7")).wait_for(&format!("k.s:{line}:17"));
    pty.wait_for("Results (stale)");

    project.save_by_rename("k.s", storing("2.25"));
    wait_for_value(&mut pty, "2.25");
    pty.wait_for("✗ mismatch");

    pty.send(format!("/2.25\ris6{CTRL_S}")).wait_for("✓ pass").send(CTRL_Q);
    assert!(pty.finish().success());
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), storing("s6"));
    pty.assert_restored();
    assert_nothing_is_left(&pty, &project);
}

#[test]
fn signals_restore_the_terminal_and_keep_unsaved_edits() {
    for (signal, name) in [("TERM", "Terminated"), ("INT", "Interrupt"), ("HUP", "Hangup")] {
        let project = project();
        let mut pty = open(&project);
        pty.send("i; precious\r").wait_for("; precious").signal(signal);
        assert_eq!(pty.finish().signal(), Some(name));
        pty.assert_restored();
        assert_nothing_is_left(&pty, &project);
        open(&project).wait_for("restore them").send("r").wait_for("; precious");
    }
}

#[test]
fn an_abort_restores_the_terminal_and_keeps_the_last_keystroke() {
    let project = project();
    let mut pty = start(&project, r#"ulimit -c 0; exec "$0" k.s"#);
    pty.send("i; precious\r").wait_for("; precious").signal("ABRT");
    assert!(pty.finish().signal().is_some_and(|name| name.starts_with("Abort")));
    pty.wait_for("wavebench aborted").assert_restored();
    open(&project).wait_for("restore them").send("r").wait_for("; precious");
}

#[test]
fn colour_follows_the_terminals_name() {
    for (variables, has_colour) in [("TERM=vte-256color", true), ("NO_COLOR=1", false)] {
        let project = project();
        let mut pty = start(&project, &format!(r#"{variables} exec "$0" k.s"#));
        pty.wait_until("the top line", |screen| screen.contents().starts_with(" ✓ pass"));
        let tick = pty.screen().cell(0, 1).unwrap().clone();
        assert_eq!(tick.fgcolor() != vt100::Color::Default, has_colour, "{variables}");
    }
}

#[test]
fn a_kill_leaves_no_worker_and_loses_no_edit() {
    let project = project();
    let mut pty = open(&project);
    pty.send("i; precious\r");
    let copies = project.path(".home/XDG_STATE_HOME/wavebench/unsaved");
    let is_copy = |file: fs::DirEntry| file.path().extension().is_some_and(|it| it == "s");
    eventually("a copy", || fs::read_dir(&copies).into_iter().flatten().flatten().any(is_copy));
    pty.signal("KILL");
    assert_nothing_is_left(&pty, &project);
    open(&project).wait_for("restore them");
}

#[test]
fn a_safety_copy_that_cannot_be_written_is_told_of() {
    let project = project();
    project.write(".home/XDG_STATE_HOME/wavebench/unsaved", "a file in the folder's place");
    open(&project).send("i; precious\r").wait_for("cannot keep a safety copy");
}

#[test]
fn it_ends_when_the_terminal_vanishes_even_in_an_endless_kernel() {
    // The second shell keeps the hangup signal from us.
    for script in [r#"exec "$0" k.s"#, r#"trap '' HUP; "$0" k.s; true"#] {
        let project = project();
        let mut pty = start(&project, &script.replace("k.s", "k.s --timeout 1000"));
        project.save_by_rename("k.s", storing("s6\n.Lagain: s_branch .Lagain"));
        pty.wait_for("running six").hang_up();
        assert_nothing_is_left(&pty, &project);
    }
}

#[test]
fn suspending_gives_the_terminal_to_the_shell_until_fg() {
    let project = project();
    let mut pty = start(&project, r#"set -m; "$0" k.s; echo in the shell; read line; fg"#);
    pty.send(CTRL_Z).wait_for("in the shell").assert_restored();
    project.save_by_rename("k.s", storing("4.0"));
    wait_for_value(pty.send("\r"), "4.0");
    assert!(pty.screen().alternate_screen() && pty.screen().bracketed_paste());
    assert!(pty.send("q").finish().success());
    pty.assert_restored();
}

#[test]
fn the_other_editor_gets_the_terminal_the_line_and_every_key() {
    let project = project();
    project.write("new.s", storing("4.0"));
    project.write("my editor", "echo editing $1 $2; read keys; [ $keys = qqq ] && cp new.s \"$3\"");
    let mut pty = start(&project, r#"EDITOR="sh 'my editor' -n" exec "$0" k.s"#);
    pty.send("g7\re").wait_for("editing -n +7").assert_restored();
    wait_for_value(pty.send("qqq\r"), "4.0");

    // Ctrl-C ends the editor, and not us.
    pty.send("e").wait_until("the editor", |it| it.contents().matches("editing").count() == 2);
    assert!(pty.send(CTRL_C).wait_for("ended with signal").send("q").finish().success());
    pty.assert_restored();
}

#[test]
fn a_full_disk_is_a_message_and_the_file_stays_whole() {
    let project = project();
    let mut pty = start(&project, r#"ulimit -f 64; exec "$0" k.s"#);
    pty.send(format!("\x1b[200~{}\x1b[201~w", "; a long paste\r".repeat(5000)));
    pty.wait_for("your edits are still here").wait_for("unsaved");
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), storing("s6"));
    assert!(pty.send("qd").finish().success());
    let names = fs::read_dir(project.path("")).unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with(".wavebench")).count(), 0);
}

#[test]
fn the_mouse_can_be_left_alone_and_copying_goes_through_the_terminal() {
    let project = project();
    let mut pty = open(&project);
    assert_ne!(pty.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    pty.send(":mouse\r").wait_for("the mouse is off");
    assert_eq!(pty.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    pty.send("/smallest\ry").wait_for("copied");
    assert!(String::from_utf8_lossy(&pty.transcript).contains("\x1b]52;c;c21hbGxlc3Q="));
}

#[test]
fn a_thousand_rapid_saves_end_on_the_last() {
    let project = project();
    let mut pty = open(&project);
    // The workbench, LLVM's worker and a linker that waits for the next save.
    let at_rest = 3;
    for save in 1..=1000 {
        project.save_by_rename("k.s", storing(&format!("{save}.5")));
        // Now and then a revision gets far enough to be cancelled, or to finish.
        pty.read(Duration::from_millis(if save % 20 == 0 { save / 20 } else { 0 }));
    }
    wait_for_value(&mut pty, "1000.5");
    pty.wait_for("v_mov_b32 v1, 1000.5").wait_for_processes(at_rest);
    assert!(pty.send("q").finish().success());
    assert_nothing_is_left(&pty, &project);
}

/// A key, a click or a paste. Nothing here can spell a path outside the project, or a command's name.
fn input() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => "[ -.0-9;-}中]",
        2 => "[\r\t\x7f\x01\x06\x07\x0f\x13\x14\x16\x17\x18\x19]",
        2 => Just(ESCAPE.to_owned()),
        3 => "\x1b\\[(1;[256])?[A-DFH]|\x1b\\[[356]~",
        1 => "\x1b\\[<(0|32|64|65);[1-9][0-9]?;[1-3]?[1-9]M",
        1 => "\x1b\\[200~[a-z\r\t\x07é]{0,9}\x1b\\[201~",
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_keys_at_random_sizes_do_no_harm(
        bursts in prop::collection::vec((0..120u16, 0..40u16, prop::collection::vec(input(), 8)), 50),
    ) {
        let project = project();
        // These would end it, leave it, or lead to a prompt that runs what is typed.
        project.write(CONFIG, "keys: {q: none, e: none, D: none, ctrl-c: none}");
        let mut pty = open(&project);
        for (columns, rows, keys) in bursts {
            let seen = pty.resize(columns, rows).transcript.len();
            pty.send(keys.concat()).send(CTRL_L);
            while !pty.transcript[seen..].windows(4).any(|bytes| bytes == b"\x1b[2J") {
                prop_assert!(pty.read(Duration::from_secs(120)), "{}", pty.screen().contents());
            }
        }
        prop_assert!(pty.send(format!("{CTRL_Q}d")).finish().success(), "{}", pty.screen().contents());
        prop_assert!(!String::from_utf8_lossy(&pty.transcript).contains("a bug in wavebench"));
        assert_nothing_is_left(&pty, &project);
    }
}
