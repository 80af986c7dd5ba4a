//! Playing agents on fixed deals, and the statistics of the results.

mod harness;
mod stats;

pub use harness::{EvalConfig, PlayedGame, evaluate, evaluate_watching};
pub use stats::{Difference, Summary, Tally, wilson_interval};
