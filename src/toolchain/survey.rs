//! What `doctor` says of the toolchains on this machine.

use std::path::PathBuf;

use serde::Serialize;

use super::backends::{Backends, Choice, INSTALL_ADVICE};
use crate::cancel::Cancel;
use crate::isa::Target;

/// Every tool that was found, each tried on one target.
#[derive(Clone, Debug, Serialize)]
pub struct Survey {
    pub target: Target,
    /// In order of preference.
    pub assemblers: Vec<Surveyed>,
    pub linker: Option<PathBuf>,
    /// The clang that compiles `.cl`, `.hip` and `.ll` sources.
    pub compiler: Option<PathBuf>,
    /// What to install, and what for.
    pub advice: Vec<String>,
}

/// One assembler.
#[derive(Clone, Debug, Serialize)]
pub struct Surveyed {
    /// `in-process` or `subprocess`.
    pub kind: &'static str,
    /// `ROCm`, `system`, `Rust`, or the variable that names it.
    pub vendor: &'static str,
    pub path: PathBuf,
    /// Why it cannot build for the target.
    pub problem: Option<String>,
    /// Whether a build would use it.
    pub used: bool,
}

impl Survey {
    /// Whether assembly for the target can be built.
    pub fn can_build(&self) -> bool {
        self.linker.is_some() && self.assemblers.iter().any(|assembler| assembler.used)
    }
}

/// Finds every assembler and tries each on `target`.
pub fn survey(target: Target, choice: Choice) -> Survey {
    let Backends { candidates, linker, .. } = Backends::find(choice);
    let mut assemblers: Vec<Surveyed> = Vec::new();
    let mut compiler = None;
    for mut candidate in candidates {
        let problem = candidate.verdict(target, &Cancel::default()).err().map(|it| it.to_string());
        let (path, in_process) = (candidate.assembler.path(), candidate.assembler.is_in_process());
        if !in_process && problem.is_none() {
            compiler.get_or_insert_with(|| path.to_owned());
        }
        assemblers.push(Surveyed {
            kind: if in_process { "in-process" } else { "subprocess" },
            vendor: candidate.vendor,
            path: path.into(),
            used: candidate.chosen && problem.is_none() && !assemblers.iter().any(|it| it.used),
            problem,
        });
    }
    let linker = linker.map(|linker| linker.path);
    let mut survey = Survey { target, assemblers, linker, compiler, advice: Vec::new() };
    if !survey.can_build() {
        survey.advice.push(format!("to build for {target}, {INSTALL_ADVICE}"));
    }
    if survey.compiler.is_none() {
        survey
            .advice
            .push("to open .cl, .hip and .ll sources, install ROCm or clang 19 or later".into());
    }
    survey
}
