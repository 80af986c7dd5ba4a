//! Files of records, read a line at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::Record;
use crate::env::Deals;
use crate::error::ensure;
use crate::{Error, Result, Solitaire, files, interrupt};

/// Ten times the longest record that a game at the highest step limit gives.
const MAX_LINE_MB: u64 = 16;

/// A line of a file of records that is not blank.
pub struct RecordLine<'a> {
    path: &'a Path,
    number: usize,
    bytes: Vec<u8>,
}

impl RecordLine<'_> {
    /// The line's number, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Parses the line and hands the record to `handle`. An error in either names the file and the line.
    pub fn with_record<T>(&self, handle: impl FnOnce(Record) -> Result<T>) -> Result<T> {
        let text = str::from_utf8(&self.bytes).map_err(|_| Error::invalid("not UTF-8 text"));
        let handled = text.and_then(|text| Record::parse(text.trim_end())).and_then(handle);
        handled.map_err(|error| error.at(format_args!("{}, line {}", self.path.display(), self.number)))
    }
}

/// The lines of a file of records. It is an error if there are none.
pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<RecordLine<'_>>> + Send> {
    let (mut text, mut number, limit) = (files::open_text(path)?, 0, MAX_LINE_MB << 20);
    let mut next_line = move || {
        loop {
            interrupt::check()?;
            let mut bytes = Vec::new();
            number += 1;
            let read = text.by_ref().take(limit).read_until(b'\n', &mut bytes).map_err(Error::file(path))?;
            ensure!(
                (read as u64) < limit,
                "{}, line {number}: longer than the limit of {MAX_LINE_MB} MB",
                path.display()
            );
            if read == 0 || !bytes.trim_ascii().is_empty() {
                return Ok((read > 0).then_some(RecordLine { path, number, bytes }));
            }
        }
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
    let file = BufReader::new(File::open(path).map_err(Error::file(path))?.take(MAX_LINE_MB << 20));
    for line in file.split(b'\n') {
        let line = line.map_err(Error::file(path))?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            ensure!(
                serde_json::from_slice::<Record>(line).is_ok(),
                "{}: holds something other than records in UTF-8; write to another file",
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
