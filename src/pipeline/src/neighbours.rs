//! The files round one that an editor has, and the kernel that it belongs to.

use std::fs;
use std::path::{Path, PathBuf};

use super::Request;
use base::files::{Snapshot, real_path};

/// No more files than this are looked through, or watched.
const MOST: usize = 200;

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// Whether a file of this name is built by itself.
pub fn is_source(path: &Path) -> bool {
    has_extension(path, &["s", "asm", "amdgcn", "isa"])
}

/// The sources, includes and launch files in a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    // The folder of a bare name is empty, which cannot be listed.
    let names = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let paths = names.map(|entry| folder.join(entry.file_name()));
    let mut paths = Vec::from_iter(
        paths.filter(|it| is_source(it) || has_extension(it, &["inc", "h", "yaml"])),
    );
    paths.sort();
    paths.truncate(MOST);
    paths
}

/// The source to build for a file: itself if it has a kernel, or else one in its folder or the one
/// above that includes it, or whose launch file it is.
pub fn source_for(file: &Path, texts: &Snapshot) -> Option<PathBuf> {
    let request_of = |source: &Path| {
        let mut request = Request::new(source);
        request.job.snapshot = texts.clone();
        request
    };
    let own = toolchain::source_files(&request_of(file).job);
    if is_source(file) && own.iter().any(|it| it.text().contains(".amdhsa_kernel")) {
        return Some(file.into());
    }
    let real = real_path(file);
    let near = file.ancestors().skip(1).take(2).flat_map(files_in);
    let includer = near.filter(|it| is_source(it) && it != file).find(|source| {
        let request = request_of(source);
        let included = toolchain::source_files(&request.job_with_launch_file());
        real_path(&request.launch_path()) == real
            || included.iter().any(|it| real_path(&it.path) == real)
    });
    includer.or_else(|| is_source(file).then(|| file.into()))
}
