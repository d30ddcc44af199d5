//! The manual: it is short, its links lead somewhere, and it says what the product does.

mod examples;
mod reference;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::structure::files_under;
use crate::support::repository;

/// The most words that the written pages may hold together, as `wc -w` counts them.
const WORD_LIMIT: usize = 12_000;

/// The path and the text of the README and of each page.
fn pages() -> Vec<(PathBuf, String)> {
    let files = files_under(&repository("docs")).into_iter().chain([repository("README.md")]);
    let pages = files.filter(|file| file.extension().is_some_and(|it| it == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

/// A page less its blocks of code.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// The blocks of a page that are in this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The target of each link.
fn links(page: &str) -> Vec<String> {
    let prose = prose(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).map(String::from).collect()
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> BTreeSet<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn the_written_pages_are_short() {
    let mut words = 0;
    for (path, text) in pages() {
        let is_generated = text.starts_with("<!-- Generated ");
        let is_reference = path.starts_with(repository("docs/reference"));
        assert_eq!(is_generated, is_reference, "{}", path.display());
        if !is_generated {
            words += text.split_whitespace().count();
        }
    }
    assert!(words <= WORD_LIMIT, "the written pages hold {words} words");
}

#[test]
fn links_lead_somewhere() {
    for (path, text) in pages() {
        for link in links(&text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let place = format!("{link} in {}", path.display());
            assert!(target.exists(), "{place}");
            if !anchor.is_empty() {
                assert!(anchors(&fs::read_to_string(target).unwrap()).contains(anchor), "{place}");
            }
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let linked: Vec<_> = links(&readme).iter().map(|link| repository(link)).collect();
    for (path, _) in pages().iter().filter(|(path, _)| !path.ends_with("README.md")) {
        assert!(linked.contains(path), "{}", path.display());
    }
}

#[test]
fn the_pages_that_the_code_names_exist() {
    let files = ["src", "tests", "benches"].into_iter().flat_map(|it| files_under(&repository(it)));
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "rs")) {
        let text = fs::read_to_string(&file).unwrap();
        let words = text.split(|c: char| c.is_whitespace() || "`\"(),:".contains(c));
        let names = words.map(|word| word.trim_end_matches('.'));
        for name in names.filter(|name| name.starts_with("docs/") && name.ends_with(".md")) {
            assert!(repository(name).exists(), "{name} in {}", file.display());
        }
    }
}
