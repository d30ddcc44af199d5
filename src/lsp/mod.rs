//! A language server: the pipeline's findings, fixes and answers, in the user's own editor.
//!
//! One thread reads messages, and one answers them. That one checks unsaved text itself, between
//! messages, so every answer is about the text as it stands. Launches run on a thread for each kernel,
//! on the emulator only, and never from a Python launch file.

mod actions;
mod completion;
mod findings;
mod hints;
mod hover;
mod kernel;
mod navigation;
mod server;
mod text;
mod transport;
mod workspace;

pub use server::serve;
