//! Which file a path means.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::ensure;

/// Linux follows no more symbolic links than this.
const MAX_LINKS: usize = 40;

/// The folder that holds `path`.
pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `path`, and then each path that its symbolic links lead to. The last need not exist.
pub(super) fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    // On Windows, `absolute` also drops the trailing dots and spaces that the system ignores.
    let first = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(first), follow).take(MAX_LINKS)
}

/// The path that writing to `path` creates or changes.
pub(super) fn destination(path: &Path) -> PathBuf {
    links_from(path).last().unwrap_or_else(|| path.to_owned())
}

/// Whether two paths mean one file, which need not exist yet.
pub(super) fn is_same_file(first: &Path, second: &Path) -> bool {
    // Comparing opens both, which would wait on a pipe.
    if first.is_file()
        && second.is_file()
        && let Ok(is_same) = same_file::is_same_file(first, second)
    {
        return is_same;
    }
    let resolved = |path: &Path| {
        let path = destination(path);
        Some(folder_of(&path).canonicalize().ok()?.join(path.file_name()?))
    };
    resolved(first).is_some_and(|first| Some(first) == resolved(second))
}

/// Refuses to write over a file that the same job reads or writes.
pub fn check_distinct<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    ensure!(
        !inputs.into_iter().any(|input| is_same_file(input, output)),
        "{}: this job uses the file for something else; write to another file",
        output.display()
    );
    Ok(())
}
