//! Findings as text, with the source lines that they speak of.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use base::files::read_file;
use code_object::{Program, SourceFile};
use diagnostic::{Diagnostic, Severity, Span, printable};

/// Files larger than this are named but not quoted.
const QUOTE_LIMIT_BYTES: u64 = 64 << 20;

/// Draws findings. It quotes the text that was built where it has that, and else reads the file.
pub struct Printer<'a> {
    program: Option<&'a Program>,
    files: BTreeMap<Arc<Path>, Option<Arc<SourceFile>>>,
}

impl<'a> Printer<'a> {
    pub fn new(program: Option<&'a Program>) -> Self {
        let built = program.into_iter().flat_map(|program| &program.source.files);
        Self { program, files: built.map(|file| (file.path.clone(), Some(file.clone()))).collect() }
    }

    /// One finding, with colour codes.
    pub fn render(&mut self, finding: &Diagnostic) -> String {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level.primary_title(printable(&finding.message)).id(&*finding.code);
        let mut group = Group::with_title(title);
        if let Some(span) = &finding.span {
            group = self.quote(group, span, AnnotationKind::Primary, "");
        }
        for related in &finding.related {
            group = self.quote(group, &related.span, AnnotationKind::Context, &related.message);
        }
        let notes = self.notes(finding).into_iter().map(|note| (Level::NOTE, note));
        let help = finding.help.clone().or_else(|| Some(finding.fix.as_ref()?.title.clone()));
        for (level, text) in notes.chain(help.map(|help| (Level::HELP, help))) {
            group = group.element(level.message(printable(&text).into_owned()));
        }
        Renderer::styled().render(&[group])
    }

    fn notes(&self, finding: &Diagnostic) -> Vec<String> {
        let mut notes = Vec::from_iter(finding.known.then(|| "the baseline has this too".into()));
        if let Some(address) = finding.address.filter(|_| finding.span.is_none()) {
            let located = self.program.and_then(|it| it.code.get(it.index_of(address)?));
            let text = located.map(|it| format!(": {}", it.instruction.text)).unwrap_or_default();
            notes.push(format!("at address {address:#x}{text}"));
        }
        let seen = [
            (finding.count > 1).then(|| format!("{} times", finding.count)),
            finding.launch.as_ref().map(|name| format!("in launch `{name}`")),
        ];
        if seen.iter().any(Option::is_some) {
            notes.push(format!(
                "seen {}",
                seen.into_iter().flatten().collect::<Vec<_>>().join(", ")
            ));
        }
        notes
    }

    fn quote<'g>(
        &mut self,
        group: Group<'g>,
        span: &Span,
        kind: AnnotationKind,
        label: &str,
    ) -> Group<'g> {
        let path = printable(&span.file.to_string_lossy()).into_owned();
        let label = (!label.is_empty()).then(|| printable(label).into_owned());
        let Some(line) = self.line(span) else {
            let origin = Origin::path(path);
            let origin = if span.line > 0 { origin.line(span.line as usize) } else { origin };
            return group.element(origin).elements(label.map(|label| Level::NOTE.message(label)));
        };
        let annotation = kind.span(span.bytes_in(&line)).label(label);
        group.element(
            Snippet::source(line).line_start(span.line as usize).path(path).annotation(annotation),
        )
    }

    fn line(&mut self, span: &Span) -> Option<String> {
        let read = || {
            let bytes = read_file(&span.file, QUOTE_LIMIT_BYTES).ok()?;
            Some(Arc::new(SourceFile::new(span.file.clone(), &bytes)))
        };
        let file =
            (span.line > 0).then(|| self.files.entry(span.file.clone()).or_insert_with(read))?;
        Some(printable(file.as_ref()?.line(span.line)?).into_owned())
    }
}
