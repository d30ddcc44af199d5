//! Standard output and standard error: colour only where it is wanted, and errors as values.

use std::io::{self, Write};

use super::findings::Printer;
use pipeline::Report;

/// Findings past this many are counted but not drawn. JSON has them all.
const SHOWN_FINDINGS: usize = 100;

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
    let mut printer = Printer::new(report.program.as_deref());
    let drawn: String =
        findings.iter().take(SHOWN_FINDINGS).map(|it| printer.render(it) + "\n\n").collect();
    match findings.len().saturating_sub(SHOWN_FINDINGS) {
        0 => drawn,
        more => format!("{drawn}{more} more findings are not shown; --json lists them all.\n\n"),
    }
}
