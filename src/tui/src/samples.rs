//! The sample kernels, built into the binary so that they open from any folder.
//!
//! A package holds only its own folder, so this crate reaches `samples` and `themes` through links.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// A kernel and its launch file.
#[derive(Debug, PartialEq, Eq)]
pub struct Sample {
    /// The stem of both file names.
    pub name: &'static str,
    pub summary: &'static str,
    pub source: &'static str,
    pub launch: &'static str,
}

macro_rules! sample {
    ($name:literal, $summary:literal) => {
        Sample {
            name: $name,
            summary: $summary,
            source: include_str!(concat!("../samples/", $name, ".s")),
            launch: include_str!(concat!("../samples/", $name, ".launch.yaml")),
        }
    };
}

/// Every sample, in the order to read them.
pub const SAMPLES: &[Sample] = &[
    sample!("saxpy", "y = a * x + y, with preloaded and loaded arguments"),
    sample!("bug_hunt", "a guided tour: four bugs that clang accepts"),
    sample!("store", "the smallest kernel: one float through a pointer"),
    sample!("reduce", "a sum in LDS, with barriers and a macro"),
    sample!("mfma_tile", "a 16x16 matrix product on CDNA's matrix cores"),
    sample!("gemm", "a tiled MFMA GEMM to tune, from naive to fast"),
    sample!("split_k", "a split-K GEMM and its reduction, as two steps of one launch"),
    sample!("saxpy_gfx1100", "saxpy on RDNA 3"),
    sample!("saxpy_gfx1201", "saxpy on RDNA 4"),
    sample!("wmma_tile", "a 16x16 matrix product with RDNA 3's WMMA"),
    sample!("async_wmma", "the same on gfx1250, with asynchronous copies and high VGPRs"),
];

impl Sample {
    /// Writes both files into `folder`, and gives the source's path. A file that is already there
    /// stays as it is, so a sample that the user has edited opens with their edits.
    pub fn write_to(&self, folder: &Path) -> io::Result<PathBuf> {
        let source = folder.join(format!("{}.s", self.name));
        let launch = source.with_extension("launch.yaml");
        for (path, text) in [(&source, self.source), (&launch, self.launch)] {
            match OpenOptions::new().write(true).create_new(true).open(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                file => file?.write_all(text.as_bytes())?,
            }
        }
        Ok(source)
    }
}
