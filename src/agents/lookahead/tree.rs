//! The search among unseen cards: a tree over what the player knows, grown by PUCT.
//!
//! An action that turns up a card has a branch for each card that it has shown in an imagined order,
//! and is worth their mean. So no choice in the tree depends on a card that is unseen at that point.
//!
//! Between two such actions play is certain, and one way to a position is as good as another. The tree
//! keeps only the first, which also leaves it without cycles.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldhash::fast::FixedState;

use super::{Rating, discount, share_of_a_win, transposition_key, useful_actions};
use crate::env::Episode;
use crate::{Action, Solitaire};

/// The weight of exploration, in standard deviations of a node's returns.
const EXPLORATION: f32 = 4.0;
/// A trained policy is too sure of itself to guide a search, so its logits are divided by this.
const TEMPERATURE: f32 = 3.0;
/// The variance of the returns that is assumed at the root, before there are any.
const FIRST_VARIANCE: f32 = 0.01;
/// The share of the budget for a position that looks surely won or lost.
const LEAST_EFFORT: f32 = 0.05;

pub struct Tree<G: Solitaire> {
    /// The root's position, with its unseen cards in an imagined order.
    episode: Episode<G>,
    /// The edge that leads to the root.
    root: usize,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// By an edge that turns up cards and the fingerprint of a result: the edge that stands for that result.
    results: HashMap<(usize, u64), usize, FixedState>,
    /// The positions in the tree, each with the edge at which its stretch of certain play began.
    seen: HashSet<(usize, u64), FixedState>,
    /// The steps of the simulation that waits for a rating.
    path: Vec<Step>,
    /// The visits that the root should get if the game hangs in the balance.
    budget: u32,
    seed: u64,
}

struct Node {
    edges: Range<u32>,
    /// The policy's value.
    value: f32,
    /// The sum of the squared differences between the returns through here and what was expected.
    squared_errors: f32,
}

#[derive(Clone, Copy, Default)]
struct Edge {
    action: u8,
    next: Next,
    prior: f32,
    visits: u32,
    reward: f32,
    /// The expected return from taking it.
    worth: f32,
    /// Nothing is left to find out, so its worth is exact.
    is_settled: bool,
}

impl Edge {
    /// Other settled edges are dead ends, and worth taking only if there is nothing else.
    fn is_sure_gain(&self) -> bool {
        self.is_settled && self.worth > 0.0
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Untried,
    Node(u32),
    /// It turns up a card; see [`Tree::results`].
    Chance,
    /// The game ends.
    End,
    /// The position is elsewhere in the tree.
    Repeat,
}

struct Step {
    node: usize,
    edge: usize,
    /// The edge of the result if `edge` turns up a card, and else `edge` again.
    arrival: usize,
}

/// The imagined order that an edge's next visit takes. Several cards turned up together hardly ever recur,
/// so then the orders come round again, and their number grows only as the square root of the visits.
fn order_for(visits: u32, turned_up: u32) -> u32 {
    if turned_up == 1 { visits } else { visits % (visits.isqrt() + 1) }
}

impl<G: Solitaire> Tree<G> {
    pub fn new(episode: Episode<G>, budget: u32, seed: u64) -> Self {
        Self {
            episode,
            root: 0,
            nodes: Vec::new(),
            edges: vec![Edge::default()],
            results: HashMap::default(),
            seen: HashSet::from_iter([(0, transposition_key(&episode))]),
            path: Vec::new(),
            budget,
            seed,
        }
    }

    /// The fingerprint of the position that is searched.
    pub fn root(&self) -> u64 {
        self.episode.game().fingerprint()
    }

    /// Whether it has lost no position to a branch that play has left behind.
    pub fn is_whole(&self) -> bool {
        self.root == 0
    }

    /// The same tree from a later position, if its best line leads there without turning up a card.
    pub fn moved_to(mut self, episode: Episode<G>) -> Option<Self> {
        while self.root() != episode.game().fingerprint() {
            self.root = self.best_edge().filter(|&edge| self.edges[edge].next != Next::Chance)?;
            self.episode.advance(self.edges[self.root].action.into());
        }
        matches!(self.edges[self.root].next, Next::Node(_)).then_some(self)
    }

    fn edges_after(&self, edge: usize) -> Range<usize> {
        let Next::Node(node) = self.edges[edge].next else { return 0..0 };
        let Range { start, end } = self.nodes[node as usize].edges;
        start as usize..end as usize
    }

    /// The most visited edge from the root that is still open, unless a settled one is better.
    fn best_edge(&self) -> Option<usize> {
        let edges = || self.edges_after(self.root).map(|edge| (edge, &self.edges[edge]));
        let open = edges()
            .filter(|(_, edge)| !edge.is_settled)
            .max_by(|(_, a), (_, b)| a.visits.cmp(&b.visits).then(a.prior.total_cmp(&b.prior)));
        let candidates = edges().filter(|(_, edge)| edge.is_sure_gain()).chain(open);
        candidates.max_by(|(_, a), (_, b)| a.worth.total_cmp(&b.worth)).map(|(edge, _)| edge)
    }

    /// `None` if nothing can be gained any more.
    pub fn best_action(&self) -> Option<Action> {
        self.best_edge().map(|edge| self.edges[edge].action.into())
    }

    /// The visits that the root should get. They are spent where the outcome is most in doubt.
    fn wanted_visits(&self) -> f32 {
        let Next::Node(node) = self.edges[self.root].next else { return self.budget as f32 };
        let share = share_of_a_win(&self.episode, self.nodes[node as usize].value).clamp(0.0, 1.0);
        self.budget as f32 * (4.0 * share * (1.0 - share)).powi(2).max(LEAST_EFFORT)
    }

    /// Whether the rest of those visits could not change the most visited action.
    fn is_decided(&self) -> bool {
        let root = &self.edges[self.root];
        let open = self.edges[self.edges_after(self.root)].iter().filter(|edge| !edge.is_settled);
        let (most, second) = open
            .fold((0, 0), |(most, second), edge| (edge.visits.max(most), edge.visits.min(most).max(second)));
        root.is_settled || (most > 0 && (root.visits + most - second) as f32 >= self.wanted_visits())
    }

    /// Simulates until a position needs a rating, and adds that; if none does, the search has ended.
    pub fn ask(&mut self, positions: &mut Vec<Episode<G>>) -> bool {
        while !self.is_decided() {
            match self.descend() {
                Some(leaf) => {
                    positions.push(leaf);
                    return true;
                }
                None => self.back_up(),
            }
        }
        false
    }

    /// Follows the most promising edges to a new position, or to one whose worth is known.
    fn descend(&mut self) -> Option<Episode<G>> {
        let (mut episode, mut arrival, mut stretch, mut variance) =
            (self.episode, self.root, 0, FIRST_VARIANCE);
        self.path.clear();
        while let Edge { next: Next::Node(node), is_settled: false, visits, .. } = self.edges[arrival] {
            variance = (2.0 * variance + self.nodes[node as usize].squared_errors) / (2 + visits) as f32;
            let edge = self.most_promising(arrival, variance);
            let (action, before) = (self.edges[edge].action.into(), episode);
            let mut reward = episode.advance(action).reward;
            arrival = edge;
            let turned_up = before.game().unseen_cards().saturating_sub(episode.game().unseen_cards());
            if turned_up > 0 {
                // Every edge's n-th visit imagines the same order, so that luck favours none of them.
                episode = before;
                let seed = self.seed ^ u64::from(before.game().unseen_cards());
                episode.imagine_unseen(seed, order_for(self.edges[edge].visits, turned_up).into());
                reward = episode.advance(action).reward;
                arrival = self.result_of(edge, &episode);
                stretch = arrival;
            }
            self.path.push(Step { node: node as usize, edge, arrival });
            let arrived = &mut self.edges[arrival];
            if arrived.next == Next::Untried {
                (arrived.next, arrived.reward) =
                    match self.seen.insert((stretch, transposition_key(&episode))) {
                        false => (Next::Repeat, 0.0),
                        true if episode.is_over() => (Next::End, reward),
                        true => (Next::Untried, reward),
                    };
            }
        }
        (self.edges[arrival].next == Next::Untried).then_some(episode)
    }

    fn result_of(&mut self, edge: usize, episode: &Episode<G>) -> usize {
        self.edges[edge].next = Next::Chance;
        *self.results.entry((edge, episode.game().fingerprint())).or_insert_with(|| {
            self.edges.push(Edge::default());
            self.edges.len() - 1
        })
    }

    fn most_promising(&self, arrival: usize, variance: f32) -> usize {
        let Edge { visits, reward, worth, .. } = self.edges[arrival];
        let untried = (worth - reward) / self.discount();
        let bonus = EXPLORATION * (variance * visits as f32).sqrt();
        let score = |edge: &Edge| {
            (if edge.visits == 0 { untried } else { edge.worth })
                + bonus * edge.prior / (1 + edge.visits) as f32
        };
        let open = self.edges_after(arrival).filter(|&edge| !self.edges[edge].is_settled);
        let best = open.map(|edge| (score(&self.edges[edge]), edge)).max_by(|a, b| a.0.total_cmp(&b.0));
        best.expect("a node that is not settled has an open edge").1
    }

    /// Takes the rating of the position that was asked for.
    pub fn hear(&mut self, leaf: &Episode<G>, rating: &Rating) {
        let (first, arrival) = (self.edges.len(), self.path.last().map_or(self.root, |step| step.arrival));
        let edges = rating.of_actions(leaf, useful_actions(leaf)).map(|(action, probability)| Edge {
            action: action as u8,
            prior: probability.max(f32::MIN_POSITIVE).powf(1.0 / TEMPERATURE),
            worth: rating.value,
            ..Edge::default()
        });
        self.edges.extend(edges);
        let total: f32 = self.edges[first..].iter().map(|edge| edge.prior).sum();
        self.edges[first..].iter_mut().for_each(|edge| edge.prior /= total);
        self.edges[arrival].next = Next::Node(self.nodes.len() as u32);
        let edges = first as u32..self.edges.len() as u32;
        self.nodes.push(Node { edges, value: rating.value, squared_errors: 0.0 });
        self.back_up();
    }

    /// Works out the worths along the simulation's path again. It counts as a visit unless it only found a repeat.
    fn back_up(&mut self) {
        let is_visit = self.path.last().is_none_or(|step| self.edges[step.arrival].next != Next::Repeat);
        let mut later = None;
        while let Some(Step { node, edge, arrival }) = self.path.pop() {
            let (expected, before) = (self.edges[edge].worth, self.edges[arrival]);
            let after = self.update(arrival, is_visit);
            if edge != arrival {
                // The mean of its results by their visits, and of the position's own value as one more.
                let chance = &mut self.edges[edge];
                let change = after.visits as f32 * after.worth - before.visits as f32 * before.worth;
                let total = (1 + chance.visits) as f32 * chance.worth + change;
                chance.visits += u32::from(is_visit);
                chance.worth = total / (1 + chance.visits) as f32;
            }
            if is_visit {
                let sampled = later.map_or(after.worth, |later| after.reward + self.discount() * later);
                self.nodes[node].squared_errors += (sampled - expected).powi(2);
                later = Some(sampled);
            }
        }
        self.update(self.root, is_visit);
    }

    /// Gives an edge the worth of the node that it leads to: the mean of that node's own value and its open
    /// edges by their squared visits, or else that of a settled edge which is better.
    fn update(&mut self, edge: usize, is_visit: bool) -> Edge {
        let next = &self.edges[self.edges_after(edge)];
        let open = || next.iter().filter(|edge| !edge.is_settled);
        let settled = next.iter().filter(|edge| edge.is_sure_gain()).map(|edge| edge.worth).reduce(f32::max);
        let (value, is_settled) = match self.edges[edge].next {
            Next::Node(node) if open().next().is_some() => {
                let (sum, weights) =
                    open().fold((self.nodes[node as usize].value, 1.0), |(sum, weights), edge| {
                        let weight = (edge.visits as f32).powi(2);
                        (sum + weight * edge.worth, weights + weight)
                    });
                (settled.unwrap_or(f32::MIN).max(sum / weights), false)
            }
            _ => (settled.unwrap_or(0.0), true),
        };
        let (worth, edge) = (self.edges[edge].reward + self.discount() * value, &mut self.edges[edge]);
        *edge = Edge { visits: edge.visits + u32::from(is_visit), worth, is_settled, ..*edge };
        *edge
    }

    fn discount(&self) -> f32 {
        discount::<G>(self.episode.config())
    }
}
