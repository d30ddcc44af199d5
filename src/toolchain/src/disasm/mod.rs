//! Turns a program back into text: a listing to read, or a source to edit and build again.
//!
//! Nothing is taken on trust. Each distinct instruction is assembled to see whether its text gives
//! its encoding back, and the finished source is built and compared with the original.

mod compare;
mod descriptor;
mod extract;
mod fragile;
mod labels;
mod listing;
mod references;
#[cfg(test)]
mod tests;
mod writer;
mod yaml;

use super::backends::Stop;
use super::source::SOURCE_LIMIT_BYTES;
use super::{Build, refuse};
use code_object::{Kernel, Program, SourceFile};
use diagnostic::{Code, Diagnostic, Origin, counted, listed};
use writer::Writer;

pub use listing::{Listing, Row};
pub use yaml::metadata_yaml;

pub const ROUND_TRIP: Code = Code {
    name: "round-trip",
    summary: "The source that `disasm` wrote falls short of the binary",
    explanation: "`disasm` builds what it writes and compares code, data, descriptors and \
        metadata with the original, apart from fields that an opcode does not use. It also says \
        where code computes an address from the program counter in a way that it could not turn \
        into a label: inserting instructions can break such code.\n\n\
        An encoding that its own text does not give back is written as `.long`, with the \
        instruction in a comment. A descriptor that no directives give is written as its words.",
};

impl Build<'_> {
    /// A source that builds to the same code, or to that of one kernel.
    pub(super) fn write_source(
        &mut self,
        program: &Program,
        only: Option<&Kernel>,
    ) -> Result<String, Stop> {
        let only = only.filter(|_| program.object.kernels.len() > 1);
        let part = only.map(|kernel| extract::extract(program, kernel));
        let program = part.as_ref().unwrap_or(program);
        let fragile = self.fragile_encodings(program)?;
        let mut writer = Writer::new(program, &fragile);
        let text = writer.source();
        let warning =
            |message: String| Diagnostic::warning(&ROUND_TRIP, Origin::Assembler, message);
        if text.len() as u64 > SOURCE_LIMIT_BYTES {
            let message =
                format!("the source would be over the limit of {} MiB", SOURCE_LIMIT_BYTES >> 20);
            let error = Diagnostic::blocked(&ROUND_TRIP, Origin::Assembler, message);
            return Err(refuse(error.with_help("choose one kernel with `--kernel`")));
        }
        let rebuilt = self.assemble(SourceFile::new(self.job.path.as_path(), text.as_bytes()));
        let findings = std::mem::take(&mut self.built.diagnostics);
        let shortfall = match rebuilt {
            Ok(rebuilt) => {
                let differences = compare::differences(program, &rebuilt, &writer.references);
                (!differences.is_empty())
                    .then(|| format!("built again, it differs in {}", listed(differences)))
            }
            Err(stop) => {
                let error = findings
                    .into_iter()
                    .find(Diagnostic::is_error)
                    .or(stop.map(|it| *it))
                    .ok_or(None)?;
                let line = error.span.map_or(0, |span| span.line);
                Some(format!("the source does not build as it is: line {line}: {}", error.message))
            }
        };
        self.built.diagnostics.extend(shortfall.map(warning));
        if let [first, ..] = writer.references.unresolved[..] {
            let uses = counted(writer.references.unresolved.len(), "use");
            let finding = warning(format!("could not follow {uses} of the program counter"));
            let finding =
                finding.with_help("each has a comment; fix its distances if you move code");
            let finding = finding.at(program.source.span(first));
            self.built.diagnostics.push(Diagnostic { address: Some(first), ..finding });
        }
        Ok(text)
    }
}
