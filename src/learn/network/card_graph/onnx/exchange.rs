//! The exchange between cards, as ONNX operators.
//!
//! Signals are a table with a row for each card and group. They reach the order that a sweep needs in one
//! `Gather`. Those of the blank row are zeros.

use std::ops::Range;

use burn::nn::Linear;
use burn::tensor::{Device, Int, Tensor};

use super::super::Round;
use super::super::exchange::{
    FROM_COPIES, FROM_HIGHER, FROM_LOWER, FROM_OVER, FROM_UNDER, LANES, MESSAGES, OWN, RESTING_GATES,
    SIGNALS, STACK_GATE, SUIT_GATE,
};
use super::super::facts::Structure;
use super::facts::{Table, for_each_position};
use super::indexing::{Selection, clip, columns, flipped, list, look_up, strided};
use super::rows::Rows;
use super::{CARDS, RANKS};
use crate::learn::network::onnx::{DataType, Graph, Value};

const DIRECTIONS: usize = 2;

/// Rows of the table of signals.
struct Route {
    messages: Value,
    gates: Value,
}

/// What all rounds have in common.
pub struct Exchange<'a> {
    graph: &'a Graph,
    rows: &'a Rows<'a>,
    heads: usize,
    own: Value,
    /// By row: one more than each row's position, or 0 for the blank row.
    shift_rows: Value,
    /// A *listener* is a card with a direction in its stack from which it hears a neighbour. By listener:
    /// that neighbour's signals,
    stack: Route,
    /// and the listener that lies 1, 2, 4 and so on cards that way, or else the blank one.
    links: Vec<Value>,
    /// By row and direction: its listener.
    from_stack: Value,
    /// For each copy: its route along the suits, by step, direction, suit and position; and its messages to
    /// the other copies.
    suits: Vec<(Route, Value)>,
    /// `[rows, 3]`: the rows of the suits' results that each card receives.
    from_suit: Value,
}

impl<'a> Exchange<'a> {
    pub fn new(graph: &'a Graph, table: &Table, rows: &'a Rows, structure: &Structure, heads: usize) -> Self {
        let g = graph;
        let signal = |rows, groups: &[usize]| {
            strided(g, rows, g.integer(SIGNALS as i64), g.integers(groups.iter().map(|&group| group as i64)))
        };

        let neighbours = [(table.is_on_another, -1.0), (table.is_under_another, 1.0)]
            .map(|(is_linked, step)| g.mul(g.add(rows.numbers, g.scalar(step)), rows.column(is_linked)));
        let (neighbours, flat) = (g.concat(&neighbours, 1), |matrix| g.reshape(matrix, &[-1]));
        let hears = g.min(neighbours, g.scalar(1.0));
        let listeners = Selection::new(g, hears);
        let from_stack = flat(g.cast(listeners.numbers_at(g, listeners.indices, hears), DataType::Int64));
        let of_listeners = |by_row_and_direction| g.gather(flat(by_row_and_direction), listeners.indices, 0);
        let stack = Route {
            messages: of_listeners(signal(neighbours, &[FROM_UNDER, FROM_OVER])),
            gates: of_listeners(signal(neighbours, &[STACK_GATE])),
        };
        let next = of_listeners(strided(g, neighbours, g.integer(DIRECTIONS as i64), g.integers([0, 1])));
        let longest = structure.rooms.iter().copied().max().unwrap_or(1);
        let mut links = vec![g.gather(from_stack, next, 0)];
        while 1 << links.len() < longest - 1 {
            links.push(g.gather(links[links.len() - 1], links[links.len() - 1], 0));
        }

        let card =
            |step: usize, direction: usize, suit: usize| suit * RANKS + [step, RANKS - 1 - step][direction];
        let turns =
            (0..RANKS).flat_map(|step| (0..DIRECTIONS * 4).map(move |chain| (step, chain / 4, chain % 4)));
        let groups: Vec<_> =
            turns.clone().map(|(_, direction, _)| [FROM_LOWER, FROM_HIGHER][direction]).collect();
        let suits = (0..table.nodes).step_by(CARDS).map(|first| {
            let nodes = turns.clone().map(|(step, direction, suit)| first + card(step, direction, suit));
            let (swept, copies) =
                (columns(g, rows.of_node, nodes), columns(g, rows.of_node, first..first + CARDS));
            let route = Route {
                messages: flipped(g, signal(swept, &groups)),
                gates: flipped(g, signal(swept, &[SUIT_GATE])),
            };
            (route, flipped(g, signal(copies, &[FROM_COPIES])))
        });
        // The sums over the copies follow the sweep's results.
        let results = (0..CARDS).flat_map(|card| {
            let (suit, rank) = (card / RANKS, card % RANKS);
            let swept = |step: usize, direction: usize| (step * DIRECTIONS + direction) * 4 + suit;
            [swept(rank, 0), swept(RANKS - 1 - rank, 1), DIRECTIONS * CARDS + card]
        });
        let card = rows.column(for_each_position(g, list(g, (0..table.nodes).map(|node| node % CARDS))));
        let results = look_up(g, g.reshape(list(g, results), &[CARDS as i64, -1]), flat(card));
        let from_suit = strided(g, results, g.length(g.observation()), g.reshape(rows.owners, &[-1, 1]));

        Self {
            graph,
            rows,
            heads,
            own: signal(rows.numbers, &[OWN]),
            shift_rows: g.mul(g.add(rows.owners, g.integer(1)), flat(g.cast(rows.is_card, DataType::Int64))),
            stack,
            links,
            from_stack,
            suits: suits.collect(),
            from_suit,
        }
    }

    /// The cards' vectors after a round. The blank row's is zeros, before and after.
    pub fn apply(&self, round: &Round, cards: Value, position: Value) -> Value {
        let (g, lanes) = (self.graph, self.heads * LANES);
        let columns = self.lanes_of(0..SIGNALS, SIGNALS);
        let weights = |layer: &Linear| g.weights(layer.weight.val().select(1, columns.clone()));
        let bias = round.shift.bias.as_ref().map(|bias| g.weights(bias.val().select(0, columns.clone())));
        let shifts =
            bias.into_iter().fold(g.matmul(position, weights(&round.shift)), |sum, bias| g.add(sum, bias));
        let shifts = g.concat(&[g.floats(&[1, SIGNALS * lanes], &vec![0.0; SIGNALS * lanes]), shifts], 0);
        let signals = g.add(g.matmul(cards, weights(&round.send)), g.gather(shifts, self.shift_rows, 0));
        let signals = g.reshape(signals, &[-1, lanes as i64]);

        let from_suit =
            g.gather(g.reshape(self.along_suits(signals), &[-1, lanes as i64]), self.from_suit, 0);
        let received = [
            (OWN..FROM_UNDER, g.relu(g.gather(signals, self.own, 0))),
            (FROM_UNDER..FROM_LOWER, g.gather(self.along_stacks(signals), self.from_stack, 0)),
            (FROM_LOWER..MESSAGES, from_suit),
        ];
        let changes = received.map(|(groups, received)| {
            let received = g.reshape(received, &[-1, (groups.len() * lanes) as i64]);
            g.matmul(
                received,
                g.weights(round.receive.weight.val().select(0, self.lanes_of(groups, MESSAGES))),
            )
        });
        g.mul(changes.into_iter().fold(cards, |sum, change| g.add(change, sum)), self.rows.is_card)
    }

    /// Where the lanes of some groups are in the network, which keeps `per_head` groups together.
    fn lanes_of(&self, groups: Range<usize>, per_head: usize) -> Tensor<1, Int> {
        let firsts =
            groups.flat_map(|group| (0..self.heads).map(move |head| (head * per_head + group) * LANES));
        let lanes: Vec<i32> = firsts.flat_map(|first| first..first + LANES).map(|lane| lane as i32).collect();
        Tensor::from_data(lanes.as_slice(), &Device::flex())
    }

    fn gate(&self, signal: Value) -> Value {
        let g = self.graph;
        let resting = g.floats(&[self.heads * LANES], &RESTING_GATES.repeat(self.heads));
        clip(g, g.add(signal, resting), 0.0, 1.0)
    }

    /// What reaches each listener. Each pass doubles the reach.
    fn along_stacks(&self, signals: Value) -> Value {
        let g = self.graph;
        let mut received = g.relu(g.gather(signals, self.stack.messages, 0));
        let mut gates = self.gate(g.gather(signals, self.stack.gates, 0));
        for (pass, &links) in self.links.iter().enumerate() {
            received = g.add(g.mul(g.gather(received, links, 0), gates), received);
            if pass + 1 < self.links.len() {
                gates = g.mul(g.gather(gates, links, 0), gates);
            }
        }
        received
    }

    /// What each rank receives, in the order of the sweep, and then each card's sum over its copies.
    fn along_suits(&self, signals: Value) -> Value {
        let g = self.graph;
        let over_copies = |of_copy: &dyn Fn(&(Route, Value)) -> Value| {
            self.suits[1..].iter().fold(of_copy(&self.suits[0]), |sum, copy| g.add(sum, of_copy(copy)))
        };
        let messages =
            g.split(over_copies(&|(route, _)| g.relu(g.gather(signals, route.messages, 0))), RANKS);
        let gates = g.split(self.gate(over_copies(&|(route, _)| g.gather(signals, route.gates, 0))), RANKS);
        // Each rank sends on its message plus its gate times what it received.
        let mut received = vec![g.mul(messages[0], g.scalar(0.0)), messages[0]];
        for rank in 1..RANKS - 1 {
            received.push(g.add(g.mul(gates[rank], received[rank]), messages[rank]));
        }
        received.push(over_copies(&|&(_, to_copies)| g.relu(g.gather(signals, to_copies, 0))));
        g.concat(&received, 0)
    }
}
