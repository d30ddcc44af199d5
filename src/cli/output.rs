//! Standard output and standard error: colour only where it is wanted, and errors as values.

use std::io::{self, Write};
use std::sync::OnceLock;

use super::findings::Printer;
use diagnostic::{Diagnostic, Span, printable};
use pipeline::Report;

/// Findings past this many are counted but not drawn. JSON has them all.
const SHOWN_FINDINGS: usize = 100;

/// How findings are written.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum MessageFormat {
    /// With the source lines that they speak of
    #[default]
    Human,
    /// One `file:line:column: severity: message` line each, for an editor's quickfix list
    Short,
}

/// The command's choice.
pub static MESSAGE_FORMAT: OnceLock<MessageFormat> = OnceLock::new();

/// Writes text to standard output. Whatever came from a user must be `printable` already.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

/// Writes text that has no colour codes to standard output, byte for byte.
pub fn print_plain(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

/// Writes text to standard error.
pub fn eprint(text: &str) -> io::Result<()> {
    anstream::stderr().write_all(text.as_bytes())
}

/// Draws a report's findings on standard error.
pub fn print_findings(report: &Report) -> io::Result<()> {
    eprint(&findings_text(report))
}

/// A report's findings, with colour codes.
pub fn findings_text(report: &Report) -> String {
    let findings = &report.diagnostics;
    if MESSAGE_FORMAT.get() == Some(&MessageFormat::Short) {
        return findings.iter().map(|finding| one_line(finding, report)).collect();
    }
    let mut printer = Printer::new(report.program.as_deref());
    let drawn: String =
        findings.iter().take(SHOWN_FINDINGS).map(|it| printer.render(it) + "\n\n").collect();
    match findings.len().saturating_sub(SHOWN_FINDINGS) {
        0 => drawn,
        more => format!("{drawn}{more} more findings are not shown; --json lists them all.\n\n"),
    }
}

/// A finding with no place is put at the top of the main file, so that an editor still lists it.
fn one_line(finding: &Diagnostic, report: &Report) -> String {
    let main = report
        .files
        .first()
        .map_or(Span::file(std::path::Path::new("wavebench")), |it| Span::file(it.as_path()));
    let Span { file, line, column } = finding.span.clone().unwrap_or(main);
    let Diagnostic { severity, message, code, .. } = finding;
    let text = format!(
        "{}:{}:{}: {}: {message} [{code}]",
        file.display(),
        line.max(1),
        column.unwrap_or(1),
        severity.name()
    );
    printable(&text.replace('\n', " ")).into_owned() + "\n"
}
