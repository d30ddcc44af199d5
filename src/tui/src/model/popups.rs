//! The kit's popups, acting on the model.

use super::Model;
use crate::kit::popups;

/// Text to read, perhaps with a question.
pub type Dialog = popups::Dialog<Model>;
/// A list to choose a `T` from.
pub type Picker<T> = popups::Picker<Model, T>;
/// A question with a typed answer.
pub type Prompt = popups::Prompt<Model>;
