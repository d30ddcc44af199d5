//! The first stage: the launches and their settings, from YAML, from Python or from the caller.

use std::path::Path;

use tracing::debug;

use super::{Pipeline, Report, Request};
use base::Cancel;
use diagnostic::{Diagnostic, Origin, Span};
use launch::LaunchFile;

impl Pipeline {
    /// Says whether the launch file, or its absence, allows launching.
    pub(super) fn read_launch_file(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
    ) -> bool {
        let path = request.launch_path();
        // A link that leads nowhere was meant as a launch file, so it is an error and not a guess.
        let is_there = || request.job.snapshot.exists(&path) || path.is_symlink();
        let loaded = match (&request.launches, &request.launch_file) {
            (Some(given), _) => Ok(LaunchFile::clone(given)),
            // Only a file that the user has named is ever run.
            (_, Some(named)) if python::is_script(named) => {
                self.run_script(named, request, report, cancel)
            }
            (_, None) if !is_there() => {
                debug!(path = %path.display(), "there is no launch file");
                self.settings = LaunchFile::default();
                return true;
            }
            _ => LaunchFile::load(&path, &request.job.snapshot),
        };
        let loaded = loaded.map(|file| self.settings = file);
        let launches = self.settings.launches.len();
        debug!(path = %path.display(), is_valid = loaded.is_ok(), launches, "read the launch file");
        let steps = || self.settings.launches.iter().flat_map(|launch| &launch.steps);
        self.foreign.retain(|(file, _), _| steps().any(|step| step.file.as_ref() == Some(file)));
        report.launch_file = Some(path);
        report.launch_names = self.settings.launches.iter().map(|it| it.name.clone()).collect();
        report.files.extend(self.settings.data_files());
        report.unsettled = loaded.is_err();
        loaded.map_err(|mistakes| report.diagnostics.extend(mistakes)).is_ok()
    }

    /// Every name that the launch file would take a value for.
    pub(super) fn names_in_launch_file(&self) -> Vec<&str> {
        let read = self.script.iter().flat_map(|ran| &ran.read).map(|(name, _)| name.as_str());
        self.settings.names().into_iter().chain(read).collect()
    }

    /// Its last run stands until a file or a define that it read has changed.
    fn run_script(
        &mut self,
        script: &Path,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
    ) -> Result<LaunchFile, Vec<Diagnostic>> {
        let defines = &request.job.defines;
        let kept = self.script.take().filter(|ran| {
            ran.files.first().is_some_and(|it| it == script) && ran.holds_for(defines)
        });
        self.script = kept.or_else(|| python::run(script, defines, request.run.timeout, cancel));
        let ran = self.script.as_ref().ok_or_else(Vec::new)?;
        report.files.extend_from_slice(&ran.files);
        if ran.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(ran.diagnostics.clone());
        }
        report.diagnostics.extend_from_slice(&ran.diagnostics);
        if ran.launches.is_empty() {
            let finding = Diagnostic::blocked(
                &python::PYTHON_LAUNCH_FILE,
                Origin::Launch,
                "it declares no launch",
            );
            return Err(vec![
                finding.at(Span::file(script)).with_help("call `wavebench.declare(...)`"),
            ]);
        }
        let entries: String =
            ran.launches.iter().map(|(_, entry)| format!("- {entry}\n")).collect();
        // The first line has the key, and each after it one launch.
        let place = |line: u32| {
            let launch = (line as usize).checked_sub(2).and_then(|index| ran.launches.get(index));
            Span::line(script, launch.map_or(0, |it| it.0))
        };
        let mut file = LaunchFile::generated(&format!("launches:\n{entries}"), place)?;
        file.define = ran.symbols.clone().into_iter().collect();
        Ok(file)
    }
}
