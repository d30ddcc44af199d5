//! A workbench in a scratch folder, for tests: starting files, a string of keys, and the screen.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, unbounded};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;

use super::kit::key::Key;
use super::kit::message::Message;
use super::kit::theme::Depth;
use super::model::Model;
use super::shell::App;
use crate::samples::SAMPLES;
use pipeline::config::Folders;
use pipeline::{Request, Session};

/// Only a test that is about to fail waits this long.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The real workbench, with the real pipeline, and no terminal.
pub struct Workbench {
    pub app: App,
    size: Rect,
    messages: Receiver<Message<Model>>,
    folder: TempDir,
}

impl Workbench {
    /// Writes the files and opens the first, 120 columns by 40 rows. With none, shows the start screen.
    pub fn open(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let path = files.first().map(|(name, _)| folder.path().join(name));
        Self::start(folder, path.unwrap_or_default())
    }

    /// Opens `source` as `k.s`, with its launch file.
    pub fn kernel(source: &str, launch: &str) -> Self {
        Self::open(&[("k.s", source), ("k.launch.yaml", launch)])
    }

    /// Opens a built-in sample as `k.s`.
    pub fn sample(name: &str) -> Self {
        let sample = SAMPLES.iter().find(|sample| sample.name == name).unwrap();
        Self::kernel(sample.source, sample.launch)
    }

    fn start(folder: TempDir, path: PathBuf) -> Self {
        let folders = Folders::under(folder.path());
        let (sender, messages) = unbounded();
        let mut app = App::new(Request::new(path), folders, sender);
        app.model.settings.detected_depth = Depth::Ansi16;
        let mut this = Self { app, size: Rect::new(0, 0, 120, 40), messages, folder };
        // So that a test's keys count from the top of the file.
        this.settle().app.model.documents.current.edit(|buffer| buffer.place(0, false));
        this.settle();
        this
    }

    /// Ends without a question, as a crash would, and opens the same kernel again.
    pub fn restart(self) -> Self {
        let path = self.app.model.runs.request.job.path.clone();
        drop(self.app);
        Self::start(self.folder, path)
    }

    /// Changes the size of the screen.
    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.size = Rect::new(0, 0, width, height);
        self.settle()
    }

    /// Presses keys, such as `i s_nop 1<enter><ctrl-s>`, and after each waits for what it starts.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        let mut rest = keys;
        while let Some(first) = rest.chars().next() {
            let named = rest.strip_prefix('<').and_then(|rest| rest.split_once('>'));
            let named = named.and_then(|(name, after)| Some((Key::parse(name)?.into(), after)));
            let (key, after) =
                named.unwrap_or((KeyEvent::from(KeyCode::Char(first)), &rest[first.len_utf8()..]));
            self.event(Event::Key(key));
            rest = after;
        }
        self
    }

    /// Uses the mouse at the first place where `text` shows.
    pub fn mouse(&mut self, kind: MouseEventKind, text: &str) -> &mut Self {
        let screen = self.screen();
        let place = |(row, line): (usize, &str)| {
            Some((line[..line.find(text)?].width() as u16, row as u16))
        };
        let (column, row) = screen
            .lines()
            .enumerate()
            .find_map(place)
            .unwrap_or_else(|| panic!("no `{text}` in\n{screen}"));
        self.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    /// Presses a key, and takes messages only until the screen shows `text`.
    #[track_caller]
    pub fn press_until(&mut self, key: char, text: &str) -> &mut Self {
        let started = Instant::now();
        self.app.update(Message::Input(Event::Key(KeyCode::Char(key).into())));
        while !self.screen().contains(text) {
            let first = self.messages.recv_timeout(Duration::from_millis(50));
            let messages =
                [first.unwrap_or(Message::Tick)].into_iter().chain(self.messages.try_iter());
            messages.for_each(|message| self.app.update(message));
            assert!(started.elapsed() < TIME_LIMIT, "no `{text}` in\n{}", self.screen());
        }
        self
    }

    /// Takes one event of the terminal's.
    pub fn event(&mut self, event: Event) -> &mut Self {
        self.act(Message::Input(event))
    }

    /// Takes one message, and waits for what it starts.
    pub fn act(&mut self, message: Message<Model>) -> &mut Self {
        self.app.update(message);
        self.settle()
    }

    /// A path in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// What a file holds.
    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Changes a watched file as another editor would, and waits until that has been noticed.
    pub fn save_outside(&mut self, name: &str, text: &str) -> &mut Self {
        fs::write(self.path(".saving"), text).unwrap();
        fs::rename(self.path(".saving"), self.path(name)).unwrap();
        self.app.model.runs.saved();
        self.settle()
    }

    /// The screen's text.
    pub fn screen(&mut self) -> String {
        self.text_in(self.size)
    }

    /// The text of the focused pane, inside its frame.
    pub fn pane(&mut self) -> String {
        let focused = self.app.model.panes.focused();
        let inside = |at: &Position| self.app.slot_at(*at) == Some(focused);
        let cells = self.size.positions().filter(inside).map(|at| Rect::new(at.x, at.y, 1, 1));
        let area = cells.reduce(Rect::union).unwrap().inner(ratatui::layout::Margin::new(1, 1));
        self.text_in(area).trim_end().to_owned()
    }

    /// Fails unless the screen shows `text`.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no `{text}` in\n{screen}");
        self
    }

    /// Fails if the screen shows `text`.
    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "`{text}` is in\n{screen}");
        self
    }

    /// The screen's cells, with their styles.
    pub fn cells(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.size);
        self.app.frame(&mut buffer);
        buffer
    }

    fn text_in(&mut self, area: Rect) -> String {
        let cells = self.cells();
        let mut text = String::new();
        for y in area.top()..area.bottom() {
            let mut row = String::new();
            let mut x = area.left();
            while x < area.right() {
                row += cells[(x, y)].symbol();
                x += cells[(x, y)].symbol().width().max(1) as u16;
            }
            text += row.trim_end();
            text.push('\n');
        }
        text
    }

    /// Draws and takes messages, as the loop would, until nothing is under way.
    fn settle(&mut self) -> &mut Self {
        let started = Instant::now();
        loop {
            self.cells();
            self.app.model.runs.session().into_iter().for_each(Session::flush);
            let was_busy = self.app.model.is_busy();
            let first =
                self.messages.recv_timeout(Duration::from_millis(if was_busy { 20 } else { 0 }));
            if first.is_err() && !was_busy {
                return self;
            }
            first
                .into_iter()
                .chain(self.messages.try_iter())
                .for_each(|message| self.app.update(message));
            assert!(started.elapsed() < TIME_LIMIT, "still busy:\n{}", self.screen());
        }
    }
}

/// Fails unless each of these is the name of a command.
#[track_caller]
pub fn assert_are_commands<'a>(names: impl IntoIterator<Item = &'a str>) {
    let commands: Vec<_> = super::features::all().iter().flat_map(|it| it.commands()).collect();
    for name in names {
        assert!(commands.iter().any(|command| command.name == name), "{name}");
    }
}
