//! Playing agents on fixed deals, and the statistics of the results.

mod ceiling;
pub(crate) mod comparison;
mod harness;
mod played;
mod split;
mod tally;

pub use ceiling::Ceiling;
pub use comparison::{AgentResult, CeilingResult, Comparison};
#[cfg(feature = "learn")]
pub(crate) use harness::play;
pub use harness::{EvalConfig, PlayedGame, evaluate, evaluate_watching};
pub use split::Split;
pub use tally::{Difference, Summary, Tally};
