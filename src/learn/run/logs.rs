//! A run's figures, as JSON Lines and as TensorBoard events.
//!
//! tensorboard-rs's `SummaryWriter` writes on a thread that loses events at exit and aborts on a
//! write error, so this uses its record writer directly.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use protobuf::Message;
use tensorboard_proto::event::{Event, SessionLog_SessionStatus};
use tensorboard_rs::record_writer::RecordWriter;
use tensorboard_rs::summary::scalar;

use super::folder;
use crate::files::run_folder;
use crate::learn::Metrics;
use crate::{Error, Result};

/// TensorBoard reads any file with `tfevents` in its name. A run has only one, so it shows one curve.
const EVENTS_PREFIX: &str = "events.out.tfevents.";
const EVENTS_SUFFIX: &str = ".solitaire-gym";

/// A name that sorts after every earlier one. A running TensorBoard remembers how far it has read each
/// file, so contents that do not simply go on from there need a new name.
fn new_events_name() -> String {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{EVENTS_PREFIX}{}.{:06}{EVENTS_SUFFIX}", now.as_secs(), now.subsec_micros())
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

impl Logs {
    pub fn open(folder: &Path) -> Result<Self> {
        let is_ours = |name: &String| name.starts_with(EVENTS_PREFIX) && name.ends_with(EVENTS_SUFFIX);
        let events =
            folder::entries(folder)?.into_iter().filter(is_ours).max().unwrap_or_else(new_events_name);
        Ok(Self {
            lines: Log::open(folder.join(run_folder::METRICS))?,
            events: Log::open(folder.join(events))?,
        })
    }

    pub fn append(&mut self, metrics: &Metrics) -> Result<()> {
        self.lines.append((serde_json::to_string(metrics).map_err(Error::invalid)? + "\n").as_bytes())?;
        if self.events.length()? == 0 {
            let mut header = Event::new();
            header.set_file_version("brain.Event:2".to_owned());
            self.append_event(header)?;
            // This makes TensorBoard drop whatever it has read of this folder before.
            let mut start = Event::new();
            start.mut_session_log().set_status(SessionLog_SessionStatus::START);
            self.append_event(start)?;
        }
        let mut event = Event::new();
        event.set_step(metrics.steps as i64);
        for (name, figure) in serde_json::json!(metrics).as_object().into_iter().flatten() {
            if let Some(figure) = figure.as_f64().filter(|_| name != "steps") {
                event.mut_summary().mut_value().extend(scalar(name, figure as f32).take_value());
            }
        }
        self.append_event(event)
    }

    fn append_event(&mut self, mut event: Event) -> Result<()> {
        event.set_wall_time(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        let mut record = Vec::new();
        let message = event.write_to_bytes().map_err(Error::invalid)?;
        RecordWriter::new(&mut record).write(&message).map_err(Error::invalid)?;
        self.events.append(&record)
    }

    /// Puts both files on the disk and returns their lengths.
    pub fn sync(&self) -> Result<[u64; 2]> {
        Ok([self.lines.sync()?, self.events.sync()?])
    }

    /// Drops what was written since [`Logs::sync`] returned these lengths.
    pub fn rewind(&mut self, [lines, events]: [u64; 2]) -> Result<()> {
        self.lines.cut(lines)?;
        if events < self.events.length()? {
            let renamed = self.events.path.with_file_name(new_events_name());
            std::fs::rename(&self.events.path, &renamed).map_err(Error::file(&self.events.path))?;
            self.events.path = renamed;
        }
        self.events.cut(events)
    }
}
