//! The way from assembly source to a program: read, assemble, link, decode, map.

use std::sync::Arc;

use super::assembler::Settings;
use super::backends::{Stop, failed};
use super::codes::{INPUT, PREPROCESSOR, SYNTAX, TARGET};
use super::defines::{self};
use super::messages::{self, Context, Trials, metadata, symbols};
use super::source::draft::Encodings;
use super::source::{Define, Source, newer, words};
use super::{Build, Job, preprocess, refuse};
use code_object::{CodeObject, Program, SourceFile, SourceMap};
use diagnostic::{Diagnostic, Origin};
use isa::Target;

impl Build<'_> {
    pub(super) fn assemble(&mut self, file: SourceFile) -> Result<Program, Stop> {
        defines::check(&self.job.defines)?;
        let mut source = self.read_source(Arc::new(file))?;
        self.built.unused_defines = defines::unused_in(&source, &self.job.defines);
        if let Some((span, name)) = &source.c_directive {
            return Err(refuse(self.unpreprocessed(&source, name).at(span.clone())));
        }
        if source.statements.is_empty() {
            let error = Diagnostic::error(&INPUT, Origin::Assembler, "the file holds no code");
            return Err(refuse(error.with_help("`wavebench new` writes a kernel to start from")));
        }
        let declared = source.target(self.job.target, &mut self.built.diagnostics)?;
        let target = self.choose_target(declared);
        source.default_version = self.job.default_version;
        source.refuse_other_settings(target, self.job.target.is_some());
        let Job { defines, is_draft, .. } = self.job;
        let recalled = is_draft.then(|| self.toolchain.encodings.recall(&source, target, defines));
        let is_new_draft = matches!(recalled, Some(None));
        source.recalled = recalled.flatten().unwrap_or_default();
        let relocatable = self.assemble_source(&source, target);
        if relocatable.is_err() && declared.is_none() {
            self.hint_at_another_target(target);
        }
        let object = self.link(&relocatable?, &source)?;
        if let Some(finding) = metadata::described_twice(&source, &object) {
            return Err(refuse(finding));
        }
        let map = source.map(&object);
        let program = self.decode(object, map)?;
        // A line that is left out of the next build would lose its warning.
        if is_new_draft && self.built.diagnostics.iter().all(|it| it.code == TARGET.name) {
            self.toolchain.encodings = Encodings::learn(&source, defines, &program);
        }
        Ok(program)
    }

    /// Reads the includes, after the C preprocessor if the file is for that and there is one.
    fn read_source(&mut self, main: Arc<SourceFile>) -> Result<Source, Stop> {
        let job = self.job;
        let plain =
            Source::read(main.clone(), &job.includes, &job.snapshot, &mut self.built.inputs);
        if !preprocess::is_wanted(&main.path) {
            return Ok(plain?);
        }
        // Macros depend on the target, which a header or a macro may name. So guess, then look.
        let declared = |source: &Source| source.target(job.target, &mut Vec::new()).ok().flatten();
        let named = plain.as_ref().ok().and_then(declared).or(job.target);
        let guess = named.or_else(&mut *self.local_gpu).unwrap_or_default();
        let Some(clang) = self.toolchain.backends.compiler(guess, self.cancel) else {
            return if self.cancel.is_cancelled() { Err(None) } else { Ok(plain?) };
        };
        let findings = self.built.diagnostics.len();
        let source = self.preprocess(&clang, &main, guess)?;
        // The guess may have come from a line that the preprocessor has left out.
        let target = declared(&source).or_else(&mut *self.local_gpu).unwrap_or_default();
        if target == guess {
            return Ok(source);
        }
        self.built.diagnostics.truncate(findings);
        self.preprocess(&clang, &main, target)
    }

    /// The finding for a directive of the C preprocessor, where that has not run.
    fn unpreprocessed(&self, source: &Source, name: &str) -> Diagnostic {
        let lacks_clang = preprocess::is_wanted(&self.job.path) && source.preprocessed == 0;
        let (cause, help) = if lacks_clang {
            (
                "no clang that knows the target was found to run it",
                "install clang 19 or later, or ROCm",
            )
        } else if source.preprocessed > 0 {
            ("that does not read what `.include` names", "name this file with `#include`")
        } else {
            (
                "that runs only on a `.S` file",
                "give the source a capital `.S`, or use `.if`, `.set` and `.include`; start a comment with `//`",
            )
        };
        let message = format!("`#{name}` needs the C preprocessor, and {cause}");
        let error = Diagnostic::error(&PREPROCESSOR, Origin::Assembler, message).with_help(help);
        Diagnostic { blocking: lacks_clang, ..error }
    }

    /// The guards on offsets must never cause an error or repeat one, so a failure is tried without.
    fn assemble_source(&mut self, source: &Source, target: Target) -> Result<Vec<u8>, Stop> {
        // What the preprocessor has replaced need not be an expression, and needs no symbol.
        let is_symbol = |(name, _): &&Define| {
            let mut names = source.statements.iter().flat_map(|it| words(&it.code));
            source.preprocessed == 0 || names.any(|word| word == name)
        };
        let defines: Vec<Define> = self.job.defines.iter().filter(is_symbol).cloned().collect();
        let attempt = |this: &mut Self, guards_offsets| {
            let text = source.instrumented(target, &defines, guards_offsets);
            let mut object =
                this.assemble_text(source, &defines, &text, source.settings(target)?)?;
            newer::restore_sources(&mut object);
            source.fill_in_values(&mut object).map_err(|(value, number)| {
                let names = symbols::known_names(source, &defines);
                refuse(metadata::unevaluated(
                    source,
                    &names,
                    value.statement,
                    &value.expression,
                    number,
                ))
            })?;
            Ok(object)
        };
        if source.has_unchecked_offsets(target) {
            let before = self.built.diagnostics.len();
            match attempt(self, true) {
                Err(None) if !self.cancel.is_cancelled() => self.built.diagnostics.truncate(before),
                settled => return settled,
            }
        }
        attempt(self, false)
    }

    /// Many errors at once are more likely from another GPU's code than from as many mistakes.
    fn hint_at_another_target(&mut self, target: Target) {
        const MANY: u64 = 5;
        let mut errors: Vec<_> =
            self.built.diagnostics.iter_mut().filter(|it| it.is_error()).collect();
        let is_many = errors.iter().map(|it| it.count).sum::<u64>() >= MANY;
        if let Some(first) = errors.first_mut().filter(|_| is_many) {
            let doubt =
                format!("nothing names a target; if this is not for {target}, give `--target`");
            first.help =
                Some(first.help.iter().cloned().chain([doubt]).collect::<Vec<_>>().join("\n"));
        }
    }

    /// Links an object. If it was assembled from `source`, errors get their lines.
    pub(super) fn link(&mut self, relocatable: &[u8], source: &Source) -> Result<CodeObject, Stop> {
        self.link_mapped(relocatable, source, &|object| source.map(object))
    }

    pub(super) fn link_mapped(
        &mut self,
        relocatable: &[u8],
        source: &Source,
        map: &dyn Fn(&CodeObject) -> SourceMap,
    ) -> Result<CodeObject, Stop> {
        let linker = self.toolchain.backends.linker()?;
        let linked =
            linker.link(relocatable, self.cancel).map_err(|it| failed("the linker", it))?;
        let relinked =
            linked.product.is_none().then(|| linker.link_anyway(relocatable, self.cancel));
        let causes = relinked.flatten().map(|object| symbols::explain(source, object, map));
        let causes = causes.filter(|causes| !causes.is_empty());
        self.built.diagnostics.extend(causes.unwrap_or_else(|| messages::linker(&linked.log)));
        self.parse(linked.product.ok_or_else(|| self.silent_failure(&linked.log))?)
    }

    /// Takes the first settings that assemble. If none does, the first's errors are the answer.
    fn assemble_text(
        &mut self,
        source: &Source,
        defines: &[Define],
        text: &str,
        attempts: Vec<Settings>,
    ) -> Result<Vec<u8>, Stop> {
        let mut kept = None;
        for settings in attempts {
            let findings = &mut self.built.diagnostics;
            let output = self.toolchain.backends.assemble(text, settings, findings, self.cancel)?;
            let assembled = output.product.is_some();
            if assembled || kept.is_none() {
                kept = Some((settings, output));
            }
            if assembled {
                break;
            }
        }
        let (settings, output) = kept.ok_or(None)?;
        let mut trials = Trials::of(source, &output.log, settings);
        if let Some(text) = trials.added_to(text) {
            let backends = &mut self.toolchain.backends;
            trials.read(&backends.assemble(&text, settings, &mut Vec::new(), self.cancel)?.log);
        }
        let context = Context { source, defines, settings, trials };
        self.built.diagnostics.extend(context.assembler(&output.log));
        output.product.ok_or_else(|| self.silent_failure(&output.log))
    }

    /// Makes sure that a tool that failed leaves an error, even if its log could not be read.
    pub(super) fn silent_failure(&self, log: &str) -> Stop {
        if self.built.diagnostics.iter().any(Diagnostic::is_error) {
            return None;
        }
        let said = log.lines().find(|line| !line.trim().is_empty()).unwrap_or("it said nothing");
        refuse(Diagnostic::blocked(&SYNTAX, Origin::Assembler, format!("LLVM failed: {said}")))
    }
}
