//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};

use super::paths::{destination, folder_of};
use super::run_folder;
use crate::error::ensure;
use crate::{Error, Result};

/// How the name of an uncommitted [`AtomicFile`] starts.
const DRAFT_PREFIX: &str = ".draft-";
/// The same for a run's own files, whose drafts the run clears away after a kill.
#[cfg(feature = "learn")]
pub(crate) const RUN_DRAFT_PREFIX: &str = ".draft-run-";

/// The pauses, in milliseconds, between tries to replace a file that another program has open.
const RETRY_PAUSES_MS: [u64; 10] = [10, 20, 50, 100, 200, 500, 1000, 1000, 1000, 1000];

/// A file that appears whole or not at all. An existing one is replaced only by [`AtomicFile::commit`],
/// and keeps its mode.
pub struct AtomicFile {
    /// As the user gave it.
    path: PathBuf,
    /// Where `path` leads: a symbolic link is written through, not over.
    target: PathBuf,
    draft: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    /// Starts a draft beside `path`, so a folder that cannot be written fails before any work is done.
    /// The files of a [run folder](run_folder) are refused.
    pub fn create(path: &Path) -> Result<Self> {
        run_folder::check_outside(path)?;
        Self::create_anywhere(path, DRAFT_PREFIX)
    }

    fn create_anywhere(path: &Path, draft_prefix: &str) -> Result<Self> {
        let target = destination(path);
        let is_plain = target.symlink_metadata().ok().is_none_or(|file| file.is_file());
        ensure!(
            is_plain && (!path.exists() || path.is_file()),
            "{}: exists, and is not a plain file",
            path.display()
        );
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if let Ok(old) = target.metadata() {
            use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
            // Only the owner's bits, since the draft's group may not be the old file's yet.
            options.mode(old.mode() & 0o700);
        }
        let draft = tempfile::Builder::new()
            .prefix(draft_prefix)
            .make_in(folder_of(&target), |draft| options.open(draft));
        Ok(Self { draft: BufWriter::new(draft.map_err(Error::file(path))?), path: path.to_owned(), target })
    }

    /// Appends to the draft.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.draft.write_all(bytes).map_err(Error::file(&self.path))
    }

    /// Puts the draft on the disk and in its place.
    pub fn commit(mut self) -> Result<()> {
        self.try_commit()
    }

    /// [`AtomicFile::commit`] that leaves the draft to the caller if it fails.
    pub(crate) fn try_commit(&mut self) -> Result<()> {
        self.replace_target().map_err(Error::file(&self.path))
    }

    /// The file that a commit would replace, as the user named it unless that is a symbolic link.
    pub(crate) fn target(&self) -> &Path {
        if self.path.is_symlink() { &self.target } else { &self.path }
    }

    /// Closes the draft, with as much in it as the disk takes.
    pub(crate) fn into_draft(mut self) -> TempPath {
        self.draft.flush().ok();
        self.draft.into_parts().0.into_temp_path()
    }

    fn replace_target(&mut self) -> io::Result<()> {
        self.draft.flush()?;
        let draft = self.draft.get_mut();
        #[cfg(unix)]
        copy_access(&self.target, draft.as_file());
        draft.as_file().sync_all()?;
        // Unlike tempfile's `persist`, `rename` replaces a file on Windows while Rust programs read it.
        retry_while(is_held_open, || fs::rename(draft.path(), &self.target))?;
        draft.disable_cleanup(true);
        Ok(())
    }
}

/// Gives a draft the owner, group and mode of the file that it replaces, as far as the system allows.
#[cfg(unix)]
fn copy_access(old: &Path, draft: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    if let Ok(old) = old.metadata() {
        fchown(draft, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(draft, None, Some(old.gid())))
            .ok();
        draft.set_permissions(old.permissions()).ok();
    }
}

/// Whether Windows refused because a reader, a virus scanner or an indexer has the file open.
fn is_held_open(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

fn retry_while(
    is_passing: fn(&io::Error) -> bool,
    mut attempt: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    for pause in RETRY_PAUSES_MS {
        match attempt() {
            Err(error) if is_passing(&error) => std::thread::sleep(Duration::from_millis(pause)),
            result => return result,
        }
    }
    attempt()
}

/// Fails now if [`write_atomically`] could not write this file, if one is wanted, once the work is done.
pub fn check_writable(path: Option<&Path>) -> Result<()> {
    path.map(AtomicFile::create).transpose().map(drop)
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}

/// [`write_atomically`] for a run that writes its own files.
#[cfg(feature = "learn")]
pub(crate) fn write_run_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create_anywhere(path, RUN_DRAFT_PREFIX)?;
    file.write(bytes)?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_passing_failure_is_tried_again() {
        let is_busy = |error: &io::Error| error.kind() == io::ErrorKind::ResourceBusy;
        let mut failures =
            vec![io::ErrorKind::ResourceBusy, io::ErrorKind::NotFound, io::ErrorKind::ResourceBusy];
        let mut attempt = || failures.pop().map_or(Ok(()), |kind| Err(kind.into()));
        assert_eq!(retry_while(is_busy, &mut attempt).unwrap_err().kind(), io::ErrorKind::NotFound);
        assert!(retry_while(is_busy, &mut attempt).is_ok());
    }
}
