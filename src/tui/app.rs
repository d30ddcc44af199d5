//! The workbench's state. Keys, saves and finished jobs all become an [`Action`], and actions
//! alone change it. It never touches the terminal: it leaves [`Effect`]s for the loop to perform.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::documents::Documents;
use super::editor::{Buffer, Recovery};
use super::jobs::Jobs;
use super::keymap::{Key, Keymap};
use super::layers::{Input, Layer, Reply};
use super::layout::{Panes, Slot};
use super::motion::Motion;
use super::panes::{self, diagnostics, results, source};
use super::runs::{self, Runs};
use super::settings::{self, Settings};
use super::theme::{self, Theme};
use super::{Folders, files, start};
use diagnostic::Span;
use pipeline::Request;

/// The longest that an edit goes without a copy on disk.
const RECOVERY_DELAY: Duration = Duration::from_secs(1);
/// How often progress is redrawn.
const BUSY_TICK: Duration = Duration::from_millis(120);

/// Everything that the workbench knows.
pub struct App {
    pub runs: Runs,
    pub jobs: Jobs,
    pub documents: Documents,
    pub recovery: Recovery,
    pub panes: Panes,
    pub layers: Vec<Box<dyn Layer>>,
    pub settings: Settings,
    pub keymap: Keymap,
    pub theme: Rc<Theme>,
    /// What the bottom line says until the next key, with its theme scope.
    pub notice: Option<(&'static str, String)>,
    pub effects: Vec<Effect>,
    recovery_due: Option<Instant>,

    pub spot: super::spot::Cache,
    pub kernarg: panes::kernarg::State,
    pub profile: panes::profile::State,
    pub resources: panes::resources::State,
    pub instruction: panes::instruction::State,
    pub source: source::State,
    pub diagnostics: diagnostics::State,
    pub results: results::State,
    pub history: super::history::State,
    pub sweep: super::sweep::State,
    pub listing: panes::listing::State,
    pub stepper: super::stepper::State,
    pub trace: super::trace::State,
}

/// Something that has happened.
pub enum Action {
    Input(Event),
    Signal(i32),
    Session(u32, pipeline::Event),
    /// A job's result.
    Call(Box<dyn FnOnce(&mut App) + Send>),
    /// [`App::next_tick`] has come.
    Tick,
}

/// Something that needs the terminal.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    /// End as this signal would have us end.
    Die(i32),
    Suspend,
    Repaint,
    Copy(Vec<u8>),
    /// Open the user's editor at a line, counted from 1.
    Edit(PathBuf, usize),
}

impl App {
    /// Opens the request's file, or offers samples if its path is empty. The app's threads report
    /// to `actions`.
    pub fn new(request: Request, folders: Folders, actions: Sender<Action>) -> Self {
        let path = request.job.path.clone();
        let mut app = Self {
            runs: Runs::new(request, actions.clone()),
            jobs: Jobs::new(actions),
            documents: Documents::new(),
            recovery: Recovery::new(folders.state.join("unsaved")),
            panes: Panes::new(panes::VIEWS),
            layers: Vec::new(),
            settings: Settings::new(folders),
            keymap: Keymap::new(&[]),
            theme: Rc::new(Theme::built_in(theme::DEFAULT)),
            notice: None,
            effects: Vec::new(),
            recovery_due: None,
            spot: Default::default(),
            kernarg: Default::default(),
            profile: Default::default(),
            resources: Default::default(),
            instruction: Default::default(),
            source: source::State::default(),
            diagnostics: diagnostics::State::default(),
            results: results::State::default(),
            history: Default::default(),
            sweep: Default::default(),
            listing: Default::default(),
            stepper: Default::default(),
            trace: Default::default(),
        };
        settings::load(&mut app);
        if path.as_os_str().is_empty() {
            start::offer(&mut app);
        } else {
            runs::open_kernel(&mut app, &path);
        }
        app
    }

    /// Takes one action.
    pub fn update(&mut self, action: Action) {
        match action {
            Action::Input(event) => self.input(event),
            Action::Signal(signal) => self.signal(signal),
            Action::Session(number, event) => runs::take(self, number, event),
            Action::Call(call) => call(self),
            Action::Tick => runs::tick(self),
        }
        super::features::FEATURES.iter().for_each(|feature| (feature.on_update)(self));
        // Closing the start screen leaves nothing to work on.
        if self.layers.is_empty() && !self.runs.has_kernel() {
            self.effects.push(Effect::Quit);
        }
        self.recovery.note(self.documents.all());
        if self.recovery_due.take_if(|due| *due <= Instant::now()).is_some() {
            let is_working = self.finish_copying();
            self.start_copying();
            // Looking again tells of a failure without waiting for another edit.
            if is_working && self.recovery.is_writing() {
                self.recovery_due = Some(Instant::now() + RECOVERY_DELAY);
            }
        }
    }

    /// When there is next something to do with no action. While idle there never is.
    pub fn next_tick(&self) -> Option<Instant> {
        let busy = self.is_busy().then(|| Instant::now() + BUSY_TICK);
        busy.into_iter().chain(self.recovery_due).min()
    }

    /// Whether a revision or a job is under way.
    pub fn is_busy(&self) -> bool {
        self.runs.running.is_some() || self.jobs.running().next().is_some()
    }

    /// Whether keys type into the source.
    pub fn is_editing(&self) -> bool {
        self.source.editing && self.panes.focused_view().name() == source::NAME
    }

    /// Opens a popup.
    pub fn push(&mut self, layer: impl Layer + 'static) {
        self.layers.push(Box::new(layer));
    }

    /// Says something on the bottom line.
    pub fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some(("ui.text", text.into()));
    }

    /// Says on the bottom line that something failed.
    pub fn complain(&mut self, text: impl Into<String>) {
        self.notice = Some(("diagnostic.error", format!("✗ {}", text.into())));
    }

    /// How to run a command now, for use in a sentence: its key, or its name in the palette.
    pub fn key_for(&self, name: &str) -> String {
        let key = self.keymap.working_key(name, self).or_else(|| self.keymap.keys_of(name).next());
        key.map_or_else(|| format!(":{name}"), |key| key.to_string())
    }

    /// Changes the current document.
    pub fn edit(&mut self, change: impl FnOnce(&mut Buffer)) {
        if self.documents.current.edit(change).is_none() {
            let copy = self.key_for("editable-copy");
            self.complain(format!(
                "this file cannot be edited; {copy} copies a binary as assembly"
            ));
        }
    }

    /// The cursor's line as the last report knows it, unless it was typed since.
    pub fn cursor_span(&self) -> Option<Span> {
        let document = &self.documents.current;
        document.span_of(document.buffer.cursor_line())
    }

    /// Shows a report's line in the source pane, and leaves the focus where it is.
    pub fn reveal(&mut self, span: &Span) {
        files::open(self, &span.file);
        let document = &mut self.documents.current;
        let line = document.line_of(span).unwrap_or(span.line.saturating_sub(1) as usize);
        document.buffer.go_to(line, span.column.map(|column| column.saturating_sub(1) as usize));
    }

    /// Goes to a report's line in the source pane.
    pub fn jump(&mut self, span: &Span) {
        self.reveal(span);
        self.panes.focus(Slot::Source);
    }

    /// Brings the copies of unsaved edits up to date, and says whether that worked.
    pub fn keep_unsaved(&mut self) -> bool {
        self.finish_copying();
        self.start_copying();
        self.finish_copying()
    }

    fn start_copying(&mut self) {
        self.recovery.update(self.documents.all());
    }

    fn finish_copying(&mut self) -> bool {
        let problem = |error| format!("cannot keep a safety copy of unsaved edits: {error}");
        self.recovery.wait().map_err(|error| self.complain(problem(error))).is_ok()
    }

    fn signal(&mut self, signal: i32) {
        self.effects.push(match signal {
            signal_hook::consts::SIGTSTP => Effect::Suspend,
            _ => Effect::Die(signal),
        });
    }

    fn input(&mut self, event: Event) {
        let was_modified = self.documents.current.is_modified();
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) if !self.layers.is_empty() => self.give_to_layer(Input::Text(text)),
            Event::Paste(text) if self.panes.focused_view().name() == source::NAME => {
                self.edit(|buffer| buffer.paste(&text));
            }
            Event::FocusGained => files::refresh(self),
            _ => {}
        }
        if was_modified || self.documents.current.is_modified() {
            self.recovery_due.get_or_insert(Instant::now() + RECOVERY_DELAY);
        }
    }

    fn key(&mut self, event: KeyEvent) {
        self.notice = None;
        let key = Key::from(event);
        // Over a slow link, escape and the key after it arrive together, and read as alt.
        if event.modifiers.contains(KeyModifiers::ALT)
            && event.code.as_char().is_some()
            && self.runs.has_kernel()
            && self.keymap.commands_of(key).next().is_none()
        {
            self.key(KeyCode::Esc.into());
            return self.key(KeyEvent::new(event.code, event.modifiers - KeyModifiers::ALT));
        }
        if !self.layers.is_empty() {
            return self.key_in_layer(event);
        }
        if let Some(command) = self.keymap.lookup(key, self) {
            (command.run)(self);
        } else if let Some(c) = key.typed().filter(|_| self.is_editing()) {
            self.edit(|buffer| buffer.type_char(c));
        } else if let Some(c) =
            key.typed().filter(|_| self.keymap.commands_of(key).next().is_none())
        {
            let edit = self.key_for("edit");
            let help = self.key_for("help");
            self.tell(format!(
                "`{c}` does nothing; {edit} starts typing, and {help} lists the keys"
            ));
        }
    }

    fn key_in_layer(&mut self, event: KeyEvent) {
        if let Some(input) = Input::of(event) {
            return self.give_to_layer(input);
        }
        let mut commands = self.keymap.commands_of(event.into());
        let urgent =
            commands.find(|command| matches!(command.name, "quit" | "suspend" | "repaint"));
        drop(commands);
        urgent.into_iter().for_each(|command| (command.run)(self));
    }

    fn give_to_layer(&mut self, input: Input) {
        let Some(mut layer) = self.layers.pop() else { return };
        let depth = self.layers.len();
        let cancels = input == Input::Cancel;
        if layer.input(self, input) == Reply::Keep && !cancels {
            self.layers.insert(depth.min(self.layers.len()), layer);
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let input = match mouse.kind {
            MouseEventKind::ScrollUp => Input::Move(Motion::Up),
            MouseEventKind::ScrollDown => Input::Move(Motion::Down),
            MouseEventKind::Down(MouseButton::Left) => Input::Click(at),
            MouseEventKind::Drag(MouseButton::Left) if self.layers.is_empty() => {
                return self.panes.focused_view().click(self, at, true);
            }
            _ => return,
        };
        if !self.layers.is_empty() {
            return self.give_to_layer(input);
        }
        let Some(slot) = self.panes.slot_at(at) else { return };
        if let Input::Move(motion) = input {
            self.panes.view(slot).scroll(self, motion);
        } else {
            self.panes.focus(slot);
            self.panes.view(slot).click(self, at, false);
        }
    }
}

/// However the workbench ends, even in a panic, edits that the user has not given up are kept.
impl Drop for App {
    fn drop(&mut self) {
        self.keep_unsaved();
    }
}
