//! Finds the parts of LLVM on this machine, by looking at folders.

use std::cmp::Reverse;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names a folder that stands for `/` in the search for `/opt` and `/usr`.
const ROOT_VARIABLE: &str = "WAVEBENCH_SEARCH_ROOT";

/// Older ones lack directives that today's sources use, so they are a last resort.
const OLDEST_PREFERRED_VERSION: u32 = 19;

const ROCM: &str = "ROCm";

/// Parts of LLVM, from any number of installations.
#[derive(Debug, Default)]
pub struct Parts {
    pub libraries: Vec<Part>,
    pub clangs: Vec<Clang>,
    pub linkers: Vec<Part>,
}

/// A library or a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Whose it is: "ROCm", "conda", "system", "Rust", or the variable that names it.
    pub vendor: &'static str,
    pub path: PathBuf,
    /// LLVM's major version, where a file's or a folder's name gives it.
    version: Option<u32>,
}

/// A clang, and the disassembler beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clang {
    pub program: Part,
    pub objdump: Option<PathBuf>,
}

impl Part {
    fn new(vendor: &'static str, path: PathBuf) -> Self {
        // `libLLVM.so.22.1` and `clang-22` say it themselves, and `llvm-22/bin/lld` by its prefix.
        let real_path = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let prefix = real_path.ancestors().nth(2).filter(|prefix| name(prefix).starts_with("llvm"));
        let version = version(&real_path).or_else(|| version(prefix?));
        Self { vendor, path, version }
    }

    /// Whether anything newer should go first. ROCm's suits the rest of that ROCm, however old.
    pub fn is_old(&self) -> bool {
        self.vendor != ROCM && self.version.is_some_and(|it| it < OLDEST_PREFERRED_VERSION)
    }
}

impl Parts {
    /// Everything that is installed, each kind in order of preference.
    pub fn installed() -> Self {
        let root = env::var_os(ROOT_VARIABLE).filter(|it| !it.is_empty());
        let root = PathBuf::from(root.unwrap_or_else(|| "/".into()));
        let mut parts = Self::default();
        let conda = env::var_os("CONDA_PREFIX").map(PathBuf::from);
        for (vendor, prefixes) in [
            (ROCM, rocm_prefixes(&root)),
            ("conda", Vec::from_iter(conda)),
            ("system", system_prefixes(&root)),
        ] {
            prefixes.iter().for_each(|prefix| parts.add_prefix(vendor, prefix));
        }
        // Debian keeps the library apart from the programs, as `/usr/lib/ARCH/libLLVM.so.22.1`.
        let multiarch = format!("usr/lib/{}-linux-gnu", env::consts::ARCH);
        parts.add_libraries("system", &root.join(multiarch));
        rust_prefixes().iter().for_each(|prefix| parts.add_prefix("Rust", prefix));

        // A graphics driver brings a library along that may be years behind Rust's.
        parts.libraries.sort_by_key(|it| (it.vendor != ROCM, Reverse(it.version)));
        parts.clangs.sort_by_key(|clang| clang.program.is_old());
        parts.linkers.sort_by_key(Part::is_old);
        parts
    }

    /// The installation that the user names by its folder, its clang or its library.
    pub fn named(variable: &'static str, path: &Path) -> Self {
        let mut parts = Self::default();
        if path.is_dir() {
            let rocm = path.join("llvm");
            parts.add_prefix(variable, if rocm.is_dir() { &rocm } else { path });
            return parts;
        }
        let path = which::which(path).unwrap_or_else(|_| path.into());
        let prefix = prefix_of(&path);
        prefix.iter().for_each(|prefix| parts.add_prefix(variable, prefix));
        let mut parts = Self { linkers: parts.linkers, ..Self::default() };
        if name(&path).starts_with("lib") {
            parts.libraries.push(Part::new(variable, path));
        } else {
            let objdump = prefix.and_then(|prefix| program(&prefix, "llvm-objdump"));
            parts.clangs.push(Clang { program: Part::new(variable, path), objdump });
        }
        parts
    }

    fn add_prefix(&mut self, vendor: &'static str, prefix: &Path) {
        let Ok(prefix) = fs::canonicalize(prefix) else { return };
        for folder in ["lib", "lib64"] {
            self.add_libraries(vendor, &prefix.join(folder));
        }
        let clang = program(&prefix, "clang").or_else(|| program(&prefix, "amdclang"));
        if let Some(path) = clang.filter(|it| is_new(it, self.clangs.iter().map(|it| &it.program)))
        {
            // In `/usr/bin`, clang may be a link into a versioned folder that holds the rest.
            let mut homes = prefix_of(&path).into_iter().chain([prefix.clone()]);
            let objdump = homes.find_map(|home| program(&home, "llvm-objdump"));
            self.clangs.push(Clang { program: Part::new(vendor, path), objdump });
        }
        let rust_lld = || {
            let hosts = entries(&prefix.join("lib/rustlib"), "");
            hosts.iter().find_map(|host| program(host, "rust-lld"))
        };
        let linker = program(&prefix, "ld.lld").or_else(rust_lld);
        let linker = linker.filter(|path| is_new(path, &self.linkers));
        self.linkers.extend(linker.map(|path| Part::new(vendor, path)));
    }

    fn add_libraries(&mut self, vendor: &'static str, folder: &Path) {
        // In reverse, the newest comes first, and a file before the shorter links to it.
        for path in entries(folder, "libLLVM").into_iter().rev() {
            if is_shared_library(&path) && is_new(&path, &self.libraries) {
                self.libraries.push(Part::new(vendor, path));
            }
        }
    }
}

/// `ROCM_PATH`, the default installation, and then the versioned ones, the newest first.
fn rocm_prefixes(root: &Path) -> Vec<PathBuf> {
    let named = env::var_os("ROCM_PATH").map(PathBuf::from);
    let versioned = entries(&root.join("opt"), "rocm-").into_iter().rev();
    let homes = named.into_iter().chain([root.join("opt/rocm")]).chain(versioned);
    homes.flat_map(|home| [home.join("llvm"), home.join("lib/llvm")]).collect()
}

/// Those of the programs on the `PATH`, the versioned folders of distributions, and `/usr`.
fn system_prefixes(root: &Path) -> Vec<PathBuf> {
    let programs = ["amdclang", "clang", "ld.lld"].into_iter();
    let on_path = programs.filter_map(|it| prefix_of(&which::which(it).ok()?));
    let parents = ["usr/lib", "usr/lib64", "usr/lib/llvm", "opt/homebrew/opt"];
    let stem = |parent: &str| if parent.ends_with("llvm") { "" } else { "llvm" };
    let mut versioned: Vec<_> =
        parents.iter().flat_map(|it| entries(&root.join(it), stem(it))).collect();
    versioned.sort_by_key(|prefix| Reverse(version(prefix)));
    on_path.chain(versioned).chain([root.join("usr/local"), root.join("usr")]).collect()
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

fn program(prefix: &Path, name: &str) -> Option<PathBuf> {
    Some(prefix.join("bin").join(name)).filter(|path| path.is_file())
}

/// Whether no known part is this file under another name.
fn is_new<'a>(path: &Path, known: impl IntoIterator<Item = &'a Part>) -> bool {
    let real_path = fs::canonicalize(path).ok();
    known.into_iter().all(|part| fs::canonicalize(&part.path).ok() != real_path)
}

/// `PREFIX`, given a link to `PREFIX/bin/PROGRAM` or `PREFIX/lib/LIBRARY`.
fn prefix_of(file: &Path) -> Option<PathBuf> {
    Some(fs::canonicalize(file).ok()?.parent()?.parent()?.into())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The first number in a file's name.
fn version(path: &Path) -> Option<u32> {
    name(path).split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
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
    let name = name(path);
    (name.starts_with("libLLVM.") || name.starts_with("libLLVM-"))
        && (name.contains(".so") || name.ends_with(".dylib"))
        && fs::metadata(path).is_ok_and(|metadata| metadata.len() > 4096)
}
