//! The workbench: an editor and three panes that follow every save.
//!
//! It is a view of the pipeline's reports, and never waits for a build or a launch. Start with
//! [`app`] for the state, [`features`] for what the keys do, and [`event_loop`] for the terminal.

mod abort;
mod app;
mod canvas;
mod command;
mod config;
mod devices;
mod documents;
mod editing;
mod editor;
mod event_loop;
mod external;
mod features;
mod files;
mod help;
mod history;
mod inputs;
mod job_control;
mod jobs;
mod keymap;
mod launching;
mod layers;
mod layout;
mod memo;
mod motion;
mod navigation;
mod panes;
mod runs;
mod screen;
mod settings;
mod spot;
mod standing;
mod start;
mod status;
mod stepper;
mod sweep;
mod syntax;
mod table;
mod terminal;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod theme;
mod trace;

use std::io::{self, IsTerminal};

use anyhow::{Context, ensure};

use app::App;
use diagnostic::Code;
use event_loop::EventLoop;
use pipeline::Request;

pub use config::{Folders, configured_remotes};

/// Every kind of finding that this module raises.
pub const CODES: &[Code] = &[config::BAD_CONFIG];

/// Runs the workbench until the user quits. A request with an empty path starts by offering samples.
pub fn run(request: Request) -> anyhow::Result<()> {
    let path = &request.job.path;
    if !path.as_os_str().is_empty() {
        start::check_openable(path)?;
    }
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the workbench needs a terminal; in a script, use `wavebench run FILE`"
    );
    let (sender, actions) = crossbeam_channel::unbounded();
    let mut app = App::new(request, Folders::of_user()?, sender.clone());
    abort::guard(app.recovery.last_resort.clone())?;
    let ending = EventLoop::new(&sender, actions).and_then(|event_loop| event_loop.run(&mut app));
    // This stops the workers, and keeps unsaved edits.
    drop(app);
    if let Some(signal) = ending.context("the terminal failed")? {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(())
}
