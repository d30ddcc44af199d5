//! The shape of the source tree.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// Every file in a folder and its subfolders.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return vec![folder.to_owned()] };
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

/// The product's code under a folder, less its tests, with the path of each file.
pub fn product_code(folder: &str) -> Vec<(String, String)> {
    let is_for_tests = |path: &str| ["/test", "/coverage/"].iter().any(|part| path.contains(part));
    let sources = files_under(&repository(folder)).into_iter().filter_map(|file| {
        let path = file.strip_prefix(repository("")).ok()?.to_str()?.to_owned();
        let text = fs::read_to_string(&file).ok().filter(|_| path.ends_with(".rs"))?;
        let end = text.find("\nmod tests {").unwrap_or(text.len());
        (!is_for_tests(&path)).then(|| (path, text[..end].to_owned()))
    });
    sources.collect()
}

#[test]
fn only_the_isa_tables_know_generations_and_mnemonics() {
    let mnemonic_tests =
        ["mnemonic.starts_with", "mnemonic.ends_with", "mnemonic.contains", "mnemonic == \""];
    let sources = product_code("src");
    assert!(sources.len() > 100);
    for (path, text) in sources.iter().filter(|(path, _)| !path.starts_with("src/isa/")) {
        let mut forbidden = vec!["Generation::"];
        // The tables of wait states have a column for each matrix unit.
        forbidden.extend((!path.contains("/wait_states/")).then_some("Matrix::Gfx"));
        // A line that the assembler refused is only text.
        forbidden.extend(mnemonic_tests.iter().filter(|_| !path.contains("/messages/")));
        assert_eq!(forbidden.iter().find(|it| text.contains(**it)), None, "in {path}");
    }
}

#[test]
fn each_layer_of_the_emulator_uses_only_those_before_it() {
    const LAYERS: [&str; 5] = ["host", "state", "memory", "instructions", "run"];
    let sources = product_code("src/emulator/src");
    assert!(sources.len() > 40);
    for (path, text) in sources.iter().filter(|(path, _)| !path.ends_with("/lib.rs")) {
        let parts: Vec<&str> = path.split('/').skip(3).collect();
        let layer = LAYERS.iter().position(|&layer| layer == parts[0]);
        let layer = layer.unwrap_or_else(|| panic!("{path} is in no layer"));
        for named in text.split("crate::").skip(1) {
            let is_below = |below: &&str| named.starts_with(&format!("{below}::"));
            let line = named.lines().next().unwrap_or_default();
            assert!(LAYERS[..=layer].iter().any(is_below), "{path} names crate::{line}");
        }
        // Enough of these would reach the crate's root, and so any layer.
        let depth = parts.len() - usize::from(path.ends_with("/mod.rs"));
        assert!(!text.contains(&"super::".repeat(depth)), "{path} climbs out of its layer");
        assert!(!text.contains("std::fs") && !text.contains("std::io"), "{path} touches a file");
    }
    let manifest = fs::read_to_string(repository("src/emulator/Cargo.toml")).unwrap();
    for above in ["analysis", "inspect", "launch"] {
        assert!(!manifest.lines().any(|line| line.starts_with(above)), "it depends on {above}");
    }
}

#[test]
fn each_layer_of_the_workbench_uses_only_those_before_it_and_no_feature_another() {
    const LAYERS: [&str; 5] = ["kit", "samples", "model", "features", "shell"];
    let sources = product_code("src/tui/src");
    assert!(sources.len() > 60);
    for (path, text) in sources.iter().filter(|(path, _)| !path.ends_with("/lib.rs")) {
        let parts: Vec<&str> = path.trim_end_matches(".rs").split('/').skip(3).collect();
        let layer = LAYERS.iter().position(|&layer| layer == parts[0]);
        let layer = layer.unwrap_or_else(|| panic!("{path} is in no layer"));
        let is_feature = parts[0] == "features";
        let allowed = &LAYERS[..layer + usize::from(!is_feature)];
        for named in text.split("crate::").skip(1) {
            let line = named.lines().next().unwrap_or_default();
            assert!(allowed.iter().any(|it| named.starts_with(it)), "{path} names {line}");
        }
        // Enough of these would reach the other layers or, from a feature, the other features.
        let depth = parts.len() - usize::from(path.ends_with("/mod.rs")) - usize::from(is_feature);
        assert!(depth == 0 || !text.contains(&"super::".repeat(depth)), "{path} climbs out");
        for kernel_crate in ["isa::", "launch::", "pipeline::", "code_object::"] {
            assert!(parts[0] != "kit" || !text.contains(kernel_crate), "{path} knows a kernel");
        }
    }
}
