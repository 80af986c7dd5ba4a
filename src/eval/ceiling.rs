//! Which of an evaluation's deals could have been won.

use super::{EvalConfig, Tally};
use crate::env::Deals;
use crate::solver::{Budget, Solution, SolvedGame, Winnability, survey};
use crate::{Outcome, Result, Solitaire};

/// The solver's results on some deals, to hold agents against.
#[derive(Clone, Debug)]
pub struct Ceiling {
    /// The counts.
    pub winnability: Winnability,
    /// Some cards are hidden from a player, who may so be unable to win a winnable deal.
    pub is_upper_bound: bool,
    solver: Tally,
}

impl Ceiling {
    /// Solves the deals, calling `advance` after each.
    pub fn find<G: Solitaire>(
        deals: &Deals<G>,
        budget: Budget,
        threads: usize,
        mut advance: impl FnMut() -> Result<()> + Send,
    ) -> Result<Self> {
        let (mut solver, mut is_upper_bound) = (Tally::default(), false);
        let digest = |game: &SolvedGame<G>| {
            (matches!(game.solution, Solution::Won(_)), game.start.game.unseen_cards() > 0)
        };
        let winnability = survey(deals, budget, threads, digest, |(is_winnable, has_unseen)| {
            solver.add(if is_winnable { Outcome::Won } else { Outcome::Lost }, 0, 0);
            is_upper_bound |= has_unseen;
            advance()
        })?;
        solver.assume_played(deals, &EvalConfig::default())?;
        Ok(Self { winnability, is_upper_bound, solver })
    }

    /// The share of the deals that the solver won which an agent won too; `None` if it won none.
    ///
    /// # Errors
    /// If the agent played another game, other rules or other deals.
    pub fn share_won(&self, agent: &Tally) -> Result<Option<f64>> {
        self.solver
            .check_same_deals(agent)
            .map_err(|error| error.at("cannot hold the agent against the solver"))?;
        let winnable = self.winnability.winnable;
        Ok((winnable > 0).then(|| 1.0 - self.solver.wins_missed_by(agent) as f64 / winnable as f64))
    }
}
