//! Reads an assembly source and its includes into one list of statements.
//!
//! Nothing is evaluated here: conditionals and macros are LLVM's. An include is therefore read
//! wherever it is written, and one that fails becomes an error only if assembly reaches it.

mod c_directive;
pub mod draft;
mod expanded;
mod expansion;
mod instrument;
mod lines;
pub mod names;
pub mod newer;
mod offsets;
mod outline;
mod overrides;
mod records;
pub mod schema;
mod settings;
mod statement;
mod values;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::codes::{INCLUDE, SYNTAX, TOO_LARGE};
use base::files::Snapshot;
use code_object::SourceFile;
use diagnostic::{Code, Diagnostic, Origin, Span};

pub use base::files::read_file;
pub use c_directive::CDirective;
pub use expanded::Expanded;
pub use expansion::EXPANSION_LIMIT;
pub use instrument::{EARLY_END, EXPANSION_REFUSAL, Mark, REPEAT_COUNT};
pub use offsets::OFFSET_WARNING;
pub use overrides::GIVEN_VALUE;
pub use statement::{
    Define, Role, Statement, identifiers, is_name_char, names_half, quoted, strings, words,
};

/// The most text that a source may hold, with every include written out.
pub const SOURCE_LIMIT_BYTES: u64 = 64 << 20;
const LINE_LIMIT: usize = 2_000_000;
const INCLUDE_LIMIT: usize = 10_000;
const INCLUDE_DEPTH_LIMIT: usize = 64;

/// A source with its includes written out.
#[derive(Debug, Default)]
pub struct Source {
    /// The code object version, unless the text states one.
    pub default_version: Option<u32>,
    /// The main file first.
    pub files: Vec<Arc<SourceFile>>,
    pub statements: Vec<Statement>,
    /// How many of `files`, from the first, went through the C preprocessor.
    pub preprocessed: usize,
    /// The first directive of the C preprocessor in any other file, and its name.
    pub c_directive: Option<(Span, String)>,
    pub recalled: draft::Recalled,
}

impl Source {
    /// Reads the includes of `main`. They are looked for beside the file that names them, in
    /// `folders`, beside `main`, beside the real file if that one is a link, and in the working folder.
    pub fn load(main: SourceFile, folders: &[PathBuf]) -> Result<Self, Box<Diagnostic>> {
        Self::read(Arc::new(main), folders, &Snapshot::default(), &mut Vec::new())
    }

    /// Like [`Self::load`], through a snapshot. Every include that is read or looked for is added
    /// to `inputs`, even if this fails.
    pub fn read(
        main: Arc<SourceFile>,
        folders: &[PathBuf],
        snapshot: &Snapshot,
        inputs: &mut Vec<PathBuf>,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut loader = Loader::new(vec![main], folders, snapshot, inputs);
        loader.append(0)?;
        Ok(loader.source)
    }

    /// Like [`Self::read`], for the preprocessor's output. What that names in `.include` is not
    /// preprocessed, as with clang.
    pub fn of_expanded(
        Expanded { files, lines }: Expanded,
        folders: &[PathBuf],
        snapshot: &Snapshot,
        inputs: &mut Vec<PathBuf>,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut loader = Loader::new(files, folders, snapshot, inputs);
        loader.source.preprocessed = loader.source.files.len();
        loader.spend(0, lines.iter().map(|(.., text)| text.len()).sum(), lines.len())?;
        let lines = lines.iter().map(|(file, line, text)| (*file, *line, text.as_str()));
        loader.append_split(0, statement::split(lines))?;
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

struct Loader<'a> {
    source: Source,
    folders: &'a [PathBuf],
    snapshot: &'a Snapshot,
    inputs: &'a mut Vec<PathBuf>,
    /// The real paths of the files that are being read, outermost first.
    open: Vec<PathBuf>,
    bytes: u64,
    lines: usize,
    includes: usize,
}

impl<'a> Loader<'a> {
    fn new(
        files: Vec<Arc<SourceFile>>,
        folders: &'a [PathBuf],
        snapshot: &'a Snapshot,
        inputs: &'a mut Vec<PathBuf>,
    ) -> Self {
        let open = Vec::from_iter(fs::canonicalize(&files[0].path));
        let source = Source { files, ..Source::default() };
        Self { source, folders, snapshot, inputs, open, bytes: 0, lines: 0, includes: 0 }
    }

    fn append(&mut self, index: usize) -> Result<(), Box<Diagnostic>> {
        let file = self.source.files[index].clone();
        self.spend(index, file.text().len(), file.lines().len())?;
        let split =
            statement::split((1..).zip(file.lines()).map(|(line, text)| (index, line, text)));
        if let Some((line, directive)) = CDirective::first_in(&file, &split.hash_lines) {
            let span = Span::line(file.path.clone(), line);
            self.source.c_directive.get_or_insert((span, directive.name.into()));
        }
        self.append_split(index, split)
    }

    fn append_split(
        &mut self,
        index: usize,
        split: statement::Split,
    ) -> Result<(), Box<Diagnostic>> {
        if let Some(line) = split.open_comment {
            let file = &self.source.files[index];
            let error = refusal(&SYNTAX, "this comment is never closed with `*/`".into());
            return Err(error.at(Span::line(file.path.clone(), line)).into());
        }
        let mut block = Role::Ordinary;
        for mut statement in split.statements {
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

    fn spend(&mut self, file: usize, bytes: usize, lines: usize) -> Result<(), Box<Diagnostic>> {
        self.bytes += bytes as u64;
        self.lines += lines;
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
        let span = Span::file(self.source.files[file].path.clone());
        Err(Diagnostic::blocked(&TOO_LARGE, Origin::Assembler, message).at(span).into())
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
        let unreadable = |error: io::Error| Diagnostic {
            blocking: error.kind() == io::ErrorKind::FileTooLarge,
            ..refusal(&INCLUDE, format!("cannot read `{name}`: {error}"))
        };
        // A file that the snapshot holds may be gone from the disk.
        let real_path = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        if statement.is(&[".incbin"]) {
            self.snapshot.bypass(&path);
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
            let bytes = self.snapshot.read(&path, SOURCE_LIMIT_BYTES).map_err(unreadable)?;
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
            if !self.inputs.contains(&path) {
                self.inputs.push(path.clone());
            }
            if self.snapshot.exists(&path) {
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
