//! Works out every fix that is safe, by applying each to a copy of the text and checking again.
//!
//! A fix is safe if it adds what the hardware needs, or declares what the code already does. Those of
//! the assembler guess at what was meant, and those of notes only loosen, so they are left to the user.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Pipeline, Report, Request, Stage};
use base::Cancel;
use base::files::{Snapshot, real_path};
use diagnostic::{Diagnostic, Fix, Origin, Severity, apply_fixes};
use toolchain::Kind;

/// One fix can make the next needless, so they go one at a time. After this many, they go together.
const MOST_SINGLE: usize = 200;
const MOST_ROUNDS: usize = MOST_SINGLE + 20;

/// All that is to be changed.
#[derive(Default)]
pub struct Fixed {
    /// In order. Each is for the text as those before it have left it.
    pub fixes: Vec<Fix>,
    /// What each file that changes comes to, by its real path.
    pub texts: BTreeMap<PathBuf, String>,
}

/// Whether its fix may be applied without asking.
pub fn is_safe(finding: &Diagnostic) -> bool {
    let is_ours = matches!(finding.origin, Origin::Static | Origin::Emulator);
    finding.fix.is_some() && is_ours && finding.severity != Severity::Note && !finding.known
}

/// Starts from the files, or from their `unsaved` texts. If the request's stage launches, so does this,
/// on the emulator, once the static checks have nothing left.
pub fn fix_all(request: &Request, unsaved: &BTreeMap<PathBuf, String>, cancel: &Cancel) -> Fixed {
    let mut pipeline = Pipeline::default();
    let mut request = request.clone();
    request.run.device = device::Choice::Emu;
    let last_stage = request.stage;
    let mut check = |texts: &BTreeMap<PathBuf, String>, stage| {
        let all = unsaved.iter().chain(texts).map(|(path, text)| (path.as_path(), text.as_str()));
        request.job.snapshot = Snapshot::with_unsaved(all);
        request.stage = stage;
        pipeline.run(&request, cancel, &|_| {})
    };
    let mut fixed = Fixed::default();
    let mut stage = Stage::Check;
    let mut report = check(&fixed.texts, stage);
    // By the text of their lines, which outlasts the lines' numbers.
    let mut useless: HashSet<(String, String)> = HashSet::new();
    for round in 0..MOST_ROUNDS {
        let key =
            |fix: &Fix| (fix.title.clone(), line_of(&report, fix).unwrap_or_default().to_owned());
        let mut fixes = safe_fixes(&report);
        fixes.retain(|fix| !useless.contains(&key(fix)));
        fixes.truncate(if round < MOST_SINGLE { 1 } else { usize::MAX });
        // The lowest goes first, so that the lines of the others stay where they are.
        fixes.reverse();
        if cancel.is_cancelled() || fixes.is_empty() && stage >= last_stage {
            break;
        } else if fixes.is_empty() {
            stage = last_stage;
            report = check(&fixed.texts, stage);
            continue;
        }
        let mut texts = fixed.texts.clone();
        let after = fixes
            .iter()
            .try_for_each(|fix| apply(fix, &report, &mut texts))
            .map(|()| check(&texts, stage));
        match after.filter(|after| after.program.is_some() && !has_again(after, &report, &fixes)) {
            Some(after) => {
                report = after;
                fixed.texts = texts;
                fixed.fixes.extend(fixes);
            }
            None => useless.extend(fixes.iter().map(key)),
        }
    }
    if cancel.is_cancelled() { Fixed::default() } else { fixed }
}

/// From the top down, and one for each line.
fn safe_fixes(report: &Report) -> Vec<Fix> {
    let is_editable = report.kind == Kind::Assembly;
    let each = report.diagnostics.iter().flat_map(|it| [it].into_iter().chain(&it.members));
    let mut fixes: Vec<Fix> =
        each.filter(|it| is_editable && is_safe(it)).filter_map(|it| it.fix.clone()).collect();
    fixes.sort_by_key(|fix| (fix.span.file.clone(), fix.span.line));
    fixes.dedup_by_key(|fix| (fix.span.file.clone(), fix.span.line));
    fixes
}

fn line_of<'a>(report: &'a Report, fix: &Fix) -> Option<&'a str> {
    report.program.as_ref()?.source.text(&fix.span)
}

fn apply(fix: &Fix, report: &Report, texts: &mut BTreeMap<PathBuf, String>) -> Option<()> {
    let file: &Path = &fix.span.file;
    let built = report.program.as_ref()?.source.file(file)?;
    let text = texts.entry(real_path(file)).or_insert_with(|| built.text().into());
    *text = apply_fixes(text, [fix])?;
    Some(())
}

/// Whether as many of the same fixes are asked for as before, so that these have done nothing.
fn has_again(after: &Report, before: &Report, applied: &[Fix]) -> bool {
    let count = |report: &Report| {
        let is_alike = |fix: &&Fix| {
            applied
                .iter()
                .any(|it| it.title == fix.title && line_of(before, it) == line_of(report, fix))
        };
        let each = report.diagnostics.iter().flat_map(|it| [it].into_iter().chain(&it.members));
        each.filter(|it| it.fix.iter().any(|fix| is_alike(&fix))).map(|it| it.count).sum::<u64>()
    };
    count(after) >= count(before)
}
