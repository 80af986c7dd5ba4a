//! Asking an agent what it would do in a game that someone else plays.

use super::{Agent, Seat};
use crate::env::Episode;
use crate::error::ensure;
use crate::{Action, Result, Solitaire};

/// An agent that follows one game. If its advice is always taken, the game is the one that it plays
/// first in an evaluation with the same seed.
pub struct Advisor<G: Solitaire, A: Agent<G>> {
    agent: A,
    seat: Seat<G, A::Memory>,
}

impl<G: Solitaire, A: Agent<G>> Advisor<G, A> {
    /// Starts to follow a game.
    pub fn new(agent: A, episode: Episode<G>, seed: u64) -> Self {
        Self { seat: Seat::new(episode, seed, 0, agent.skips_repeats()), agent }
    }

    /// The agent.
    pub fn agent(&self) -> &A {
        &self.agent
    }

    /// Notes a legal action that was taken, advised or not.
    pub fn follow(&mut self, action: Action) -> Result<()> {
        self.seat.follow(action)
    }

    /// The agent's action. It repeats a position only if every legal one does.
    pub fn advise(&mut self) -> Result<Action> {
        self.seat.allow_something();
        ensure!(!self.seat.allowed().is_empty(), "the game is over ({})", self.seat.outcome());
        let actions = self.agent.act(std::slice::from_mut(&mut self.seat))?;
        ensure!(actions.len() == 1, "the agent gave {} actions for one game", actions.len());
        Ok(actions[0])
    }
}
