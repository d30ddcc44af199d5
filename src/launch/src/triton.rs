//! What Triton's cache says of a kernel, in the files beside its assembly or its binary.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Element;
use base::files::Snapshot;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// MLIR's names for the types. Its integers have no sign.
const TYPES: [(&str, Element); 14] = [
    ("i1", Element::U8),
    ("i8", Element::I8),
    ("i16", Element::I16),
    ("i32", Element::I32),
    ("i64", Element::I64),
    ("f16", Element::F16),
    ("bf16", Element::Bf16),
    ("f32", Element::F32),
    ("f64", Element::F64),
    ("f8E4M3FN", Element::Fp8),
    ("f8E5M2", Element::Bf8),
    ("f8E4M3FNUZ", Element::Fp8Fnuz),
    ("f8E5M2FNUZ", Element::Bf8Fnuz),
    ("f8E8M0FNU", Element::E8m0),
];

/// One compiled kernel.
#[derive(Clone, Debug)]
pub struct TritonDump {
    /// Absent in what `TRITON_KERNEL_DUMP` writes.
    pub(super) sizes: Option<Sizes>,
    /// The name and the type of each argument but the null pointers that Triton adds at the end.
    pub(super) arguments: Vec<(String, Option<Element>)>,
    /// The Python file that it was compiled from.
    pub source: Option<PathBuf>,
}

/// From `NAME.json`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Sizes {
    /// Dynamic LDS.
    pub shared: u32,
    pub num_warps: u32,
    pub warp_size: u32,
}

impl TritonDump {
    /// The files that [`Self::beside`] reads.
    pub fn files_beside(path: &Path) -> Option<[PathBuf; 2]> {
        let is_tritons = path.extension().is_some_and(|it| it == "amdgcn" || it == "hsaco");
        is_tritons.then(|| ["ttir", "json"].map(|extension| path.with_extension(extension)))
    }

    /// The dump that `path` is part of, if it is one of `kernel`.
    pub fn beside(path: &Path, kernel: &str, files: &Snapshot) -> Option<Self> {
        let [ir, sizes] = Self::files_beside(path)?.map(|it| files.read(&it, MAX_FILE_BYTES).ok());
        let ir = ir?;
        let ir = encoding_rs::UTF_8.decode(&ir).0;
        let sizes =
            sizes.and_then(|json| serde_json::from_str(&encoding_rs::UTF_8.decode(&json).0).ok());
        let source = ir
            .lines()
            .find_map(|line| Some(line.strip_prefix("#loc = loc(\"")?.split_once('"')?.0));
        Some(Self { sizes, arguments: arguments(&ir, kernel)?, source: source.map(PathBuf::from) })
    }
}

/// Reads `tt.func public @k(%x: !tt.ptr<f16> {...} loc(...), %n: i32 loc(...))`.
fn arguments(ir: &str, kernel: &str) -> Option<Vec<(String, Option<Element>)>> {
    let (_, rest) = ir.split_once(&format!("tt.func public @{kernel}("))?;
    let argument = |text: &str| {
        let (name, rest) = text.split_once(": ")?;
        let mut name_of_type =
            rest.trim_start_matches("!tt.ptr<").split(|c: char| !c.is_alphanumeric());
        let name_of_type = name_of_type.next()?;
        let element = TYPES.iter().find(|(known, _)| *known == name_of_type).map(|it| it.1);
        // A field of a tuple is `a.0`, which no expression could name.
        Some((name.replace('.', "_"), element))
    };
    let list = rest.lines().next()?.strip_prefix('%').unwrap_or_default();
    list.split(", %").filter(|text| !text.is_empty()).map(argument).collect()
}
