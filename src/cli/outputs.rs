//! Writing a command's files without destroying anyone's work.
//!
//! An input is never replaced. Any other file is, if nothing would be lost or `--overwrite` is given.
//! To know its own untouched output from a file that was edited since, a command leaves a digest of
//! what it wrote in the user's cache.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use base::files::read_file;
use pipeline::config::Folders;
use pipeline::{Report, is_same_file};

/// A larger file is in the way until `--overwrite` is given.
const MAX_COMPARED_BYTES: u64 = 4 << 30;

/// The files of one command, which all lie at or under the path that `-o` names.
pub struct Outputs {
    may_overwrite: bool,
    /// Where the digests are kept. Without a home folder, no file is known as ours.
    record: Option<PathBuf>,
    /// Of what earlier commands and this one wrote there.
    digests: BTreeSet<u64>,
}

/// The flag that lifts the refusal.
#[derive(clap::Args)]
pub struct Overwrite {
    /// Replace a file even if it holds someone's work
    ///
    /// Without it, a command replaces only an empty file, its own unedited output, or one code
    /// object with another. An input is never replaced.
    #[arg(long)]
    overwrite: bool,
}

impl Outputs {
    /// The outputs at `root`, with what is known of earlier ones there.
    pub fn at(root: &Path, flag: &Overwrite) -> Self {
        let cache = Folders::of_user().ok().map(|folders| folders.cache);
        let record = cache
            .zip(std::path::absolute(root).ok())
            .map(|(cache, root)| cache.join("outputs").join(format!("{:016x}", digest(root))));
        let text = record.as_ref().and_then(|path| fs::read_to_string(path).ok());
        let digests = text.unwrap_or_default().lines().filter_map(|it| it.parse().ok()).collect();
        Self { may_overwrite: flag.overwrite, record, digests }
    }

    /// Fails if writing `contents` to `path` would lose something.
    pub fn check(&self, path: &Path, contents: &[u8], report: &Report) -> Result<()> {
        refuse_input(path, report)?;
        // A device or a pipe keeps nothing.
        if self.may_overwrite || !path.is_file() {
            return Ok(());
        }
        let old = read_file(path, MAX_COMPARED_BYTES)
            .with_context(|| format!("cannot read `{}`", path.display()))?;
        let is_rebuild = is_code_object(&old) && is_code_object(contents);
        if old.is_empty() || old == contents || is_rebuild || self.digests.contains(&digest(&old)) {
            return Ok(());
        }
        bail!(
            "`{}` may hold someone's work, and was left as it is; `--overwrite` replaces it",
            path.display()
        )
    }

    /// Writes a file, unless [`Self::check`] fails.
    pub fn write(&mut self, path: &Path, contents: &[u8], report: &Report) -> Result<()> {
        self.check(path, contents, report)?;
        replace(path, contents).with_context(|| format!("cannot write `{}`", path.display()))?;
        if !is_code_object(contents) {
            self.digests.insert(digest(contents));
        }
        Ok(())
    }
}

/// Opens a file for a JSON report, unless it holds something other than an earlier one.
pub fn create_report(path: &Path) -> Result<fs::File> {
    const START: &[u8] = b"{\"schema\":";
    if path.is_file() {
        let old = read_file(path, MAX_COMPARED_BYTES)?;
        ensure!(old.is_empty() || old.starts_with(START), "it holds something other than a report");
    }
    Ok(fs::File::create(path)?)
}

impl Drop for Outputs {
    /// If the record cannot be kept, the next command only asks for `--overwrite`.
    fn drop(&mut self) {
        if let Some(path) = self.record.as_ref().filter(|_| !self.digests.is_empty()) {
            let text: String = self.digests.iter().map(|digest| format!("{digest}\n")).collect();
            _ = path.parent().map(fs::create_dir_all);
            _ = fs::write(path, text);
        }
    }
}

/// Fails if `path` is one of the files that the report was made from.
pub fn refuse_input(path: &Path, report: &Report) -> Result<()> {
    if report.files.iter().any(|input| is_same_file(input, path)) {
        bail!("`{}` is one of the inputs; choose another name for the output", path.display());
    }
    Ok(())
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn is_code_object(bytes: &[u8]) -> bool {
    const MACHINE_OFFSET: usize = 18;
    const EM_AMDGPU: u16 = 224;
    let machine = bytes.get(MACHINE_OFFSET..MACHINE_OFFSET + 2);
    bytes.starts_with(b"\x7fELF") && machine == Some(&EM_AMDGPU.to_le_bytes())
}

/// A write that fails leaves the old file whole, and one of several hard links changes alone.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let real = path.canonicalize().ok().filter(|real| real.is_file() && !path.starts_with("/dev"));
    let Some((real, folder)) = real.as_deref().and_then(|real| Some((real, real.parent()?))) else {
        return fs::write(path, contents);
    };
    let mode = fs::metadata(real)?.permissions();
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(real)?;
    Ok(())
}
