//! Depth-first search of every position that safe pruning leaves.

use super::{Budget, Seen, Solution};
use crate::Solitaire;
use crate::hints::{Line, Pruning};
use crate::interrupt::Pacer;

/// A key in a hash table that is about to double, with the table that replaces it.
const BYTES_PER_NODE: usize = 59;

/// Decides a settled position by the exhaustive search alone.
pub fn solve_exhaustively<G: Solitaire>(start: &G, budget: Budget) -> Solution {
    search_exhaustively(start, budget).0
}

/// The solution, and the number of positions looked at.
pub(super) fn search_exhaustively<G: Solitaire>(start: &G, budget: Budget) -> (Solution, u64) {
    let (mut seen, mut nodes, mut pacer) = (Seen::default(), 0, Pacer::default());
    seen.insert(start.proof_key());
    let room = budget.nodes_of_size(BYTES_PER_NODE);
    // The positions yet to try, each with its depth and the line to it; and the lines to the latest one.
    let (mut waiting, mut path) = (vec![(*start, 0, Line::default())], Vec::new());
    while let Some((game, depth, line)) = waiting.pop() {
        path.truncate(depth);
        path.push(line);
        if game.is_won() {
            return (Solution::Won(path.into_iter().flat_map(Line::actions).collect()), nodes);
        }
        if game.is_dead() {
            continue;
        }
        let waiting_as_nodes = 2 * waiting.len() * size_of::<G>() / BYTES_PER_NODE;
        if nodes >= budget.nodes || (seen.len() + waiting_as_nodes) as u64 > room || pacer.is_interrupted() {
            return (Solution::Unknown, nodes);
        }
        game.expand(Pruning::Safe, |line, next| {
            nodes += 1;
            if seen.insert(next.proof_key()) {
                waiting.push((*next, depth + 1, line));
            }
        });
    }
    (Solution::Unwinnable, nodes)
}
