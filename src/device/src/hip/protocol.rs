//! What the HIP worker is asked, and what it answers.
//!
//! A launch is three calls, so that the user's time limit covers the kernel alone and a crash is
//! known to belong to the kernel or not. A change here needs a new protocol number in `worker`.

use std::fmt;
use std::num::ParseIntError;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use dispatch::{Pointer, Variable};

/// Bytes on each side of every buffer. A page keeps the buffer as aligned as its allocation.
pub const GUARD_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Survey,
    /// Loads the kernel and uploads the buffers, in place of the launch before. A later step
    /// is added to that launch, and keeps its buffers.
    Stage(Stage),
    /// Runs the last step once. The worker ends itself if the kernel outlasts `limit`.
    Run {
        limit: Duration,
    },
    Fetch,
    /// Runs all the steps over and over.
    Time {
        warm_up: Duration,
        measure: Duration,
        /// For each run.
        limit: Duration,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Survey(Survey),
    /// The address of each buffer.
    Staged(Vec<u64>),
    /// One for each measured run.
    Seconds(Vec<f64>),
    Fetched(Vec<Fetched>),
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("{call} failed with error {code} ({text})")]
    Hip { call: String, code: u32, text: String },
    /// The runtime could not be loaded.
    #[error("{0}")]
    NoRuntime(String),
    /// The request counts on something that only an earlier worker had.
    #[error("the worker was replaced in the middle of the launch")]
    Forgotten,
    #[error("{0}")]
    Other(String),
}

/// The HIP runtime at one place, and what it sees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub library: String,
    pub version: Version,
    /// By ordinal.
    pub gpus: Vec<Gpu>,
    /// The likeliest reason, if there are none.
    pub why_none: Option<String>,
}

/// A version of HIP, written as in `6.3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(pub u32, pub u32);

impl Version {
    /// The newest code object version that it loads.
    pub fn newest_code_object(self) -> u32 {
        4 + u32::from(self >= Self(5, 3)) + u32::from(self >= Self(6, 2))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, ParseIntError> {
        let (major, minor) = text.split_once('.').unwrap_or_default();
        Ok(Self(major.parse()?, minor.parse()?))
    }
}

/// One GPU, as HIP describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    /// Such as `gfx942:sramecc+:xnack-`.
    pub target: String,
    pub compute_units: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub ordinal: u32,
    pub image: Bytes,
    pub kernel: String,
    pub geometry: Geometry,
    pub kernarg: Bytes,
    /// Whether any of those bytes are the caller's, and not hidden arguments.
    pub has_arguments: bool,
    /// Absent for a later step.
    pub buffers: Option<Vec<StagedBuffer>>,
    pub pointers: Vec<Pointer>,
    /// Each with the index of its buffer.
    pub variables: Vec<(usize, Variable)>,
    /// Contents that the worker does not have yet, by id.
    pub upload: Vec<(u64, Bytes)>,
    /// The ids of all contents to keep for later launches.
    pub keep: Vec<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    pub lds_bytes: u32,
}

#[derive(Serialize, Deserialize)]
pub struct StagedBuffer {
    pub contents: u64,
    pub poisoned: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Fetched {
    /// Absent if the kernel changed nothing.
    pub after: Option<Bytes>,
    /// The first and last changed byte of each damaged guard, from the start of the buffer.
    pub damage: Vec<(i64, i64)>,
}

/// Shared bytes that travel as one block.
#[derive(Clone)]
pub struct Bytes(pub Arc<Vec<u8>>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize::<Vec<u8>, D>(deserializer).map(|bytes| Self(bytes.into()))
    }
}
