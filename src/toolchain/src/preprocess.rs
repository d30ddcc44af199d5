//! Runs clang's C preprocessor over a `.S` source, and keeps the way back to the user's lines.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::assembler::TRIPLE;
use super::backends::{Stop, failed};
use super::codes::{INCLUDE, PREPROCESSOR};
use super::defines::{self};
use super::messages::{self, log};
use super::process::{self, Limits};
use super::source::{
    CDirective, Define, Expanded, SOURCE_LIMIT_BYTES, Source, identifiers, strings,
};
use super::{Build, Job, refuse};
use base::files::read_file;
use code_object::SourceFile;
use diagnostic::{Diagnostic, Origin, Span};
use isa::Target;

/// What clang calls the main file, which it reads from a pipe.
const MAIN: &str = "<stdin>";

/// Whether clang would preprocess a file of this name.
pub fn is_wanted(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "S")
}

impl Build<'_> {
    /// The source as the preprocessor leaves it for `target`.
    pub(super) fn preprocess(
        &mut self,
        clang: &Path,
        main: &Arc<SourceFile>,
        target: Target,
    ) -> Result<Source, Stop> {
        let job = self.job;
        let is_identifier = |(name, _): &&Define| identifiers(name).eq([name.as_str()]);
        let mut macros: Vec<&Define> = job.defines.iter().filter(is_identifier).collect();
        let findings = self.built.diagnostics.len();
        let mut expanded = self.expand(clang, main, target, &macros)?;
        // As a macro, `TILE` would turn `.ifndef TILE` into `.ifndef 16`.
        let symbols = expanded.symbols_among(macros.iter().map(|(name, _)| name.as_str()));
        if !symbols.is_empty() {
            macros.retain(|(name, _)| !symbols.contains(&name.as_str()));
            self.built.diagnostics.truncate(findings);
            expanded = self.expand(clang, main, target, &macros)?;
        }
        if let Some(finding) = overriding(&expanded, &macros) {
            // clang has warned of the same line.
            let line =
                |it: &Diagnostic| it.span.as_ref().map(|span| (span.file.clone(), span.line));
            self.built.diagnostics.retain(|warning| line(warning) != line(&finding));
            return Err(refuse(finding));
        }
        self.built.diagnostics.extend(lost_to_a_comment(&expanded));
        Ok(Source::of_expanded(expanded, &job.includes, &job.snapshot, &mut self.built.inputs)?)
    }

    fn expand(
        &mut self,
        clang: &Path,
        main: &Arc<SourceFile>,
        target: Target,
        macros: &[&Define],
    ) -> Result<Expanded, Stop> {
        let job = self.job;
        let mut command = Command::new(path::absolute(clang).unwrap_or_else(|_| clang.into()));
        command.args([format!("--target={TRIPLE}"), format!("-mcpu={target}")]);
        command.args(["-x", "assembler-with-cpp", "-E", "-dD", "-nogpulib", "-Xclang", "-H"]);
        command.args(["-fno-caret-diagnostics", "-Wno-unused-command-line-argument"]);
        for folder in job.includes.iter().filter_map(|folder| path::absolute(folder).ok()) {
            command.arg("-I").arg(folder);
        }
        command.args(macros.iter().map(|(name, value)| format!("-D{name}={value}")));
        // The text may not be what is on disk, so it is piped, and clang then looks for headers
        // in its working folder.
        command.args(&job.cflags).arg("-").current_dir(Path::new(".").join(folder_of(&job.path)));
        // `#line` would make clang's markers name other lines than the user's.
        let is_line = |line: &str| CDirective::of(line).is_some_and(|it| it.name == "line");
        let input: String =
            main.lines().flat_map(|line| [if is_line(line) { "" } else { line }, "\n"]).collect();
        let output = process::run(&mut command, input.as_bytes(), Limits::ASSEMBLE, self.cancel);
        let output = output.map_err(|failure| failed("the preprocessor", failure))?;

        let mut files = vec![main.clone()];
        for path in headers(&output.log).map(|name| users_path(job, &name)) {
            if files.iter().all(|file| *file.path != *path) {
                let bytes = read_file(&path, SOURCE_LIMIT_BYTES).map_err(|error| {
                    let message = format!("cannot read `{}`: {error}", path.display());
                    refuse(Diagnostic::blocked(&INCLUDE, Origin::Assembler, message))
                })?;
                files.push(Arc::new(SourceFile::new(path, &bytes)));
            }
        }
        self.watch_headers(&files, &output.log);
        self.report_preprocessor(&output.log);
        let text = output.product.ok_or_else(|| self.silent_failure(&output.log))?;
        Ok(follow_markers(&String::from_utf8_lossy(&text), files, job))
    }

    /// Adds the headers to the inputs, with each place where one that is new would be found.
    fn watch_headers(&mut self, files: &[Arc<SourceFile>], log: &str) {
        let missing = log::parse(log).into_iter().filter_map(|it| missing_header(it.text));
        let missing: Vec<&str> = missing.collect();
        let mut paths: Vec<PathBuf> = files[1..].iter().map(|it| it.path.to_path_buf()).collect();
        for file in files {
            let named = file.lines().filter_map(|line| CDirective::of(line)?.header());
            for name in named.chain(missing.iter().copied()) {
                let folders = self.job.includes.iter().map(PathBuf::as_path);
                paths.extend(folders.chain([folder_of(&file.path)]).map(|it| it.join(name)));
            }
        }
        paths.sort();
        paths.dedup();
        paths.retain(|path| !self.built.inputs.contains(path));
        paths.iter().for_each(|path| self.job.snapshot.bypass(path));
        self.built.inputs.extend(paths);
    }

    fn report_preprocessor(&mut self, log: &str) {
        let span = |message: &log::Message| {
            let place = message.place.filter(|it| it.file == MAIN || !it.file.starts_with('<'))?;
            Some(Span::line(users_path(self.job, place.file), place.line).with_column(place.column))
        };
        for message in log::parse(log) {
            let mut finding =
                Diagnostic::new(message.severity, &PREPROCESSOR, Origin::Assembler, message.text);
            if missing_header(message.text).is_some() {
                finding = Diagnostic { code: INCLUDE.name.into(), ..finding }.with_help(
                    "add its folder with `-I DIR`, or under `include:` in the launch file",
                );
            } else if message.text.contains("in preprocessor")
                || message.text.contains("a preprocessor")
            {
                finding = finding.with_help("if this is a comment, start it with `//`");
            }
            for note in &message.notes {
                finding = finding.with_related(span(note), note.text);
            }
            messages::add(&mut self.built.diagnostics, finding.at(span(&message)));
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// The headers that `-H` lists, each after a dot for every level of nesting.
fn headers(log: &str) -> impl Iterator<Item = String> {
    let names = log
        .lines()
        .filter_map(|line| line.strip_prefix('.')?.trim_start_matches('.').strip_prefix(' '));
    names.filter_map(|name| strings(&format!("\"{name}\"")).next())
}

fn missing_header(message: &str) -> Option<&str> {
    Some(message.strip_prefix('\'')?.split_once("' file not found")?.0)
}

/// The path of a file that clang names, as the user would write it.
fn users_path(job: &Job, name: &str) -> PathBuf {
    if name == MAIN {
        return job.path.clone();
    }
    let name = Path::new(name);
    let under =
        |folder: &PathBuf| Some(folder.join(name.strip_prefix(path::absolute(folder).ok()?).ok()?));
    let beside_main = || folder_of(&job.path).join(name.strip_prefix(".").unwrap_or(name));
    job.includes.iter().find_map(under).unwrap_or_else(beside_main)
}

/// Gives each line of clang's output its place, by markers such as `# 12 "./k.h" 2`.
fn follow_markers(text: &str, files: Vec<Arc<SourceFile>>, job: &Job) -> Expanded {
    let mut lines = Vec::new();
    // Absent in clang's own definitions.
    let mut file = None;
    let mut number = 0_u32;
    for line in text.lines() {
        // clang indents a comment that could be taken for a marker.
        let marker = line.strip_prefix("# ").and_then(|marker| marker.split_once(' '));
        let marker = marker.and_then(|it| Some((it.0.parse().ok()?, strings(it.1).next()?)));
        let Some((next, name)) = marker else {
            lines.extend(file.map(|file| (file, number, line.to_owned())));
            number = number.saturating_add(1);
            continue;
        };
        number = next;
        let path = users_path(job, &name);
        // A `#line` in a header may name any file, and its code must still be built.
        let known = files.iter().position(|it| *it.path == *path).or(file).or(Some(0));
        file = known.filter(|_| name == MAIN || !name.starts_with('<'));
    }
    Expanded { files, lines }
}

/// A warning at the first macro that puts `;` between two instructions, as is done for a CPU.
fn lost_to_a_comment(expanded: &Expanded) -> Option<Diagnostic> {
    expanded.lines.iter().find_map(|(file, number, text)| {
        let (code, comment) = text.split_once(';').filter(|_| !text.starts_with('#'))?;
        let lost = comment.split_whitespace().next().filter(|word| word.contains('_'))?;
        let file = &expanded.files[*file];
        let written = file.line(*number)?;
        let is_own_comment = written.contains(';') && written.contains(lost);
        let message = format!("a macro here expands to `; {lost}`, and `;` starts a comment");
        let warning = Diagnostic::warning(&PREPROCESSOR, Origin::Assembler, message)
            .at(Span::line(file.path.clone(), *number))
            .with_help("use `.macro` for more than one instruction");
        (!is_own_comment && !code.trim().is_empty()).then_some(warning)
    })
}

/// The finding for the first directive that was reached and that undoes one of `macros`.
fn overriding(expanded: &Expanded, macros: &[&Define]) -> Option<Diagnostic> {
    expanded.lines.iter().find_map(|(file, number, text)| {
        // With `-dD`, clang prints these from the first column, and indents any other `#`.
        let directive = CDirective::of(text).filter(|_| text.starts_with('#'))?;
        let (name, value) = directive.operands.split_once(' ').unwrap_or((directive.operands, ""));
        let define = macros.iter().find(|define| define.0 == name)?;
        let file = &expanded.files[*file];
        let overrides = match directive.name {
            "define" => value.trim() != define.1.trim(),
            // After the last use, it only tidies up.
            _ => file.lines().skip(*number as usize).flat_map(identifiers).any(|it| it == name),
        };
        let span = Span::line(file.path.clone(), *number);
        overrides.then(|| defines::overridden_macro(define).at(span))
    })
}
