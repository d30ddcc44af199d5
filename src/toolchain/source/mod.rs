//! Reads an assembly source and its includes into one list of statements.
//!
//! Nothing is evaluated here: conditionals and macros are LLVM's. An include is therefore read
//! wherever it is written, and one that fails becomes an error only if assembly reaches it.

mod expansion;
mod instrument;
mod lines;
mod offsets;
mod outline;
mod settings;
mod statement;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::codes::{INCLUDE, SYNTAX, TOO_LARGE};
use crate::diagnostic::{Code, Diagnostic, Origin, Span};
use crate::object::SourceFile;

pub use expansion::EXPANSION_LIMIT;
pub use instrument::{EXPANSION_REFUSAL, Mark, REPEAT_COUNT};
pub use offsets::OFFSET_WARNING;
pub use statement::{Role, Statement, is_name_char, names_half, quoted, strings, words};

/// The most text that a source may hold, with every include written out.
pub const SOURCE_LIMIT_BYTES: u64 = 64 << 20;
const LINE_LIMIT: usize = 2_000_000;
const INCLUDE_LIMIT: usize = 10_000;
const INCLUDE_DEPTH_LIMIT: usize = 64;

/// A source with its includes written out.
#[derive(Debug, Default)]
pub struct Source {
    /// The main file first.
    pub files: Vec<Arc<SourceFile>>,
    pub statements: Vec<Statement>,
    /// Every path that was read or looked for, but the main file's.
    pub inputs: Vec<PathBuf>,
}

impl Source {
    /// Reads the includes of `main`. They are looked for beside the file that names them, in
    /// `folders`, beside `main`, beside the real file if that one is a link, and in the working folder.
    pub fn load(main: SourceFile, folders: &[PathBuf]) -> Result<Self, Box<Diagnostic>> {
        let open = Vec::from_iter(fs::canonicalize(&main.path));
        let source = Self { files: vec![Arc::new(main)], ..Self::default() };
        let mut loader = Loader { source, folders, open, bytes: 0, lines: 0, includes: 0 };
        loader.append(0)?;
        loader.source.inputs.sort();
        loader.source.inputs.dedup();
        Ok(loader.source)
    }

    /// The line of a statement.
    pub fn span(&self, statement: &Statement) -> Span {
        Span::line(self.files[statement.file].path.clone(), statement.line)
    }

    /// The statements that use one of these directives.
    pub fn find<'a>(&'a self, directives: &'a [&str]) -> impl Iterator<Item = &'a Statement> {
        self.statements.iter().filter(|statement| statement.is(directives))
    }
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device might never end.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "it is a folder" } else { "it is not a regular file" };
        return Err(io::Error::other(kind));
    }
    if metadata.len() > limit {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

struct Loader<'a> {
    source: Source,
    folders: &'a [PathBuf],
    /// The real paths of the files that are being read, outermost first.
    open: Vec<PathBuf>,
    bytes: u64,
    lines: usize,
    includes: usize,
}

impl Loader<'_> {
    fn append(&mut self, index: usize) -> Result<(), Box<Diagnostic>> {
        let file = self.source.files[index].clone();
        self.spend(&file)?;
        let (statements, open_comment) = statement::split(&file, index);
        if let Some(line) = open_comment {
            let error = refusal(&SYNTAX, "this comment is never closed with `*/`".into());
            return Err(error.at(Span::line(file.path.clone(), line)).into());
        }
        let mut block = Role::Ordinary;
        for mut statement in statements {
            if statement.is(&[".end_amdhsa_kernel", ".end_amdgpu_metadata", ".endm", ".endmacro"]) {
                block = Role::Ordinary;
            }
            statement.role = block.clone();
            let included = if block == Role::Ordinary { self.follow(&mut statement) } else { None };
            match statement.head() {
                ".amdhsa_kernel" => block = Role::Descriptor,
                ".amdgpu_metadata" => block = Role::Metadata,
                _ => {}
            }
            if !statement.code.is_empty() || block == Role::Metadata {
                self.source.statements.push(statement);
            }
            if let Some((index, real_path)) = included {
                self.open.push(real_path);
                self.append(index)?;
                self.open.pop();
            }
        }
        Ok(())
    }

    fn spend(&mut self, file: &SourceFile) -> Result<(), Box<Diagnostic>> {
        self.bytes += file.text().len() as u64;
        self.lines += file.lines().len();
        self.includes += 1;
        let excess = if self.bytes > SOURCE_LIMIT_BYTES {
            format!("{} MiB", SOURCE_LIMIT_BYTES >> 20)
        } else if self.lines > LINE_LIMIT {
            format!("{LINE_LIMIT} lines")
        } else if self.includes > INCLUDE_LIMIT || self.open.len() > INCLUDE_DEPTH_LIMIT {
            format!("{INCLUDE_LIMIT} includes, {INCLUDE_DEPTH_LIMIT} deep")
        } else {
            return Ok(());
        };
        let message = format!("with its includes, the source is over the limit of {excess}");
        Err(refusal(&TOO_LARGE, message).at(Span::file(file.path.clone())).into())
    }

    /// Finds the file that a statement names. Gives its index and real path if it is to be read.
    fn follow(&mut self, statement: &mut Statement) -> Option<(usize, PathBuf)> {
        self.try_follow(statement).unwrap_or_else(|error| {
            statement.role = Role::Refused(error);
            None
        })
    }

    fn try_follow(
        &mut self,
        statement: &mut Statement,
    ) -> Result<Option<(usize, PathBuf)>, Box<Diagnostic>> {
        if statement.is(&[".ascii", ".asciz", ".string"]) && statement.code.contains('\u{fffd}') {
            let error = refusal(&SYNTAX, "this string holds bytes that are not UTF-8".into());
            return Err(error.with_help("write them in octal, such as `\\351`").into());
        }
        if statement.code.contains('"') && statement.has_open_string() {
            return Err(refusal(&SYNTAX, "this string is never closed".into()).into());
        }
        let names_file = statement.is(&[".include", ".incbin"]);
        let Some(name) = names_file.then(|| strings(statement.operands()).next()).flatten() else {
            return Ok(None);
        };
        let path = self.locate(&name, statement.file)?;
        let unreadable = |error| refusal(&INCLUDE, format!("cannot read `{name}`: {error}"));
        let real_path = fs::canonicalize(&path).map_err(unreadable)?;
        if statement.is(&[".incbin"]) {
            read_file(&path, SOURCE_LIMIT_BYTES).map_err(unreadable)?;
            let range = statement.operands().rsplit('"').next().unwrap_or_default();
            statement.set_operands(&(quoted(real_path.as_os_str().as_bytes()) + range));
            return Ok(None);
        }
        // A guard sits inside the file, so a cycle must be followed once to reach it.
        if self.open.iter().filter(|open| **open == real_path).count() > 1 {
            let error = refusal(&INCLUDE, format!("`{name}` includes itself"));
            return Err(error.with_help("guard its contents with `.ifndef` and `.set`").into());
        }
        let files = &mut self.source.files;
        let index = files.iter().position(|file| *file.path == *path).unwrap_or(files.len());
        if index == files.len() {
            let bytes = read_file(&path, SOURCE_LIMIT_BYTES).map_err(unreadable)?;
            files.push(Arc::new(SourceFile::new(path, &bytes)));
        }
        Ok(Some((index, real_path)))
    }

    fn locate(&mut self, name: &str, from: usize) -> Result<PathBuf, Box<Diagnostic>> {
        let beside = |index: usize| self.source.files[index].path.parent().map(Path::to_path_buf);
        let folders = beside(from).into_iter().chain(self.folders.iter().cloned());
        let is_link = self.source.files[from].path.is_symlink();
        let behind_link = self.open.last().filter(|_| is_link).and_then(|it| it.parent());
        let last_resorts = [beside(0), behind_link.map(Path::to_path_buf), Some(PathBuf::new())];
        for folder in folders.chain(last_resorts.into_iter().flatten()) {
            let path = folder.join(name);
            self.source.inputs.push(path.clone());
            if path.exists() {
                return Ok(path);
            }
        }
        let help = if name.contains('\\') {
            "write the name out with `/` and no macro argument; choose between files with `.ifc`"
        } else {
            "add its folder with `-I DIR`, or under `include:` in the launch file"
        };
        Err(refusal(&INCLUDE, format!("cannot find `{name}`")).with_help(help).into())
    }
}

fn refusal(code: &Code, message: String) -> Diagnostic {
    Diagnostic::error(code, Origin::Assembler, message)
}
