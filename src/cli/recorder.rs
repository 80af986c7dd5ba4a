//! `--record`, with progress and Ctrl-C.

use std::path::Path;

use indicatif::ProgressBar;

use crate::cli::output;
use crate::{Result, record};

/// Takes each finished game of a long job, which should run inside [`output::interruptible`].
pub struct Recorder(record::Recorder);

impl Recorder {
    /// Writes to `path`, if given, which must not be one of the job's `inputs`.
    pub fn new<'a>(path: Option<&Path>, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        output::catch_interrupts()?;
        record::Recorder::new(path, inputs).map(Self)
    }

    pub fn is_recording(&self) -> bool {
        self.0.is_recording()
    }

    pub fn note_game(&mut self, record: Option<String>, bar: &ProgressBar) -> Result<()> {
        bar.inc(1);
        self.0.add(record)
    }

    /// Passes the job's result on, and says where the records of an unfinished one are.
    pub fn finish<T>(self, result: Result<T>) -> Result<T> {
        self.0.finish(result, output::note)
    }
}
