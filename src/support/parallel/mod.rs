//! Spreading work over threads without changing its result.

mod helpers;
mod ordered;
#[cfg(feature = "learn")]
mod pinned;

use std::num::NonZero;

pub(crate) use helpers::Helpers;
pub(crate) use ordered::{in_order, ranges};
#[cfg(feature = "learn")]
pub(crate) use pinned::{map_pinned, with_threads_awake};

use crate::{Error, Result};

/// The most threads that can be asked for.
pub const MAX_THREADS: usize = 1024;

/// The number of cores that this process may use.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Does `work` on each job, on up to `threads` threads that watch the caller's
/// [interrupt](crate::interrupt), and returns the outputs in order, or else the first error.
pub fn map<Job, Output: Send>(
    threads: usize,
    jobs: impl ExactSizeIterator<Item = Job> + Send,
    work: impl Fn(Job) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let mut outputs = Vec::with_capacity(jobs.len());
    in_order(threads.min(jobs.len().max(1)), jobs, work, |output| {
        outputs.push(output);
        Ok(())
    })?;
    Ok(outputs)
}

/// A pool of exactly `threads` threads.
pub(crate) fn pool(threads: usize) -> Result<rayon::ThreadPool> {
    check_threads(threads)?;
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::invalid)
}

pub(crate) fn check_threads(threads: usize) -> Result<()> {
    crate::error::ensure!(
        (1..=MAX_THREADS).contains(&threads),
        "threads must be from 1 to {MAX_THREADS}, not {threads}"
    );
    Ok(())
}
