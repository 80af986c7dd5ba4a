//! Playing by search without seeing a hidden card.
//!
//! With nothing unseen, it looks for a win and follows it. Otherwise it imagines several orders of
//! the unseen cards. The best line in each gives a candidate: that line up to the first card that it
//! turns up. Each candidate is then searched on from in every imagined order, and the best is played.

use std::collections::VecDeque;

use super::Seat;
use crate::solver::{Budget, Findings, search_quickly};
use crate::{Action, Solitaire};

pub fn knob(name: &str, default: f64) -> f64 { std::env::var(name).map_or(default, |v| v.parse().unwrap()) }

/// What the search agent keeps between moves.
#[derive(Default)]
pub struct Plan {
    /// The actions to come, each with the fingerprint of the position that it is for.
    actions: VecDeque<(u64, Action)>,
    /// The number of unseen cards when searching last found nothing better to reach.
    stuck_with: Option<u32>,
}

/// The planned action, or `None` if the heuristic should choose.
pub fn choose<G: Solitaire>(seat: &mut Seat<G, Plan>, nodes: u64) -> Option<Action> {
    let episode = seat.imagine();
    let (game, assist) = (*episode.game(), episode.config().assist);
    if game.unseen_cards() > 0 && game.can_wait_to_see() {
        return None;
    }
    if seat.memory.actions.front().is_none_or(|&(expected, _)| expected != game.fingerprint()) {
        if let Some(automatic) = game.automatic_action() {
            return Some(automatic);
        }
        if seat.memory.stuck_with == Some(game.unseen_cards()) {
            return seat.allowed().choose(&mut seat.random);
        }
        let line = if game.unseen_cards() == 0 { open_line(&game, nodes) } else { blind_line(seat, nodes) };
        seat.memory = Plan { stuck_with: line.is_empty().then_some(game.unseen_cards()), actions: spell_out(game, &line, assist) };
    }
    seat.memory.actions.pop_front().map(|(_, action)| action)
}

fn search<G: Solitaire>(game: &G, nodes: u64) -> Findings<G> {
    search_quickly(game, Budget { nodes, ..Budget::default() })
}

/// A win; or else the start of the best line, from where a new search may find one.
fn open_line<G: Solitaire>(game: &G, nodes: u64) -> Vec<Action> {
    let Findings { mut actions, end, nodes: used } = search(game, nodes);
    if !end.is_won() && used >= nodes {
        actions.truncate(actions.len().div_ceil(2).max(knob("RETRY", 20.0) as usize));
    }
    actions
}

fn blind_line<G: Solitaire>(seat: &mut Seat<G, Plan>, nodes: u64) -> Vec<Action> {
    let worlds: Vec<G> = (0..knob("WORLDS", 12.0) as usize).map(|_| *seat.imagine().game()).collect();
    let nodes = nodes.div_ceil(knob("SHARE", 5000.0) as u64);
    let mut candidates: Vec<(u128, Vec<Action>)> = Vec::new();
    for world in &worlds {
        let line = until_revealing(*world, search(world, nodes).actions);
        let key = played(worlds[0], &line).search_key();
        if !line.is_empty() && candidates.iter().all(|(known, _)| *known != key) {
            candidates.push((key, line));
        }
    }
    let mut rated: Vec<(i64, Vec<Action>)> = candidates.into_iter().map(|(_, line)| (0, line)).collect();
    // Successive halving: the better half of the candidates goes on to fresh orders.
    let bonus = knob("BONUS", 100.0) as i64;
    while rated.len() > 1 {
        for _ in 0..knob("TRIALS", 8.0) as usize {
            let world = *seat.imagine().game();
            for (worth, line) in &mut rated {
                let end = search(&played(world, line), nodes).end;
                *worth += (end.progress() * 100.0) as i64 + bonus * i64::from(end.is_won());
            }
        }
        rated.sort_by_key(|(worth, line)| (-worth, line.len()));
        rated.truncate(rated.len().div_ceil(2));
    }
    rated.pop().map(|(_, line)| line).unwrap_or_default()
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
        game.apply_assisted(action, |game, action| plan.extend((!assist).then(|| (game.fingerprint(), action))));
    }
    plan
}
