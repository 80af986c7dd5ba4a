//! The command under signals and on a full disk.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use solitaire_gym::record;

use crate::support::assert_mentions;

/// Far longer than any answer takes, on however busy a machine.
const PATIENCE: Duration = Duration::from_secs(20);
const ENDLESS: &str = "eval ten-across --agent greedy --deals 1e9 --threads 1 --record games.jsonl";

/// The command, which is killed if a test fails.
struct Job(Child);

impl Job {
    /// Runs the command in `folder`, after some `setup` by the shell.
    fn start(folder: &Path, setup: &str, arguments: &str) -> Self {
        let script = format!("{setup}\nexec \"$0\" {arguments}");
        let mut command = Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_solitaire-gym")]).current_dir(folder);
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Sends signals a few milliseconds apart.
    fn signal(&self, names: &str) {
        let script = format!("for name in {names}; do kill -$name {}; sleep 0.01; done", self.0.id());
        Command::new("sh").args(["-c", &script]).output().unwrap();
    }

    /// The exit status and standard error.
    fn end(&mut self) -> (Option<i32>, String) {
        wait_until(|| self.0.try_wait().unwrap().is_some());
        (self.0.wait().unwrap().code(), std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[track_caller]
fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_ready() {
        assert!(began.elapsed() < PATIENCE, "waited in vain");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn draft_length(folder: &Path) -> Option<u64> {
    let mut files = fs::read_dir(folder).unwrap().flatten();
    Some(files.find(|file| file.file_name().to_string_lossy().starts_with(".draft"))?.metadata().ok()?.len())
}

/// Checks that a file holds the records of deals 0, 1 and so on, and that the command said so.
#[track_caller]
fn assert_kept(folder: &Path, name: &str, said: &str) {
    let path = folder.join(name);
    let deal = |line: solitaire_gym::Result<record::RecordLine>| {
        line?.with_record(|record| Ok(record.deal.unwrap()))
    };
    let deals: Vec<u64> = record::lines(&path).unwrap().map(|line| deal(line).unwrap()).collect();
    assert!(deals.iter().copied().eq(0..deals.len() as u64));
    assert_mentions(said, &[&format!("{name} holds its first {} records", deals.len())]);
}

#[test]
fn an_interrupted_job_keeps_its_records_and_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let solve = "solve ten-across --deals 1e8 --record games.jsonl";
    let mut first = None;
    for (arguments, signal, name) in [
        (ENDLESS, "INT", "games.jsonl"),
        (solve, "TERM", "games.partial.jsonl"),
        (ENDLESS, "TERM TERM", "games.partial-2.jsonl"),
    ] {
        let mut job = Job::start(folder, "", arguments);
        wait_until(|| draft_length(folder) > Some(0));
        job.signal(signal);
        let (status, said) = job.end();
        assert_eq!((status, draft_length(folder)), (Some(130), None));
        assert_kept(folder, name, &said);
        let games = fs::read(folder.join("games.jsonl")).unwrap();
        assert!(*first.get_or_insert_with(|| games.clone()) == games);
    }
}

#[test]
fn a_full_disk_keeps_the_whole_records_and_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("games.jsonl"), "mine").unwrap();
    let (status, said) = Job::start(folder.path(), "trap '' XFSZ; ulimit -f 200", ENDLESS).end();
    assert_eq!((status, fs::read(folder.path().join("games.jsonl")).unwrap()), (Some(1), b"mine".to_vec()));
    assert_kept(folder.path(), "games.partial.jsonl", &said);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    for (ignored, heeded) in [("HUP", "TERM"), ("INT", "TERM"), ("TERM", "INT")] {
        let folder = tempfile::tempdir().unwrap();
        let mut job = Job::start(folder.path(), &format!("trap '' {ignored}"), ENDLESS);
        wait_until(|| draft_length(folder.path()) > Some(0));
        job.signal(ignored);
        let signalled_at = draft_length(folder.path()).expect("the job goes on");
        wait_until(|| draft_length(folder.path()) > Some(signalled_at + (4 << 20)));
        job.signal(heeded);
        assert_eq!(job.end().0, Some(130));
    }
}

#[test]
fn a_search_that_would_take_minutes_is_interrupted() {
    // The solver needs very long for that deal.
    for command in
        ["solve tournament --first-deal 3905 --memory 8000", "eval tournament-two-deals --agent search"]
    {
        let arguments = format!("{command} --budget 1e9 --threads 2 --record games.jsonl");
        let folder = tempfile::tempdir().unwrap();
        let mut job = Job::start(folder.path(), "", &arguments);
        wait_until(|| draft_length(folder.path()).is_some());
        std::thread::sleep(Duration::from_millis(200));
        job.signal("TERM");
        assert_eq!((job.end().0, draft_length(folder.path())), (Some(130), None));
    }
}

/// The job cannot finish while it waits for its positions, so only a second request ends it.
#[test]
fn a_repeated_signal_is_one_request_and_a_later_one_ends_the_process() {
    let signalled_twice = |_| {
        let folder = tempfile::tempdir().unwrap();
        let train = "train tournament --set deals.positions=positions";
        let mut job = Job::start(folder.path(), "mkfifo positions", train);
        wait_until(|| folder.path().join("positions").exists());
        let writer = fs::File::options().write(true).open(folder.path().join("positions")).unwrap();
        job.signal("TERM TERM");
        std::thread::sleep(Duration::from_secs(1));
        job.0.try_wait().unwrap().is_none().then_some((job, writer, folder))
    };
    // A busy machine can hold the second signal back until it is a request of its own.
    let (mut job, _writer, _folder) = (0..3).find_map(signalled_twice).expect("the job outlives one request");
    job.signal("TERM");
    assert_eq!(job.end().0, Some(130));
}
