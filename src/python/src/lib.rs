//! Runs a Python launch file, which gives its launches as those of an ordinary one.
//!
//! The Python package lies beside this crate. A copy of it is built in, so that a launch file needs
//! only a Python with NumPy, and always gets the package that belongs to this binary.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use tempfile::TempDir;

use base::Cancel;
use base::files::read_at_most;
use diagnostic::{Code, Diagnostic, Origin, Span};
use worker::{Child, Deadline, GaveUp, OnDrop, Pipes, describe_ending};

pub const PYTHON_LAUNCH_FILE: Code = Code {
    name: "python-launch-file",
    summary: "A Python launch file raised an exception, could not be run, or printed something.",
    explanation: "It runs with the Python that `WAVEBENCH_PYTHON` names, else that of the active virtual \
        or conda environment, else the one that wavebench was installed with, else `python3`. That Python \
        needs NumPy. It may run for ten minutes, or as long as `--timeout`.",
};

const USUAL_LIMIT: Duration = Duration::from_secs(600);
const MOST_ANSWER_BYTES: u64 = 16 << 20;
const SHOWN_LINES: usize = 12;

macro_rules! built_in {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../", $path)))),*] };
}

const FILES: [(&str, &str); 10] = built_in![
    "runner.py",
    "wavebench/__init__.py",
    "wavebench/_buffers.py",
    "wavebench/_dlpack.py",
    "wavebench/_kernel.py",
    "wavebench/_launch.py",
    "wavebench/_result.py",
    "wavebench/_script.py",
    "wavebench/_server.py",
    "wavebench/_types.py"
];

/// What one run of a launch file came to.
#[derive(Default)]
pub struct Ran {
    /// Each launch as an entry of a launch file, on one line, with the line that declared it.
    pub launches: Vec<(u32, String)>,
    /// The defines that it gives the source.
    pub symbols: BTreeMap<String, String>,
    /// Each define that it asked for, with the value that it was given.
    pub read: Vec<(String, Option<String>)>,
    /// The user's files that it read, itself among them.
    pub files: Vec<PathBuf>,
    /// If one is an error, the launches are not all there.
    pub diagnostics: Vec<Diagnostic>,
    /// Holds the launches' data.
    _folder: Option<TempDir>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    launches: Vec<(u32, String)>,
    symbols: BTreeMap<String, String>,
    read: Vec<String>,
    files: Vec<PathBuf>,
    exception: Option<Exception>,
}

#[derive(Deserialize)]
struct Exception {
    message: String,
    /// The innermost first.
    places: Vec<(PathBuf, u32)>,
}

/// Whether a launch file of this name is a program.
pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"))
}

impl Ran {
    /// Whether it would come to the same with these defines.
    pub fn holds_for(&self, defines: &[(String, String)]) -> bool {
        self.read.iter().all(|(name, value)| value_of(name, defines) == *value)
    }
}

fn value_of(name: &str, defines: &[(String, String)]) -> Option<String> {
    defines.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone())
}

/// Runs a launch file, unless that is cancelled.
pub fn run(
    script: &Path,
    defines: &[(String, String)],
    limit: Option<Duration>,
    cancel: &Cancel,
) -> Option<Ran> {
    let error = |message: String| Diagnostic::blocked(&PYTHON_LAUNCH_FILE, Origin::Launch, message);
    let absolute = std::path::absolute(script).unwrap_or_else(|_| script.into());
    let answered = ask(&absolute, defines, limit.unwrap_or(USUAL_LIMIT), cancel);
    let (answer, folder) = match answered {
        _ if cancel.is_cancelled() => return None,
        Ok(answered) => answered,
        Err(why) => {
            let diagnostics = vec![
                error(format!("cannot run {}: {why}", script.display())).at(Span::file(script)),
            ];
            return Some(Ran { files: vec![script.into()], diagnostics, ..Ran::default() });
        }
    };
    // The script keeps the name by which the user knows it, and its neighbours go with it.
    let as_named = |path: PathBuf| {
        let inside = absolute.parent().and_then(|folder| path.strip_prefix(folder).ok());
        inside.map_or(path.clone(), |inside| script.with_file_name(inside))
    };
    let mut diagnostics = Vec::new();
    if let Some(Exception { message, places }) = answer.exception {
        let mut spans = places.into_iter().map(|(file, line)| Span::line(as_named(file), line));
        let finding = error(message).at(spans.next().unwrap_or_else(|| Span::file(script)));
        diagnostics.push(
            spans.fold(finding, |finding, span| finding.with_related(span, "called from here")),
        );
    }
    if let Some(printed) = last_lines(&fs::read(folder.path().join("printed")).unwrap_or_default())
    {
        let note =
            Diagnostic::note(&PYTHON_LAUNCH_FILE, Origin::Launch, format!("it printed: {printed}"));
        diagnostics.push(note.at(Span::file(script)));
    }
    Some(Ran {
        launches: answer.launches,
        symbols: answer.symbols,
        read: answer
            .read
            .into_iter()
            .map(|name| (name.clone(), value_of(&name, defines)))
            .collect(),
        files: [script.into()].into_iter().chain(answer.files.into_iter().map(as_named)).collect(),
        diagnostics,
        _folder: Some(folder),
    })
}

fn ask(
    script: &Path,
    defines: &[(String, String)],
    limit: Duration,
    cancel: &Cancel,
) -> io::Result<(Answer, TempDir)> {
    let folder = tempfile::Builder::new().prefix("wavebench-").tempdir()?;
    fs::create_dir(folder.path().join("wavebench"))?;
    FILES.iter().try_for_each(|(path, text)| fs::write(folder.path().join(path), text))?;
    let python = interpreter();
    let mut command = Command::new(&python);
    command.arg("-B").arg(folder.path().join("runner.py")).arg(script);
    let (mut child, Pipes { mut input, output, errors }) = Child::spawn(&mut command, OnDrop::Kill)
        .map_err(|error| {
            io::Error::other(format!("`{}` does not start: {error}", python.display()))
        })?;
    // One that has died already says why below. The script ends when its input closes.
    _ = writeln!(input, "{}", serde_json::json!(BTreeMap::from_iter(defines.iter().cloned())));
    let (sender, answers) = mpsc::channel();
    thread::spawn(move || {
        let mut line = String::new();
        sender.send(
            BufReader::new(io::Read::take(output, MOST_ANSWER_BYTES))
                .read_line(&mut line)
                .map(|_| line),
        )
    });
    let line = Deadline::after(limit).receive(&answers, cancel).map_err(|why| match why {
        GaveUp::TimedOut(limit) => io::Error::other(format!("it took more than {limit:?}")),
        GaveUp::Cancelled => io::ErrorKind::Interrupted.into(),
    })?;
    let line = line.transpose()?.unwrap_or_default();
    if !line.is_empty() {
        return Ok((serde_json::from_str(&line)?, folder));
    }
    let mut said = read_at_most(errors, MOST_ANSWER_BYTES)?;
    said.extend(fs::read(folder.path().join("printed")).unwrap_or_default());
    let said =
        last_lines(&said).map(|text| format!(", after printing: {text}")).unwrap_or_default();
    Err(io::Error::other(format!("Python {}{said}", describe_ending(child.wait()?))))
}

fn interpreter() -> OsString {
    let active = || env::var_os("VIRTUAL_ENV").or(env::var_os("CONDA_PREFIX"));
    let active = || Some(Path::new(&active()?).join("bin/python3"));
    let beside = || Some(env::current_exe().ok()?.with_file_name("python3"));
    let found = || active().into_iter().chain(beside()).find(|path| path.is_file());
    env::var_os("WAVEBENCH_PYTHON").or_else(|| found().map(Into::into)).unwrap_or("python3".into())
}

fn last_lines(printed: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(&printed[printed.len().saturating_sub(2048)..]);
    let lines: Vec<&str> = text.trim().lines().collect();
    Some(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")).filter(|it| !it.is_empty())
}

#[test]
fn the_whole_package_is_built_in() {
    let package = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wavebench")).unwrap();
    for name in package.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        assert!(!name.ends_with(".py") || FILES.iter().any(|it| it.0.ends_with(&name)), "{name}");
    }
}
