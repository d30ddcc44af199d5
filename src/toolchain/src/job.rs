//! What to build, and what comes of it.

use super::input::Kind;
use base::files::Snapshot;
use code_object::Program;
use diagnostic::Diagnostic;
use isa::Target;
use serde::Serialize;
use std::path::PathBuf;

/// What to build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub path: PathBuf,
    /// Stands in for what the file holds.
    pub contents: Option<Vec<u8>>,
    /// The user's choice, which wins over what the file says.
    pub target: Option<Target>,
    pub includes: Vec<PathBuf>,
    /// Symbols for assembly, or macros for a compiled source.
    pub defines: Vec<(String, String)>,
    /// Chooses among the code objects of a binary, and among the kernels of a large one.
    pub kernel: Option<String>,
    /// The kernels that are to be launched. They choose likewise where `kernel` does not.
    pub launched: Vec<String>,
    /// How many of each kernel's arguments the compiler should preload.
    pub preload: Option<u32>,
    /// The code object version for a source that states none, if not the usual one.
    pub default_version: Option<u32>,
    /// More options for the compiler.
    pub cflags: Vec<String>,
    /// Whether instructions may keep their bytes from an earlier build, which is for text being typed.
    pub is_draft: bool,
    /// The way to the source and its includes.
    pub snapshot: Snapshot,
}

/// All that a build worked out. A cancelled one has neither a program nor an error.
#[derive(Debug, Default)]
pub struct Built {
    pub program: Option<Program>,
    pub target: Option<Target>,
    pub diagnostics: Vec<Diagnostic>,
    /// Every file that was read or looked for, the main one first.
    pub inputs: Vec<PathBuf>,
    pub kind: Kind,
    /// The code objects that a binary holds, of which `program` is one.
    pub offers: Vec<Offer>,
    /// The job's defines that the source never mentions.
    pub unused_defines: Vec<UnusedDefine>,
}

/// A define that the source never mentions. The launch file may still use it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnusedDefine {
    pub name: String,
    /// The source's name that it may be a typo for.
    pub nearest: Option<String>,
}

/// One code object of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Offer {
    pub target: Target,
    /// The symbols, as they are in the file.
    pub kernels: Vec<String>,
}
