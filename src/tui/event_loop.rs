//! The one loop. It sleeps until there is an action, and draws once for all that are waiting.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::app::{Action, App, Effect};
use super::terminal::Terminal;
use super::{external, files, job_control, screen};

/// A flood of actions still gets a frame this often.
const LONGEST_BATCH: Duration = Duration::from_millis(30);

/// The terminal and the sources of actions.
pub struct EventLoop {
    terminal: Terminal,
    actions: Receiver<Action>,
    /// Set while `$EDITOR` has the terminal, when ctrl-c is meant for it.
    lent: Arc<AtomicBool>,
}

impl EventLoop {
    /// Takes over the terminal and the signals that would leave it in disarray.
    pub fn new(sender: &Sender<Action>, actions: Receiver<Action>) -> io::Result<Self> {
        let lent = Arc::new(AtomicBool::new(false));
        let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ])?;
        let for_signals = sender.clone();
        let is_lent = lent.clone();
        thread::spawn(move || forward(signals, &for_signals, &is_lent));
        Ok(Self { terminal: Terminal::borrow(sender.clone())?, actions, lent })
    }

    /// Runs until the user quits or a signal comes, and returns that signal.
    pub fn run(mut self, app: &mut App) -> io::Result<Option<i32>> {
        loop {
            self.terminal.draw(app.settings.config.mouse, app.is_editing(), |frame| {
                if let Some(cursor) = screen::draw(app, frame.buffer_mut()) {
                    frame.set_cursor_position(cursor);
                }
            })?;
            let mut next = Some(match app.next_tick() {
                Some(due) => self.actions.recv_deadline(due).unwrap_or(Action::Tick),
                None => self.actions.recv().unwrap_or(Action::Tick),
            });
            let started = Instant::now();
            while let Some(action) = next {
                app.update(action);
                for effect in std::mem::take(&mut app.effects) {
                    if let ControlFlow::Break(signal) = self.perform(effect, app)? {
                        return Ok(signal);
                    }
                }
                next = (started.elapsed() < LONGEST_BATCH)
                    .then(|| self.actions.try_recv().ok())
                    .flatten();
            }
        }
    }

    fn perform(&mut self, effect: Effect, app: &mut App) -> io::Result<ControlFlow<Option<i32>>> {
        match effect {
            Effect::Quit => return Ok(ControlFlow::Break(None)),
            Effect::Die(signal) => return Ok(ControlFlow::Break(Some(signal))),
            Effect::Repaint => self.terminal.repaint()?,
            Effect::Copy(bytes) => self.terminal.copy(&bytes)?,
            Effect::Suspend => {
                app.keep_unsaved();
                self.terminal.lend(job_control::suspend)?;
            }
            Effect::Edit(path, line) => {
                app.keep_unsaved();
                self.lent.store(true, Ordering::SeqCst);
                let edited =
                    self.terminal.lend(|| job_control::stoppable(|| external::edit(&path, line)));
                self.lent.store(false, Ordering::SeqCst);
                files::refresh(app);
                app.runs.saved();
                edited?.unwrap_or_else(|error| app.complain(format!("{error:#}")));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn forward(mut signals: Signals, actions: &Sender<Action>, lent: &AtomicBool) {
    for signal in signals.forever() {
        match signal {
            SIGINT | SIGQUIT if lent.load(Ordering::SeqCst) => {}
            // Once this is caught, a write past the limit on file size fails as on a full disk.
            SIGXFSZ => {}
            _ => drop(actions.send(Action::Signal(signal))),
        }
    }
}

#[cfg(test)]
#[path = "../../tests/suite/pty.rs"]
mod pty;

#[cfg(test)]
mod tests {
    use std::env;
    use std::process::Command;

    use super::pty::Pty;
    use super::*;
    use crate::tui::Folders;
    use pipeline::Request;

    /// Nothing makes the real binary panic, so this test runs itself again in a terminal.
    #[test]
    fn a_panic_prints_on_a_restored_terminal() {
        const INSIDE: &str = "WAVEBENCH_TEST_IN_A_TERMINAL";
        if env::var_os(INSIDE).is_some() {
            let (sender, actions) = crossbeam_channel::unbounded();
            let folders = Folders { config: "config".into(), state: "state".into() };
            let mut app = App::new(Request::default(), folders, sender.clone());
            sender.send(Action::Call(Box::new(|_| panic!("a planted bug")))).unwrap();
            EventLoop::new(&sender, actions).unwrap().run(&mut app).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["a_panic_prints_on_a_restored_terminal", "--nocapture"]);
        command.current_dir(&folder).env(INSIDE, "1").env("RUST_BACKTRACE", "0");
        let mut pty = Pty::spawn(&command, 100, 40);
        assert!(!pty.finish().success());
        assert!(String::from_utf8_lossy(&pty.transcript).contains("Open a kernel"));
        pty.wait_for("a planted bug").assert_restored();
    }
}
