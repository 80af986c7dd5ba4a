//! The search among unseen cards: a tree over what the player knows, grown by PUCT.
//!
//! An action that turns up a card has a branch for each card that it has shown in an imagined order,
//! and is worth their mean. So no choice in the tree depends on a card that is unseen at that point.
//!
//! Between two such actions play is certain, and one way to a position is as good as another. The tree
//! keeps only the first, which also leaves it without cycles.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::fast::FixedState;

use super::{Rating, discount, knob, transposition_key};
use crate::env::Episode;
use crate::{Action, Random, Solitaire};

/// The weight of exploration, in standard deviations of a node's returns.
static EXPLORATION: LazyLock<f32> = LazyLock::new(|| knob("C", 3.0));
/// A trained policy is too sure of itself to guide a search, so its logits are divided by this.
static TEMPERATURE: LazyLock<f32> = LazyLock::new(|| knob("T", 4.0));
/// A node is worth the mean of its actions' values, each weighted by this power of its visits.
static SHARPNESS: LazyLock<f32> = LazyLock::new(|| knob("K", 1.0));
/// A position's own value counts as this many cards turned up by one of its actions.
static PRIOR_REVEALS: LazyLock<f32> = LazyLock::new(|| knob("R", 1.0));
/// The variance of the returns that is assumed at the root, before there are any.
const FIRST_VARIANCE: f32 = 0.01;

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
    /// The visits that the root should get.
    budget: u32,
    seed: u64,
}

struct Node {
    edges: Range<u32>,
    /// The policy's value.
    value: f32,
    /// The sum of the squared differences between the returns through here and what was expected.
    squared_surprise: f32,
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

#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Untried,
    Node(u32),
    /// It turns up a card; see [`Tree::results`].
    Chance,
    /// The game ends, or the position is elsewhere in the tree.
    Nothing,
}

struct Step {
    node: usize,
    edge: usize,
    /// The edge of the result if `edge` turns up a card, and else `edge` again.
    arrival: usize,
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
        // The position is the first of a stretch, or a new one that this tree has no need to know.
        let is_certain = self.episode.game().unseen_cards() == episode.game().unseen_cards();
        (is_certain && matches!(self.edges[self.root].next, Next::Node(_))).then_some(self)
    }

    fn edges_after(&self, edge: usize) -> Range<usize> {
        let Next::Node(node) = self.edges[edge].next else { return 0..0 };
        let Range { start, end } = self.nodes[node as usize].edges;
        start as usize..end as usize
    }

    /// The most visited edge from the root that is still open, unless a settled one is better.
    fn best_edge(&self) -> Option<usize> {
        let edges = |is_settled| {
            self.edges_after(self.root).filter(move |&edge| self.edges[edge].is_settled == is_settled)
        };
        let by_worth = |&a: &usize, &b: &usize| self.edges[a].worth.total_cmp(&self.edges[b].worth);
        let open = edges(false).max_by(|&a, &b| {
            let (a, b) = (&self.edges[a], &self.edges[b]);
            a.visits.cmp(&b.visits).then(a.prior.total_cmp(&b.prior))
        });
        edges(true).filter(|&edge| self.edges[edge].worth > 0.0).chain(open).max_by(by_worth)
    }

    /// `None` if nothing can be gained any more.
    pub fn best_action(&self) -> Option<Action> {
        self.best_edge().map(|edge| self.edges[edge].action.into())
    }

    /// Whether the rest of the budget could not change the most visited action.
    fn is_decided(&self) -> bool {
        let root = &self.edges[self.root];
        let open = self.edges[self.edges_after(self.root)].iter().filter(|edge| !edge.is_settled);
        let (most, second) = open
            .fold((0, 0), |(most, second), edge| (edge.visits.max(most), edge.visits.min(most).max(second)));
        root.is_settled || (most > 0 && root.visits + most - second >= self.budget)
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
            variance = (2.0 * variance + self.nodes[node as usize].squared_surprise) / (2 + visits) as f32;
            let edge = self.most_promising(arrival, variance);
            let (action, before) = (self.edges[edge].action.into(), episode);
            let mut reward = episode.advance(action).reward;
            arrival = edge;
            if episode.game().unseen_cards() < before.game().unseen_cards() {
                // Every edge's n-th visit imagines the same order, so that luck favours none of them.
                let world =
                    u64::from(before.game().unseen_cards()) << 32 | u64::from(self.edges[edge].visits);
                episode = before;
                episode.resample_unseen(&mut Random::stream(self.seed, world));
                reward = episode.advance(action).reward;
                arrival = self.result_of(edge, &episode);
                stretch = arrival;
            }
            self.path.push(Step { node: node as usize, edge, arrival });
            let arrived = &mut self.edges[arrival];
            if arrived.next == Next::Untried {
                let is_new = self.seen.insert((stretch, transposition_key(&episode)));
                arrived.reward = if is_new { reward } else { 0.0 };
                if !is_new || episode.is_over() {
                    (arrived.next, arrived.is_settled) = (Next::Nothing, true);
                }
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
        let untried = (worth - reward) / discount::<G>(self.episode.config());
        let bonus = *EXPLORATION * (variance * visits as f32).sqrt();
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
        let edges =
            leaf.legal_actions().iter().zip(&rating.probabilities).map(|(action, probability)| Edge {
                action: action as u8,
                prior: probability.powf(1.0 / *TEMPERATURE),
                worth: rating.value,
                ..Edge::default()
            });
        self.edges.extend(edges);
        let total: f32 = self.edges[first..].iter().map(|edge| edge.prior).sum();
        self.edges[first..].iter_mut().for_each(|edge| edge.prior /= total);
        self.edges[arrival].next = Next::Node(self.nodes.len() as u32);
        let edges = first as u32..self.edges.len() as u32;
        self.nodes.push(Node { edges, value: rating.value, squared_surprise: 0.0 });
        self.back_up();
    }

    /// Counts the simulation along its path, from the end.
    fn back_up(&mut self) {
        let (discount, mut path) = (discount::<G>(self.episode.config()), std::mem::take(&mut self.path));
        let mut sampled = None;
        for Step { node, edge, arrival } in path.drain(..).rev() {
            let Edge { visits, worth: earlier, reward, .. } = self.edges[arrival];
            let worth = self.revisit(arrival, discount);
            let expected = if self.edges[edge].visits == u32::from(edge == arrival) {
                self.nodes[node].value
            } else if edge == arrival {
                earlier
            } else {
                self.edges[edge].worth
            };
            let sample = *sampled.insert(sampled.map_or(worth, |later: f32| reward + discount * later));
            if self.edges[arrival].next != Next::Nothing || edge != arrival {
                self.nodes[node].squared_surprise += (sample - expected).powi(2);
            } else {
                sampled = None;
            }
            if edge != arrival {
                let change = (visits + 1) as f32 * worth - visits as f32 * earlier;
                let chance = &mut self.edges[edge];
                let weight = chance.visits as f32 + *PRIOR_REVEALS;
                chance.worth = (weight * chance.worth + change) / (weight + 1.0);
                chance.visits += 1;
            }
        }
        self.path = path;
        self.revisit(self.root, discount);
    }

    /// Counts a visit to an edge, and works its worth out again from the node that it leads to.
    fn revisit(&mut self, edge: usize, discount: f32) -> f32 {
        let own_value = match self.edges[edge].next {
            Next::Node(node) => self.nodes[node as usize].value,
            _ => 0.0,
        };
        let (mut settled, mut is_settled, mut sum, mut weights) = (0.0_f32, true, own_value, 1.0);
        for next in &self.edges[self.edges_after(edge)] {
            if next.is_settled {
                settled = settled.max(next.worth);
            } else {
                let weight =
                    if *SHARPNESS == 1.0 { next.visits as f32 } else { (next.visits as f32).powi(2) };
                (is_settled, sum, weights) = (false, sum + weight * next.worth, weights + weight);
            }
        }
        let value = if is_settled {
            settled
        } else if settled > 0.0 {
            settled.max(sum / weights)
        } else {
            sum / weights
        };
        let edge = &mut self.edges[edge];
        *edge = Edge { visits: edge.visits + 1, worth: edge.reward + discount * value, is_settled, ..*edge };
        edge.worth
    }
}
