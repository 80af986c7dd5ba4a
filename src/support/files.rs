//! Reading users' files, and writing ours so that nothing is lost.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::error::ensure;
use crate::{Error, Result};

/// Opens a text file as UTF-8, following and dropping a byte-order mark.
pub fn open_text(path: &Path) -> Result<BufReader<impl Read + Send + use<>>> {
    let file = File::open(path).map_err(Error::file(path))?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().build(file)))
}

/// Reads all that `source` gives for the file at `path`, unless that is more than `limit_mb` megabytes.
pub fn read_limited(source: impl Read, path: &Path, limit_mb: u64) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), limit_mb << 20);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(Error::file(path))?;
    ensure!(bytes.len() as u64 <= limit, "{}: larger than the limit of {limit_mb} MB", path.display());
    Ok(bytes)
}

/// A file that appears whole or not at all. An existing one is replaced only by [`AtomicFile::commit`].
pub struct AtomicFile {
    path: PathBuf,
    draft: BufWriter<NamedTempFile>,
}

/// How the name of an uncommitted [`AtomicFile`] starts.
pub const DRAFT_PREFIX: &str = ".draft-";

impl AtomicFile {
    /// Starts a draft beside `path`, so a folder that cannot be written fails before any work is done.
    pub fn create(path: &Path) -> Result<Self> {
        // Writing through a link, not over it.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        ensure!(!target.exists() || target.is_file(), "{}: exists, and is not a plain file", path.display());
        let folder =
            target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft =
            tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |draft| File::create_new(draft));
        Ok(Self { draft: BufWriter::new(draft.map_err(Error::file(path))?), path: target })
    }

    /// Appends to the draft.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.draft.write_all(bytes).map_err(Error::file(&self.path))
    }

    /// Puts the draft on the disk and in its place.
    pub fn commit(self) -> Result<()> {
        let failed = Error::file(&self.path);
        let draft = self.draft.into_inner().map_err(|error| failed(error.into_error()))?;
        draft.as_file().sync_all().map_err(&failed)?;
        draft.persist(&self.path).map(drop).map_err(|error| failed(error.error))
    }
}

/// Refuses to write over a file that the same job reads or writes.
pub fn check_distinct<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    match inputs.into_iter().any(|input| resolved(input) == resolved(output)) {
        true => Err(Error::Invalid(format!(
            "{}: the command uses this file for something else; write to another file",
            output.display()
        ))),
        false => Ok(()),
    }
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}

/// The version field of a stored format: writes `N`, and refuses to read anything else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct FormatVersion<const N: u32>;

impl<const N: u32> From<FormatVersion<N>> for u32 {
    fn from(_: FormatVersion<N>) -> Self {
        N
    }
}

impl<const N: u32> TryFrom<u32> for FormatVersion<N> {
    type Error = Error;

    fn try_from(version: u32) -> Result<Self> {
        ensure!(version == N, "format version {version} is unknown to this release, which reads version {N}");
        Ok(Self)
    }
}
