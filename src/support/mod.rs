//! What knows nothing of cards: errors, files, threads, randomness and statistics.

pub(crate) mod error;
pub mod files;
pub mod parallel;
pub(crate) mod random;
pub mod stats;
