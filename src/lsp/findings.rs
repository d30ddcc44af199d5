//! Findings and verdicts, as an editor's diagnostics.

use std::collections::BTreeMap;

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams, Uri,
};

use super::kernel::{Kernel, Launched};
use super::transport::notify;
use super::workspace::{Places, Workspace};
use device::Seconds;
use diagnostic::{Diagnostic, Severity, Span};
use launch::Verdict;
use pipeline::codes::GUESSED_LAUNCH;

/// An editor would only choke on more.
const MOST_FOR_A_KERNEL: usize = 1000;

/// The files for which the editor has been given diagnostics.
#[derive(Default)]
pub struct Published {
    files: Vec<Uri>,
    pub is_outdated: bool,
}

impl Published {
    /// Sends those of every open file, and of every other that has or had some.
    pub fn update(&mut self, workspace: &Workspace) {
        if !std::mem::take(&mut self.is_outdated) {
            return;
        }
        let open = workspace.documents.values().map(|document| document.uri.clone());
        let mut by_file: BTreeMap<String, (Uri, Vec<lsp_types::Diagnostic>)> = self
            .files
            .drain(..)
            .chain(open)
            .map(|uri| (uri.to_string(), (uri, Vec::new())))
            .collect();
        let mut places = workspace.places();
        for kernel in workspace.kernels.values() {
            let findings = shown(kernel).take(MOST_FOR_A_KERNEL);
            let mut all = Vec::from_iter(
                findings.filter_map(|finding| converted(finding, kernel, &mut places)),
            );
            all.extend(kernel.launched.iter().flat_map(|launched| verdicts(launched, &mut places)));
            for (uri, diagnostic) in all {
                let (_, list) = by_file.entry(uri.to_string()).or_insert((uri, Vec::new()));
                list.extend((!list.contains(&diagnostic)).then_some(diagnostic));
            }
        }
        for (uri, diagnostics) in by_file.into_values() {
            self.files.extend((!diagnostics.is_empty()).then(|| uri.clone()));
            let version =
                workspace.documents.values().find(|it| it.uri == uri).map(|it| it.version);
            notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version });
        }
    }
}

/// A kernel's findings. One that stands for many places is given at each, and the verdict tells of a guess.
pub fn shown(kernel: &Kernel) -> impl Iterator<Item = &Diagnostic> {
    let findings = kernel.latest().diagnostics.iter();
    let findings = findings.filter(|it| it.code != GUESSED_LAUNCH.name || it.is_error());
    findings
        .flat_map(|it| if it.members.is_empty() { std::slice::from_ref(it) } else { &it.members })
}

/// With the file that it is in. One with no place, or in no file, goes on the source's first line.
pub fn converted(
    finding: &Diagnostic,
    kernel: &Kernel,
    places: &mut Places,
) -> Option<(Uri, lsp_types::Diagnostic)> {
    let main = Span::file(kernel.report.files.first()?.as_path());
    let place =
        finding.span.as_ref().and_then(|span| places.of(span)).or_else(|| places.of(&main))?;
    let related = finding.related.iter().filter_map(|related| {
        Some(DiagnosticRelatedInformation {
            location: places.of(&related.span)?,
            message: related.message.clone(),
        })
    });
    let help = finding.help.iter().map(|help| format!("\n{help}"));
    let diagnostic = lsp_types::Diagnostic {
        range: place.range,
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note => DiagnosticSeverity::HINT,
        }),
        code: Some(NumberOrString::String(finding.code.to_string())),
        source: Some("wavebench".into()),
        message: [finding.message.clone()].into_iter().chain(help).collect(),
        related_information: Some(related.collect::<Vec<_>>()).filter(|it| !it.is_empty()),
        ..Default::default()
    };
    Some((place.uri, diagnostic))
}

/// One for each launch, at the label of its last kernel in the source.
fn verdicts(
    Launched { report, estimates }: &Launched,
    places: &mut Places,
) -> Vec<(Uri, lsp_types::Diagnostic)> {
    let errors = report.count(Severity::Error);
    let mut verdicts = Vec::new();
    for (launch, estimated) in report.launches.iter().zip(estimates) {
        let own = launch.prepared_parts().iter().rfind(|part| part.file.is_none());
        let label = own.and_then(|it| report.program.as_ref()?.source.label(&it.dispatch.kernel));
        let main = report.files.first().map(|file| Span::file(file.as_path()));
        let Some(place) = label.or(main).and_then(|span| places.of(&span)) else { continue };
        let mut message =
            format!("launch {}: {} on the emulator", launch.name, launch.verdict.name());
        let is_wrong = launch.verdict.is_failure();
        if errors > 0 && launch.verdict == Verdict::Pass {
            message += &format!(", despite {}", diagnostic::counted(errors, "error"));
        } else if let Some(estimated) = estimated.as_ref().filter(|_| !is_wrong) {
            message += &format!(
                ", est. {} on {}",
                Seconds(estimated.estimate.seconds),
                estimated.estimate.gpu
            );
        }
        let mismatch = report.diagnostics.iter().find(|it| {
            it.code == launch::MISMATCH.name && it.launch.as_ref() == Some(&launch.name)
        });
        let reason = mismatch.map(|it| &it.message).or(launch.why_unchecked.as_ref());
        message.extend(reason.map(|reason| format!("; {reason}")));
        let diagnostic = lsp_types::Diagnostic {
            range: place.range,
            severity: Some(if is_wrong {
                DiagnosticSeverity::ERROR
            } else {
                DiagnosticSeverity::INFORMATION
            }),
            code: Some(NumberOrString::String("verdict".into())),
            source: Some("wavebench".into()),
            message,
            ..Default::default()
        };
        verdicts.push((place.uri, diagnostic));
    }
    verdicts
}
