//! Files of records, read a record at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use super::Record;
use super::splitter::{Place, Splitter};
use crate::env::Deals;
use crate::error::ensure;
use crate::{Error, Result, Solitaire, files, interrupt};

/// Ten times the longest record that a game at the highest step limit gives.
const MAX_RECORD_MB: u64 = 16;

/// The text of one record in a file: a line, or several.
pub struct RecordLine<'a> {
    path: &'a Path,
    place: Place,
    bytes: Vec<u8>,
}

impl RecordLine<'_> {
    /// The number of the line on which it starts, from 1.
    pub fn number(&self) -> usize {
        self.place.line
    }

    /// Parses the text and hands the record to `handle`. An error in either names the file and the line.
    pub fn with_record<T>(&self, handle: impl FnOnce(Record) -> Result<T>) -> Result<T> {
        let text = str::from_utf8(&self.bytes).map_err(|_| Error::invalid("not UTF-8 text"));
        let handled = text.and_then(|text| Record::parse_at(text.trim_end(), self.place)).and_then(handle);
        handled.map_err(|error| error.at(format_args!("{}, line {}", self.path.display(), self.number())))
    }
}

/// The records of a file, still as text. It is an error if there are none.
///
/// A record may be spread over several lines, and the file may be a JSON array of records.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<RecordLine<'_>>> + Send> {
    let (mut splitter, limit) = (Splitter::new(files::open_text(path)?), (MAX_RECORD_MB << 20) as usize);
    let mut next_line = move || {
        interrupt::check()?;
        let Some((place, mut bytes)) = splitter.next_record(limit).map_err(Error::file(path))? else {
            return Ok(None);
        };
        if bytes.len() >= limit {
            // A record that lacks its end swallows those after it, and then its syntax is the fault to name.
            let fault = serde_json::from_slice::<IgnoredAny>(&bytes).err().filter(|error| error.is_syntax());
            ensure!(
                fault.is_some(),
                "{}, line {}: longer than the limit of {MAX_RECORD_MB} MB",
                path.display(),
                place.line
            );
            bytes.truncate(bytes.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len()));
        }
        Ok(Some(RecordLine { path, place, bytes }))
    };
    let first = next_line()?;
    ensure!(first.is_some(), "{}: holds no record", path.display());
    Ok(first.map(Ok).into_iter().chain(std::iter::from_fn(move || next_line().transpose())))
}

/// Refuses a file that a line of ours would spoil: one that is not UTF-8, or starts with no record.
pub(super) fn check_appendable(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let file = BufReader::new(File::open(path).map_err(Error::file(path))?.take(MAX_RECORD_MB << 20));
    for line in file.split(b'\n') {
        let line = line.map_err(Error::file(path))?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            ensure!(
                serde_json::from_slice::<Record>(line).is_ok(),
                "{}: holds something other than records in UTF-8, one to a line; write to another file",
                path.display()
            );
            break;
        }
    }
    Ok(())
}

/// The start of each record in a file, to be played under `rules`.
pub fn read_positions<G: Solitaire>(path: &Path, rules: G::Rules) -> Result<Deals<G>> {
    let start = |record: Record| record.spec()?.rules::<G>().and_then(|_| record.start(rules));
    lines(path)?.map(|line| line?.with_record(start)).collect::<Result<_>>().map(Deals::Listed)
}
