//! The whole workbench but for the terminal. Messages alone change it, and it leaves
//! [`Effect`]s for the loop to perform.

use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use ratatui::layout::Rect;
use signal_hook::consts::SIGTSTP;

use super::features::Features;
use crate::kit::message::Message;
use crate::model::{Action, Effect, Model, Slot};
use pipeline::Request;
use pipeline::config::Folders;

/// The longest that an edit goes without a copy on disk.
const RECOVERY_DELAY: Duration = Duration::from_secs(1);
/// How often progress is redrawn.
const BUSY_TICK: Duration = Duration::from_millis(120);

/// The model and the features.
pub struct App {
    pub model: Model,
    pub features: Features,
    /// Where each slot was last drawn.
    pub placed: Vec<(Slot, Rect)>,
    recovery_due: Option<Instant>,
}

impl App {
    /// Opens the request's file, or offers samples if its path is empty. Threads report to `inbox`.
    pub fn new(request: Request, folders: Folders, inbox: Sender<Message<Model>>) -> Self {
        let path = request.job.path.clone();
        let mut features = Features::new();
        let mut model = Model::new(request, folders, features.commands(), features.panes(), inbox);
        if path.as_os_str().is_empty() {
            model.post(Action::OfferKernels);
        } else {
            model.open_kernel(&path);
        }
        features.deliver(&mut model);
        Self { model, features, placed: Vec::new(), recovery_due: None }
    }

    /// Takes one message, and all that follows from it.
    pub fn update(&mut self, message: Message<Model>) {
        match message {
            Message::Input(event) => {
                let was_modified = self.model.documents.current.is_modified();
                self.input(event);
                self.features.deliver(&mut self.model);
                if was_modified || self.model.documents.current.is_modified() {
                    self.recovery_due.get_or_insert(Instant::now() + RECOVERY_DELAY);
                }
            }
            Message::Signal(SIGTSTP) => self.model.effects.push(Effect::Suspend),
            Message::Signal(signal) => self.model.effects.push(Effect::Die(signal)),
            Message::Call(call) => call(&mut self.model),
            Message::Panic(text) => self.model.complain(format!("a bug in wavebench: {text}")),
            Message::Tick => self.model.show_slow_revision(),
        }
        self.features.deliver(&mut self.model);
        self.features.follow(&mut self.model);
        self.features.deliver(&mut self.model);
        // Closing the start screen leaves nothing to work on.
        if self.model.popups.is_empty() && !self.model.runs.has_kernel() {
            self.model.effects.push(Effect::Quit);
        }
        self.copy_unsaved_edits();
    }

    /// When there is next something to do with no message. While idle there never is.
    pub fn next_tick(&self) -> Option<Instant> {
        let busy = self.model.is_busy().then(|| Instant::now() + BUSY_TICK);
        busy.into_iter().chain(self.recovery_due).min()
    }

    fn copy_unsaved_edits(&mut self) {
        let model = &mut self.model;
        model.recovery.note(model.documents.all());
        if self.recovery_due.take_if(|due| *due <= Instant::now()).is_some() {
            let is_working = model.start_copying();
            // Looking again tells of a failure without waiting for another edit.
            if is_working && model.recovery.is_writing() {
                self.recovery_due = Some(Instant::now() + RECOVERY_DELAY);
            }
        }
    }
}
