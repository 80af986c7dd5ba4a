//! A stream of jobs that are done on many threads and delivered in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard};

use super::check_threads;
use crate::interrupt::{self, Interrupt, POLL_INTERVAL};
use crate::support::OnDrop;
use crate::{Error, Result};

/// How many finished jobs may wait for an earlier one, for each thread; this bounds memory.
const BACKLOG_PER_THREAD: usize = 64;

/// `0..count` cut into jobs of `size`, or of 1 if that is 0.
pub(crate) fn ranges(count: u64, size: u64) -> impl Iterator<Item = Range<u64>> {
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
/// `sink` in the order of the jobs. The first error in that order ends it. Every thread watches the
/// caller's [`Interrupt`].
pub(crate) fn in_order<Job, Output: Send>(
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
        let mut pipeline = wait_while(&pipeline, &advanced, |pipeline| {
            pipeline.failure.is_none()
                && pipeline.started - pipeline.delivered >= threads * BACKLOG_PER_THREAD
        })?;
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
            let output = interrupt::check().and_then(|()| work(job));
            let has_failed = output.is_err();
            let Ok(mut pipeline) = pipeline.lock() else { return };
            pipeline.finished.insert(index, output);
            pipeline.deliver();
            advanced.notify_all();
            if has_failed {
                return;
            }
        }
    };
    let interrupt = Interrupt::current();
    std::thread::scope(|scope| {
        // Held until all have started: busy threads would keep this one from starting the rest.
        let gate = pipeline.lock();
        for _ in 1..threads {
            // With fewer threads than were asked for, the result is the same.
            if std::thread::Builder::new().spawn_scoped(scope, || interrupt.watch(worker)).is_err() {
                break;
            }
        }
        drop(gate);
        worker();
        drop(wait_while(&pipeline, &advanced, |pipeline| {
            pipeline.failure.is_none() && pipeline.delivered < pipeline.started
        }));
    });
    pipeline.into_inner().expect("a panic would have ended the scope").failure.map_or(Ok(()), Err)
}

/// Waits for the other threads, and meanwhile polls for an interrupt on their behalf. `None` after a panic.
fn wait_while<'a, T>(
    state: &'a Mutex<T>,
    changed: &Condvar,
    condition: impl Fn(&mut T) -> bool,
) -> Option<MutexGuard<'a, T>> {
    loop {
        let (guard, wait) = changed.wait_timeout_while(state.lock().ok()?, POLL_INTERVAL, &condition).ok()?;
        if !wait.timed_out() {
            return Some(guard);
        }
        drop(guard);
        interrupt::check().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_arrives_in_order_and_stops_at_the_first_error() {
        let mut arrived = Vec::new();
        let work = |job: u64| if job >= 700 { Err(Error::invalid(job)) } else { Ok(job) };
        let keep = |job| {
            arrived.push(job);
            Ok(())
        };
        assert_eq!(in_order(4, 0.., work, keep).unwrap_err().to_string(), "700");
        assert!(arrived.into_iter().eq(0..700));
    }

    #[test]
    fn a_caller_with_no_job_left_still_polls() {
        let (caller, both_have_a_job) = (std::thread::current().id(), std::sync::Barrier::new(2));
        let work = |_| {
            both_have_a_job.wait();
            while std::thread::current().id() != caller {
                interrupt::check()?;
            }
            Ok(())
        };
        let result = Interrupt::default().watch_polling(|| true, || in_order(2, 0..2, work, Ok));
        assert!(matches!(result, Err(Error::Interrupted)));
    }
}
