//! Chooses the assembler, the decoder and the linker for a target, and remembers which were used.
//!
//! The choice rests on a probe alone, and is made before the real job. If the chosen tool then
//! fails, that is the answer: no other is tried.

use std::env;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::assembler::{Assembler, Decoded, S_NOP, Settings, probe};
use super::codes::{CRASH, NO_TOOLCHAIN, TOO_LARGE};
use super::discover::{Clang, Part, Parts};
use super::linker::Linker;
use super::llvm::InProcess;
use super::process::{Failure, Output};
use super::subprocess::Subprocess;
use base::Cancel;
use diagnostic::{Diagnostic, Origin};
use isa::{Target, Words};

/// Holds a [`Choice`], or the path of an LLVM installation, a clang or a `libLLVM`.
const VARIABLE: &str = "WAVEBENCH_ASSEMBLER";

/// Enough to single out a few words that crash the decoder. Each crash costs a new process.
const MAX_DECODER_CRASHES: u32 = 64;

const ASSEMBLER_ADVICE: &str = "install Rust with rustup, whose LLVM and linker are enough, or \
    ROCm, or clang, lld and llvm 19 or later";
const DECODER_ADVICE: &str = "install the `llvm-objdump` of the same version as clang: the package \
    is `llvm-22` for `clang-22` on Debian and Ubuntu, `llvm-tools` in conda, and `llvm` elsewhere";
const LINKER_ADVICE: &str = "install lld 19 or later: the package is `lld-22` for LLVM 22 on Debian \
    and Ubuntu, and `lld` elsewhere";

/// Which kind of assembler to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// libLLVM if one knows the target, else clang
    #[default]
    Auto,
    /// libLLVM, loaded in a worker process
    InProcess,
    /// clang
    Subprocess,
}

/// Why a build stopped short. `None` is a cancellation, which needs no words.
pub type Stop = Option<Box<Diagnostic>>;

/// The tools of a build. One that it had no use for is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tools {
    /// A `libLLVM` or a clang.
    pub assembler: Option<PathBuf>,
    /// A `libLLVM` or an `llvm-objdump`.
    pub decoder: Option<PathBuf>,
    pub linker: Option<PathBuf>,
    /// The clang that compiles and assembles `.cl`, `.hip` and `.ll` sources.
    pub compiler: Option<PathBuf>,
}

/// Every assembler that was found, in order of preference, and the best linker.
pub struct Backends {
    pub candidates: Vec<Candidate>,
    /// The tools that have been handed out since this was last taken.
    pub used: Tools,
    linker: Option<Linker>,
    /// The candidate that was chosen last, and so probably will be again.
    last_chosen: usize,
}

/// One assembler, and what is known of it.
pub struct Candidate {
    pub part: Part,
    pub kind: Choice,
    assembler: Box<dyn Assembler>,
    /// Whether the user's choice lets it assemble.
    is_allowed: bool,
    /// By the processor's name.
    verdicts: FxHashMap<&'static str, Result<(), Failure>>,
}

impl Backends {
    pub fn find(flag: Choice) -> Self {
        let setting = env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let word = setting.as_ref().and_then(|it| Choice::from_str(it.to_str()?, true).ok());
        let path = setting.filter(|_| word.is_none()).map(PathBuf::from);
        let choice = if flag == Choice::Auto { word.unwrap_or_default() } else { flag };
        let named = path.as_ref().map(|path| Parts::named(VARIABLE, path));

        let mut candidates = Vec::new();
        let mut linker = None;
        for Parts { libraries, clangs, linkers } in named.into_iter().chain([Parts::installed()]) {
            candidates.extend(libraries.into_iter().map(Candidate::library));
            candidates.extend(clangs.into_iter().map(Candidate::clang));
            linker = linker.or(linkers.into_iter().next());
        }
        for candidate in &mut candidates {
            candidate.is_allowed = [Choice::Auto, candidate.kind].contains(&choice)
                && (path.is_none() || candidate.part.vendor == VARIABLE);
        }
        // The sort is stable, so a library stays ahead of a clang, which takes far longer to start.
        candidates.sort_by_key(|it| (it.part.vendor != VARIABLE, it.part.is_old()));
        for candidate in &candidates {
            tracing::debug!(
                allowed = candidate.is_allowed,
                "found {}",
                candidate.part.path.display()
            );
        }
        let last_chosen = candidates.iter().position(|it| it.is_allowed).unwrap_or_default();
        let linker = linker.map(|linker| Linker::new(linker.path));
        Self { candidates, used: Tools::default(), linker, last_chosen }
    }

    /// Starts the processes that the next build will need.
    pub fn warm_up(&mut self) {
        if let Some(candidate) = self.candidates.get_mut(self.last_chosen) {
            candidate.assembler.warm_up();
        }
        self.linker.iter_mut().for_each(Linker::warm_up);
    }

    /// Assembles with the first candidate that knows the target. A broken one ahead of it adds to
    /// `notes`.
    pub fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        notes: &mut Vec<Diagnostic>,
        cancel: &Cancel,
    ) -> Result<Output, Stop> {
        let index = self.choose_assembler(settings.target, cancel)?;
        for note in self.candidates[..index].iter().filter_map(|it| it.skip_note(settings.target)) {
            if !notes.iter().any(|known| known.message == note.message) {
                notes.push(note);
            }
        }
        let candidate = &mut self.candidates[index];
        self.used.assembler = Some(candidate.part.path.clone());
        let started = Instant::now();
        let output = candidate.assembler.assemble(text, settings, cancel);
        tracing::debug!(
            "{} assembled for {} in {:?}",
            candidate.part.path.display(),
            settings.target,
            started.elapsed()
        );
        output.map_err(|failure| candidate.failed("the assembler", failure))
    }

    /// Decodes the instruction at the start of each run of words.
    pub fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Option<Decoded>>, Stop> {
        /// Keeps a request and its answer far below the limits of time and size.
        const BATCH: usize = 1 << 16;
        let candidate = self.decoder(settings.target, cancel)?;
        let mut decoded = Vec::with_capacity(runs.len());
        tracing::debug!("decoding {} new encodings", runs.len());
        let mut spare_crashes = MAX_DECODER_CRASHES;
        for batch in runs.chunks(BATCH) {
            let answer = candidate.disassemble(batch, settings, &mut spare_crashes, cancel);
            decoded.extend(answer.map_err(|it| candidate.failed("the disassembler", it))?);
        }
        Ok(decoded)
    }

    /// The assembler's own disassembler or, for a clang that has none, the first that knows the target.
    pub fn decoder(&mut self, target: Target, cancel: &Cancel) -> Result<&mut Candidate, Stop> {
        let own = self.choose_assembler(target, cancel)?;
        let order = [own].into_iter().chain(0..self.candidates.len());
        let index =
            self.first_able(order, |it| it.assembler.decoder().is_some(), target, cancel)?;
        let Some(index) = index else {
            let clang = self.candidates[own].part.path.display();
            let message = format!("found no `llvm-objdump` beside {clang} to read the code with");
            return Err(no_toolchain(message, DECODER_ADVICE));
        };
        let candidate = &mut self.candidates[index];
        self.used.decoder = candidate.assembler.decoder().map(PathBuf::from);
        Ok(candidate)
    }

    /// The first clang that knows the target.
    pub fn compiler(&mut self, target: Target, cancel: &Cancel) -> Option<PathBuf> {
        let all = 0..self.candidates.len();
        let index =
            self.first_able(all, |it| it.kind == Choice::Subprocess, target, cancel).ok()??;
        self.used.compiler = Some(self.candidates[index].part.path.clone());
        self.used.compiler.clone()
    }

    pub fn linker(&mut self) -> Result<&mut Linker, Stop> {
        let missing =
            || no_toolchain("found no `ld.lld` or `rust-lld` to link with".into(), LINKER_ADVICE);
        let linker = self.linker.as_mut().ok_or_else(missing)?;
        self.used.linker = Some(linker.path.clone());
        Ok(linker)
    }

    fn choose_assembler(&mut self, target: Target, cancel: &Cancel) -> Result<usize, Stop> {
        let all = 0..self.candidates.len();
        if let Some(index) = self.first_able(all, |it| it.is_allowed, target, cancel)? {
            self.last_chosen = index;
            return Ok(index);
        }
        let allowed = self.candidates.iter().filter(|it| it.is_allowed);
        let reasons: Vec<String> = allowed
            .filter_map(|it| Some(format!("{}: {}", it.part.path.display(), it.failure(target)?)))
            .collect();
        let message = match reasons.is_empty() {
            true => format!("found no assembler for {target}"),
            false => format!("no assembler works for {target} ({})", reasons.join("; ")),
        };
        let advice = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
            Some(value) => {
                format!(
                    "{VARIABLE} is set to `{}`; unset it, or {ASSEMBLER_ADVICE}",
                    value.display()
                )
            }
            None if self.candidates.iter().any(|it| !it.is_allowed) => {
                format!("leave out `--assembler`, or {ASSEMBLER_ADVICE}")
            }
            None => ASSEMBLER_ADVICE.into(),
        };
        Err(no_toolchain(message, &advice))
    }

    /// The first candidate in `order` that suits and knows the target.
    fn first_able(
        &mut self,
        order: impl Iterator<Item = usize>,
        suits: fn(&Candidate) -> bool,
        target: Target,
        cancel: &Cancel,
    ) -> Result<Option<usize>, Stop> {
        for index in order {
            let candidate = &mut self.candidates[index];
            match suits(candidate).then(|| candidate.verdict(target, cancel)) {
                Some(Ok(())) => return Ok(Some(index)),
                Some(Err(Failure::Cancelled)) => return Err(None),
                Some(Err(_)) | None => {}
            }
        }
        Ok(None)
    }
}

impl Candidate {
    fn library(part: Part) -> Self {
        let assembler = Box::new(InProcess::new(part.path.clone()));
        Self::new(part, Choice::InProcess, assembler)
    }

    fn clang(Clang { program, objdump }: Clang) -> Self {
        let assembler = Box::new(Subprocess { clang: program.path.clone(), objdump });
        Self::new(program, Choice::Subprocess, assembler)
    }

    fn new(part: Part, kind: Choice, assembler: Box<dyn Assembler>) -> Self {
        Self { part, kind, assembler, is_allowed: true, verdicts: FxHashMap::default() }
    }

    /// Whether it can build for the target, and why not.
    pub fn verdict(&mut self, target: Target, cancel: &Cancel) -> Result<(), Failure> {
        if let Some(verdict) = self.verdicts.get(target.processor.name) {
            return verdict.clone();
        }
        let verdict = probe(&mut *self.assembler, target, cancel);
        tracing::debug!("tried {} on {target}: {verdict:?}", self.part.path.display());
        if verdict != Err(Failure::Cancelled) {
            self.verdicts.insert(target.processor.name, verdict.clone());
        }
        verdict
    }

    /// LLVM crashes on some words that are no instruction, such as data among the code. Halving
    /// the batch finds those, and they stay undecoded, which the checks then report.
    fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
        spare_crashes: &mut u32,
        cancel: &Cancel,
    ) -> Result<Vec<Option<Decoded>>, Failure> {
        match self.assembler.disassemble(runs, settings, cancel) {
            Err(Failure::Crashed(_)) if *spare_crashes > 0 => *spare_crashes -= 1,
            answer => return answer,
        }
        if runs.len() <= 1 {
            // A decoder that crashes on everything is broken, and the word is not to blame.
            self.assembler.disassemble(&[Words::from_slice(&[S_NOP])], settings, cancel)?;
            return Ok(vec![None; runs.len()]);
        }
        let (front, back) = runs.split_at(runs.len() / 2);
        let mut decoded = self.disassemble(front, settings, spare_crashes, cancel)?;
        decoded.extend(self.disassemble(back, settings, spare_crashes, cancel)?);
        Ok(decoded)
    }

    fn failure(&self, target: Target) -> Option<&Failure> {
        self.verdicts.get(target.processor.name)?.as_ref().err()
    }

    /// A note if it was passed over for a worse reason than not knowing the target.
    fn skip_note(&self, target: Target) -> Option<Diagnostic> {
        let failure = self.failure(target).filter(|it| !matches!(it, Failure::UnknownTarget(_)));
        let failure = failure.filter(|_| self.is_allowed)?;
        let message = format!("passed over {}: {failure}", self.part.path.display());
        let note = Diagnostic::note(&NO_TOOLCHAIN, Origin::Assembler, message);
        Some(note.with_help(format!("`wavebench doctor` shows what is used; {VARIABLE} chooses")))
    }

    fn failed(&self, role: &str, failure: Failure) -> Stop {
        let is_crash = matches!(failure, Failure::Crashed(_));
        let finding = *failed(role, failure)?;
        let other = if self.kind == Choice::InProcess { "subprocess" } else { "in-process" };
        let help =
            format!("it is {}; `--assembler {other}` uses another", self.part.path.display());
        Some(if is_crash { finding.with_help(help) } else { finding }.into())
    }
}

/// The finding for a tool, such as "the linker", that gave no verdict.
pub fn failed(tool: &str, failure: Failure) -> Stop {
    let message = format!("{tool} {failure}");
    let finding = match failure {
        Failure::Cancelled => return None,
        Failure::UnknownTarget(_) => return no_toolchain(message, ASSEMBLER_ADVICE),
        Failure::Unusable(reason) => {
            let message = format!("{tool} does not work: {reason}");
            return no_toolchain(message, "`wavebench doctor` shows which tools are used");
        }
        Failure::Crashed(_) => Diagnostic::blocked(&CRASH, Origin::Assembler, message),
        Failure::TimedOut(_) | Failure::OutOfMemory => {
            Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, message)
                .with_help("look for a huge `.rept`, `.fill` or `.org`, or recursion without end")
        }
    };
    Some(finding.into())
}

fn no_toolchain(message: String, help: &str) -> Stop {
    Some(Diagnostic::blocked(&NO_TOOLCHAIN, Origin::Assembler, message).with_help(help).into())
}
