//! The one loop. It sleeps until there is a message, and draws once for all that are waiting.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use crossbeam_channel::{Receiver, Sender};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use signal_hook::iterator::Signals;
use tracing::debug;

use super::app::App;
use super::{abort, heap};
use crate::kit::message::Message;
use crate::kit::terminal::Terminal;
use crate::kit::{external, job_control};
use crate::model::{Effect, Model, check_openable};
use pipeline::Request;
use pipeline::config::Folders;

/// A flood of messages still gets a frame this often.
const LONGEST_BATCH: Duration = Duration::from_millis(30);
/// An answer that comes this soon is drawn without a frame before it that says it is awaited.
const QUICK_ANSWER: Duration = Duration::from_millis(8);
/// A frame that takes longer than one refresh of a screen is logged.
const SLOW_FRAME: Duration = Duration::from_millis(16);
/// On a busy machine, the ctrl-c that ended the editor can reach us this much later.
const LATE_SIGNAL: Duration = Duration::from_millis(500);

/// Runs the workbench until the user quits. A request with an empty path starts by offering samples.
pub fn run(request: Request, is_companion: bool) -> anyhow::Result<()> {
    let path = &request.job.path;
    if !path.as_os_str().is_empty() {
        check_openable(path)?;
    }
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the workbench needs a terminal; in a script, use `wavebench run FILE`"
    );
    heap::return_large_blocks();
    let (sender, messages) = crossbeam_channel::unbounded();
    let mut app = App::new(request, Folders::of_user()?, sender.clone());
    if is_companion {
        app.model.arrange(pipeline::config::Arrangement::Companion);
    }
    abort::guard(app.model.recovery.last_resort.clone())?;
    let ending = EventLoop::new(&sender, messages).and_then(|event_loop| event_loop.run(&mut app));
    debug!(?ending, "the workbench is closing");
    // This stops the workers, and keeps unsaved edits.
    drop(app);
    if let Some(signal) = ending.context("the terminal failed")? {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(())
}

/// The terminal and the sources of messages.
struct EventLoop {
    terminal: Terminal<Model>,
    messages: Receiver<Message<Model>>,
    /// Counts up when `$EDITOR` gets the terminal, and down a moment after it has ended. Meanwhile
    /// ctrl-c is meant for it.
    lent: Arc<AtomicU32>,
}

impl EventLoop {
    /// Takes over the terminal and the signals that would leave it in disarray.
    fn new(
        sender: &Sender<Message<Model>>,
        messages: Receiver<Message<Model>>,
    ) -> io::Result<Self> {
        let lent = Arc::new(AtomicU32::new(0));
        let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ])?;
        let for_signals = sender.clone();
        let is_lent = lent.clone();
        thread::spawn(move || forward(signals, &for_signals, &is_lent));
        Ok(Self { terminal: Terminal::borrow(sender.clone())?, messages, lent })
    }

    /// Runs until the user quits or a signal comes, and returns that signal.
    fn run(mut self, app: &mut App) -> io::Result<Option<i32>> {
        loop {
            let drawing = Instant::now();
            self.terminal.draw(
                app.model.settings.config.mouse,
                app.model.panes.is_editing(),
                |frame| {
                    if let Some(cursor) = app.frame(frame.buffer_mut()) {
                        frame.set_cursor_position(cursor);
                    }
                },
            )?;
            if drawing.elapsed() > SLOW_FRAME {
                debug!(took = ?drawing.elapsed(), "a frame was slow");
            }
            let mut next = Some(match app.next_tick() {
                Some(due) => self.messages.recv_deadline(due).unwrap_or(Message::Tick),
                None => self.messages.recv().unwrap_or(Message::Tick),
            });
            let started = Instant::now();
            while let Some(message) = next {
                app.update(message);
                let lingers = app.model.effects.contains(&Effect::Linger);
                for effect in std::mem::take(&mut app.model.effects) {
                    if let ControlFlow::Break(signal) = self.perform(effect, app)? {
                        return Ok(signal);
                    }
                }
                let patience = if lingers { QUICK_ANSWER } else { Duration::ZERO };
                next = (started.elapsed() < LONGEST_BATCH)
                    .then(|| self.messages.recv_timeout(patience).ok())
                    .flatten();
            }
        }
    }

    fn perform(&mut self, effect: Effect, app: &mut App) -> io::Result<ControlFlow<Option<i32>>> {
        match effect {
            Effect::Quit => return Ok(ControlFlow::Break(None)),
            Effect::Die(signal) => return Ok(ControlFlow::Break(Some(signal))),
            Effect::Linger => {}
            Effect::Repaint => self.terminal.repaint()?,
            Effect::Copy(bytes) => self.terminal.copy(&bytes)?,
            Effect::Suspend => {
                app.model.keep_unsaved();
                self.terminal.lend(job_control::suspend)?;
            }
            Effect::Edit(path, line) => {
                app.model.keep_unsaved();
                self.lent.fetch_add(1, Ordering::SeqCst);
                let edited =
                    self.terminal.lend(|| job_control::stoppable(|| external::edit(&path, line)));
                let lent = self.lent.clone();
                thread::spawn(move || {
                    thread::sleep(LATE_SIGNAL);
                    lent.fetch_sub(1, Ordering::SeqCst);
                });
                let edited = edited?;
                app.update(Message::call(|model: &mut Model| {
                    model.refresh_files();
                    model.runs.saved();
                    edited.unwrap_or_else(|error| model.complain(format!("{error:#}")));
                }));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn forward(mut signals: Signals, messages: &Sender<Message<Model>>, lent: &AtomicU32) {
    for signal in signals.forever() {
        match signal {
            SIGINT | SIGQUIT if lent.load(Ordering::SeqCst) > 0 => {}
            // Once this is caught, a write past the limit on file size fails as on a full disk.
            SIGXFSZ => {}
            _ => drop(messages.send(Message::Signal(signal))),
        }
    }
}

#[cfg(test)]
#[path = "../../../../tests/suite/pty.rs"]
mod pty;

#[cfg(test)]
mod tests {
    use std::env;
    use std::process::Command;

    use super::pty::Pty;
    use super::*;

    /// Nothing makes the real binary panic, so this test runs itself again in a terminal.
    #[test]
    fn a_panic_prints_on_a_restored_terminal() {
        const INSIDE: &str = "WAVEBENCH_TEST_IN_A_TERMINAL";
        if env::var_os(INSIDE).is_some() {
            let (sender, messages) = crossbeam_channel::unbounded();
            let folders = Folders::under("".as_ref());
            let mut app = App::new(Request::default(), folders, sender.clone());
            sender.send(Message::call(|_| panic!("a planted bug"))).unwrap();
            EventLoop::new(&sender, messages).unwrap().run(&mut app).unwrap();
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
