//! Taking a folder for one process to train in.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::error::ensure;
use crate::files::{RUN_DRAFT_PREFIX, run_folder};
use crate::{Error, Result};

/// The names in a folder.
pub fn entries(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    fs::read_dir(folder).and_then(|entries| entries.map(name).collect()).map_err(Error::file(folder))
}

/// Refuses a folder that holds a run, or anything of the user's.
pub fn check_vacant(folder: &Path) -> Result<()> {
    let names = entries(folder)?;
    ensure!(
        names.iter().all(|name| name != run_folder::CONFIG),
        "{} already holds a run; resume it, or choose another folder",
        folder.display()
    );
    let is_ours = |name: &String| name == run_folder::LOCK || name.starts_with(RUN_DRAFT_PREFIX);
    ensure!(names.iter().all(is_ours), "{} is not empty; a run needs a folder of its own", folder.display());
    Ok(())
}

/// A file that stays locked until it is dropped or the process ends.
pub fn lock(folder: &Path) -> Result<File> {
    // Windows locks only a file that is open for reading or writing, and appending is neither.
    let opened = File::options().write(true).create(true).truncate(false).open(folder.join(run_folder::LOCK));
    let file = opened.map_err(Error::file(folder))?;
    // Any other failure means that the filesystem has no locks, as on some Lustre and NFS mounts.
    let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    ensure!(!is_taken, "{}: another process is training in this folder", folder.display());
    Ok(file)
}

/// Removes the half-written files of a process that was killed.
pub fn remove_drafts(folder: &Path) -> Result<()> {
    let drafts = entries(folder)?.into_iter().filter(|name| name.starts_with(RUN_DRAFT_PREFIX));
    drafts.into_iter().try_for_each(|draft| fs::remove_file(folder.join(draft)).map_err(Error::file(folder)))
}
