//! Players: the [`Agent`] trait and the built-in ones.

mod advisor;
mod any;
mod built_in;
mod lookahead;
mod policy;
mod search;
mod seat;

pub use advisor::Advisor;
pub use any::{AnyAgent, Seats};
pub use built_in::BuiltIn;
pub use lookahead::{DEFAULT_LOOKAHEAD_BUDGET, Lookahead, Thoughts};
pub use policy::{
    DEFAULT_BATCH_SIZE, MASKED_LOGIT, Opinion, Policy, PolicyAgent, assess_episodes, sample_softmax,
};
pub use search::Plan;
pub use seat::Seat;

use crate::error::ensure;
use crate::{Action, Result, Solitaire};

/// A player of many games at once.
///
/// For results that repeat, a choice should depend only on its own [`Seat`].
pub trait Agent<G: Solitaire>: Sync {
    /// What the agent keeps from move to move in one game; `()` if nothing.
    type Memory: Default + Send + Sync + 'static;

    /// Chooses one of [`Seat::allowed`] for each seat.
    fn act(&self, seats: &mut [Seat<G, Self::Memory>]) -> Result<Vec<Action>>;

    /// Fills in the `actions` of some seats or of none, and leaves the rest for a later call.
    ///
    /// An agent that needs many calls to a network for one move makes one here. Its other games then go
    /// on meanwhile, and keep its batches full. By default it [acts](Agent::act) for all.
    fn think(&self, seats: &mut [Seat<G, Self::Memory>], actions: &mut [Option<Action>]) -> Result<()> {
        let chosen = one_each(self.act(seats)?, seats.len())?;
        actions.iter_mut().zip(chosen).for_each(|(action, chosen)| *action = Some(chosen));
        Ok(())
    }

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

    /// Whether it searches with its [policy](Agent::policy), and so may choose better than that does.
    fn looks_ahead(&self) -> bool {
        false
    }
}

fn one_each(actions: Vec<Action>, games: usize) -> Result<Vec<Action>> {
    ensure!(actions.len() == games, "the agent gave {} actions for {games} games", actions.len());
    Ok(actions)
}
