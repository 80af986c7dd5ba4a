//! Playing by search without seeing a hidden card.
//!
//! With nothing unseen, it looks for a win and follows it. Otherwise it lists candidates: lines that
//! end by turning a card up. Each is searched on from in several imagined orders of the unseen cards,
//! and the best is played.

use std::collections::{HashSet, VecDeque};

use super::Seat;
use crate::hints::Pruning;
use crate::solver::{Budget, Findings, search_quickly};
use crate::{Action, Result, Solitaire, interrupt};

/// How many imagined orders propose their best lines, and how many more each round of comparing takes.
const PROPOSING_WORLDS: usize = 12;
const WORLDS_PER_ROUND: usize = 8;
/// A search in an imagined order gets one part in this many of the budget,
const IMAGINED_SHARE: u64 = 600;
/// or in this many when comparing the shortest lines, of which there are more.
const SHORTEST_SHARE: u64 = 1500;
/// The most positions to look through for the shortest lines.
const SHORTEST_POSITIONS: usize = 500;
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
/// An interrupt leaves the seat as it was.
pub fn choose<G: Solitaire>(seat: &mut Seat<G, Plan>, nodes: u64) -> Result<Option<Action>> {
    let random_before = seat.random.clone();
    let episode = seat.imagine();
    let (game, assist) = (*episode.game(), episode.config().assist);
    if seat.memory.actions.front().is_none_or(|&(expected, _)| expected != game.fingerprint()) {
        if let Some(automatic) = game.automatic_action() {
            return Ok(Some(automatic));
        }
        let line = match game.unseen_cards() {
            unseen if seat.memory.stuck_with == Some(unseen) => Vec::new(),
            0 => open_line(&game, nodes),
            _ => game.action_while_waiting().map_or_else(|| blind_line(seat, nodes), |action| vec![action]),
        };
        // Searches that were cut short give another line.
        interrupt::check().inspect_err(|_| seat.random = random_before)?;
        seat.memory = Plan {
            stuck_with: line.is_empty().then_some(game.unseen_cards()),
            actions: spell_out(game, &line, assist),
        };
    }
    let planned = seat.memory.actions.pop_front().map(|(_, action)| action);
    Ok(planned.or_else(|| seat.allowed().choose(&mut seat.random)))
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
    let world = *seat.imagine().game();
    let shortest = shortest_lines(world);
    if !shortest.is_empty() {
        return best_of(seat, shortest, nodes.div_ceil(SHORTEST_SHARE));
    }
    let (nodes, mut lines, mut ends) = (nodes.div_ceil(IMAGINED_SHARE), Vec::new(), HashSet::new());
    for _ in 0..PROPOSING_WORLDS {
        let proposer = *seat.imagine().game();
        let line = until_revealing(proposer, search(&proposer, nodes).actions);
        if !line.is_empty() && ends.insert(played(world, &line).search_key()) {
            lines.push(line);
        }
    }
    best_of(seat, lines, nodes)
}

/// The shortest line to each kind of reveal, if the game tells kinds apart. An imagined order's best
/// line would also make moves that suit only that order, and that cannot be taken back.
fn shortest_lines<G: Solitaire>(world: G) -> Vec<Vec<Action>> {
    let mut waiting = VecDeque::from_iter(world.reveal_kind().map(|_| (world, Vec::new())));
    let (mut seen, mut kinds, mut lines) = (HashSet::new(), HashSet::new(), Vec::new());
    while let Some((game, line)) = waiting.pop_front().filter(|_| seen.len() < SHORTEST_POSITIONS) {
        game.expand(Pruning::Lossy, |step, next| {
            let longer = || line.iter().copied().chain(step.actions()).collect();
            if next.unseen_cards() == game.unseen_cards() {
                waiting.extend(seen.insert(next.search_key()).then(|| (*next, longer())));
            } else if kinds.insert(next.reveal_kind()) {
                lines.push(until_revealing(world, longer()));
            }
        });
    }
    lines
}

/// Successive halving: after each round, the better half of the lines goes on to fresh orders.
fn best_of<G: Solitaire>(seat: &mut Seat<G, Plan>, lines: Vec<Vec<Action>>, nodes: u64) -> Vec<Action> {
    // Each with its worth so far.
    let mut candidates: Vec<(f32, Vec<Action>)> = lines.into_iter().map(|line| (0.0, line)).collect();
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
