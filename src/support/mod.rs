//! What knows nothing of cards: errors, files, threads, interrupts, randomness and statistics.

pub(crate) mod error;
pub mod files;
pub mod interrupt;
pub mod parallel;
pub(crate) mod random;
pub(crate) mod shared;
pub(crate) mod simd;
pub mod stats;
pub(crate) mod words;

/// Calls its function when the scope ends, even by a panic.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
