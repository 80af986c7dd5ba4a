//! Writing the games of a long job, which may not reach its end.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::files::{AtomicFile, check_distinct};
use crate::{Error, Result};

/// Takes each finished game of a job. Only a job that succeeds replaces an existing file.
pub struct Recorder {
    file: Option<AtomicFile>,
    records: u64,
    bytes: u64,
}

/// Where the records of an unfinished job are. Its `Display` tells a user so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptRecords {
    /// The file.
    pub path: PathBuf,
    /// How many it holds.
    pub records: u64,
}

impl Recorder {
    /// Writes to `path`, if given, which must not be one of the job's `inputs`.
    pub fn new<'a>(path: Option<&Path>, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let create = |path| check_distinct(path, inputs).and_then(|()| AtomicFile::create(path));
        Ok(Self { file: path.map(create).transpose()?, records: 0, bytes: 0 })
    }

    /// Whether there is a file. Without one, records need not be made.
    pub fn is_recording(&self) -> bool {
        self.file.is_some()
    }

    /// Adds a line from [`Record::to_line`](super::Record::to_line), if one was made.
    pub fn add(&mut self, line: Option<String>) -> Result<()> {
        let (Some(file), Some(line)) = (&mut self.file, line) else { return Ok(()) };
        self.records += 1;
        self.bytes += line.len() as u64;
        file.write(line.as_bytes())
    }

    /// Puts the file in its place if the job succeeded, and passes its `result` on.
    ///
    /// Otherwise any records are kept under an unused name, such as `games.partial.jsonl`, and `tell`
    /// hears which. After an interrupt, that is the name that was asked for if no file has it.
    pub fn finish<T>(self, result: Result<T>, tell: impl FnOnce(KeptRecords)) -> Result<T> {
        let Some(mut file) = self.file else { return result };
        let error = match result.and_then(|value| file.try_commit().map(|()| value)) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let target = file.target().to_owned();
        let mut draft = file.into_draft();
        let records = match draft.metadata() {
            Ok(written) if written.len() == self.bytes => self.records,
            _ => keep_whole_lines(&draft).unwrap_or(0),
        };
        if records > 0 {
            let asked = matches!(error, Error::Interrupted).then(|| target.clone());
            // If no name can be given, the draft keeps its own.
            draft.disable_cleanup(true);
            let mut names = asked.into_iter().chain((1..).map(|number| partial_name(&target, number)));
            let path = loop {
                let name = names.next().expect("the numbers do not end");
                match draft.persist_noclobber(&name) {
                    Ok(()) => break name,
                    Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.path,
                    Err(failed) => break failed.path.to_path_buf(),
                }
            };
            tell(KeptRecords { path, records });
        }
        Err(error)
    }
}

/// `games.partial.jsonl`, then `games.partial-2.jsonl` and so on.
fn partial_name(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(if number == 1 { ".partial".to_owned() } else { format!(".partial-{number}") });
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// Cuts off the half line that a full disk leaves, and counts the lines before it.
fn keep_whole_lines(path: &Path) -> io::Result<u64> {
    let file = File::options().read(true).write(true).open(path)?;
    let (mut reader, mut line, mut lines, mut length) = (BufReader::new(&file), Vec::new(), 0, 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        (lines, length) = (lines + 1, length + line.len() as u64);
        line.clear();
    }
    file.set_len(length).map(|()| lines)
}

impl fmt::Display for KeptRecords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The job did not finish; {} holds its first {} records.", self.path.display(), self.records)
    }
}
