//! A solution with the position that it is for, and as a record.

use super::{Budget, Solution, solve_counting};
use crate::Solitaire;
use crate::env::Start;
use crate::record::{Record, Verdict};

/// A deal with its solution.
#[derive(Clone, Debug)]
pub struct SolvedGame<G: Solitaire> {
    /// The deal.
    pub start: Start<G>,
    /// What the solver found.
    pub solution: Solution,
    /// How many positions it looked at.
    pub positions_searched: u64,
}

impl<G: Solitaire> SolvedGame<G> {
    /// Solves a deal or a position.
    pub fn new(start: Start<G>, budget: Budget) -> Self {
        let (solution, positions_searched) = solve_counting(&start.game, budget);
        Self { start, solution, positions_searched }
    }

    /// Won, unwinnable or unknown.
    pub fn verdict(&self) -> Verdict {
        match self.solution {
            Solution::Won(_) => Verdict::Won,
            Solution::Unwinnable => Verdict::Unwinnable,
            Solution::Unknown => Verdict::Unknown,
        }
    }

    /// The winning moves of the rules, if there are any, each with the position that it is made in.
    pub fn moves(&self) -> Vec<(G, G::Move)> {
        let (mut game, mut moves) = (self.start.game, Vec::new());
        if let Solution::Won(actions) = &self.solution {
            let mut note = |game: &G, action| moves.push((*game, game.move_for(action)));
            game.settle(&mut note);
            actions.iter().for_each(|&action| game.apply_assisted(action, &mut note));
        }
        moves
    }

    /// The verdict, with the winning moves if there are any.
    pub fn record(&self) -> Record {
        self.record_after(&self.start, [])
    }

    /// The same for a whole game, whose `earlier` moves led from `first` to the position that was solved.
    pub fn record_after(&self, first: &Start<G>, earlier: impl IntoIterator<Item = G::Move>) -> Record {
        let moves = earlier.into_iter().chain(self.moves().into_iter().map(|(_, played)| played));
        let record = Record::of_moves(first, moves, self.verdict());
        Record { positions_searched: Some(self.positions_searched), ..record }
    }
}
