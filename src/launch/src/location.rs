//! Where the launch file of a source is.

use base::yaml::Node;
use diagnostic::Diagnostic;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use diagnostic::closest;

const ENDINGS: [&str; 2] = [".launch.yaml", ".launch.yml"];

/// The launch file of a source: the first of its possible names that exists, or the usual one.
pub fn path_beside(source: &Path) -> PathBuf {
    let mut paths = paths_beside(source);
    let found = paths.iter().position(|path| path.symlink_metadata().is_ok());
    paths.swap_remove(found.unwrap_or(0))
}

/// Every name that the launch file of a source may have. For a symbolic link, those beside the
/// link come before those beside the real file.
pub fn paths_beside(source: &Path) -> Vec<PathBuf> {
    let real = source.canonicalize().ok().filter(|_| source.is_symlink());
    let names = |source: &Path| {
        let stem = source.with_extension("");
        ENDINGS.map(|ending| OsString::from_iter([stem.as_os_str(), ending.as_ref()]).into())
    };
    [source].into_iter().chain(real.as_deref()).flat_map(names).collect()
}

/// A file beside the source that looks meant to be its launch file, but is named otherwise.
pub fn misnamed_beside(source: &Path) -> Option<PathBuf> {
    let folder = source.parent()?;
    let entries = fs::read_dir(folder.join(".")).ok()?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<String> = names.collect();
    names.sort();
    let source = source.file_name()?.to_str()?;
    let found = names.iter().find(|name| is_near_miss(name, source, &names))?;
    Some(folder.join(found))
}

fn is_near_miss(name: &str, source: &str, neighbours: &[String]) -> bool {
    let (stem, extension) = source.rsplit_once('.').unwrap_or((source, ""));
    let has_its_own_source = |theirs: &str| {
        let mut stems = neighbours.iter().filter_map(|other| other.rsplit_once('.'));
        stems.any(|(other, _)| other == theirs)
    };
    if let Some(theirs) = ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)) {
        if has_its_own_source(theirs) {
            return false;
        }
        // Every short name is near every other.
        if stem.len() >= 4 && closest(theirs, [stem]).is_some() && !theirs.starts_with(stem) {
            return true;
        }
    }
    let lower = name.to_lowercase();
    let rest = match lower.strip_prefix(&stem.to_lowercase()) {
        _ if lower == "launch.yaml" || lower == "launch.yml" => return true,
        Some(rest) if rest.starts_with(['.', '_', '-', ' ']) => rest,
        _ => return false,
    };
    let words: Vec<&str> = rest.split(['.', '_', '-', ' ']).filter(|it| !it.is_empty()).collect();
    let suggests_launch_file = |word: &&str| {
        ["yaml", "yml"].contains(word)
            || !word.ends_with('~') && closest(word, ["launch"]).is_some()
    };
    let is_filler = |word: &&str| {
        word.eq_ignore_ascii_case(extension) || ["txt", "json", "yam", "ymal"].contains(word)
    };
    // Another kernel's source, such as `k_launch.s`, ends as this one does.
    let is_source = words.last().is_some_and(|word| word.eq_ignore_ascii_case(extension));
    words.iter().any(suggests_launch_file)
        && words.iter().all(|word| suggests_launch_file(word) || is_filler(word))
        && !is_source
}

/// A path, which is relative to the file that holds it.
pub(super) fn path_in(node: &Node, key: &str) -> Result<PathBuf, Diagnostic> {
    Ok(node.span.file.parent().unwrap_or(Path::new("")).join(node.text(key)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_in_the_name_is_told_from_another_file() {
        let neighbours = ["gemm.s".to_owned(), "gemv.s".to_owned()];
        let slips = "gemm.s.launch.yaml gemm.yaml gemm.yml gemm.launch gemm.lanch.yaml launch.yaml \
            gemm_launch.yaml GEMM.launch.YAML gemm.launch.yaml.txt gmem.launch.yaml";
        for name in slips.split(' ') {
            assert!(is_near_miss(name, "gemm.s", &neighbours), "{name}");
        }
        let others = "gemm.s gemv.launch.yaml gemm.large.launch.yaml gemm.launch.yaml~ gemm.json \
            gemm.launch.yaml.bak gemm_launch.s gemm2.yaml metadata.yaml gemm_launch.cpp";
        for name in others.split(' ') {
            assert!(!is_near_miss(name, "gemm.s", &neighbours), "{name}");
        }
    }
}
