//! The threads that help a caller with short, repeated work, such as the steps of a batch.

use std::sync::Mutex;

use crate::Result;

/// A pool beside the calling thread. A forked child inherits the value, but none of its threads.
#[derive(Debug)]
pub(crate) struct Helpers {
    /// `None` only while it is dropped.
    pool: Option<rayon::ThreadPool>,
    process: u32,
}

impl Helpers {
    /// The helpers that make `threads` with the caller; there must be at least one.
    pub fn new(threads: usize) -> Result<Self> {
        Ok(Self { pool: Some(super::pool(threads - 1)?), process: std::process::id() })
    }

    fn pool(&self) -> &rayon::ThreadPool {
        self.pool.as_ref().expect("it is taken only on drop")
    }

    /// The number of threads, with the caller.
    pub fn threads(&self) -> usize {
        self.pool().current_num_threads() + 1
    }

    /// Whether the threads were left behind by a fork, so that work given to them would never be done.
    pub fn are_left_behind(&self) -> bool {
        self.process != std::process::id()
    }

    /// Does `work` on each task of some shares: the first is the calling thread's, and the others the
    /// helpers'. A thread keeps to its own share, which its cache has, until that is done.
    pub fn share_out<Tasks: Iterator + Send>(
        &self,
        shares: impl Iterator<Item = Tasks>,
        work: impl Fn(Tasks::Item) + Sync,
    ) {
        let shares: Vec<_> = shares.map(Mutex::new).collect();
        let work_from = |first: usize| {
            for share in shares.iter().cycle().skip(first).take(shares.len()) {
                std::iter::from_fn(|| share.lock().ok()?.next()).for_each(&work);
            }
        };
        self.pool().in_place_scope(|scope| {
            scope.spawn_broadcast(|_, thread| work_from(thread.index() + 1));
            work_from(0);
        });
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        // Ending a pool takes locks that its threads may have held at the fork.
        if self.are_left_behind() {
            std::mem::forget(self.pool.take());
        }
    }
}
