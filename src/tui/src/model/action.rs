//! How features reach one another without knowing one another.

use std::path::PathBuf;
use std::sync::Arc;

use diagnostic::Site;
use editor::Motion;
use emulator::Entry;
use pipeline::Report;

/// A request or a piece of news. Whoever posts one goes on to its end, and then every feature gets it.
#[derive(Debug)]
pub enum Action {
    /// The estimate of a launch has come.
    Estimated,
    /// Run the command of this name.
    Run(&'static str),
    /// Move in the focused pane.
    Move(Motion),
    /// The same, while selecting.
    Select(Motion),
    /// Save the current document.
    Save,
    /// Quit, once unsaved edits are settled.
    Quit,
    SaveAllAndQuit,
    /// Offer other kernels to work on.
    OfferKernels,
    /// Turn to the launch of this name.
    ShowLaunch {
        name: String,
        step: Option<usize>,
    },
    /// Stand at a moment of the launch on show.
    StepTo(StepTarget),

    /// Another kernel is about to start. What was chosen for the last one must leave the request.
    KernelClosed,
    /// A file has been opened for the first time.
    FileOpened(PathBuf),
    /// These have been saved, here or elsewhere.
    FilesChanged(Vec<PathBuf>),
    /// The model's findings are other ones now.
    FindingsChanged,
    /// There is a new last report, perhaps of a revision whose launches are still under way.
    Reported {
        is_first: bool,
        built_before: Option<Arc<Report>>,
    },
    /// A revision has run to its end.
    Finished {
        is_first: bool,
    },
}

/// A moment to stand at.
#[derive(Debug)]
pub struct StepTarget {
    pub site: Site,
    /// In place of the request's.
    pub entry: Option<Entry>,
    /// What went wrong there.
    pub message: Option<String>,
}
