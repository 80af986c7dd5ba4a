//! RTen works only within a pool of its own. Each caller borrows one with a single thread and waits
//! for it, so a job keeps as many cores busy as it was given.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rten::{RunOptions, ThreadPool};

/// The pools that are not in use, each with the process that started it.
#[derive(Default)]
pub struct Threads(Mutex<Vec<(u32, Arc<ThreadPool>)>>);

impl Threads {
    /// Runs `work` on a borrowed thread. The options keep RTen on that thread.
    pub fn run<T: Send>(&self, work: impl FnOnce(&RunOptions) -> T + Send) -> T {
        let (process, idle) = (std::process::id(), self.idle().pop());
        let pool = match idle {
            Some((owner, pool)) if owner == process => pool,
            other => {
                // A forked child has its parent's pools, but not their threads.
                std::mem::forget(other);
                Arc::new(ThreadPool::with_num_threads(1))
            }
        };
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        let result = pool.run(|| work(&options));
        self.idle().push((process, pool));
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(u32, Arc<ThreadPool>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
