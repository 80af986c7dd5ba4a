//! Players: the [`Agent`] trait and the built-in ones.

mod advisor;
mod any;
mod built_in;
mod policy;
mod search;
mod seat;

pub use advisor::Advisor;
pub use any::{AnyAgent, Seats};
pub use built_in::BuiltIn;
pub use policy::{DEFAULT_BATCH_SIZE, Opinion, Policy, PolicyAgent, assess_episodes, sample_softmax};
pub use search::Plan;
pub use seat::Seat;

use crate::{Action, Result, Solitaire};

/// A player of many games at once.
///
/// For results that repeat, a choice should depend only on its own [`Seat`].
pub trait Agent<G: Solitaire>: Sync {
    /// What the agent keeps from move to move in one game; `()` if nothing.
    type Memory: Default + Send + Sync + 'static;

    /// Chooses one of [`Seat::allowed`] for each seat.
    fn act(&self, seats: &mut [Seat<G, Self::Memory>]) -> Result<Vec<Action>>;

    /// Whether to withhold the actions that lead back to an earlier position. Without this a
    /// deterministic agent can move one card to and fro until the step limit.
    fn skips_repeats(&self) -> bool {
        true
    }

    /// The most seats that one call to [`Agent::act`] should get.
    fn batch_size(&self) -> usize {
        64
    }

    /// The policy that it plays by, if it has one. That shows its probabilities and values to
    /// `play` and to imitation.
    fn policy(&self) -> Option<&dyn Policy> {
        None
    }
}
