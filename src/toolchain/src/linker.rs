//! Links a relocatable object into a code object with lld.

use std::path::PathBuf;
use std::process::Command;

use super::process::{Failure, Filter, Limits, Output};
use base::Cancel;

/// An `ld.lld` or a `rust-lld`.
pub struct Linker {
    pub path: PathBuf,
    /// Nearly all of lld's time goes on loading LLVM, which this one has done already.
    waiting: Option<Filter>,
}

impl Linker {
    pub fn new(path: PathBuf) -> Self {
        Self { path, waiting: None }
    }

    /// Starts the process for the next link. That link reports any failure.
    pub fn warm_up(&mut self) {
        if !self.waiting.as_mut().is_some_and(Filter::is_alive) {
            self.waiting = self.start(&[]).ok();
        }
    }

    pub fn link(&mut self, object: &[u8], cancel: &Cancel) -> Result<Output, Failure> {
        self.warm_up();
        let filter = self.waiting.take().map_or_else(|| self.start(&[]), Ok)?;
        filter.finish(object, Limits::ASSEMBLE.time, cancel)
    }

    /// Links in spite of errors and keeps the relocations, which show where the errors are.
    pub fn link_anyway(&self, object: &[u8], cancel: &Cancel) -> Option<Vec<u8>> {
        let filter = self.start(&["--noinhibit-exec", "--emit-relocs"]).ok()?;
        filter.finish(object, Limits::ASSEMBLE.time, cancel).ok()?.product
    }

    fn start(&self, options: &[&str]) -> Result<Filter, Failure> {
        let mut command = Command::new(&self.path);
        command.args(["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1"]).args(options);
        Filter::start(command.args(["/dev/stdin", "-o", "-"]))
    }
}
