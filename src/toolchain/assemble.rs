//! The way from assembly source to a program: read, assemble, link, decode, map.

use super::assembler::Settings;
use super::backends::{Stop, failed};
use super::codes::{DEFINE, INPUT, SYNTAX};
use super::messages::{self, Context, obsolete};
use super::source::{Source, is_name_char};
use super::{Build, refuse};
use crate::diagnostic::{Diagnostic, Origin};
use crate::isa::Target;
use crate::object::{CodeObject, Program, SourceFile, SourceMap};

impl Build<'_> {
    pub(super) fn assemble(&mut self, file: SourceFile) -> Result<Program, Stop> {
        check_defines(&self.job.defines)?;
        let source = Source::load(file, &self.job.includes)?;
        self.built.inputs.extend(source.inputs.iter().cloned());
        if source.statements.is_empty() {
            let error = Diagnostic::error(&INPUT, Origin::Assembler, "the file holds no code");
            return Err(refuse(error.with_help("`wavebench new` writes a kernel to start from")));
        }
        let declared = source.target(self.job.target, &mut self.built.diagnostics)?;
        let target = self.settle_target(declared);
        let relocatable = self.assemble_source(&source, target);
        if relocatable.is_err() && declared.is_none() {
            self.suspect_the_target(target);
        }
        let object = self.link(&relocatable?, &source).inspect_err(|_| {
            self.built.diagnostics.extend(obsolete::preprocessor(&source.files[0]));
        })?;
        let source = source.map(&object);
        self.decode(object, source)
    }

    /// The guards on offsets must never cause an error or repeat one, so a failure is tried without.
    fn assemble_source(&mut self, source: &Source, target: Target) -> Result<Vec<u8>, Stop> {
        let attempt = |this: &mut Self, guards_offsets| {
            let text = source.instrumented(target, &this.job.defines, guards_offsets);
            this.assemble_text(source, &text, source.settings(target)?)
        };
        if source.has_doubtful_offsets(target) {
            let before = self.built.diagnostics.len();
            match attempt(self, true) {
                Err(None) if !self.cancel.is_cancelled() => self.built.diagnostics.truncate(before),
                settled => return settled,
            }
        }
        attempt(self, false)
    }

    /// Many errors at once are more likely from another GPU's code than from as many slips.
    fn suspect_the_target(&mut self, target: Target) {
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
        let causes =
            relinked.flatten().map(|object| messages::symbols::explain(source, object, map));
        let causes = causes.filter(|causes| !causes.is_empty());
        self.built.diagnostics.extend(causes.unwrap_or_else(|| messages::linker(&linked.log)));
        self.parse(linked.product.ok_or_else(|| self.silent_failure(&linked.log))?)
    }

    /// Takes the first settings that assemble. If none does, the first's errors are the answer.
    fn assemble_text(
        &mut self,
        source: &Source,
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
        let context = Context { source, defines: &self.job.defines, settings };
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

fn check_defines(defines: &[(String, String)]) -> Result<(), Stop> {
    for (name, value) in defines {
        let problem = if name.is_empty() || !name.chars().all(is_name_char) {
            "the name is not a symbol"
        } else if value.contains(['\n', '\r', ';', '"'])
            || value.contains("//")
            || value.contains("/*")
        {
            "the value is not an expression"
        } else {
            continue;
        };
        let message = format!("cannot define `{name}={value}`: {problem}");
        return Err(refuse(Diagnostic::blocked(&DEFINE, Origin::Assembler, message)));
    }
    Ok(())
}
