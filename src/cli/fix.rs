//! `wavebench fix`: every fix that is safe, and then the checks again.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::flags::Input;
use super::output::{print, print_findings};
use super::{json, summary};
use base::Cancel;
use base::files::real_path;
use diagnostic::{Fix, printable};
use editor::Document;
use pipeline::fixing::{Fixed, fix_all};
use pipeline::{Stage, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Also launch on the emulator, and apply the sanitizer's fixes
    #[arg(long)]
    run: bool,
}

#[derive(Serialize)]
struct Extra<'a> {
    fixed: Vec<json::Fix<'a>>,
}

pub fn main(Args { input, run }: Args) -> Result<Status> {
    let mut request = input.request(if run { Stage::Launch } else { Stage::Check });
    request.run.device = device::Choice::Emu;
    let fixed = fix_all(&request, &BTreeMap::new(), &Cancel::default());
    save(&fixed)?;
    let report = pipeline::run(&request);
    if input.json {
        json::print(&report, Extra { fixed: fixed.fixes.iter().map(json::Fix::of).collect() })?;
        return Ok(report.status());
    }
    let mut text = String::new();
    for Fix { title, span, .. } in &fixed.fixes {
        _ = writeln!(text, "{}", printable(&format!("fixed {span}: {title}")));
    }
    print(&text)?;
    print_findings(&report)?;
    print(&summary::of(&report))?;
    Ok(report.status())
}

/// Saves as the workbench does, which keeps a file's encoding, links and permissions.
fn save(fixed: &Fixed) -> Result<()> {
    let mut documents = Vec::new();
    for (path, text) in &fixed.texts {
        let mut document = Document::open(path);
        for fix in fixed.fixes.iter().filter(|fix| real_path(&fix.span.file) == *path) {
            document.edit(|buffer| buffer.apply_fix(fix.span.line as usize - 1, &fix.edit));
        }
        let now = document.buffer.rope().to_string();
        ensure!(
            now.lines().count() == text.lines().count() && document.is_modified(),
            "`{}` has changed meanwhile, or cannot be edited",
            path.display()
        );
        documents.push(document);
    }
    documents.iter_mut().try_for_each(|it| {
        it.save().with_context(|| format!("cannot write `{}`", it.path.display()))
    })
}
