//! The log, which `WAVEBENCH_LOG` turns on: what was found, chosen, run and timed.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

/// Holds a level such as `debug`, or levels by crate, as in `wavebench_toolchain=debug`.
const VARIABLE: &str = "WAVEBENCH_LOG";

/// Starts the log if it is asked for. It goes to `file` if there is one, else to standard error.
pub fn start(file: Option<&Path>) -> Result<()> {
    let Some(setting) = std::env::var(VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    // A lone word would pass for the name of a crate, and a misspelt level then log nothing.
    let filter = match setting.contains('=') {
        true => setting.parse::<Targets>().ok(),
        false => setting.parse::<LevelFilter>().ok().map(|it| Targets::new().with_default(it)),
    };
    let filter = filter.with_context(|| {
        format!("{VARIABLE} is `{setting}`, and must be a level such as `debug`, or `CRATE=LEVEL`")
    })?;
    let writer = match file {
        Some(path) => {
            let created =
                create(path).with_context(|| format!("cannot write {}", path.display()))?;
            BoxMakeWriter::new(Mutex::new(created))
        }
        None => BoxMakeWriter::new(io::stderr),
    };
    let lines = tracing_subscriber::fmt::layer().with_timer(Uptime::default()).with_writer(writer);
    tracing_subscriber::registry().with(lines).with(filter).try_init()?;
    tracing::debug!("wavebench {}", env!("CARGO_PKG_VERSION"));
    Ok(())
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create(path)
}
