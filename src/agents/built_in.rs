//! The agents that need no network.

use std::cmp::Reverse;
use std::str::FromStr;

use super::{Agent, Plan, Seat, search};
use crate::solver::Budget;
use crate::{Action, Error, Result, Solitaire};

/// An agent that needs no network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    /// Chooses uniformly among the legal actions.
    Random,
    /// Chooses the action that the game's [`Heuristic`](crate::Heuristic) rates highest.
    Greedy,
    /// Plans ahead, seeing only what a player sees.
    Search {
        /// The most positions to look at in one search.
        nodes: u64,
    },
}

impl BuiltIn {
    /// The names that parse.
    pub const NAMES: &[&str] = &["random", "greedy", "search"];

    /// The search agent's budget unless one is given.
    pub const DEFAULT_NODES: u64 = 2_000_000;

    /// The same agent with this budget, if it has one.
    pub fn with_budget(self, nodes: u64) -> Result<Self> {
        Budget { nodes, ..Budget::default() }.check()?;
        Ok(if let Self::Search { .. } = self { Self::Search { nodes } } else { self })
    }
}

impl FromStr for BuiltIn {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "random" => Ok(Self::Random),
            "greedy" => Ok(Self::Greedy),
            "search" => Ok(Self::Search { nodes: Self::DEFAULT_NODES }),
            _ => Err(Error::unknown("agent", name, Self::NAMES)),
        }
    }
}

impl<G: Solitaire> Agent<G> for BuiltIn {
    type Memory = Plan;

    fn act(&self, seats: &mut [Seat<G, Plan>]) -> Result<Vec<Action>> {
        let mut actions = Vec::with_capacity(seats.len());
        for seat in seats {
            actions.extend(match *self {
                Self::Random => seat.allowed().choose(&mut seat.random),
                Self::Greedy => {
                    seat.allowed().iter().min_by_key(|&action| Reverse(seat.episode().game().rate(action)))
                }
                Self::Search { nodes } => search::choose(seat, nodes)?,
            });
        }
        Ok(actions)
    }

    /// A plan may have to go back through an earlier position.
    fn skips_repeats(&self) -> bool {
        *self == Self::Greedy
    }

    fn batch_size(&self) -> usize {
        if let Self::Search { .. } = self { 1 } else { 64 }
    }
}
