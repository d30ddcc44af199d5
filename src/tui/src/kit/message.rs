//! What wakes the loop.

use crossterm::event::Event;

/// Something that has happened off the drawing thread, which holds the state `S`.
pub enum Message<S> {
    Input(Event),
    Signal(i32),
    /// Another thread has a result.
    Call(Box<dyn FnOnce(&mut S) + Send>),
    /// Another thread has panicked, with this text.
    Panic(String),
    /// The time that the loop asked to be woken at has come.
    Tick,
}

impl<S> Message<S> {
    /// Has the drawing thread run `update`.
    pub fn call(update: impl FnOnce(&mut S) + Send + 'static) -> Self {
        Self::Call(Box::new(update))
    }
}
