//! What `doctor` says of the toolchains on this machine. It goes through the calls that a build
//! makes, so the two cannot disagree.

use std::path::PathBuf;

use serde::Serialize;

use super::assembler::{PROBE_SOURCE, S_NOP, Settings};
use super::backends::{Backends, Choice, Stop, failed};
use super::process::Failure;
use super::{Toolchain, Tools};
use base::Cancel;
use isa::{Target, Words};

/// Every tool that was found, each tried on one target.
#[derive(Clone, Debug, Serialize)]
pub struct Survey {
    pub target: Target,
    /// In order of preference.
    pub assemblers: Vec<Surveyed>,
    /// What a build uses.
    #[serde(flatten)]
    pub tools: Tools,
    /// Whether assembly for the target can be built.
    pub can_build: bool,
    /// What to install, and what for.
    pub advice: Vec<String>,
}

/// One assembler.
#[derive(Clone, Debug, Serialize)]
pub struct Surveyed {
    /// Never `auto`.
    pub kind: Choice,
    /// `ROCm`, `conda`, `system`, `Rust`, or the variable that names it.
    pub vendor: &'static str,
    pub path: PathBuf,
    /// Why it cannot build for the target.
    pub problem: Option<String>,
    /// Whether a build would use it.
    pub used: bool,
}

impl Toolchain {
    /// The tools that builds have used since this was last called.
    pub fn take_tools(&mut self) -> Tools {
        std::mem::take(&mut self.backends.used)
    }
}

/// Finds every assembler and tries each on `target`.
pub fn survey(target: Target, choice: Choice) -> Survey {
    let cancel = Cancel::default();
    let mut toolchain = Toolchain::new(choice);
    let backends = &mut toolchain.backends;
    let settings = Settings::plain(target);
    // Each step is tried even if another fails, so that all that is missing is named at once.
    let steps = [
        try_building(backends, settings, &cancel),
        try_decoding(backends, settings, &cancel),
        backends.linker().map(drop),
    ];
    let can_build = steps.iter().all(Result::is_ok);
    let mut advice = Vec::new();
    for finding in steps.into_iter().filter_map(Result::err).flatten() {
        let line = format!("{}; {}", finding.message, finding.help.unwrap_or_default());
        if !advice.contains(&line) {
            advice.push(line);
        }
    }
    if backends.compiler(target, &cancel).is_none() {
        advice.push("to open .cl, .hip and .ll sources, install ROCm or clang 19 or later".into());
    }
    let tools = toolchain.take_tools();
    let mut assemblers: Vec<Surveyed> = Vec::new();
    for mut candidate in toolchain.backends.candidates {
        let problem = candidate.verdict(target, &cancel).err().map(|it| it.to_string());
        let path = candidate.part.path;
        // One that the user names may also be found where it is installed.
        if assemblers.iter().all(|known| known.path != path) {
            let used = tools.assembler.as_ref() == Some(&path);
            let vendor = candidate.part.vendor;
            assemblers.push(Surveyed { kind: candidate.kind, vendor, path, problem, used });
        }
    }
    Survey { target, assemblers, tools, can_build, advice }
}

fn try_building(backends: &mut Backends, settings: Settings, cancel: &Cancel) -> Result<(), Stop> {
    let assembled = backends.assemble(PROBE_SOURCE, settings, &mut Vec::new(), cancel)?;
    let object = assembled.product.ok_or(Failure::Unusable(assembled.log));
    let object = object.map_err(|failure| failed("the assembler", failure))?;
    let linked = backends.linker()?.link(&object, cancel);
    let linked = linked.and_then(|it| it.product.ok_or(Failure::Unusable(it.log.trim().into())));
    linked.map(drop).map_err(|failure| failed("the linker", failure))
}

fn try_decoding(backends: &mut Backends, settings: Settings, cancel: &Cancel) -> Result<(), Stop> {
    match backends.disassemble(&[Words::from_slice(&[S_NOP])], settings, cancel)?[..] {
        [Some(_)] => Ok(()),
        _ => Err(failed("the disassembler", Failure::UnknownTarget("`s_nop`".into()))),
    }
}
