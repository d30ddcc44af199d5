//! Findings about descriptor directives and metadata keys, and the edits that change them.

use super::Context;
use diagnostic::{Code, Diagnostic, Edit, Origin, Severity, Span};

/// Something that a kernel's source declares.
#[derive(Clone, Copy, Debug)]
pub enum Declaration<'a> {
    /// In the descriptor, such as `.amdhsa_accum_offset`.
    Directive(&'a str),
    /// In the kernel's metadata, such as `.vgpr_count`.
    Key(&'a str),
    /// In this entry of `.args`.
    ArgumentKey(usize, &'a str),
}

impl Declaration<'_> {
    fn name(&self) -> &str {
        let (Self::Directive(name) | Self::Key(name) | Self::ArgumentKey(_, name)) = self;
        name
    }
}

impl Context<'_> {
    fn written_at(&self, declaration: Declaration) -> Option<Span> {
        let source = &self.program.source;
        let kernel = &self.kernel.name;
        match declaration {
            Declaration::Directive(name) => source.directive(kernel, name),
            Declaration::Key(key) => source.metadata_key(kernel, key),
            Declaration::ArgumentKey(index, key) => source.argument_key(kernel, index, key),
        }
    }

    /// The line of a declaration or, if it is left out, of the block that it belongs in.
    pub fn declared_at(&self, declaration: Declaration) -> Option<Span> {
        let source = &self.program.source;
        let kernel = &self.kernel.name;
        self.written_at(declaration).or_else(|| match declaration {
            Declaration::Directive(_) => source.descriptor(kernel),
            Declaration::Key(_) => source.metadata(kernel),
            Declaration::ArgumentKey(index, _) => {
                source.argument(kernel, index).or_else(|| source.metadata(kernel))
            }
        })
    }

    /// A finding about a declaration.
    pub fn finding_about(
        &self,
        severity: Severity,
        code: &Code,
        declaration: Declaration,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(severity, code, Origin::Static, message).at(self.declared_at(declaration))
    }

    /// A declaration's text up to its value, and the value, if that is a plain number.
    fn literal(&self, declaration: Declaration) -> Option<(&str, &str, u32)> {
        let line = self.program.source.text(&self.written_at(declaration)?)?;
        let text = &line[line.find(declaration.name())?..];
        let rest = text[declaration.name().len()..].trim_start_matches([':', ' ', '\t']);
        let end = [",", "}", ";", "#", "//", "/*"].iter().filter_map(|it| rest.find(it)).min();
        let digits = rest[..end.unwrap_or(rest.len())].trim_end();
        let value = match digits.strip_prefix("0x") {
            Some(hex) => u32::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        Some((&text[..text.len() - rest.len()], digits, value.ok()?))
    }

    /// The number that the source gives, before the assembler rounds it.
    pub fn declared_number(&self, declaration: Declaration) -> Option<u32> {
        Some(self.literal(declaration)?.2)
    }

    /// Offers to give a declaration this value. An expression is the user's to change.
    pub fn setting(&self, finding: Diagnostic, declaration: Declaration, value: u32) -> Diagnostic {
        let name = declaration.name();
        let title = format!("set {name} to {value}");
        match (self.written_at(declaration), self.literal(declaration), declaration) {
            (at, Some((start, digits, _)), _) => {
                let old = format!("{start}{digits}");
                let new = format!("{start}{value}");
                finding.with_fix(title, at, Edit::Replace { old, new })
            }
            (None, _, Declaration::Directive(_)) => {
                // Every descriptor has this directive, so there is always a line to go above.
                let beside = self.written_at(Declaration::Directive(".amdhsa_next_free_vgpr"));
                finding.with_fix(title, beside, Edit::InsertBefore(format!("{name} {value}")))
            }
            _ => finding,
        }
    }

    /// The line of the kernel's label.
    pub fn label(&self) -> Option<Span> {
        let source = &self.program.source;
        source.label(&self.kernel.name).or_else(|| source.span(self.kernel.entry))
    }
}

/// An error if `certain`, and else a warning.
pub fn error_if(certain: bool) -> Severity {
    if certain { Severity::Error } else { Severity::Warning }
}
