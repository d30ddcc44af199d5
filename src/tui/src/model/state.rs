//! The model itself, and the ways to speak to the user and to the features.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;

use crossbeam_channel::Sender;

use super::runs::Runs;
use super::selection::Selection;
use super::settings::Settings;
use super::{Action, Commands, Memo, Panes};
use crate::kit::jobs::{Job, Jobs};
use crate::kit::message::Message;
use crate::kit::popups::Popup;
use crate::kit::theme::{self, Theme};
use diagnostic::{Diagnostic, Severity, Span};
use editor::{Documents, Recovery};
use pipeline::Request;
use pipeline::config::Folders;
use pipeline::query::lines::LineCode;

/// The state that features share.
pub struct Model {
    pub runs: Runs,
    pub jobs: Jobs<Self>,
    pub documents: Documents,
    pub recovery: Recovery,
    /// Any mistake in the configuration, and then those of the last report, the worst first.
    pub findings: Vec<Diagnostic>,
    pub selection: Selection,
    pub panes: Panes,
    /// The last one is on top.
    pub popups: Vec<Box<dyn Popup<Self>>>,
    pub commands: Commands,
    pub settings: Settings,
    pub theme: Rc<Theme>,
    /// What the bottom line says until the next key, with its theme scope.
    pub notice: Option<(&'static str, String)>,
    /// For the loop to perform.
    pub effects: Vec<Effect>,
    /// For the shell to deliver, the oldest first.
    pub posted: VecDeque<Posted>,
    pub(super) inbox: Sender<Message<Self>>,
    /// By the cursor's line.
    pub(super) line_code: Memo<Option<Span>, LineCode>,
}

/// Something that needs the terminal.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    /// End as this signal would have us end.
    Die(i32),
    Suspend,
    Repaint,
    /// Hold the next frame back for a moment, as a job that was just started may answer at once.
    Linger,
    Copy(Vec<u8>),
    /// Open the user's editor at a line, counted from 1.
    Edit(PathBuf, usize),
}

/// Work that waits until whoever holds the model has returned.
pub enum Posted {
    Action(Action),
    /// For the feature of this type.
    Call(TypeId, FeatureCall),
    /// For the model alone, once what was posted before has been delivered.
    Later(fn(&mut Model)),
}

type FeatureCall = Box<dyn FnOnce(&mut dyn Any, &mut Model)>;

impl Model {
    /// A model with no kernel open. Its threads report to `inbox`.
    pub fn new(
        request: Request,
        folders: Folders,
        commands: Commands,
        panes: Panes,
        inbox: Sender<Message<Self>>,
    ) -> Self {
        let mut model = Self {
            runs: Runs::new(request),
            jobs: Jobs::new(inbox.clone()),
            documents: Documents::default(),
            recovery: Recovery::new(folders.state.join("unsaved")),
            findings: Vec::new(),
            selection: Selection::default(),
            panes,
            popups: Vec::new(),
            commands,
            settings: Settings::new(folders),
            theme: Rc::new(Theme::built_in(theme::DEFAULT)),
            notice: None,
            effects: Vec::new(),
            posted: VecDeque::new(),
            inbox,
            line_code: Memo::default(),
        };
        model.load_settings();
        model
    }

    /// Tells every feature.
    pub fn post(&mut self, action: Action) {
        self.posted.push_back(Posted::Action(action));
    }

    /// Gets back to a feature's own state from a popup, which has only the model.
    pub fn call<F: 'static>(&mut self, call: impl FnOnce(&mut F, &mut Self) + 'static) {
        let call = move |feature: &mut dyn Any, model: &mut Self| {
            if let Some(feature) = feature.downcast_mut() {
                call(feature, model);
            }
        };
        self.posted.push_back(Posted::Call(TypeId::of::<F>(), Box::new(call)));
    }

    /// Whether a revision or a job is under way.
    pub fn is_busy(&self) -> bool {
        self.runs.running.is_some() || self.jobs.running().next().is_some()
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|it| it.severity == severity && !it.known).count()
    }

    /// Opens a popup.
    pub fn push(&mut self, popup: impl Popup<Self> + 'static) {
        self.popups.push(Box::new(popup));
    }

    /// Says something on the bottom line.
    pub fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some(("ui.text", text.into()));
    }

    /// Says on the bottom line that something failed.
    pub fn complain(&mut self, text: impl Into<String>) {
        let text = text.into();
        tracing::debug!(text, "told of a failure");
        self.notice = Some(("diagnostic.error", format!("✗ {text}")));
    }

    /// How to run a command now, for use in a sentence: its key, or its name in the palette.
    pub fn key_for(&self, name: &str) -> String {
        let working = self.commands.working_key(name, &self.panes);
        let key = working.or_else(|| self.commands.keys_of(name).next());
        key.map_or_else(|| format!(":{name}"), |key| key.to_string())
    }
}

/// However the workbench ends, even in a panic, edits that the user has not given up are kept.
impl Drop for Model {
    fn drop(&mut self) {
        self.keep_unsaved();
    }
}

impl Job<Model> {
    /// Hands a result to the feature that started the job, unless it has been cancelled by then.
    pub fn deliver<F: 'static>(&self, call: impl FnOnce(&mut F, &mut Model) + Send + 'static) {
        self.post(|model| model.call(call));
    }
}
