//! Cyclic best-first search: it takes the most promising position of each stage of the game in turn.
//!
//! That is a beam search whose width grows until it wins, and it never sinks its whole budget into
//! one hopeless ending.

use std::collections::BinaryHeap;

use super::{Budget, Seen};
use crate::hints::{Line, Pruning};
use crate::interrupt::Pacer;
use crate::{Action, Solitaire};

/// The best line that a search found.
#[derive(Clone, Debug)]
pub struct Findings<G> {
    /// Its assisted actions.
    pub actions: Vec<Action>,
    /// Where it leads: a win, or else the most promising position met.
    pub end: G,
    /// The number of positions looked at.
    pub nodes: u64,
}

/// A position that is known only by the way to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    promise: i32,
    /// An index into the expanded positions.
    parent: u32,
    line: Line,
}

/// Looks for a win from a settled position. Finding none proves nothing. An
/// [interrupt](crate::interrupt) ends it as if the budget had run out.
pub fn search_quickly<G: Solitaire>(start: &G, budget: Budget) -> Findings<G> {
    let root = Lead { promise: start.promise(), parent: 0, line: Line::default() };
    let mut expanded = vec![(*start, root)];
    let mut queues = vec![BinaryHeap::new(); G::STAGES];
    let (mut seen, mut best, mut won, mut nodes) = (Seen::default(), root, start.is_won(), 0);
    seen.insert(start.search_key());
    queues[start.stage()].push(root);
    // With room for each collection to double.
    let bytes = |expanded: usize, seen: usize| {
        2 * (expanded * size_of::<(G, Lead)>() + seen * (size_of::<Lead>() + 20)) as u64
    };

    let (mut idle_stages, mut pacer) = (0, Pacer::default());
    for stage in (0..G::STAGES).cycle() {
        if won
            || idle_stages == G::STAGES
            || nodes >= budget.nodes
            || bytes(expanded.len(), seen.len()) >= budget.memory_mb << 20
            || pacer.is_interrupted()
        {
            break;
        }
        let Some(lead) = queues[stage].pop() else {
            idle_stages += 1;
            continue;
        };
        idle_stages = 0;
        let game = lead.line.played_from(expanded[lead.parent as usize].0);
        if game.is_dead() {
            continue;
        }
        let parent = expanded.len() as u32;
        expanded.push((game, lead));
        game.expand(Pruning::Lossy, |line, next| {
            nodes += 1;
            if won || !seen.insert(next.search_key()) {
                return;
            }
            let lead = Lead { promise: next.promise(), parent, line };
            won = next.is_won();
            if won || lead.promise > best.promise {
                best = lead;
            }
            queues[next.stage()].push(lead);
        });
    }

    let way_back =
        std::iter::successors(Some(best), |lead| (lead.parent > 0).then(|| expanded[lead.parent as usize].1));
    let mut actions: Vec<Action> = way_back.flat_map(|lead| lead.line.actions().rev()).collect();
    actions.reverse();
    Findings { actions, end: best.line.played_from(expanded[best.parent as usize].0), nodes }
}
