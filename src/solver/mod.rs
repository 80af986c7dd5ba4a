//! Deciding whether a deal can be won, with every card in view.
//!
//! A quick search that skips unlikely moves finds most wins. An exhaustive one then finds the rest
//! or proves that there is none.

mod exhaustive;
mod quick;
mod solved;
mod survey;

use std::collections::HashSet;

pub use exhaustive::solve_exhaustively;
pub use quick::{Findings, search_quickly};
pub use solved::SolvedGame;
pub use survey::{Winnability, survey};

use crate::error::ensure;
use crate::{Action, Result, Solitaire};

/// The quick search gets one part in this many of the nodes.
const QUICK_SHARE: u64 = 4;

/// The keys of the positions that a search has met.
type Seen = HashSet<u128, foldhash::fast::FixedState>;

/// How much one deal may cost. Both limits are counted, not measured, so results repeat exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most positions to look at.
    pub nodes: u64,
    /// The most memory to hold them in, in megabytes.
    pub memory_mb: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { nodes: 10_000_000, memory_mb: 512 }
    }
}

impl Budget {
    /// Refuses a limit out of range.
    pub fn check(&self) -> Result<()> {
        ensure!(
            (1..=1_000_000_000).contains(&self.nodes),
            "the node budget must be from 1 to 1000000000, not {}",
            self.nodes
        );
        ensure!(
            (1..=1 << 20).contains(&self.memory_mb),
            "the memory budget must be from 1 to 1048576 MB, not {}",
            self.memory_mb
        );
        Ok(())
    }

    /// The nodes that fit, if each takes this many bytes.
    fn nodes_of_size(&self, bytes: usize) -> u64 {
        self.nodes.min((self.memory_mb << 20) / bytes as u64)
    }
}

/// What the solver found out about a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Solution {
    /// These assisted actions win.
    Won(Vec<Action>),
    /// No moves win.
    Unwinnable,
    /// The budget ran out, or the search was [interrupted](crate::interrupt).
    Unknown,
}

/// Decides a position.
///
/// ```
/// use solitaire_gym::games::ten_across::{Rules, TenAcross};
/// use solitaire_gym::solver::{Budget, Solution, solve};
/// use solitaire_gym::Game;
///
/// let solution = solve(&TenAcross::deal(Rules::STANDARD, 0), Budget::default());
/// assert!(matches!(solution, Solution::Won(_)));
/// ```
pub fn solve<G: Solitaire>(game: &G, budget: Budget) -> Solution {
    solve_counting(game, budget).0
}

/// The solution, and the number of positions that the searches looked at.
fn solve_counting<G: Solitaire>(game: &G, budget: Budget) -> (Solution, u64) {
    let mut start = *game;
    start.settle(|_, _| ());
    if start.is_provably_lost() {
        return (Solution::Unwinnable, 0);
    }
    let quick = search_quickly(&start, Budget { nodes: budget.nodes.div_ceil(QUICK_SHARE), ..budget });
    if quick.end.is_won() {
        return (Solution::Won(quick.actions), quick.nodes);
    }
    let rest = Budget { nodes: budget.nodes.saturating_sub(quick.nodes), ..budget };
    let (solution, nodes) = exhaustive::search_exhaustively(&start, rest);
    (solution, quick.nodes + nodes)
}
