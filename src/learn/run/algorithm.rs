//! What a run folder needs of a way to train.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::learn::{Learner, Metrics, Network};
use crate::{Result, Solitaire};

/// A way to train a network `N` on the game `G`. With this, [`Run`](super::Run) gives it logs,
/// validation, checkpoints, exact resume and a final evaluation. `examples/reinforce.rs` implements it.
pub trait Algorithm<G: Solitaire, N: Network> {
    /// What it keeps from batch to batch beside its learner, as a struct with named fields.
    type State: Serialize + DeserializeOwned;

    /// The network, the optimiser and the clock.
    fn learner(&self) -> &Learner<G, N>;

    /// Learns from one more batch, and ends with [`Learner::finish_batch`]. If it is
    /// [interrupted](crate::interrupt), it must leave everything as it was.
    fn step(&mut self) -> Result<Metrics>;

    /// The state between two batches.
    fn snapshot(&self) -> Self::State;

    /// Takes up a state, and hands over the learner, which the run then restores too.
    fn restore(&mut self, state: Self::State) -> Result<&mut Learner<G, N>>;
}
