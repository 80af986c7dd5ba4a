//! The search for a win when every card is known.
//!
//! It sweeps from the first action to the last again and again, and at each depth tries the best few
//! actions that it has not tried yet. The first sweep is the policy's own game. Later ones are wider,
//! and nothing is thrown away, so with budget enough it finds any win.

use std::collections::{BinaryHeap, HashSet, VecDeque};

use foldhash::fast::FixedState;

use super::{Rating, share_of_a_win, transposition_key, useful_actions};
use crate::env::Episode;
use crate::{Action, ActionSet, Outcome, Solitaire};

/// An action is ranked by the log-odds of its position's value, plus this times its log-probability.
const POLICY_WEIGHT: f32 = 0.2;
/// Values stray a little outside 0 to 1, so odds are taken over a range that is wider by this at each end.
const VALUE_MARGIN: f32 = 0.02;
/// Each sweep is this much wider than the last.
const WIDENING: f32 = 1.5;
/// Ranks are kept as whole numbers of steps of this size.
const RANK_STEP: f32 = 1e-5;

pub struct Beam<G: Solitaire> {
    nodes: Vec<Node<G>>,
    /// By depth: the actions that are yet to be tried.
    untried: Vec<BinaryHeap<Untried>>,
    seen: HashSet<u64, FixedState>,
    /// The nodes that wait for their ratings.
    asked: Vec<u32>,
    /// The depth that the sweep takes next.
    depth: usize,
    width: f32,
    positions_left: u64,
    /// The node with the most progress.
    best: usize,
}

struct Node<G: Solitaire> {
    episode: Episode<G>,
    useful: ActionSet,
    /// The node before it, and the action from there; `None` for the root.
    origin: Option<(u32, u8)>,
}

/// Ordered by rank.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Untried {
    rank: i32,
    node: u32,
    action: u8,
}

impl<G: Solitaire> Beam<G> {
    pub fn new(episode: Episode<G>, budget: u64) -> Self {
        Self {
            nodes: vec![Node { episode, useful: useful_actions(&episode), origin: None }],
            untried: Vec::new(),
            seen: HashSet::from_iter([transposition_key(&episode)]),
            asked: vec![0],
            depth: 0,
            width: 1.0,
            positions_left: budget - 1,
            best: 0,
        }
    }

    /// The fingerprint of the position that is searched.
    pub fn root(&self) -> u64 {
        self.nodes[0].episode.game().fingerprint()
    }

    /// Adds the positions that need a rating; if there are none, the search has ended.
    pub fn ask(&mut self, positions: &mut Vec<Episode<G>>) -> bool {
        while self.asked.is_empty() && self.positions_left > 0 && !self.has_won() {
            if self.depth >= self.untried.len() {
                let Some(first) = self.untried.iter().position(|actions| !actions.is_empty()) else { break };
                (self.depth, self.width) = (first, self.width * WIDENING);
            }
            self.try_best_actions();
            self.depth += 1;
        }
        if self.has_won() {
            return false;
        }
        positions.extend(self.asked.iter().map(|&node| self.nodes[node as usize].episode));
        !self.asked.is_empty()
    }

    fn has_won(&self) -> bool {
        self.nodes[self.best].episode.outcome() == Outcome::Won
    }

    fn try_best_actions(&mut self) {
        let mut room = (self.width as u64).min(self.positions_left);
        while room > 0
            && let Some(Untried { rank, node: parent, action }) = self.untried[self.depth].pop()
        {
            let mut episode = self.nodes[parent as usize].episode;
            episode.advance(action.into());
            let is_best = episode.game().progress() > self.nodes[self.best].episode.game().progress()
                || episode.outcome() == Outcome::Won;
            if !self.seen.insert(transposition_key(&episode)) || (episode.is_over() && !is_best) {
                continue;
            }
            let (node, useful) = (self.nodes.len() as u32, useful_actions(&episode));
            self.nodes.push(Node { episode, useful, origin: Some((parent, action)) });
            self.best = if is_best { node as usize } else { self.best };
            match (useful.len(), useful.iter().next()) {
                (_, None) if self.has_won() => return,
                (_, None) => continue,
                // With no choice, no rating is needed.
                (1, Some(only)) => {
                    self.at_depth(self.depth + 1).push(Untried { rank, node, action: only as u8 })
                }
                _ => {
                    self.asked.push(node);
                    self.positions_left -= 1;
                }
            }
            room -= 1;
        }
    }

    fn at_depth(&mut self, depth: usize) -> &mut BinaryHeap<Untried> {
        self.untried.resize_with(self.untried.len().max(depth + 1), BinaryHeap::new);
        &mut self.untried[depth]
    }

    /// Takes the ratings of the positions that were asked for.
    pub fn hear(&mut self, ratings: &[Rating]) {
        for (node, rating) in std::mem::take(&mut self.asked).into_iter().zip(ratings) {
            let Node { episode, useful, .. } = &self.nodes[node as usize];
            let margin = VALUE_MARGIN;
            let worth = share_of_a_win(episode, rating.value).clamp(-0.9 * margin, 1.0 + 0.9 * margin);
            let log_odds = ((worth + margin) / (1.0 + margin - worth)).ln();
            let actions = rating.of_actions(episode, *useful);
            self.at_depth(self.depth).extend(actions.map(|(action, probability)| Untried {
                rank: ((log_odds + POLICY_WEIGHT * probability.ln()) / RANK_STEP) as i32,
                node,
                action: action as u8,
            }));
        }
    }

    /// The line to the most progress, each action with the fingerprint of its position; and whether it wins.
    pub fn best_line(&self) -> (VecDeque<(u64, Action)>, bool) {
        let (mut line, mut node) = (VecDeque::new(), &self.nodes[self.best]);
        while let Some((parent, action)) = node.origin {
            node = &self.nodes[parent as usize];
            line.push_front((node.episode.game().fingerprint(), action.into()));
        }
        (line, self.has_won())
    }
}
