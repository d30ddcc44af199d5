//! The shape of the source tree and of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{fixture, repository};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return vec![folder.to_owned()] };
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

#[test]
fn each_module_uses_only_those_above_it() {
    let root = fixture("src/lib.rs");
    let modules: Vec<&str> =
        root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(modules.len() > 10);
    for (index, module) in modules.iter().enumerate() {
        for file in files_under(&repository("src").join(module)) {
            let text = fs::read_to_string(&file).unwrap_or_default();
            let is_used = |later: &&&str| text.contains(&format!("crate::{later}::"));
            assert_eq!(modules[index + 1..].iter().find(is_used), None, "in {}", file.display());
        }
    }
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let pages = files_under(&repository("docs")).into_iter().chain([repository("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.contains("://")) {
            assert!(page.with_file_name(link).exists(), "{link} in {}", page.display());
        }
    }
}
