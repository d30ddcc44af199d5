//! Tells what kind of file the user has opened.

use std::fs::File;

use base::files::read_at_most;
use std::path::Path;

/// How much of a file is enough to tell.
const SAMPLE_BYTES: usize = 1 << 16;

/// What a file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Assembly,
    Compiled(Language),
    /// A code object, a relocatable object, an offload bundle or a host binary.
    Binary,
}

/// A language that clang compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenCl,
    Hip,
    Ir,
}

impl Kind {
    /// The kind of the file at `path`. One that cannot be read goes by its name.
    pub fn of_file(path: &Path) -> Self {
        // Opening a pipe would block. Whoever reads the file reports why it cannot be read.
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        let start =
            file.and_then(|it| read_at_most(it, SAMPLE_BYTES as u64).ok()).unwrap_or_default();
        Self::of(path, &start)
    }

    /// Binaries go by their content. A text goes by its name, so that it keeps its kind while it
    /// is edited, and by its content where the name says nothing.
    pub fn of(path: &Path, bytes: &[u8]) -> Self {
        if code_object::is_binary(bytes) {
            return Self::Binary;
        }
        if is_bitcode(bytes) {
            return Self::Compiled(Language::Ir);
        }
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "s" | "asm" | "inc" | "amdgcn" | "isa" => Self::Assembly,
            "cl" => Self::Compiled(Language::OpenCl),
            "hip" | "cu" | "cpp" | "cc" | "cxx" => Self::Compiled(Language::Hip),
            "ll" | "llir" => Self::Compiled(Language::Ir),
            _ => {
                Self::of_text(&String::from_utf8_lossy(bytes.get(..SAMPLE_BYTES).unwrap_or(bytes)))
            }
        }
    }

    fn of_text(text: &str) -> Self {
        let has = |starts: &[&str]| {
            text.lines().any(|line| starts.iter().any(|it| line.trim_start().starts_with(it)))
        };
        if has(&[".text", ".amdhsa_", ".amdgcn_target", "s_endpgm"]) {
            Self::Assembly
        } else if has(&["target triple", "define "]) {
            Self::Compiled(Language::Ir)
        } else if text.contains("__global__") || text.contains("__attribute__((global))") {
            Self::Compiled(Language::Hip)
        } else if has(&["__kernel", "kernel "]) {
            Self::Compiled(Language::OpenCl)
        } else {
            Self::Assembly
        }
    }
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

/// Whether the bytes are no text at all. UTF-16 has zeros too, but says what it is.
pub fn is_opaque(bytes: &[u8]) -> bool {
    let start = bytes.get(..1024).unwrap_or(bytes);
    start.contains(&0) && encoding_rs::Encoding::for_bom(start).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_decides_where_the_name_does_not() {
        for (name, text, kind) in [
            ("k.s", "\x7fELF", Kind::Binary),
            ("k.hsaco", "__CLANG_OFFLOAD_BUNDLE__", Kind::Binary),
            ("k.s", "; from __global__ void f()", Kind::Assembly),
            ("k.txt", "; from __global__ void f()\n\t.text", Kind::Assembly),
            ("k", "__global__ void f() {}", Kind::Compiled(Language::Hip)),
            ("k.c", "kernel void f() {}", Kind::Compiled(Language::OpenCl)),
            ("k", "define amdgpu_kernel void @f()", Kind::Compiled(Language::Ir)),
        ] {
            assert_eq!(Kind::of(Path::new(name), text.as_bytes()), kind, "{name}: {text}");
        }
    }
}
