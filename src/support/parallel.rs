//! Spreading work over threads without changing its result.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};

use crate::{Error, Result};

/// The most threads that can be asked for.
pub const MAX_THREADS: usize = 1024;

/// How many finished jobs may wait for an earlier one, for each thread; this bounds memory.
const BACKLOG_PER_THREAD: usize = 64;

/// The number of cores that this process may use.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// A pool of exactly `threads` threads.
pub fn pool(threads: usize) -> Result<rayon::ThreadPool> {
    check_threads(threads)?;
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::invalid)
}

/// Does `work` on each item in the pool. An item is always given to the same thread, whose cache has it.
pub fn map_pinned<T: Send, R: Send>(
    pool: &rayon::ThreadPool,
    items: &mut [T],
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let slots: Vec<_> = items.iter_mut().map(|item| Mutex::new((item, None))).collect();
    pool.broadcast(|thread| {
        for mut slot in slots.iter().skip(thread.index()).step_by(thread.num_threads()).flat_map(Mutex::lock)
        {
            slot.1 = Some(work(slot.0));
        }
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Does `work` on each task of some shares: the first is the calling thread's, and the others the
/// `helpers`'. A thread keeps to its own share, which its cache has, until that is done.
pub fn share_out<Tasks: Iterator + Send>(
    helpers: &rayon::ThreadPool,
    shares: impl Iterator<Item = Tasks>,
    work: impl Fn(Tasks::Item) + Sync,
) {
    let shares: Vec<_> = shares.map(Mutex::new).collect();
    let work_from = |first: usize| {
        for share in shares.iter().cycle().skip(first).take(shares.len()) {
            std::iter::from_fn(|| share.lock().ok()?.next()).for_each(&work);
        }
    };
    helpers.in_place_scope(|scope| {
        scope.spawn_broadcast(|_, thread| work_from(thread.index() + 1));
        work_from(0);
    });
}

/// Runs `work` in the pool, whose other threads keep looking for its parallel parts and do not sleep.
/// Waking a thread can take longer than the pause between two such parts.
pub fn with_threads_awake<T: Send>(pool: &rayon::ThreadPool, work: impl FnOnce() -> T + Send) -> T {
    let (awake, is_done) = (AtomicUsize::new(1), AtomicBool::new(false));
    pool.scope(|scope| {
        let (leader, awake, is_done) = (rayon::current_thread_index(), &awake, &is_done);
        let _release = OnDrop(|| is_done.store(true, Ordering::Release));
        scope.spawn_broadcast(move |_, thread| {
            if Some(thread.index()) != leader {
                awake.fetch_add(1, Ordering::Release);
                while !is_done.load(Ordering::Acquire) {
                    rayon::yield_now();
                    std::thread::yield_now();
                }
            }
        });
        // A thread that entered that loop in the middle of a part would never finish the part.
        while awake.load(Ordering::Acquire) < pool.current_num_threads() {
            std::thread::yield_now();
        }
        work()
    })
}

pub(crate) fn check_threads(threads: usize) -> Result<()> {
    crate::error::ensure!(
        (1..=MAX_THREADS).contains(&threads),
        "threads must be from 1 to {MAX_THREADS}, not {threads}"
    );
    Ok(())
}

/// `0..count` cut into jobs of `size`, or of 1 if that is 0.
pub fn ranges(count: u64, size: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let size = size.clamp(1, count.max(1));
    (0..count.div_ceil(size)).map(move |job| job * size..count.min((job + 1) * size))
}

struct Pipeline<Jobs, Output, Sink> {
    jobs: Jobs,
    sink: Sink,
    started: usize,
    delivered: usize,
    finished: BTreeMap<usize, Result<Output>>,
    failure: Option<Error>,
}

impl<Jobs, Output, Sink: FnMut(Output) -> Result<()>> Pipeline<Jobs, Output, Sink> {
    fn deliver(&mut self) {
        while self.failure.is_none()
            && let Some(output) = self.finished.remove(&self.delivered)
        {
            self.failure = output.and_then(&mut self.sink).err();
            self.delivered += 1;
        }
    }
}

/// Does `work` on each job, on the calling thread and `threads - 1` more, and gives the outputs to
/// `sink` in the order of the jobs. The first error in that order ends it.
pub fn in_order<Job, Output: Send>(
    threads: usize,
    jobs: impl Iterator<Item = Job> + Send,
    work: impl Fn(Job) -> Result<Output> + Sync,
    sink: impl FnMut(Output) -> Result<()> + Send,
) -> Result<()> {
    check_threads(threads)?;
    let pipeline = Pipeline {
        jobs: jobs.fuse(),
        sink,
        started: 0,
        delivered: 0,
        finished: BTreeMap::new(),
        failure: None,
    };
    let (pipeline, advanced) = (Mutex::new(pipeline), Condvar::new());
    // `None` means that there is no more to do, or that another thread has panicked.
    let take_job = || {
        let is_far_ahead = |pipeline: &mut Pipeline<_, _, _>| {
            pipeline.failure.is_none()
                && pipeline.started - pipeline.delivered >= threads * BACKLOG_PER_THREAD
        };
        let mut pipeline = advanced.wait_while(pipeline.lock().ok()?, is_far_ahead).ok()?;
        let job = if pipeline.failure.is_none() { pipeline.jobs.next()? } else { return None };
        pipeline.started += 1;
        Some((pipeline.started - 1, job))
    };
    let worker = || {
        let _wake_others = OnDrop(|| {
            if let (true, Ok(mut pipeline)) = (std::thread::panicking(), pipeline.lock()) {
                pipeline.failure = Some(Error::Interrupted);
            }
            advanced.notify_all();
        });
        while let Some((index, job)) = take_job() {
            let output = work(job);
            let Ok(mut pipeline) = pipeline.lock() else { return };
            pipeline.finished.insert(index, output);
            pipeline.deliver();
            advanced.notify_all();
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // With fewer threads than were asked for, the result is the same.
            if std::thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        worker();
    });
    pipeline.into_inner().expect("a panic would have ended the scope").failure.map_or(Ok(()), Err)
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
