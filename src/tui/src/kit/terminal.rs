//! Borrowing the terminal and giving it back.
//!
//! Quitting, panicking, aborting, signals, suspending and `$EDITOR` all leave through [`restore_through`].

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::Sender;
use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::{SetCursorStyle, Show};
use crossterm::event::{self, DisableBracketedPaste, DisableFocusChange, DisableMouseCapture};
use crossterm::event::{EnableBracketedPaste, EnableFocusChange};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{execute, queue};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::SIGWINCH;
use signal_hook::low_level::raise;

use super::message::Message;
use base::Cancel;

/// Clicks, drags and the wheel. Crossterm's own command would also report every move of the mouse.
const REPORT_MOUSE: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
/// How soon we notice a terminal that has gone without a hangup signal.
const HANGUP_CHECK: Duration = Duration::from_secs(1);

static BORROWED: AtomicBool = AtomicBool::new(false);

/// The terminal, in raw mode on its alternate screen, until this is dropped.
pub struct Terminal<S> {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    inbox: Sender<Message<S>>,
    reader: Option<(Cancel, JoinHandle<()>)>,
    mouse: bool,
    bar_cursor: bool,
}

impl<S: 'static> Terminal<S> {
    /// Takes the terminal over. Its input goes to `inbox`.
    pub fn borrow(inbox: Sender<Message<S>>) -> io::Result<Self> {
        report_panics(inbox.clone());
        // We leave colours out ourselves. Crossterm's way of doing so also resets bold and reverse.
        crossterm::style::force_color_output(true);
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = ratatui::Terminal::new(backend)?;
        let mut this = Self { screen, inbox, reader: None, mouse: false, bar_cursor: false };
        this.enter()?;
        Ok(this)
    }

    /// Draws a frame, with the mouse reported or not and the cursor as a bar or as it was.
    pub fn draw(
        &mut self,
        mouse: bool,
        bar_cursor: bool,
        draw: impl FnOnce(&mut Frame),
    ) -> io::Result<()> {
        let out = self.screen.backend_mut();
        match (std::mem::replace(&mut self.mouse, mouse), mouse) {
            (false, true) => queue!(out, Print(REPORT_MOUSE))?,
            (true, false) => queue!(out, DisableMouseCapture)?,
            _ => {}
        }
        match (std::mem::replace(&mut self.bar_cursor, bar_cursor), bar_cursor) {
            (false, true) => queue!(out, SetCursorStyle::SteadyBar)?,
            (true, false) => queue!(out, SetCursorStyle::DefaultUserShape)?,
            _ => {}
        }
        self.screen.draw(draw).map(drop)
    }

    /// Gives the terminal back while `guest` runs.
    pub fn lend<T>(&mut self, guest: impl FnOnce() -> T) -> io::Result<T> {
        if let Some((stop, reader)) = self.reader.take() {
            // The reader must not take the guest's keys. A change of size is what wakes it.
            stop.cancel();
            raise(SIGWINCH)?;
            reader.join().ok();
        }
        restore();
        let result = guest();
        self.enter()?;
        Ok(result)
    }

    /// Makes the next frame draw every cell.
    pub fn repaint(&mut self) -> io::Result<()> {
        self.screen.swap_buffers();
        queue!(self.screen.backend_mut(), Clear(ClearType::All))
    }

    /// Puts text on the clipboard of whatever machine the user sits at (OSC 52).
    pub fn copy(&mut self, bytes: &[u8]) -> io::Result<()> {
        execute!(self.screen.backend_mut(), CopyToClipboard::to_clipboard_from(bytes))
    }

    fn enter(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        BORROWED.store(true, Ordering::SeqCst);
        self.mouse = false;
        self.bar_cursor = false;
        let out = self.screen.backend_mut();
        queue!(out, EnterAlternateScreen, EnableBracketedPaste, EnableFocusChange)?;
        let stop = Cancel::default();
        let inbox = self.inbox.clone();
        self.reader = Some((stop.clone(), thread::spawn(move || read_input(&stop, &inbox))));
        self.repaint()
    }
}

impl<S> Drop for Terminal<S> {
    fn drop(&mut self) {
        self.reader.iter().for_each(|(stop, _)| stop.cancel());
        // Ratatui would show the cursor itself, and panic in complaining if the terminal has gone.
        self.screen.show_cursor().ok();
        self.screen.backend_mut().flush().ok();
        restore();
    }
}

fn restore() {
    restore_through(&mut io::stdout());
}

/// Puts the terminal back as it was found. Errors mean that it has gone, and are ignored.
pub fn restore_through(out: &mut impl Write) {
    if BORROWED.swap(false, Ordering::SeqCst) {
        execute!(out, DisableMouseCapture, DisableBracketedPaste, DisableFocusChange).ok();
        execute!(out, ResetColor, SetCursorStyle::DefaultUserShape, LeaveAlternateScreen, Show)
            .ok();
        terminal::disable_raw_mode().ok();
    }
}

fn read_input<S>(stop: &Cancel, inbox: &Sender<Message<S>>) {
    while !stop.is_cancelled() {
        let read = event::poll(HANGUP_CHECK).and_then(|ready| ready.then(event::read).transpose());
        match read {
            Ok(Some(event)) => drop(inbox.send(Message::Input(event))),
            Ok(None) if io::stdin().is_terminal() => {}
            _ => return drop(inbox.send(Message::Signal(signal_hook::consts::SIGHUP))),
        }
    }
}

/// A panic of the drawing thread prints on a restored terminal. Any other becomes a message.
fn report_panics<S: 'static>(inbox: Sender<Message<S>>) {
    let print = std::panic::take_hook();
    let drawing = thread::current().id();
    std::panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing || !BORROWED.load(Ordering::SeqCst) {
            restore();
            print(panic);
        } else {
            inbox.send(Message::Panic(panic.to_string())).ok();
        }
    }));
}
