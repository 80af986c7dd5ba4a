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
    followed: usize,
}

impl<G: Solitaire, A: Agent<G>> Advisor<G, A> {
    /// Starts to follow a game.
    pub fn new(agent: A, episode: Episode<G>, seed: u64) -> Self {
        Self { seat: Seat::new(episode, seed, 0, agent.skips_repeats()), agent, followed: 0 }
    }

    /// The agent.
    pub fn agent(&self) -> &A {
        &self.agent
    }

    /// The agent's action after `taken`: all the game's actions so far, advised or not, which may
    /// only grow from call to call. It repeats a position only if every legal action does.
    pub fn advise(&mut self, taken: &[Action]) -> Result<Action> {
        for &action in taken.iter().skip(self.followed) {
            self.seat.follow(action)?;
            self.followed += 1;
        }
        self.seat.allow_something();
        ensure!(!self.seat.allowed().is_empty(), "the game is over ({})", self.seat.outcome());
        let actions = self.agent.act(std::slice::from_mut(&mut self.seat))?;
        ensure!(actions.len() == 1, "the agent gave {} actions for one game", actions.len());
        Ok(actions[0])
    }
}
