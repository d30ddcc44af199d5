//! The workbench: an editor and three panes that follow every save.
//!
//! It is a view of the pipeline's reports, and never waits for a build or a launch. Each of its four
//! layers uses only those before it: `kit`, `model`, `features` and `shell`.

mod features;
mod kit;
mod model;
pub mod samples;
mod shell;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use shell::run;
