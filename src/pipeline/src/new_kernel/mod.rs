//! From a typed signature to a skeleton on disk. It writes both files or neither, and never replaces one.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use abi::{Parameter, SignatureError, Skeleton, is_identifier, parse_signature};
use isa::Target;
use launch::Type;

/// Why a skeleton was not written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the skeleton is assembly, so name it `{}`", .0.with_extension("s").display())]
    NotAssembly(PathBuf),
    #[error("`{}` already exists; nothing was written", .0.display())]
    Exists(PathBuf),
    #[error("cannot write `{}`: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

/// A name for the kernel in the file at `path`: its stem, made into an identifier.
pub fn name_for(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name: String =
        stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if is_identifier(&name) { name } else { format!("kernel_{name}") }
}

/// Writes the source at `path` and its launch file beside it, and gives the launch file's path.
pub fn write(path: &Path, skeleton: &Skeleton) -> Result<PathBuf, WriteError> {
    if path
        .extension()
        .is_some_and(|it| ["cl", "hip", "ll", "yaml"].iter().any(|other| it == *other))
    {
        return Err(WriteError::NotAssembly(path.into()));
    }
    let launch_path = launch::path_beside(path);
    create(path, &skeleton.assembly())?;
    create(&launch_path, &skeleton.launch_file()).inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(launch_path)
}

fn create(path: &Path, text: &str) -> Result<(), WriteError> {
    let written = File::create_new(path).and_then(|mut file| {
        file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))
    });
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => WriteError::Exists(path.into()),
        _ => WriteError::Io(path.into(), error),
    })
}

/// Reads a signature whose types may have any name that a launch file takes, or C's `TYPE*`.
pub fn signature(words: &[String], target: Target) -> Result<Vec<Parameter>, SignatureError> {
    let ours = |part: &str| {
        let name = part.trim_end_matches('*');
        let pointer = if name == part { "" } else { "ptr:" };
        let element = Type::named(name).map(|it| it.on(target.processor).to_string());
        format!("{pointer}{}", element.as_deref().unwrap_or(name))
    };
    let word = |word: &String| match word.rsplit_once(':') {
        Some((start, last)) => format!("{start}:{}", ours(last)),
        None => word.clone(),
    };
    parse_signature(&words.iter().map(word).collect::<Vec<_>>())
}
