//! A text editor without a screen: a [`Buffer`], its undo, and the [`Document`] that ties it to a file.
//!
//! It knows no language and no terminal library. A save changes only the bytes that the user
//! changed, and nothing that happens to the file outside destroys unsaved edits.

mod buffer;
mod bytes;
mod disk;
mod document;
mod documents;
mod edits;
mod glyphs;
mod history;
mod motion;
mod recovery;
mod shifts;

pub use buffer::Buffer;
pub use bytes::encode;
pub use document::{Document, DocumentId, file_name, read_text};
pub use documents::Documents;
pub use edits::matches;
pub use glyphs::{Glyph, column_of, glyphs};
pub use motion::Motion;
pub use recovery::{LastResort, Orphan, Recovery};
