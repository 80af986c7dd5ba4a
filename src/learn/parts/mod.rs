//! What training algorithms are made of. Nothing here is tied to one of them.
//!
//! A batch goes through these stages, which `examples/train.rs` shows on one page:
//!
//! 1. [`Actors::rollout`] plays it. Any other source of [`Samples`] will do as well.
//! 2. [`Learner::estimate_advantages`] says how much better each step went than expected.
//! 3. [`Learner::minibatches`] shuffles the steps.
//! 4. [`Learner::gradient`] differentiates a [`Loss`] over one minibatch, on all threads.
//! 5. [`Learner::optimise`] takes the [`Optimizer`]'s step.
//! 6. [`Learner::finish_batch`] moves the clock on, and gives the [`Metrics`].

mod actors;
mod gradient;
mod learner;
mod metrics;
mod optimizer;
mod rollout;
mod samples;
mod update;

pub use actors::{Actors, ActorsState};
pub use gradient::{Gradient, Loss};
pub(super) use learner::Clock;
pub use learner::Learner;
pub use metrics::Metrics;
pub use optimizer::Optimizer;
pub use rollout::{Experience, Rollout};
pub use samples::{Chunk, FinishedGame, Minibatch, Samples, Shard};
pub use update::UpdateConfig;
