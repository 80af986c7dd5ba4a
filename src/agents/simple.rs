//! The two baselines.

use std::cmp::Reverse;

use super::{Agent, Seat};
use crate::{Action, Result, Solitaire};

/// Chooses uniformly among the legal actions.
#[derive(Clone, Copy, Debug, Default)]
pub struct RandomAgent;

impl<G: Solitaire> Agent<G> for RandomAgent {
    type Memory = ();

    fn act(&self, seats: &mut [Seat<G>]) -> Result<Vec<Action>> {
        Ok(seats.iter_mut().filter_map(|seat| seat.allowed().choose(&mut seat.random)).collect())
    }

    fn skips_repeats(&self) -> bool {
        false
    }
}

/// Chooses the action that the game's [`Heuristic`](crate::Heuristic) rates highest.
#[derive(Clone, Copy, Debug, Default)]
pub struct GreedyAgent;

impl<G: Solitaire> Agent<G> for GreedyAgent {
    type Memory = ();

    fn act(&self, seats: &mut [Seat<G>]) -> Result<Vec<Action>> {
        let best = |seat: &Seat<G>| seat.allowed().iter().min_by_key(|&action| Reverse(seat.episode().game().rate(action)));
        Ok(seats.iter().filter_map(best).collect())
    }
}
