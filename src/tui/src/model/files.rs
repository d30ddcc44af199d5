//! Opening and editing documents, and keeping up with the disk.

use std::path::Path;

use super::{Action, Model};
use editor::{Buffer, Document};
use pipeline::config::Arrangement;

impl Model {
    /// Makes a file the current document.
    pub fn open_file(&mut self, path: &Path) {
        if self.documents.switch_to(path) {
            let unreadable = &self.documents.current.unreadable;
            tracing::debug!(path = %path.display(), unreadable, "opened a file");
            self.documents.current.buffer.tab_width = self.settings.config.tab_width;
            self.watch_open_files();
            self.post(Action::FileOpened(path.into()));
        }
    }

    /// Changes the current document.
    pub fn edit(&mut self, change: impl FnOnce(&mut Buffer)) {
        if self.documents.current.edit(change).is_none() {
            let copy = self.key_for("editable-copy");
            self.complain(format!(
                "this file cannot be edited; {copy} copies a binary as assembly"
            ));
        }
    }

    /// Asks the session to tell of changes to every open file and the configuration, and beside an
    /// editor to the files round the kernel.
    pub(super) fn watch_open_files(&self) {
        let open = self.documents.all().map(|document| document.path.to_path_buf());
        let folder = self.runs.request.job.path.parent().filter(|_| self.panes.is_companion());
        let near = folder.into_iter().flat_map(pipeline::neighbours::files_in);
        self.runs.watch_also(open.chain(self.settings.files()).chain(near).collect());
    }

    /// Changes how the panes share the screen.
    pub fn arrange(&mut self, arrangement: Arrangement) {
        self.panes.arrange(arrangement);
        self.watch_open_files();
    }

    /// Takes in whatever has changed on disk.
    pub fn refresh_files(&mut self) {
        self.documents.all_mut().for_each(Document::refresh);
        self.load_settings();
    }

    /// Brings the copies of unsaved edits up to date, and says whether that worked.
    pub fn keep_unsaved(&mut self) -> bool {
        self.start_copying();
        self.finish_copying()
    }

    /// Starts on that without waiting, and says whether the round before worked.
    pub fn start_copying(&mut self) -> bool {
        let worked = self.finish_copying();
        self.recovery.update(self.documents.all());
        worked
    }

    fn finish_copying(&mut self) -> bool {
        let problem = |error| format!("cannot keep a safety copy of unsaved edits: {error}");
        self.recovery.wait().map_err(|error| self.complain(problem(error))).is_ok()
    }
}
