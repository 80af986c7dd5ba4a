//! Reading users' files, and writing ours so that nothing is lost.

mod atomic;
mod paths;
pub mod run_folder;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

pub use atomic::{AtomicFile, check_writable, write_atomically};
#[cfg(feature = "learn")]
pub(crate) use atomic::{RUN_DRAFT_PREFIX, write_run_file};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use paths::check_distinct;
use serde::{Deserialize, Serialize};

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

/// The contents of a JSON file, if there is one.
#[cfg(feature = "learn")]
pub(crate) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = || {
        serde_json::from_reader(open_text(path)?).map_err(|error| Error::invalid(error).at(path.display()))
    };
    path.exists().then(parse).transpose()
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
