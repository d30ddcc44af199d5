//! Finds the LLVM installations on this machine, by looking at folders and running nothing.

use std::cmp::Reverse;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Older ones lack directives that today's sources use, so Rust's own LLVM goes before them.
const OLDEST_PREFERRED_VERSION: u32 = 19;

/// The parts of one LLVM. Any may be missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    /// Whose it is: "ROCm", "system", "Rust", or the variable that names it.
    pub vendor: &'static str,
    pub prefix: PathBuf,
    pub library: Option<PathBuf>,
    pub clang: Option<PathBuf>,
    pub linker: Option<PathBuf>,
    pub objdump: Option<PathBuf>,
}

impl Installation {
    fn at(vendor: &'static str, prefix: &Path) -> Self {
        let prefix = fs::canonicalize(prefix).unwrap_or_else(|_| prefix.into());
        let program = |name: &str| Some(prefix.join("bin").join(name)).filter(|it| it.is_file());
        let rust_lld = || {
            let hosts = entries(&prefix.join("lib/rustlib"), "");
            hosts.into_iter().map(|host| host.join("bin/rust-lld")).find(|it| it.is_file())
        };
        let libraries =
            ["lib", "lib64"].into_iter().flat_map(|it| entries(&prefix.join(it), "libLLVM"));
        Self {
            vendor,
            library: libraries.into_iter().find(|path| is_shared_library(path)),
            clang: program("clang").or_else(|| program("amdclang")),
            linker: program("ld.lld").or_else(rust_lld),
            objdump: program("llvm-objdump"),
            prefix,
        }
    }

    /// The installation that the user names by its folder, its clang or its library.
    pub fn named(variable: &'static str, path: &Path) -> Self {
        if path.is_dir() {
            let rocm = path.join("llvm");
            return Self::at(variable, if rocm.is_dir() { &rocm } else { path });
        }
        let path = which::which(path).unwrap_or_else(|_| path.into());
        let around = Self::at(variable, &prefix_of(&path).unwrap_or_else(|| path.clone()));
        if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lib")) {
            Self { library: Some(path), clang: None, ..around }
        } else {
            Self { library: None, clang: Some(path), ..around }
        }
    }

    fn is_empty(&self) -> bool {
        self.library.is_none() && self.clang.is_none() && self.linker.is_none()
    }
}

/// Every installation, in order of preference.
pub fn installations() -> Vec<Installation> {
    let rocm = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    let rocm = rocm.flat_map(|root| [root.join("llvm"), root.join("lib/llvm")]);
    let is_old = |it: &PathBuf| version(it).is_some_and(|it| it < OLDEST_PREFERRED_VERSION);
    let (old, recent) = system_prefixes().into_iter().partition(is_old);
    let groups: [(_, Vec<PathBuf>); 4] =
        [("ROCm", rocm.collect()), ("system", recent), ("Rust", rust_prefixes()), ("system", old)];
    let mut found: Vec<Installation> = Vec::new();
    for (vendor, prefixes) in groups {
        for prefix in prefixes.iter().filter_map(|prefix| fs::canonicalize(prefix).ok()) {
            if !found.iter().any(|known| known.prefix == prefix) {
                found.push(Installation::at(vendor, &prefix));
            }
        }
    }
    found.retain(|installation| !installation.is_empty());
    found
}

/// Those of the programs on the `PATH`, then the versioned folders of distributions.
fn system_prefixes() -> Vec<PathBuf> {
    let on_path =
        ["amdclang", "clang"].into_iter().filter_map(|it| prefix_of(&which::which(it).ok()?));
    let parents = ["/usr/lib", "/usr/lib64", "/usr/lib/llvm", "/opt/homebrew/opt"];
    let stem = |parent: &str| if parent.ends_with("llvm") { "" } else { "llvm" };
    let mut versioned: Vec<_> =
        parents.iter().flat_map(|it| entries(Path::new(it), stem(it))).collect();
    versioned.sort_by_key(|prefix| Reverse(version(prefix)));
    on_path.chain(versioned).collect()
}

/// rustup's toolchains, the newest LLVM first. Asking `rustc` takes longer than a whole build.
fn rust_prefixes() -> Vec<PathBuf> {
    let default_home = || Some(env::home_dir()?.join(".rustup"));
    let home = env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(default_home);
    let mut prefixes = home.map_or_else(Vec::new, |home| entries(&home.join("toolchains"), ""));
    prefixes.sort_by_cached_key(|prefix| {
        Reverse(entries(&prefix.join("lib"), "libLLVM").iter().filter_map(|it| version(it)).max())
    });
    if prefixes.is_empty()
        && let Ok(output) = Command::new("rustc").args(["--print", "sysroot"]).output()
    {
        prefixes.push(String::from_utf8_lossy(&output.stdout).trim_end().into());
    }
    prefixes
}

/// `PREFIX`, given a link to `PREFIX/bin/PROGRAM` or `PREFIX/lib/LIBRARY`.
fn prefix_of(file: &Path) -> Option<PathBuf> {
    Some(fs::canonicalize(file).ok()?.parent()?.parent()?.into())
}

/// The first number in a file's name.
fn version(path: &Path) -> Option<u32> {
    let name = path.file_name()?.to_str()?;
    name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// The entries of a folder whose names start with `stem`, in order.
fn entries(folder: &Path, stem: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let matching =
        entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(stem.as_bytes()));
    let mut paths: Vec<PathBuf> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether this is the whole of LLVM, and not one component or a linker script that names it.
fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with("libLLVM.") || name.starts_with("libLLVM-"))
        && (name.contains(".so") || name.ends_with(".dylib"))
        && fs::metadata(path).is_ok_and(|metadata| metadata.len() > 4096)
}
