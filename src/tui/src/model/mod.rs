//! What every feature may see and change: the documents, the reports, the cursor, the focus, the jobs
//! and the settings. It names no feature, and never touches the terminal.
//!
//! [`Feature`] and [`View`] say what a feature can add to it.

mod action;
mod any_feature;
mod commands;
mod cursor;
mod feature;
mod files;
mod memo;
mod news;
mod panes;
mod popups;
mod runs;
mod selection;
mod settings;
pub mod signs;
mod state;
mod view;

pub use action::{Action, StepTarget};
pub use any_feature::AnyFeature;
pub use commands::{CommandInfo, Commands, Scope};
pub use cursor::AtCursor;
pub use feature::{Command, Feature, PaneOf};
pub use memo::Memo;
pub use news::check_openable;
pub use panes::{Pane, Panes, SLOTS, Slot};
pub use popups::{Dialog, Picker, Prompt};
pub use runs::NOTICEABLE;
pub use state::{Effect, Model, Posted};
pub use view::{Annotations, Mark, Need, Scene, View};
