//! Revision in, report out.

pub mod samples;
mod watcher;
