//! From a launch that was caught in a running program to a folder that the workbench opens.

mod launch_file;

use std::fs;
use std::path::{Path, PathBuf};

use base::Cancel;
use base::files::{Snapshot, read_file};
use code_object::{CodeObject, Program};
use diagnostic::{Diagnostic, Origin};
use driver::{CANNOT_CAPTURE, Captured};
use launch::{TritonDump, file_name};
use toolchain::{Job, Toolchain};

/// For a source file or an IR.
const MOST_KEPT_BYTES: u64 = 64 << 20;
const SOURCE: &str = "kernel.s";

/// One launch, as files.
pub struct Folder {
    /// By their paths inside the output folder. The source is first. Empty if there is none.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The source, the launch file, the data, and whatever the kernel was compiled from.
pub fn folder_of(captured: Captured, toolchain: &mut Toolchain) -> Folder {
    let name = captured.launch.name.clone();
    let caveat = |text: &String| {
        Diagnostic::warning(&CANNOT_CAPTURE, Origin::Launch, format!("in `{name}`, {text}"))
    };
    let mut diagnostics: Vec<Diagnostic> = captured.caveats.iter().map(caveat).collect();
    let files = files_of(captured, toolchain, &mut diagnostics).unwrap_or_else(|| {
        let message = format!("`{name}` is not recorded, because it cannot be written as a source");
        diagnostics.push(Diagnostic::blocked(&CANNOT_CAPTURE, Origin::Launch, message));
        Vec::new()
    });
    let folder = PathBuf::from(file_name(&name));
    Folder {
        files: files.into_iter().map(|(path, bytes)| (folder.join(path), bytes)).collect(),
        diagnostics,
    }
}

fn files_of(
    captured: Captured,
    toolchain: &mut Toolchain,
    findings: &mut Vec<Diagnostic>,
) -> Option<Vec<(PathBuf, Vec<u8>)>> {
    let cancel = &Cancel::default();
    let contents = Some(captured.object.bytes.clone());
    let job = Job {
        path: "kernel.co".into(),
        contents,
        launched: vec![captured.kernel.clone()],
        ..Job::default()
    };
    let built = toolchain.build(&job, &mut || None, cancel);
    findings.extend(built.diagnostics.into_iter().filter(Diagnostic::is_error));
    let mut program = built.program?;
    let kernel = program.object.kernel(&captured.kernel)?.clone();
    let binary = in_triton_cache(&captured);
    let dump =
        binary.as_ref().and_then(|it| TritonDump::beside(it, &kernel.name, &Snapshot::default()));
    let source = binary
        .as_ref()
        .and_then(|it| same_source(&it.with_extension("amdgcn"), &program.object, toolchain));
    let source = source.or_else(|| {
        let (text, shortfalls) =
            toolchain.source_of(&program, Some(&kernel), Path::new(SOURCE), cancel);
        // Their lines are those of a listing that nobody sees.
        findings.extend(shortfalls.into_iter().map(|finding| Diagnostic { span: None, ..finding }));
        text.map(String::into_bytes)
    })?;

    let mut origins: Vec<PathBuf> = Vec::new();
    origins.extend(
        binary
            .iter()
            .flat_map(|it| ["ttir", "ttgir", "llir", "json"].map(|kind| it.with_extension(kind))),
    );
    origins.extend(dump.as_ref().and_then(|dump| dump.source.clone()));
    origins.extend(debug_source(&mut program, kernel.entry).filter(|_| dump.is_none()));
    let kept = origins.iter().filter_map(|path| {
        Some((Path::new("origin").join(path.file_name()?), read_file(path, MOST_KEPT_BYTES).ok()?))
    });
    let mut files = vec![(SOURCE.into(), source)];
    files.extend(kept);
    files.extend(launch_file::files(captured, &kernel, dump.as_ref()).ok()?);
    Some(files)
}

/// The file of Triton's cache that holds the very code object.
fn in_triton_cache(captured: &Captured) -> Option<PathBuf> {
    let entries = fs::read_dir(&captured.triton_cache).ok()?.flatten();
    let name = format!("{}.hsaco", file_name(&captured.kernel));
    let bytes = &captured.object.bytes;
    // HIP may have cut the file where its last section ends.
    let holds_it =
        |path: &PathBuf| read_file(path, MOST_KEPT_BYTES).is_ok_and(|it| it.starts_with(bytes));
    entries.map(|entry| entry.path().join(&name)).find(holds_it)
}

/// The text of a compiler's own assembly, with its comments, if it builds to the same code here.
fn same_source(path: &Path, object: &CodeObject, toolchain: &mut Toolchain) -> Option<Vec<u8>> {
    let text = read_file(path, MOST_KEPT_BYTES).ok()?;
    let job = Job { path: SOURCE.into(), contents: Some(text.clone()), ..Job::default() };
    let built = toolchain.build(&job, &mut || None, &Cancel::default()).program?.object;
    built.code().map(|it| it.1).eq(object.code().map(|it| it.1)).then_some(text)
}

/// The file in which the code at an address was written, if debug information names it.
fn debug_source(program: &mut Program, address: u64) -> Option<PathBuf> {
    toolchain::use_debug_lines(program);
    let code = program.code.iter().skip_while(|it| it.address < address);
    let mut lines = code.filter_map(|it| program.source.span(it.address));
    lines
        .next()
        .map(|span| span.file.to_path_buf())
        .filter(|file| program.object.section(".debug_line").is_some() && file.is_file())
}
