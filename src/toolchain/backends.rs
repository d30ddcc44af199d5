//! Chooses among the assemblers on this machine, and remembers which targets each can build for.
//!
//! The real job is tried first, and a probe runs only when that fails, to tell a fault of the
//! source from one of the assembler. A working machine therefore pays nothing for probing.

use std::env;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Decoded, Settings, probe};
use super::codes::{CRASH, NO_TOOLCHAIN, TOO_LARGE};
use super::discover::{self, Installation};
use super::linker::Linker;
use super::llvm::InProcess;
use super::process::{Failure, Output};
use super::subprocess::Subprocess;
use crate::cancel::Cancel;
use crate::diagnostic::{Diagnostic, Origin};
use crate::isa::Target;

/// Holds a [`Choice`], or the path of an LLVM installation, a clang or a `libLLVM`.
pub const VARIABLE: &str = "WAVEBENCH_ASSEMBLER";

/// What to install when nothing here will do.
pub const INSTALL_ADVICE: &str = "install Rust with rustup, whose LLVM and linker are enough, or \
    ROCm, or clang and lld 19 or later";

/// Which kind of assembler to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Choice {
    /// The first that knows the target
    #[default]
    Auto,
    /// libLLVM, loaded in a worker process
    InProcess,
    /// clang
    Subprocess,
}

/// Why a build stopped short. `None` is a cancellation, which needs no words.
pub type Stop = Option<Box<Diagnostic>>;

/// Every assembler and linker that was found, in order of preference.
pub struct Backends {
    pub candidates: Vec<Candidate>,
    pub linker: Option<Linker>,
    /// The candidate that answered last.
    pub last_used: Option<usize>,
}

pub struct Candidate {
    pub vendor: &'static str,
    pub assembler: Box<dyn Assembler>,
    /// Whether the user's choice lets it assemble. Others only disassemble, or stand in after a crash.
    pub chosen: bool,
    /// By the processor's name.
    verdicts: FxHashMap<&'static str, Result<(), Failure>>,
}

impl Backends {
    pub fn find(flag: Choice) -> Self {
        let setting = env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let word = setting.as_ref().and_then(|it| Choice::from_str(it.to_str()?, true).ok());
        let named = setting.filter(|_| word.is_none()).map(PathBuf::from);
        let choice = if flag == Choice::Auto { word.unwrap_or_default() } else { flag };
        let mut installations = discover::installations();
        installations.splice(..0, named.iter().map(|path| Installation::named(VARIABLE, path)));

        let mut candidates: Vec<_> = installations.iter().flat_map(Candidate::all_of).collect();
        for candidate in &mut candidates {
            let other_kind = if candidate.assembler.is_in_process() {
                Choice::Subprocess
            } else {
                Choice::InProcess
            };
            candidate.chosen =
                choice != other_kind && (named.is_none() || candidate.vendor == VARIABLE);
        }
        candidates.sort_by_key(|candidate| !candidate.chosen);
        let linker = installations.iter().find_map(|it| it.linker.clone()).map(Linker::new);
        Self { candidates, linker, last_used: None }
    }

    /// Starts the processes that the next build will need.
    pub fn warm_up(&mut self) {
        if let Some(candidate) = self.candidates.get_mut(self.last_used.unwrap_or(0)) {
            candidate.assembler.warm_up();
        }
        self.linker.iter_mut().for_each(Linker::warm_up);
    }

    /// Assembles with the first candidate that knows the target. A crash adds to `warnings`.
    pub fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        warnings: &mut Vec<Diagnostic>,
        cancel: &Cancel,
    ) -> Result<Output, Stop> {
        self.first_able(settings.target, false, warnings, cancel, |assembler| {
            let output = assembler.assemble(text, settings, cancel)?;
            let proven = output.product.as_ref().is_some_and(|object| settings.describes(object));
            Ok((output, proven))
        })
    }

    /// Decodes from the start of `code`, for at least `wanted` bytes.
    pub fn disassemble(
        &mut self,
        code: &[u8],
        wanted: usize,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Decoded>, Stop> {
        let assembled_with = self.last_used;
        let decoded =
            self.first_able(settings.target, true, &mut Vec::new(), cancel, |assembler| {
                Ok((assembler.disassemble(code, wanted, settings, cancel)?, false))
            });
        self.last_used = assembled_with.or(self.last_used);
        decoded
    }

    /// The first clang that knows the target.
    pub fn compiler(&mut self, target: Target, cancel: &Cancel) -> Option<PathBuf> {
        let mut clangs = self.candidates.iter_mut().filter(|it| !it.assembler.is_in_process());
        clangs.find_map(|it| it.verdict(target, cancel).is_ok().then(|| it.assembler.path().into()))
    }

    pub fn linker(&mut self) -> Result<&mut Linker, Stop> {
        self.linker
            .as_mut()
            .ok_or_else(|| no_toolchain("found no `ld.lld` or `rust-lld` to link with".into()))
    }

    /// Runs `job`, which also says whether its result proves that the target is known.
    fn first_able<T>(
        &mut self,
        target: Target,
        any_will_do: bool,
        warnings: &mut Vec<Diagnostic>,
        cancel: &Cancel,
        job: impl Fn(&mut dyn Assembler) -> Result<(T, bool), Failure>,
    ) -> Result<T, Stop> {
        let mut crash: Option<String> = None;
        let mut reasons = Vec::new();
        for (index, candidate) in self.candidates.iter_mut().enumerate() {
            let in_process = candidate.assembler.is_in_process();
            if !(if crash.is_some() { !in_process } else { candidate.chosen || any_will_do }) {
                continue;
            }
            let result = candidate.attempt(target, cancel, &job);
            let path = candidate.assembler.path();
            match result {
                Ok(result) => {
                    warnings.extend(crash.map(|crash| stood_in(&crash, path)));
                    self.last_used = Some(index);
                    return Ok(result);
                }
                Err(Failure::Unusable(reason)) => {
                    reasons.push(format!("{}: {reason}", path.display()))
                }
                Err(failure @ Failure::Crashed(_)) if in_process => {
                    crash = Some(format!("the in-process assembler {failure}"));
                }
                Err(failure) => return Err(failed("the assembler", failure)),
            }
        }
        Err(match crash {
            Some(crash) => {
                let error = Diagnostic::blocked(&CRASH, Origin::Assembler, crash);
                Some(error.with_help("install clang, which is used when this happens").into())
            }
            None if reasons.is_empty() => no_toolchain(format!("found no assembler for {target}")),
            None => {
                no_toolchain(format!("no assembler works for {target} ({})", reasons.join("; ")))
            }
        })
    }
}

impl Candidate {
    fn all_of(installation: &Installation) -> Vec<Self> {
        let library = installation.library.clone().map(|it| Box::new(InProcess::new(it)) as _);
        let objdump = installation.objdump.clone();
        let clang =
            installation.clang.clone().map(|clang| Box::new(Subprocess { clang, objdump }) as _);
        let vendor = installation.vendor;
        let candidate =
            |assembler| Self { vendor, assembler, chosen: true, verdicts: FxHashMap::default() };
        library.into_iter().chain(clang).map(candidate).collect()
    }

    /// Whether it can build for the target, and why not.
    pub fn verdict(&mut self, target: Target, cancel: &Cancel) -> Result<(), Failure> {
        if let Some(verdict) = self.verdicts.get(target.processor.name) {
            return verdict.clone();
        }
        let verdict = match probe(&mut *self.assembler, target, cancel) {
            Err(Failure::Cancelled) => return Err(Failure::Cancelled),
            verdict => verdict.map_err(|failure| Failure::Unusable(failure.to_string())),
        };
        self.verdicts.insert(target.processor.name, verdict.clone());
        verdict
    }

    fn attempt<T>(
        &mut self,
        target: Target,
        cancel: &Cancel,
        job: &impl Fn(&mut dyn Assembler) -> Result<(T, bool), Failure>,
    ) -> Result<T, Failure> {
        self.verdicts.get(target.processor.name).cloned().transpose()?;
        let result = job(&mut *self.assembler);
        match result {
            Ok((_, true)) => _ = self.verdicts.insert(target.processor.name, Ok(())),
            _ => self.verdict(target, cancel)?,
        }
        result.map(|(result, _)| result)
    }
}

/// The finding for a tool, such as "the linker", that gave no verdict.
pub fn failed(tool: &str, failure: Failure) -> Stop {
    let message = format!("{tool} {failure}");
    let finding = match failure {
        Failure::Cancelled => return None,
        Failure::Unusable(reason) => return no_toolchain(reason),
        Failure::Crashed(_) => Diagnostic::blocked(&CRASH, Origin::Assembler, message),
        Failure::TimedOut(_) | Failure::OutOfMemory => {
            Diagnostic::error(&TOO_LARGE, Origin::Assembler, message)
                .with_help("look for a huge `.rept`, `.fill` or `.org`, or recursion without end")
        }
    };
    Some(finding.into())
}

fn no_toolchain(message: String) -> Stop {
    let help = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => {
            format!("{VARIABLE} is set to `{}`; unset it, or {INSTALL_ADVICE}", value.display())
        }
        None => INSTALL_ADVICE.into(),
    };
    Some(Diagnostic::blocked(&NO_TOOLCHAIN, Origin::Assembler, message).with_help(help).into())
}

fn stood_in(crash: &str, clang: &Path) -> Diagnostic {
    let message = format!("{crash}; {} was used instead", clang.display());
    Diagnostic::note(&CRASH, Origin::Assembler, message)
}
