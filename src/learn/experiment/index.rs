//! The file that keeps a sweep's runs in the order of its values.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{self, FormatVersion};
use crate::learn::Run;
use crate::learn::run::folder;
use crate::{Error, Result};

const NAME: &str = "sweep.json";

#[derive(Default, Serialize, Deserialize)]
struct Index {
    version: FormatVersion<1>,
    runs: Vec<String>,
}

/// The listed names, and then all else in the folder by the alphabet.
fn names(sweep: &Path) -> Result<Vec<String>> {
    let Index { runs: mut listed, .. } = files::read_json(&sweep.join(NAME))?.unwrap_or_default();
    let mut present = folder::entries(sweep)?;
    present.sort();
    listed.retain(|name| present.binary_search(name).is_ok());
    Ok(distinct(listed.into_iter().chain(present)))
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

/// The run folders directly inside a folder, in order.
pub fn runs_in(sweep: &Path) -> Result<Vec<PathBuf>> {
    Ok(names(sweep)?.iter().map(|name| sweep.join(name)).filter(|path| Run::exists(path)).collect())
}

/// Lists these runs before any others that the folder has.
pub fn put_first(sweep: &Path, runs: &[PathBuf]) -> Result<()> {
    let name = |path: &PathBuf| Some(path.file_name()?.to_str()?.to_owned());
    let runs = distinct(runs.iter().chain(&runs_in(sweep)?).filter_map(name));
    let bytes = serde_json::to_vec_pretty(&Index { version: FormatVersion, runs }).map_err(Error::invalid)?;
    files::write_run_file(&sweep.join(NAME), &bytes)
}
