//! Ties compiled code to the user's own files, by the compiler's line table.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use crate::source::{SOURCE_LIMIT_BYTES, read_file};
use code_object::{CodeObject, Program, SourceFile, SourceMap, Stretch, SymbolKind};
use diagnostic::Span;

/// `main` and its headers, each once.
pub fn read_files(main: SourceFile, headers: &[PathBuf]) -> Vec<Arc<SourceFile>> {
    let mut files = vec![Arc::new(main)];
    for path in headers {
        if files.iter().all(|file| *file.path != **path)
            && let Ok(bytes) = read_file(path, SOURCE_LIMIT_BYTES)
        {
            files.push(Arc::new(SourceFile::new(path.as_path(), &bytes)));
        }
    }
    files
}

/// Gives a binary the lines of its own debug information, if the files that it names are here.
pub fn use_debug_lines(program: &mut Program) {
    const LIBRARY_FOLDERS: [&str; 6] = [
        "/usr/include/",
        "/include/hip/",
        "/lib/clang/",
        "/opt/rocm",
        "/triton/language/",
        "/include/c++/",
    ];
    let table = program.object.line_table().unwrap_or_default();
    let is_users =
        |path: &&PathBuf| !LIBRARY_FOLDERS.iter().any(|it| path.to_string_lossy().contains(it));
    let used: BTreeSet<usize> = table.rows.iter().map(|row| row.file).collect();
    let paths = used.into_iter().filter_map(|index| table.files.get(index)).filter(is_users);
    let read = |path: &PathBuf| {
        let bytes = read_file(path, SOURCE_LIMIT_BYTES).ok()?;
        Some(Arc::new(SourceFile::new(path.strip_prefix(".").unwrap_or(path), &bytes)))
    };
    let files: Vec<_> = paths.filter_map(read).collect();
    if !files.is_empty() {
        program.source = map(&program.object, &files);
    }
}

/// Code that has no line, or was inlined from a system header, goes with the user's line before it
/// in the same function.
pub fn map(object: &CodeObject, files: &[Arc<SourceFile>]) -> SourceMap {
    let table = object.line_table().unwrap_or_default();
    let real_paths: Vec<_> = files.iter().map(|file| fs::canonicalize(&file.path).ok()).collect();
    let own = |path: &PathBuf| {
        let real_path = fs::canonicalize(path).ok()?;
        files.get(real_paths.iter().position(|it| it.as_ref() == Some(&real_path))?)
    };
    let own: Vec<_> = table.files.iter().map(own).collect();
    let functions = object.symbols.iter().filter(|it| it.kind == SymbolKind::Function);
    let starts: BTreeSet<u64> = functions.map(|it| it.address).collect();
    let mut stretches: Vec<Stretch> = Vec::new();
    for (row, next) in table.rows.iter().zip(table.rows.iter().skip(1)) {
        let addresses = row.address..next.address;
        let own = own.get(row.file).copied().flatten().filter(|_| row.line != 0);
        let foreign = table.files.get(row.file).filter(|_| own.is_none() && row.line != 0);
        let previous = || {
            let last = stretches.last().filter(|it| it.addresses.end == row.address);
            Some(last.filter(|_| !starts.contains(&row.address))?.span.clone())
        };
        let span = own.map(|file| Span::line(file.path.clone(), row.line)).or_else(previous);
        let origin = foreign.map(|path| Span::line(path.as_path(), row.line));
        // IR with lines of its own names a source that is not among the files.
        let span = span
            .or_else(|| origin.as_ref().and(files.first()).map(|it| Span::file(it.path.clone())));
        if let Some(span) = span.filter(|_| !addresses.is_empty()) {
            stretches.push(Stretch { addresses, span, call: None, origin });
        }
    }
    SourceMap { files: files.to_vec(), stretches, ..SourceMap::default() }
}
