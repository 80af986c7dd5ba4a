//! Asking an agent what it would do in a game that someone else plays.

use super::{AnyAgent, Seats};
use crate::env::Episode;
use crate::error::ensure;
use crate::{Action, Result, Solitaire};

/// An agent's seat at one game. If its advice is always taken, the game is the one that the agent
/// plays first in an evaluation with the same seed.
pub struct Advisor<G: Solitaire> {
    seat: Box<dyn Seats<G>>,
    followed: usize,
}

impl<G: Solitaire> Advisor<G> {
    /// Starts to follow a game.
    pub fn new(agent: &dyn AnyAgent<G>, episode: Episode<G>, seed: u64) -> Self {
        let mut seat = agent.seats();
        seat.add(episode, seed, 0);
        Self { seat, followed: 0 }
    }

    /// The action of the same agent after `taken`: all the game's actions so far, advised or not,
    /// which may only grow from call to call. It repeats a position only if every legal action does.
    pub fn advise(&mut self, agent: &dyn AnyAgent<G>, taken: &[Action]) -> Result<Action> {
        for &action in taken.iter().skip(self.followed) {
            self.seat.follow(0, action)?;
            self.followed += 1;
        }
        let episode = self.seat.episode(0);
        ensure!(!episode.is_over(), "the game is over ({})", episode.outcome());
        Ok(agent.choose(self.seat.as_mut())?[0])
    }
}
