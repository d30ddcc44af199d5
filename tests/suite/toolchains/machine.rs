//! A make-believe machine that holds some parts of LLVM and nothing else.
//!
//! The binary's `PATH`, its home and the root of its search all lead into one scratch folder, so no
//! privilege is needed to put the real machine's tools out of reach.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Project, Ran};

/// Where Debian keeps LLVM 22's programs.
pub const DEBIAN_PROGRAMS: &str = "usr/lib/llvm-22/bin";

pub struct Machine {
    root: PathBuf,
    _folder: TempDir,
}

/// Debian's `libLLVM`, from the root.
pub fn debian_library() -> String {
    format!("usr/lib/{}-linux-gnu/libLLVM.so.22.1", std::env::consts::ARCH)
}

/// The Rust toolchain that runs these tests.
pub fn rust_sysroot() -> PathBuf {
    let ran = Ran::of(Command::new("rustc").args(["--print", "sysroot"]));
    fs::canonicalize(ran.stdout.trim_end()).unwrap()
}

impl Machine {
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        Self { root: fs::canonicalize(folder.path()).unwrap(), _folder: folder }
    }

    pub fn with_rust() -> Self {
        let machine = Self::empty();
        machine.link("home/.rustup/toolchains/stable", &rust_sysroot());
        machine
    }

    pub fn with_clang() -> Self {
        let machine = Self::empty();
        machine.add_programs(DEBIAN_PROGRAMS, &["clang", "llvm-objdump", "ld.lld"]);
        machine
    }

    /// A machine for each toolchain: Rust's LLVM, the system's library, and clang.
    pub fn each_alone() -> [Self; 3] {
        let system = Self::empty();
        system.add_library(&debian_library());
        system.add_programs(DEBIAN_PROGRAMS, &["ld.lld"]);
        [Self::with_rust(), system, Self::with_clang()]
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Installs the system's `libLLVM` under a name.
    pub fn add_library(&self, name: &str) {
        self.link(name, &Path::new("/").join(debian_library()));
    }

    /// Installs the system's programs in a folder. Each notes that it was run.
    pub fn add_programs(&self, folder: &str, names: &[&str]) {
        for name in names {
            let real = Path::new("/").join(DEBIAN_PROGRAMS).join(name);
            assert!(real.exists(), "{} is not installed", real.display());
            let log = self.path("log");
            let script =
                format!("echo {name} >>'{}'\nexec {} \"$@\"", log.display(), real.display());
            self.add_script(&format!("{folder}/{name}"), &script);
        }
    }

    pub fn add_script(&self, name: &str, script: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // A child writes it. Were it open here while another test forks, it could not be run.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#]);
        assert!(write.arg(path).arg(script).status().unwrap().success());
    }

    /// The names of the programs that have been run.
    pub fn programs_run(&self) -> BTreeSet<String> {
        fs::read_to_string(self.path("log")).unwrap_or_default().lines().map(Into::into).collect()
    }

    /// `wavebench ARGS`, ready to run on this machine.
    pub fn command(&self, project: &Project, args: &[&str]) -> Command {
        let mut command = project.command(args);
        command.env_clear().envs(project.environment());
        command.env("WAVEBENCH_SEARCH_ROOT", &self.root).env("HOME", self.path("home"));
        command.env("PATH", self.path("usr/bin")).env("CONDA_PREFIX", self.path("conda"));
        command
    }

    pub fn run(&self, project: &Project, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(project, args))
    }

    fn link(&self, name: &str, target: &Path) {
        assert!(target.exists(), "{} is not installed", target.display());
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        symlink(target, self.path(name)).unwrap();
    }
}
