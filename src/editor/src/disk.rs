//! Reading and writing the user's files. A save that fails leaves the old file as it was.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;
use xattr::FileExt as _;

use base::files::read_file;

/// The largest file that the editor opens.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// The bytes of a file.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_file(path, MAX_FILE_BYTES).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            let limit = MAX_FILE_BYTES >> 20;
            io::Error::other(format!("the editor takes files of up to {limit} MiB"))
        }
        _ => error,
    })
}

/// Replaces a file's contents, and keeps its permissions, its owner, its extended attributes and the
/// links to it.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (target, old) = match fs::canonicalize(path) {
        Ok(target) => (target, fs::metadata(path)?),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            return fs::write(path, bytes);
        }
        Err(error) => return Err(error),
    };
    if old.permissions().readonly() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let file = File::options().write(true).open(&target)?;
    // A rename would part a file from its other names.
    if old.nlink() > 1 {
        return overwrite(&file, old.len(), bytes);
    }
    // Only the file itself can keep an owner or an attribute that we may not give to another.
    let Ok(mut twin) = empty_twin(&target, &file, &old) else {
        return overwrite(&file, old.len(), bytes);
    };
    twin.write_all(bytes)?;
    twin.as_file().set_permissions(old.permissions())?;
    twin.as_file().sync_all()?;
    match twin.persist(&target).map_err(io::Error::from) {
        Err(error)
            if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy) =>
        {
            overwrite(&file, old.len(), bytes)
        }
        other => other.map(drop),
    }
}

/// A temporary file beside `target` with the same owner and extended attributes, which hold its ACL.
fn empty_twin(target: &Path, file: &File, old: &Metadata) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("/"));
    let twin = tempfile::Builder::new().prefix(".wavebench-").tempfile_in(folder)?;
    fchown(twin.as_file(), Some(old.uid()), Some(old.gid()))?;
    let wanted = attributes(file)?;
    // A new file gets its folder's default ACL and a security label.
    let inherited = attributes(twin.as_file())?;
    for name in inherited.keys().filter(|&name| !wanted.contains_key(name)) {
        twin.as_file().remove_xattr(name)?;
    }
    for (name, value) in wanted.iter().filter(|&(name, value)| inherited.get(name) != Some(value)) {
        twin.as_file().set_xattr(name, value)?;
    }
    Ok(twin)
}

fn attributes(file: &File) -> io::Result<BTreeMap<OsString, Vec<u8>>> {
    let names = match file.list_xattr() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(BTreeMap::new()),
        names => names?,
    };
    names.map(|name| Ok((name.clone(), file.get_xattr(&name)?.unwrap_or_default()))).collect()
}

/// Writes in place. The file grows first, so that a full disk shows before any old byte is lost.
fn overwrite(file: &File, old_length: u64, bytes: &[u8]) -> io::Result<()> {
    let (head, growth) = bytes.split_at(bytes.len().min(old_length as usize));
    if let Err(error) = file.write_all_at(growth, old_length) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.write_all_at(head, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_save_keeps_permissions_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
        symlink("file", &soft).unwrap();
        let inode = fs::metadata(&file).unwrap().ino();

        write(&soft, b"by rename").unwrap();
        let saved = fs::metadata(&file).unwrap();
        assert_eq!((fs::read(&file).unwrap(), saved.mode() & 0o777), (b"by rename".into(), 0o751));
        assert!(soft.is_symlink() && saved.ino() != inode);

        fs::hard_link(&file, &hard).unwrap();
        for text in ["longer, and in place", "short"] {
            write(&file, text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&hard).unwrap(), text);
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_save_keeps_extended_attributes() {
        let file = NamedTempFile::new().unwrap();
        let was_set = xattr::set(&file, "user.reviewed", b"yes").is_ok();
        write(file.path(), b"new").unwrap();
        // A file system that has no attributes must still take the save.
        let kept = xattr::get(&file, "user.reviewed").ok().flatten();
        assert_eq!(kept, was_set.then(|| b"yes".to_vec()));
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }

    #[test]
    fn a_read_only_file_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
        assert_eq!(write(file.path(), b"new").unwrap_err().to_string(), "the file is read-only");
        assert_eq!(fs::read(&file).unwrap(), b"");
    }
}
