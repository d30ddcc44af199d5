//! Popups. They form a stack, and the top one takes all input.

mod dialog;
mod field;
mod picker;
mod popup;
mod prompt;

pub use dialog::Dialog;
pub use picker::{Choice, Picker};
pub use popup::{Hints, Input, Popup, Reply};
pub use prompt::Prompt;
