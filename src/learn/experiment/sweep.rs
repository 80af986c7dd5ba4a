//! Training a sweep's runs side by side.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, mpsc};

use serde::Serialize;

use super::train::rehearse;
use super::{
    CompareOptions, GroupComparison, PlannedRun, RunOutcome, Sweep, TrainEvent, TrainOptions, compare, index,
    located,
};
use crate::error::ensure;
use crate::interrupt::{self, Interrupt, POLL_INTERVAL};
use crate::learn::run::folder;
use crate::learn::{Processor, Run, TrainConfig};
use crate::{Error, Result, parallel};

/// How to [`sweep`].
#[derive(Clone, Copy, Debug, Default)]
pub struct SweepOptions {
    /// The threads of all runs together; by default all cores.
    pub threads: Option<usize>,
    /// Those of each run. A run's weights depend on this, so it is 1 by default, whatever the machine.
    pub threads_per_run: Option<usize>,
    /// Where the networks run.
    pub processor: Processor,
}

/// What [`sweep`] tells its caller.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum SweepEvent<'a> {
    /// Every config is checked and the folder is there, but nothing is trained yet.
    Started {
        /// The sweep's runs.
        runs: usize,
        /// Those that had ended before.
        ended: usize,
        /// How many train at a time.
        at_once: usize,
    },
    /// A run has learnt from a batch.
    Progress {
        /// The share that is done of the runs that were left to do.
        fraction_done: f64,
    },
    /// A run has ended.
    Ended {
        /// Its name.
        name: &'a str,
        /// How.
        outcome: &'a RunOutcome,
        /// The runs that have ended by now.
        ended: usize,
        /// The sweep's runs.
        runs: usize,
    },
}

/// Trains whichever of a sweep's runs `out` still lacks, each in a folder of its own, and compares them all
/// on the validation deals. `watch` is called on this thread.
///
/// ```
/// use solitaire_gym::learn::ConfigBuilder;
/// use solitaire_gym::learn::experiment::{Sweep, SweepOptions, sweep};
///
/// # let out = tempfile::tempdir().unwrap();
/// # let out = out.path();
/// let base = ConfigBuilder::game("tournament").set("steps", "1e4").set("report.evaluation_deals", "100");
/// let entropies = Sweep::new(base, 2).vary("ppo.entropy", [0.02, 0.1]);
/// let comparison = sweep(&entropies, out, &SweepOptions::default(), |_| Ok(()))?;
/// println!("{}", solitaire_gym::report::groups_text(&comparison));
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
///
/// # Errors
/// A bad config leaves no folder behind. A later error, one from `watch` or an [interrupt](crate::interrupt)
/// stops the runs at a checkpoint, and the same call then goes on. A run that diverges is no error.
pub fn sweep(
    sweep: &Sweep,
    out: &Path,
    options: &SweepOptions,
    mut watch: impl FnMut(SweepEvent) -> Result<()>,
) -> Result<GroupComparison> {
    let (threads, each) =
        (options.threads.unwrap_or_else(parallel::all_cores), options.threads_per_run.unwrap_or(1));
    parallel::check_threads(threads).and(parallel::check_threads(each))?;
    let plan = sweep.plan()?;
    ensure!(!Run::exists(out), "{} holds a run; a sweep needs a folder of its own", out.display());
    let folders = folders_of(&plan, out)?;
    let jobs = jobs_left(&plan, &folders, options.processor)?;

    fs::create_dir_all(out).map_err(Error::file(out))?;
    let _lock = folder::lock(out)?;
    folder::remove_drafts(out)?;
    index::put_first(out, &folders)?;
    let (runs, left) = (plan.len(), jobs.len());
    let (mut ended, at_once) = (runs - left, (threads / each).max(1).min(left));
    watch(SweepEvent::Started { runs, ended, at_once })?;

    let (mut fractions, mut done) = (vec![0.0; runs], 0.0);
    let training = TrainOptions { threads: Some(each), processor: options.processor, resume: true };
    work_off(jobs, at_once, &training, |index, news| match news {
        News::Progress(fraction) => {
            done += fraction - std::mem::replace(&mut fractions[index], fraction);
            watch(SweepEvent::Progress { fraction_done: (done / left as f64).min(1.0) })
        }
        News::Ended(outcome) => {
            let (name, outcome) = (&plan[index].name, &outcome.map_err(located(&plan[index].name))?);
            done += 1.0 - fractions[index];
            ended += 1;
            watch(SweepEvent::Ended { name, outcome, ended, runs })
        }
    })?;
    let options =
        CompareOptions { threads: Some(threads), processor: options.processor, ..Default::default() };
    compare(&folders, &options, |_, _| ())
}

/// Each run's folder. One that has its config is taken under any name, so a sweep can gain a key.
fn folders_of(plan: &[PlannedRun], out: &Path) -> Result<Vec<PathBuf>> {
    let present = if out.exists() { index::runs_in(out)? } else { Vec::new() };
    let with_config = |folder: PathBuf| Some((Run::stored_config(&folder).ok()?.to_toml().ok()?, folder));
    let mut present: HashMap<String, PathBuf> = present.into_iter().rev().filter_map(with_config).collect();
    let folder =
        |run: &PlannedRun| Ok(present.remove(&run.config.to_toml()?).unwrap_or_else(|| out.join(&run.name)));
    plan.iter().map(folder).collect()
}

struct Job<'a> {
    /// Its place in the plan.
    index: usize,
    run: &'a PlannedRun,
    folder: &'a Path,
    /// Halfway through, it goes to the back of the queue.
    pauses: bool,
}

enum News {
    Progress(f64),
    Ended(Result<RunOutcome>),
}

/// The runs that have not ended. It is an error if any could not start.
fn jobs_left<'a>(
    plan: &'a [PlannedRun],
    folders: &'a [PathBuf],
    processor: Processor,
) -> Result<VecDeque<Job<'a>>> {
    let (mut jobs, mut rehearsed) = (VecDeque::new(), HashSet::new());
    for (index, (run, folder)) in plan.iter().zip(folders).enumerate() {
        interrupt::check()?;
        if run.outcome(folder)?.is_some() {
            continue;
        }
        if folder.exists() && !Run::exists(folder) {
            folder::check_vacant(folder)?;
        }
        if rehearsed.insert(TrainConfig { seed: 0, ..run.config.clone() }.to_toml()?) {
            rehearse(&run.config, processor).map_err(located(&run.name))?;
        }
        jobs.push_back(Job { index, run, folder, pauses: false });
    }
    Ok(jobs)
}

/// Does the jobs on `workers` threads, and hands their news to `hear` on this one. Its first error stops them all.
fn work_off(
    mut jobs: VecDeque<Job>,
    workers: usize,
    options: &TrainOptions,
    mut hear: impl FnMut(usize, News) -> Result<()>,
) -> Result<()> {
    // A last round of few runs would leave most threads idle. In halves, three runs on two threads take the
    // time of one and a half.
    let spare = jobs.len() % workers.max(1);
    if (1..=workers / 2).contains(&spare) {
        jobs.iter_mut().rev().take(workers + spare).for_each(|job| job.pauses = true);
    }
    let (queue, stop, (sender, news)) = (Mutex::new(jobs), Interrupt::default(), mpsc::channel());
    std::thread::scope(|scope| {
        let start = |sender: mpsc::Sender<_>| {
            let (queue, stop) = (&queue, &stop);
            let worker = move || stop.watch(|| work(queue, options, &sender));
            std::thread::Builder::new().spawn_scoped(scope, worker).map(drop).map_err(Error::invalid)
        };
        let listened = std::iter::repeat_n(sender, workers).try_for_each(start).and_then(|()| {
            loop {
                interrupt::check()?;
                match news.recv_timeout(POLL_INTERVAL) {
                    Ok((index, news)) => hear(index, news)?,
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                }
            }
        });
        stop.raise();
        listened
    })
}

fn work(queue: &Mutex<VecDeque<Job>>, options: &TrainOptions, sender: &mpsc::Sender<(usize, News)>) {
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    for job in std::iter::from_fn(|| interrupt::check().ok().and_then(|()| queue().pop_front())) {
        let (tell, mut has_paused) = (|news| drop(sender.send((job.index, news))), false);
        let outcome = job.run.train(job.folder, options, |event| {
            let TrainEvent::Batch { fraction_done, .. } = event else { return ControlFlow::Continue(()) };
            tell(News::Progress(fraction_done));
            has_paused = job.pauses && (0.5..1.0).contains(&fraction_done);
            if has_paused { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match outcome {
            Err(Error::Interrupted) if has_paused => queue().push_back(Job { pauses: false, ..job }),
            outcome => tell(News::Ended(outcome)),
        }
    }
}
