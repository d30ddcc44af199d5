//! The files that a compiled source depends on: the headers that clang read, and each place where
//! a new file would be read instead, or would be the one that is missing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::messages::log;
use crate::source::strings;
use code_object::SourceFile;

/// Make clang log its search path, and every header but the system's. `-H` would leave out those
/// that come by `-include`.
pub const OPTIONS: [&str; 6] =
    ["-Xclang", "-v", "-Xclang", "-header-include-file", "-Xclang", "/dev/stderr"];

/// What clang's log says of headers.
#[derive(Debug, Default)]
pub struct Headers {
    pub read: Vec<PathBuf>,
    /// The log without all this.
    pub messages: String,
    /// Searched in order for a name in quotes, after the folder of the file that has it.
    quoted: Vec<PathBuf>,
    /// Searched next, and alone for a name in angle brackets.
    angled: Vec<PathBuf>,
    /// Folders that are not there yet. clang does not say where in the order they belong.
    absent: Vec<PathBuf>,
}

/// A header as a directive names it.
struct Include<'a> {
    name: &'a str,
    is_quoted: bool,
    /// Whether the search may go on past a file that exists, as for `#include_next`.
    skips: bool,
}

impl Headers {
    pub fn of_log(log: &str) -> Self {
        let mut headers = Self::default();
        let mut lines = log.lines().peekable();
        while let Some(line) = lines.next() {
            let mut folders = || {
                let indented = std::iter::from_fn(|| lines.next_if(|it| it.starts_with(' ')));
                indented.map(|it| plain(it.trim_start())).collect()
            };
            // clang escapes a header's path as it would in a string.
            let header = || strings(&format!("\"{line}\"")).next().map(|path| plain(&path));
            if line.starts_with("#include \"...\" search") {
                headers.quoted = folders();
            } else if line.starts_with("#include <...> search") {
                headers.angled = folders();
            } else if let Some(folder) = line.strip_prefix("ignoring nonexistent directory ") {
                headers.absent.push(plain(folder.trim_matches('"')));
            } else if let Some(path) = header().filter(|path| path.is_file()) {
                headers.read.push(path);
            } else if !["clang -cc1 ", "ignoring ", "End of"].iter().any(|it| line.starts_with(it))
            {
                headers.messages.extend([line, "\n"]);
            }
        }
        headers
    }

    /// Every path that clang read or may have looked at, given the text of the files that it read.
    /// Conditionals are not evaluated, since a path too many only costs a build.
    pub fn inputs(&self, files: &[Arc<SourceFile>]) -> Vec<PathBuf> {
        let mut paths = self.read.clone();
        // The name that `-include` gives is looked for in the working folder first.
        let mut homes = vec![Path::new("")];
        for file in files {
            let home = file.path.parent().unwrap_or(Path::new(""));
            for include in file.text().lines().flat_map(Include::all_in) {
                self.search(home, &include, &mut paths);
            }
            homes.push(home);
        }
        // A macro or an option can name a header too. Then only the outcome tells the name.
        let messages = log::parse(&self.messages);
        let missing = messages.iter().filter_map(|it| it.text.strip_suffix("' file not found"));
        let missing = missing.filter_map(|text| text.strip_prefix('\''));
        let found = self.read.iter().flat_map(|path| {
            let folders = self.quoted.iter().chain(&self.angled);
            folders.filter_map(|folder| path.strip_prefix(folder).ok()?.to_str())
        });
        homes.sort_unstable();
        homes.dedup();
        for name in missing.chain(found) {
            for home in &homes {
                self.search(home, &Include { name, is_quoted: true, skips: false }, &mut paths);
            }
        }
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Adds each place where clang looks for a header, up to the one that has it.
    fn search(&self, home: &Path, include: &Include, paths: &mut Vec<PathBuf>) {
        paths.extend(self.absent.iter().map(|folder| folder.join(include.name)));
        let first = [home].into_iter().chain(self.quoted.iter().map(PathBuf::as_path));
        let first = first.filter(|_| include.is_quoted);
        for folder in first.chain(self.angled.iter().map(PathBuf::as_path)) {
            let path = folder.join(include.name);
            let is_found = path.is_file();
            paths.push(path);
            if is_found && !include.skips {
                break;
            }
        }
    }
}

impl<'a> Include<'a> {
    /// The names in a line's `#include`, `#import`, `#embed` or `__has_include`.
    fn all_in(line: &'a str) -> Vec<Self> {
        let Some(directive) = line.trim_start().strip_prefix('#') else { return Vec::new() };
        let keywords = ["include", "import", "embed"].into_iter();
        let rests = keywords.flat_map(|word| {
            directive.match_indices(word).map(|(start, word)| &directive[start + word.len()..])
        });
        rests.filter_map(Self::at_start_of).collect()
    }

    fn at_start_of(rest: &'a str) -> Option<Self> {
        let skips = rest.starts_with("_next");
        let operand = rest.trim_start_matches("_next").trim_start_matches([' ', '\t', '(']);
        let is_quoted = operand.starts_with('"');
        let (name, _) = operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
        Some(Self { name, is_quoted, skips })
    }
}

/// A path without the `./` that clang puts before one in the working folder.
fn plain(path: &str) -> PathBuf {
    let path = Path::new(path);
    path.strip_prefix(".").unwrap_or(path).into()
}
