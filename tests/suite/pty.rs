//! A program in a pseudo-terminal. Callers wait for what it shows, never for a clock.

#![allow(dead_code, clippy::unwrap_used)]

use std::fs;
use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A running program and its screen.
pub struct Pty {
    /// Gone once the terminal has hung up.
    master: Option<(Box<dyn MasterPty + Send>, JoinHandle<()>)>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    first_modes: String,
    /// Every byte that the program has written.
    pub transcript: Vec<u8>,
}

impl Pty {
    /// Starts a command in a 256-colour terminal of this size.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env("TERM", "xterm-256color");
        ["NO_COLOR", "COLORTERM", "VISUAL"].iter().for_each(|name| builder.env_remove(name));
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let first_modes = format!("{:?}", pair.master.get_termios());
        let child = pair.slave.spawn_command(builder).unwrap();

        let (sender, output) = channel();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let reader = thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                if sender.send(bytes[..count].to_vec()).is_err() {
                    break;
                }
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        Self {
            master: Some((pair.master, reader)),
            keyboard,
            child,
            output,
            parser,
            first_modes,
            transcript: Vec::new(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// Types bytes.
    pub fn send(&mut self, keys: impl AsRef<[u8]>) -> &mut Self {
        self.keyboard.write_all(keys.as_ref()).unwrap();
        self
    }

    /// Changes the window's size. The screen kept here stays as large as it was.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.master().resize(size(columns, rows)).unwrap();
        self
    }

    /// Sends a signal, named without its `SIG`.
    pub fn signal(&mut self, name: &str) -> &mut Self {
        let kill = format!("kill -{name} {}", self.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    /// Waits until the screen shows `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contents().contains(text))
    }

    /// Waits until the screen passes a test, which `what` names.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, test: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !test(self.screen()) {
            let read = self.read(deadline.saturating_duration_since(Instant::now()));
            assert!(read, "gave up waiting for `{what}` on\n{}", self.screen().contents());
        }
        self
    }

    /// Takes in the next output, if any comes in time.
    pub fn read(&mut self, patience: Duration) -> bool {
        let Ok(bytes) = self.output.recv_timeout(patience) else { return false };
        self.parser.process(&bytes);
        self.transcript.extend(bytes);
        true
    }

    /// Waits for the program to end, and for all its output.
    #[track_caller]
    pub fn finish(&mut self) -> ExitStatus {
        let started = Instant::now();
        while self.read(PATIENCE) {}
        assert!(started.elapsed() < PATIENCE, "still running:\n{}", self.screen().contents());
        self.child.wait().unwrap()
    }

    /// Takes the terminal away, as a closed window or a lost connection does.
    pub fn hang_up(&mut self) {
        // The reader holds the terminal open. It ends on finding that nobody listens to a redraw.
        self.output = channel().1;
        self.resize(77, 23).keyboard = Box::new(io::sink());
        self.master.take().unwrap().1.join().unwrap();
    }

    /// The ids of the live processes that the program has started, and its own.
    pub fn processes(&self) -> Vec<u32> {
        let in_session = |entry: io::Result<fs::DirEntry>| {
            let id: u32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
            let stat = stat(id)?;
            (stat[0] != "Z" && stat[3] == self.pid().to_string()).then_some(id)
        };
        fs::read_dir("/proc").unwrap().filter_map(in_session).collect()
    }

    /// Waits until no more than `count` such processes are left.
    #[track_caller]
    pub fn wait_for_processes(&self, count: usize) {
        eventually(&format!("at most {count} processes"), || self.processes().len() <= count);
    }

    fn master(&self) -> &dyn MasterPty {
        &*self.master.as_ref().unwrap().0
    }

    /// Fails unless the terminal is in every way as it was at the start.
    #[track_caller]
    pub fn assert_restored(&self) {
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(format!("{:?}", self.master().get_termios()), self.first_modes);
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}

/// Waits for something that shows on no screen.
#[track_caller]
pub fn eventually(what: &str, test: impl Fn() -> bool) {
    let started = Instant::now();
    while !test() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// The fields of a process's `/proc/ID/stat`, from its state on.
pub fn stat(id: u32) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}
