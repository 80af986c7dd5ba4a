//! `--record`, with progress and Ctrl-C.

use std::path::Path;

use crate::files::{AtomicFile, check_distinct};
use crate::{Error, Result};
use indicatif::ProgressBar;

use crate::cli::output;

/// Takes each finished game of a long job.
pub struct Recorder<'a> {
    file: Option<(&'a Path, AtomicFile)>,
    records: u64,
}

impl<'a> Recorder<'a> {
    /// Writes to `path`, if given, which must not be one of the job's `inputs`.
    pub fn new<'b>(path: Option<&'a Path>, inputs: impl IntoIterator<Item = &'b Path>) -> Result<Self> {
        output::catch_interrupts()?;
        let Some(path) = path else { return Ok(Self { file: None, records: 0 }) };
        check_distinct(path, inputs)?;
        Ok(Self { file: Some((path, AtomicFile::create(path)?)), records: 0 })
    }

    pub fn is_recording(&self) -> bool {
        self.file.is_some()
    }

    /// Fails with [`Error::Interrupted`] after Ctrl-C.
    pub fn note_game(&mut self, record: Option<String>, bar: &ProgressBar) -> Result<()> {
        if let (Some((_, file)), Some(record)) = (&mut self.file, record) {
            file.write(record.as_bytes())?;
            self.records += 1;
        }
        output::advance(bar)
    }

    /// Keeps the records if the job ended or was interrupted, and passes its result on.
    pub fn finish<T>(self, result: Result<T>) -> Result<T> {
        if let (Some((path, file)), Ok(_) | Err(Error::Interrupted)) = (self.file, &result) {
            file.commit()?;
            if result.is_err() {
                output::note(format_args!(
                    "Interrupted; {} holds the first {} records.",
                    path.display(),
                    self.records
                ));
            }
        }
        result
    }
}
