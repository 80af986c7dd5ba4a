//! Playing by search without seeing a hidden card.
//!
//! With nothing unseen, it looks for a win and follows it. Otherwise it imagines several orders of
//! the unseen cards. The best line in each gives a candidate: that line up to the first card that it
//! turns up. Each candidate is then searched on from in every imagined order, and the best is played.

use std::collections::{HashSet, VecDeque};

use super::Seat;
use crate::solver::{Budget, Findings, search_quickly};
use crate::{Action, Solitaire};

/// How many imagined orders propose candidates, and how many more each round of comparing them takes.
const PROPOSING_WORLDS: usize = 12;
const WORLDS_PER_ROUND: usize = 8;
/// A search in an imagined order gets one part in this many of the budget.
const IMAGINED_SHARE: u64 = 600;
/// The fewest actions of a line that does not win to follow before searching again.
const ACTIONS_BEFORE_RETRY: usize = 20;

/// What the search agent keeps between moves.
#[derive(Default)]
pub struct Plan {
    /// The actions to come, each with the fingerprint of the position that it is for.
    actions: VecDeque<(u64, Action)>,
    /// The number of unseen cards when searching last found nothing better to reach.
    stuck_with: Option<u32>,
}

/// The next action of the plan. Where nothing better can be reached, any action is as good as another.
pub fn choose<G: Solitaire>(seat: &mut Seat<G, Plan>, nodes: u64) -> Option<Action> {
    let episode = seat.imagine();
    let (game, assist) = (*episode.game(), episode.config().assist);
    if seat.memory.actions.front().is_none_or(|&(expected, _)| expected != game.fingerprint()) {
        if let Some(automatic) = game.automatic_action() {
            return Some(automatic);
        }
        let line = match game.unseen_cards() {
            unseen if seat.memory.stuck_with == Some(unseen) => Vec::new(),
            0 => open_line(&game, nodes),
            _ => game.action_while_waiting().map_or_else(|| blind_line(seat, nodes), |action| vec![action]),
        };
        seat.memory = Plan {
            stuck_with: line.is_empty().then_some(game.unseen_cards()),
            actions: spell_out(game, &line, assist),
        };
    }
    seat.memory
        .actions
        .pop_front()
        .map(|(_, action)| action)
        .or_else(|| seat.allowed().choose(&mut seat.random))
}

fn search<G: Solitaire>(game: &G, nodes: u64) -> Findings<G> {
    search_quickly(game, Budget { nodes, ..Budget::default() })
}

/// A win; or else the start of the best line, from where a new search may find one.
fn open_line<G: Solitaire>(game: &G, nodes: u64) -> Vec<Action> {
    let Findings { mut actions, end, nodes: used } = search(game, nodes);
    if !end.is_won() && used >= nodes {
        actions.truncate(actions.len().div_ceil(2).max(ACTIONS_BEFORE_RETRY));
    }
    actions
}

fn blind_line<G: Solitaire>(seat: &mut Seat<G, Plan>, nodes: u64) -> Vec<Action> {
    let (nodes, common_world) = (nodes.div_ceil(IMAGINED_SHARE), *seat.imagine().game());
    // Each with its worth so far.
    let mut candidates: Vec<(f32, Vec<Action>)> = Vec::new();
    let mut ends = HashSet::new();
    for _ in 0..PROPOSING_WORLDS {
        let world = *seat.imagine().game();
        let line = until_revealing(world, search(&world, nodes).actions);
        if !line.is_empty() && ends.insert(played(common_world, &line).search_key()) {
            candidates.push((0.0, line));
        }
    }
    // Successive halving: the better half goes on to fresh orders.
    while candidates.len() > 1 {
        for _ in 0..WORLDS_PER_ROUND {
            let world = *seat.imagine().game();
            for (worth, line) in &mut candidates {
                let end = search(&played(world, line), nodes).end;
                *worth += end.progress() + f32::from(end.is_won());
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.len().cmp(&b.1.len())));
        candidates.truncate(candidates.len().div_ceil(2));
    }
    candidates.pop().map(|(_, line)| line).unwrap_or_default()
}

fn played<G: Solitaire>(mut game: G, actions: &[Action]) -> G {
    actions.iter().for_each(|&action| game.apply_assisted(action, |_, _| ()));
    game
}

/// The actions up to the first that shows an unseen card. They are legal wherever those cards are.
fn until_revealing<G: Solitaire>(mut game: G, mut actions: Vec<Action>) -> Vec<Action> {
    let unseen = game.unseen_cards();
    let reveals = |&action: &Action| {
        game.apply_assisted(action, |_, _| ());
        game.unseen_cards() < unseen
    };
    actions.truncate(actions.iter().position(reveals).map_or(usize::MAX, |last| last + 1));
    actions
}

/// Assisted actions as the environment takes them, each with the fingerprint of its position.
fn spell_out<G: Solitaire>(mut game: G, line: &[Action], assist: bool) -> VecDeque<(u64, Action)> {
    let mut plan = VecDeque::new();
    for &action in line {
        if assist {
            plan.push_back((game.fingerprint(), action));
        }
        game.apply_assisted(action, |game, action| {
            plan.extend((!assist).then(|| (game.fingerprint(), action)))
        });
    }
    plan
}
