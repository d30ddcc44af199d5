//! Builds a file into a [`Program`]. This is the only module that knows LLVM.
//!
//! LLVM encodes and decodes, as a library in a worker or as programs, and either way gives the same
//! result. A build writes no file. Whatever goes wrong with one comes back as a finding.

mod assemble;
mod assembler;
mod backends;
mod codes;
mod decode;
mod directives;
mod discover;
mod linker;
mod llvm;
mod messages;
mod process;
mod source;
mod subprocess;
mod survey;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use crate::cancel::Cancel;
use crate::diagnostic::{Diagnostic, Origin, Span};
use crate::isa::Target;
use crate::object::{CodeObject, Program, SourceFile, SourceMap};
use backends::{Backends, Stop};
use codes::{INPUT, TOO_LARGE};
use decode::{CODE_LIMIT_BYTES, Decoder};

pub use backends::Choice;
pub use codes::{CODES, TARGET};
pub use llvm::serve;
pub use survey::{Survey, Surveyed, survey};

/// The tools on this machine, and what they have taught us so far. Keep one for a session.
pub struct Toolchain {
    backends: Backends,
    decoder: Decoder,
}

/// What to build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub path: PathBuf,
    /// Stands in for what the file holds.
    pub contents: Option<Vec<u8>>,
    /// The user's choice, which wins over what the file says.
    pub target: Option<Target>,
    pub includes: Vec<PathBuf>,
    /// Symbols for assembly, or macros for a compiled source.
    pub defines: Vec<(String, String)>,
    /// Chooses among the code objects of a file that holds several.
    pub kernel: Option<String>,
}

/// All that a build worked out. A cancelled one has neither a program nor an error.
#[derive(Debug, Default)]
pub struct Built {
    pub program: Option<Program>,
    pub target: Option<Target>,
    pub diagnostics: Vec<Diagnostic>,
    /// Every file that was read or looked for, the main one first.
    pub inputs: Vec<PathBuf>,
}

/// One build under way.
struct Build<'a> {
    toolchain: &'a mut Toolchain,
    job: &'a Job,
    local_gpu: &'a mut dyn FnMut() -> Option<Target>,
    cancel: &'a Cancel,
    built: Built,
}

impl Toolchain {
    /// Looks for LLVM, but starts nothing.
    pub fn new(choice: Choice) -> Self {
        Self { backends: Backends::find(choice), decoder: Decoder::default() }
    }

    /// Starts the processes for the next build, so that it need not wait for them to load.
    pub fn warm_up(&mut self) {
        self.backends.warm_up();
    }

    /// Builds a file. `local_gpu` is asked only if neither the job nor the file names a target.
    pub fn build(
        &mut self,
        job: &Job,
        local_gpu: &mut dyn FnMut() -> Option<Target>,
        cancel: &Cancel,
    ) -> Built {
        let built = Built { inputs: vec![job.path.clone()], ..Built::default() };
        let mut build = Build { toolchain: self, job, local_gpu, cancel, built };
        let result = build.run();
        let mut built = build.built;
        match result {
            Ok(program) => built.program = Some(program),
            Err(stop) => built.diagnostics.extend(stop.map(|finding| *finding)),
        }
        for finding in &mut built.diagnostics {
            finding.span.get_or_insert_with(|| Span::file(job.path.as_path()));
        }
        built
    }
}

impl Build<'_> {
    fn run(&mut self) -> Result<Program, Stop> {
        let path = self.job.path.as_path();
        let read = || source::read_file(path, source::SOURCE_LIMIT_BYTES);
        let bytes = self
            .job
            .contents
            .clone()
            .map_or_else(read, Ok)
            .map_err(|error| unusable(format!("cannot read `{}`: {error}", path.display())))?;
        self.toolchain.warm_up();
        self.assemble(SourceFile::new(path, &bytes))
    }

    /// The target to build for, given the one that the job or the file names.
    fn settle_target(&mut self, named: Option<Target>) -> Target {
        let target = named.or_else(&mut *self.local_gpu).unwrap_or_else(|| {
            let message =
                format!("nothing names a target, so this is built for {}", Target::default());
            let note = Diagnostic::note(&TARGET, Origin::Assembler, message);
            self.built.diagnostics.push(
                note.with_help("choose one with `--target`, or with `target:` in the launch file"),
            );
            Target::default()
        });
        *self.built.target.insert(target)
    }

    fn parse(&mut self, bytes: Vec<u8>) -> Result<CodeObject, Stop> {
        let object = CodeObject::parse(bytes).map_err(|error| unusable(error.to_string()))?;
        self.built.target = Some(object.target);
        Ok(object)
    }

    fn decode(&mut self, object: CodeObject, source: SourceMap) -> Result<Program, Stop> {
        if object.code().map(|(_, bytes)| bytes.len()).sum::<usize>() > CODE_LIMIT_BYTES {
            let message = format!("the code is over the limit of {} MiB", CODE_LIMIT_BYTES >> 20);
            return Err(refuse(Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, message)));
        }
        let Toolchain { backends, decoder } = self.toolchain;
        let code = decoder.decode(&object, backends, self.cancel)?;
        Ok(Program { object, code, source })
    }
}

fn refuse(finding: Diagnostic) -> Stop {
    Some(Box::new(finding))
}

/// The file is not something that wavebench can open.
fn unusable(message: impl Into<String>) -> Stop {
    refuse(Diagnostic::blocked(&INPUT, Origin::Assembler, message))
}
