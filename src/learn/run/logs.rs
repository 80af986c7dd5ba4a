//! A run's figures, as JSON Lines and as TensorBoard events.

use std::fs::{self, File};
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

use super::{events, folder};
use crate::files::{self, run_folder};
use crate::learn::{Metrics, TrainConfig};
use crate::{Error, Result};

/// TensorBoard reads any file with `tfevents` in its name. Only one of a run's has events, so it shows one curve.
const EVENTS_PREFIX: &str = "events.out.tfevents.";
const EVENTS_SUFFIX: &str = ".solitaire-gym";

/// A name that sorts after every earlier one. A running TensorBoard remembers how far it has read each
/// file, so contents that do not simply go on from there need a new name.
fn new_events_name() -> String {
    format!("{EVENTS_PREFIX}{:.6}{EVENTS_SUFFIX}", events::now())
}

pub struct Logs {
    lines: Log,
    events: Log,
}

struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    fn open(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).create(true).open(&path).map_err(Error::file(&path))?;
        Ok(Self { path, file })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::file(&self.path))
    }

    fn length(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(Error::file(&self.path))?.len())
    }

    fn sync(&self) -> Result<u64> {
        self.file.sync_data().map_err(Error::file(&self.path))?;
        self.length()
    }

    fn cut(&self, length: u64) -> Result<()> {
        // A handle that only appends may not shorten a file on Windows.
        let length = length.min(self.length()?);
        File::options()
            .write(true)
            .open(&self.path)
            .and_then(|file| file.set_len(length))
            .map_err(Error::file(&self.path))
    }
}

/// The events files that a run has written.
fn events_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_ours = |name: &String| name.starts_with(EVENTS_PREFIX) && name.ends_with(EVENTS_SUFFIX);
    Ok(folder::entries(folder)?.into_iter().filter(is_ours).map(|name| folder.join(name)).collect())
}

/// Replaces the events by those of the config and of the logged lines. Whatever release logged those,
/// and however often the run was stopped, each curve is then one, on a clock without pauses.
fn write_events(folder: &Path, config: &TrainConfig) -> Result<Log> {
    let lines = files::open_text(&folder.join(run_folder::METRICS))?.split(b'\n').map_while(Result::ok);
    let batches: Vec<Metrics> = lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
    let began = events::now() - batches.last().map_or(0.0, |batch| batch.seconds);
    let mut bytes = events::header(config, began)?;
    for batch in &batches {
        bytes.extend(events::batch(batch, began + batch.seconds)?);
    }
    let (earlier, path) = (events_files(folder)?, folder.join(new_events_name()));
    files::write_run_file(&path, &bytes)?;
    for earlier in earlier.iter().filter(|earlier| **earlier != path) {
        // TensorBoard's plain loader never gets past a file that vanishes, so one is emptied before it goes.
        match earlier.metadata().map_err(Error::file(earlier))?.len() {
            0 => fs::remove_file(earlier).map_err(Error::file(earlier))?,
            _ => files::write_run_file(earlier, &[])?,
        }
    }
    Log::open(path)
}

impl Logs {
    pub fn open(folder: &Path, config: &TrainConfig) -> Result<Self> {
        let lines = Log::open(folder.join(run_folder::METRICS))?;
        let latest = events_files(folder)?.into_iter().max();
        Ok(Self { lines, events: latest.map_or_else(|| write_events(folder, config), Log::open)? })
    }

    pub fn append(&mut self, metrics: &Metrics) -> Result<()> {
        self.lines.append((serde_json::to_string(metrics).map_err(Error::invalid)? + "\n").as_bytes())?;
        self.events.append(&events::batch(metrics, events::now())?)
    }

    /// Puts both files on the disk and returns their lengths.
    pub fn sync(&self) -> Result<[u64; 2]> {
        Ok([self.lines.sync()?, self.events.sync()?])
    }

    /// Drops what was written since [`Logs::sync`] returned this length for the lines.
    pub fn rewind(&mut self, length: u64, folder: &Path, config: &TrainConfig) -> Result<()> {
        self.lines.cut(length)?;
        self.events = write_events(folder, config)?;
        Ok(())
    }
}
