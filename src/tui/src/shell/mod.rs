//! What holds the features together: the loop, the way of a key to its command, and the frame.

mod abort;
mod app;
mod event_loop;
mod features;
mod frame;
mod heap;
mod hints;
mod input;
mod layout;
mod status;
mod verdict;

#[cfg(test)]
pub use app::App;
pub use event_loop::run;
