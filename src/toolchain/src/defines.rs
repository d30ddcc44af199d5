//! Sees to it that a `-D` takes effect, or that the user hears why it does not.

use rustc_hash::FxHashSet;

use super::backends::Stop;
use super::codes::DEFINE;
use super::job::UnusedDefine;
use super::source::{Define, SOURCE_LIMIT_BYTES, Source, identifiers, is_name_char, words};
use super::{Build, refuse};
use base::files::read_file;
use diagnostic::{Diagnostic, Origin, closest};

/// Refuses a define that would be more than one `.set`.
pub fn check(defines: &[Define]) -> Result<(), Stop> {
    for (name, value) in defines {
        let problem = if name.is_empty() || !name.chars().all(is_name_char) {
            "the name is not a symbol"
        } else if value.contains(['\n', '\r', ';', '"'])
            || value.contains("//")
            || value.contains("/*")
        {
            "the value is not an expression"
        } else {
            continue;
        };
        let message = format!("cannot define `{name}={value}`: {problem}");
        return Err(refuse(Diagnostic::blocked(&DEFINE, Origin::Assembler, message)));
    }
    Ok(())
}

/// The finding for a line that gives a defined symbol another value.
pub fn overridden_symbol(define: &Define) -> Diagnostic {
    overridden(define, &format!("`.ifndef {}` and `.endif`", define.0))
}

/// The finding for a line that gives a defined macro another value.
pub fn overridden_macro(define: &Define) -> Diagnostic {
    overridden(define, &format!("`#ifndef {}` and `#endif`", define.0))
}

fn overridden((name, value): &Define, guard: &str) -> Diagnostic {
    let message = format!("this line overrides `{name}={value}`, which was given from outside");
    Diagnostic::blocked(&DEFINE, Origin::Assembler, message)
        .with_help(format!("to make it a default, put it between {guard}"))
}

/// The defines that an assembly source does not use.
pub fn unused_in(source: &Source, defines: &[Define]) -> Vec<UnusedDefine> {
    if defines.is_empty() {
        return Vec::new();
    }
    let code = || source.statements.iter().map(|statement| statement.code.as_str());
    let mut names: FxHashSet<&str> = code().flat_map(words).collect();
    let preprocessed = &source.files[..source.preprocessed];
    names.extend(preprocessed.iter().flat_map(|file| identifiers(file.text())));
    // A macro can piece a name together, as in `TILE_\axis` or `\axis\()_TILE`.
    let ends: Vec<(&str, &str)> = code()
        .flat_map(|code| code.split([' ', '\t', ',', '[', ']', ':', '+', '-', '*', '/']))
        .filter_map(|word| {
            let end = word.rsplit_once("\\()").map_or("", |(_, end)| end);
            Some((word.split_once('\\')?.0.trim_start_matches('('), end.trim_end_matches(')')))
        })
        .filter(|(start, end)| !start.is_empty() || !end.is_empty())
        .collect();
    let is_pieced =
        |name: &str| ends.iter().any(|it| name.starts_with(it.0) && name.ends_with(it.1));
    unused(defines.iter().filter(|(name, _)| !is_pieced(name)), &names)
}

fn unused<'a>(
    defines: impl Iterator<Item = &'a Define>,
    names: &FxHashSet<&str>,
) -> Vec<UnusedDefine> {
    let describe = |(name, _): &Define| {
        let mut candidates: Vec<&str> = names.iter().copied().collect();
        candidates.sort_unstable();
        // Any letter is near any other.
        let is_plausible = |near: &&str| name.len() > 1 || near.eq_ignore_ascii_case(name);
        let nearest = closest(name, candidates).filter(is_plausible).map(String::from);
        UnusedDefine { name: name.clone(), nearest }
    };
    defines.filter(|(name, _)| !names.contains(name.as_str())).map(describe).collect()
}

impl Build<'_> {
    /// Holds a source that clang has compiled to the job's defines.
    pub(super) fn check_macros(&mut self) -> Result<(), Stop> {
        let defines = &self.job.defines;
        if defines.is_empty() {
            return Ok(());
        }
        // clang only warns of this, and lets the source win.
        for finding in &mut self.built.diagnostics {
            let is_it = |(name, _): &&Define| {
                finding.message.starts_with(&format!("'{name}' macro redefined"))
            };
            if let Some(define) = defines.iter().find(is_it) {
                *finding = overridden_macro(define).at(finding.span.clone());
            }
        }
        let files =
            self.built.inputs.iter().filter_map(|it| read_file(it, SOURCE_LIMIT_BYTES).ok());
        let texts: Vec<String> =
            files.map(|bytes| String::from_utf8_lossy(&bytes).into()).collect();
        let mentions = |name: &str| {
            texts.iter().any(|text| text.contains(name) && identifiers(text).any(|it| it == name))
        };
        // Headers may use a define, but only the main file's names are likely to have been meant.
        let own_names = texts.iter().take(1).flat_map(|text| identifiers(text)).collect();
        // A define may have parameters, as in `MAX(a,b)`.
        let is_unused = |(name, _): &&Define| !identifiers(name).next().is_some_and(mentions);
        self.built.unused_defines = unused(defines.iter().filter(is_unused), &own_names);
        match self.built.diagnostics.iter().any(|it| it.code == DEFINE.name) {
            true => Err(None),
            false => Ok(()),
        }
    }
}
