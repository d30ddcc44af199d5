//! Builds a file into a [`Program`]. This is the only module that knows LLVM.
//!
//! LLVM encodes and decodes, as a library in a worker or as programs, and either way gives the same
//! result. A build writes no file. Whatever goes wrong with one comes back as a finding.

mod assemble;
mod assembler;
mod backends;
mod binary;
mod catalogue;
mod codes;
mod compile;
mod decode;
mod defines;
mod disasm;
mod discover;
mod input;
mod job;
mod linker;
mod llvm;
mod messages;
mod preprocess;
mod process;
mod source;
mod subprocess;
mod survey;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use backends::{Backends, Stop};
use base::Cancel;
use base::files::read_file;
use code_object::{CodeObject, Kernel, Program, SourceFile, SourceMap};
use codes::{INPUT, TOO_LARGE};
use decode::{CODE_LIMIT_BYTES, Decoder};
use diagnostic::{Diagnostic, Origin, Span};
use isa::Target;

pub use backends::{Choice, Tools};
pub use binary::{offered, targets};
pub use catalogue::CODES;
pub use codes::TARGET;
pub use compile::lines::use_debug_lines;
pub use disasm::{Listing, Row, metadata_yaml};
pub use input::{Kind, Language};
pub use job::{Built, Job, Offer, UnusedDefine};
pub use llvm::serve;
pub use source::is_name_char;
pub use source::names::{Block, Mention, NameKind, mentions};
pub use survey::{Survey, survey};
pub use vocabulary::DIRECTIVES;

/// ROCm's largest libraries are about half of this.
const BINARY_LIMIT_BYTES: u64 = 4 << 30;

/// The tools on this machine, and what they have taught us so far. Keep one for a session.
pub struct Toolchain {
    backends: Backends,
    decoder: Decoder,
    encodings: source::draft::Encodings,
    missing: FxHashMap<Target, compile::Missing>,
}

/// The text of an assembly source and of all that it includes, even if it does not build.
pub fn source_files(job: &Job) -> Vec<Arc<SourceFile>> {
    let Ok(bytes) = job.snapshot.read(&job.path, source::SOURCE_LIMIT_BYTES) else {
        return Vec::new();
    };
    let main = Arc::new(SourceFile::new(job.path.as_path(), &bytes));
    let source = source::Source::read(main.clone(), &job.includes, &job.snapshot, &mut Vec::new());
    source.map_or_else(|_| vec![main], |source| source.files)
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
        Self {
            backends: Backends::find(choice),
            decoder: Decoder::default(),
            encodings: Default::default(),
            missing: Default::default(),
        }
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
        let (program, built) = self.attempt(job, local_gpu, cancel, |build| build.run());
        Built { program, ..built }
    }

    /// Decodes an object that is already in memory. The program has no source.
    pub fn decode(&mut self, object: CodeObject, cancel: &Cancel) -> Built {
        let work = |build: &mut Build| build.decode(object, SourceMap::default());
        let (program, built) = self.attempt(&Job::default(), &mut || None, cancel, work);
        Built { program, ..built }
    }

    /// Finds the code objects of a file without decoding any. A source is built, and offers one.
    pub fn list(&mut self, job: &Job, cancel: &Cancel) -> Built {
        let (_, built) = self.attempt(job, &mut || None, cancel, |build| {
            if Kind::of_file(&job.path) == Kind::Binary {
                let bytes = build.read()?;
                return build.list_objects(&bytes).map(drop);
            }
            let object = build.run()?.object;
            let kernels = object.kernels.into_iter().map(|kernel| kernel.name).collect();
            build.built.offers.push(Offer { target: object.target, kernels });
            Ok(())
        });
        built
    }

    /// The optimised LLVM IR of a source in `language`, or why there is none.
    pub fn ir(
        &mut self,
        job: &Job,
        language: Language,
        target: Target,
    ) -> Result<Vec<u8>, Vec<Diagnostic>> {
        let work = |build: &mut Build| build.emit_ir(language, target);
        let (ir, built) = self.attempt(job, &mut || None, &Cancel::default(), work);
        ir.ok_or(built.diagnostics)
    }

    /// A source that builds to the same code as `program`, which came from `path`, or as `only` one
    /// of its kernels. The findings say where it falls short.
    pub fn source_of(
        &mut self,
        program: &Program,
        only: Option<&Kernel>,
        path: &Path,
        cancel: &Cancel,
    ) -> (Option<String>, Vec<Diagnostic>) {
        let job = Job { path: path.into(), ..Job::default() };
        let (text, built) =
            self.attempt(&job, &mut || None, cancel, |build| build.write_source(program, only));
        (text, built.diagnostics)
    }

    fn attempt<T>(
        &mut self,
        job: &Job,
        local_gpu: &mut dyn FnMut() -> Option<Target>,
        cancel: &Cancel,
        work: impl FnOnce(&mut Build) -> Result<T, Stop>,
    ) -> (Option<T>, Built) {
        let built = Built { inputs: vec![job.path.clone()], ..Built::default() };
        let mut build = Build { toolchain: self, job, local_gpu, cancel, built };
        let result = work(&mut build);
        let mut built = build.built;
        let result = result.map_err(|stop| built.diagnostics.extend(stop.map(|finding| *finding)));
        for finding in &mut built.diagnostics {
            finding.span.get_or_insert_with(|| Span::file(job.path.as_path()));
        }
        (result.ok(), built)
    }
}

impl Build<'_> {
    fn run(&mut self) -> Result<Program, Stop> {
        let bytes = self.read()?;
        if self.job.preload.is_some() && !matches!(self.built.kind, Kind::Compiled(_)) {
            let message = "`--preload` is an option of the compiler, and this file is not compiled";
            let note = Diagnostic::note(&INPUT, Origin::Assembler, message);
            self.built.diagnostics.push(note.with_help("`wavebench plan` lays out preloading"));
        }
        match self.built.kind {
            Kind::Binary => {
                let unused =
                    |(name, _): &(String, _)| UnusedDefine { name: name.clone(), nearest: None };
                self.built.unused_defines = self.job.defines.iter().map(unused).collect();
                self.open_binary(&bytes)
            }
            Kind::Compiled(language) => {
                self.job.snapshot.bypass(&self.job.path);
                let program = self.compile(&bytes, language);
                self.check_macros().and(program)
            }
            Kind::Assembly if input::is_opaque(&bytes) => Err(unusable(
                "this is not a source, a code object, an offload bundle or a host binary; if it is text, save it as UTF-8",
            )),
            Kind::Assembly => {
                self.toolchain.warm_up();
                self.assemble(SourceFile::new(self.job.path.as_path(), &bytes))
            }
        }
    }

    /// Reads the main file, and notes its kind.
    fn read(&mut self) -> Result<Vec<u8>, Stop> {
        let path = self.job.path.as_path();
        let read = || match Kind::of_file(path) {
            // A binary may be too large to keep a copy of.
            Kind::Binary => read_file(path, BINARY_LIMIT_BYTES),
            _ => Ok(self.job.snapshot.read(path, source::SOURCE_LIMIT_BYTES)?.to_vec()),
        };
        let bytes = self.job.contents.clone().map_or_else(read, Ok);
        let bytes = bytes
            .map_err(|error| unusable(format!("cannot read `{}`: {error}", path.display())))?;
        self.built.kind = Kind::of(path, &bytes);
        Ok(bytes)
    }

    /// The target to build for, given the one that the job or the file names.
    fn choose_target(&mut self, named: Option<Target>) -> Target {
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
        if object.code_bytes() > CODE_LIMIT_BYTES {
            let message = format!("the code is over the limit of {} MiB", CODE_LIMIT_BYTES >> 20);
            let help = "a binary that is larger opens one kernel at a time, with `--kernel`";
            return Err(refuse(
                Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, message).with_help(help),
            ));
        }
        let Toolchain { backends, decoder, .. } = self.toolchain;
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
