//! How far the run in a folder has come.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::RunResult;
use crate::files::{self, FormatVersion, run_folder};
use crate::learn::TrainConfig;
use crate::{Error, Result};

/// What can be told of a run without opening its checkpoint.
#[derive(Clone, Debug)]
pub enum Status {
    /// It has more to do, or is at work now.
    Unfinished,
    /// It has its final evaluation.
    Finished(Box<RunResult>),
    /// Its gradient, its weights or its outputs stopped being finite.
    Diverged(Divergence),
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    version: FormatVersion<1>,
    /// The steps that it had learnt from.
    pub steps: u64,
    /// The error.
    pub message: String,
    /// The lengths that the run had before it was extended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extended_from: Vec<String>,
}

impl Status {
    pub fn of(folder: &Path, config: &TrainConfig) -> Result<Self> {
        if let Some(divergence) = files::read_json(&folder.join(run_folder::DIVERGED))? {
            return Ok(Self::Diverged(divergence));
        }
        let result = files::read_json::<RunResult>(&folder.join(run_folder::RESULT))?;
        let result = result.filter(|result| config.fraction_at(result.steps, result.seconds) >= 1.0);
        Ok(result.map_or(Self::Unfinished, |result| Self::Finished(result.into())))
    }

    /// The lengths that the run had before it was extended, if it has ended.
    pub fn extended_from(&self) -> &[String] {
        match self {
            Self::Unfinished => &[],
            Self::Finished(result) => &result.extended_from,
            Self::Diverged(divergence) => &divergence.extended_from,
        }
    }

    /// Makes the folder count as unfinished.
    pub(super) fn clear(folder: &Path) -> Result<()> {
        let present = [run_folder::DIVERGED, run_folder::RESULT].map(|name| folder.join(name));
        let mut present = present.iter().filter(|path| path.exists());
        present.try_for_each(|path| fs::remove_file(path).map_err(Error::file(path)))
    }
}

impl Divergence {
    /// Leaves word of an error of training in the folder, unless it is a fault of the machine or of the input.
    pub(super) fn note(folder: &Path, steps: u64, extended_from: &[String], error: &Error) -> Result<()> {
        if !matches!(error.cause_alone(), Error::NotFinite(_)) {
            return Ok(());
        }
        let message = error.to_string();
        let divergence =
            Self { version: FormatVersion, steps, message, extended_from: extended_from.to_vec() };
        let bytes = serde_json::to_vec(&divergence).map_err(Error::invalid)?;
        files::write_run_file(&folder.join(run_folder::DIVERGED), &bytes)
    }
}
