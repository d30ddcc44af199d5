//! Where the HIP runtime may be installed.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// Names the one HIP library to load.
pub const LIBRARY_VARIABLE: &str = "WAVEBENCH_HIP_LIBRARY";

/// The libraries to try, in order. A bare name is for the system's own search.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(LIBRARY_VARIABLE) {
        return vec![chosen.into()];
    }
    let lib_of = |variable| Some(Path::new(&env::var_os(variable)?).join("lib"));
    let folders = ["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(lib_of);
    // What the user has activated comes before what the system has.
    let folders = folders.chain(python_folders()).chain(["", "/opt/rocm/lib"].map(PathBuf::from));
    let names = [".7", ".6", "", ".5"].map(|version| format!("libamdhip64.so{version}"));
    folders.flat_map(|folder| names.clone().map(|name| folder.join(name))).collect()
}

/// Where ROCm's wheels and PyTorch's keep their copies, in the Python that the user would get.
fn python_folders() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let bin = env::split_paths(&path).find(|folder| folder.join("python3").is_file());
    let active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let prefixes = active
        .chain(bin.and_then(|bin| Some(bin.parent()?.to_owned())))
        .chain(env::home_dir().map(|home| home.join(".local")))
        .chain(["/usr/local".into()]);
    let entries = prefixes.flat_map(|prefix| fs::read_dir(prefix.join("lib"))).flatten().flatten();
    let pythons = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"python3"));
    let packages =
        pythons.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.path().join(name)));
    let folders =
        packages.flat_map(|it| ["_rocm_sdk_core/lib", "torch/lib"].map(|name| it.join(name)));
    folders.filter(|folder| folder.is_dir()).collect()
}
