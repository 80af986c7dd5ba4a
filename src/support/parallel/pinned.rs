//! Training's rounds of work, in which each thread keeps its own items. The pool's threads watch the
//! caller's [`Interrupt`].

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::interrupt::Interrupt;
use crate::support::OnDrop;

/// After a longer pause than this, the time that it takes to wake a thread hardly counts.
const LONGEST_SPIN: Duration = Duration::from_millis(1);

/// Does `work` on each item in the pool. An item is always given to the same thread, whose cache has it.
pub(crate) fn map_pinned<T: Send, R: Send>(
    pool: &rayon::ThreadPool,
    items: &mut [T],
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let slots: Vec<_> = items.iter_mut().map(|item| Mutex::new((item, None))).collect();
    let interrupt = Interrupt::current();
    pool.broadcast(|thread| {
        for mut slot in slots.iter().skip(thread.index()).step_by(thread.num_threads()).flat_map(Mutex::lock)
        {
            slot.1 = Some(interrupt.watch(|| work(slot.0)));
        }
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Runs `work` in the pool, whose other threads keep looking for its parallel parts, and sleep only
/// once a pause has been long. Waking a thread can take longer than a short pause between two such parts.
pub(crate) fn with_threads_awake<T: Send>(pool: &rayon::ThreadPool, work: impl FnOnce() -> T + Send) -> T {
    if pool.current_thread_index().is_some() {
        return work();
    }
    let (awake, is_done) = (AtomicUsize::new(1), AtomicBool::new(false));
    let interrupt = Interrupt::current();
    pool.scope(|scope| {
        let (leader, awake, is_done) = (rayon::current_thread_index(), &awake, &is_done);
        let _release = OnDrop(|| is_done.store(true, Ordering::Release));
        scope.spawn_broadcast(move |_, thread| {
            if Some(thread.index()) != leader {
                awake.fetch_add(1, Ordering::Release);
                let mut last_worked = Instant::now();
                while !is_done.load(Ordering::Acquire) && last_worked.elapsed() < LONGEST_SPIN {
                    if rayon::yield_now() == Some(rayon::Yield::Executed) {
                        last_worked = Instant::now();
                    }
                    std::thread::yield_now();
                }
            }
        });
        // A thread that entered that loop in the middle of a part would never finish the part.
        while awake.load(Ordering::Acquire) < pool.current_num_threads() {
            std::thread::yield_now();
        }
        interrupt.watch(work)
    })
}
