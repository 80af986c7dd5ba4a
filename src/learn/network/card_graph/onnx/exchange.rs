//! The exchange between cards, as ONNX operators.
//!
//! Signals are `[copies, 52, batch, groups * lanes]`. Seen as a table with a row for each node, position
//! and group, they reach the order that a sweep needs in one `Gather`, and leave it in another.

use burn::nn::Linear;
use burn::tensor::{Device, Int, Tensor};

use super::super::Round;
use super::super::exchange::{
    FROM_COPIES, FROM_HIGHER, FROM_LOWER, FROM_OVER, FROM_UNDER, LANES, MESSAGES, OWN, RESTING_GATES,
    SIGNALS, STACK_GATE, SUIT_GATE,
};
use super::facts::Table;
use super::indexing::{Rows, choose, clip, columns, flipped, list, look_up, take};
use super::{CARDS, RANKS};
use crate::learn::network::onnx::{Graph, Value};

/// The signals that stay with a card or travel along its stack, and those that travel along its suit.
/// In both, the first two run in opposite directions, and the last is their gate.
const STACK_SIGNALS: [usize; 4] = [FROM_UNDER, FROM_OVER, OWN, STACK_GATE];
const SUIT_SIGNALS: [usize; 4] = [FROM_LOWER, FROM_HIGHER, FROM_COPIES, SUIT_GATE];
const GROUPS: usize = 4;
const DIRECTIONS: usize = 2;
const UNMOVED: usize = 2;
const GATE: usize = 3;
/// The slots are swept in this many blocks side by side, which takes far fewer operators than one by one.
const BLOCKS: usize = RANKS;

/// Rows of a table of signals, in the order of a sweep: by step, then by chain.
struct Route {
    messages: Value,
    gates: Value,
}

/// What all rounds have in common.
pub struct Exchange<'a> {
    graph: &'a Graph,
    heads: usize,
    /// The slots in a block.
    block: usize,
    /// `[copies, 52, batch, 1]`.
    is_seen: Value,
    own: Value,
    stack: Route,
    /// In the order of `stack`: 1 for a card that hears from the one before it.
    is_linked: Value,
    /// `[copies, 52, batch, directions]`: the row of the sweep's results that each card receives.
    from_stack: Value,
    /// For each copy: its route along the suits, and its messages to the other copies.
    suits: Vec<(Route, Value)>,
    /// `[52, batch, 3]`.
    from_suit: Value,
}

impl<'a> Exchange<'a> {
    pub fn new(graph: &'a Graph, table: &Table, rows: &Rows, heads: usize) -> Self {
        let (g, nodes) = (graph, table.nodes);
        let block = nodes / BLOCKS;
        let by_copy =
            |rows, last: usize| g.reshape(rows, &[(nodes / CARDS) as i64, CARDS as i64, -1, last as i64]);
        let constants = |entries: Vec<usize>| g.reshape(list(g, entries), &[-1, 1]);

        // The stack's sweep goes by step, block and direction. One direction takes the slots backwards.
        let turns = (0..block).flat_map(|step| (0..BLOCKS).map(move |index| index * block + step));
        let slots = turns.flat_map(|turn| [turn, nodes - 1 - turn]);
        let node = columns(g, table.node, slots);
        let direction = list(g, (0..DIRECTIONS * nodes).map(|index| index % DIRECTIONS));
        let links = g.concat(&[table.is_on_another, table.is_under_another], 1);
        let is_linked = take(g, links, g.add(node, g.mul(direction, g.scalar(nodes as f32))));
        let (node, direction) = (flipped(g, node), g.reshape(direction, &[-1, 1]));
        let stack = Route {
            messages: rows.of(node, GROUPS, direction),
            gates: rows.of(node, GROUPS, g.scalar(GATE as f32)),
        };
        // A card receives what the one before it sent on, or else the zeros that follow the results.
        let senders =
            [(table.is_on_another, false), (table.is_under_another, true)].map(|(is_linked, is_back)| {
                let row = |slot: usize| {
                    let turn = if is_back { nodes - 1 - slot } else { slot }.saturating_sub(1);
                    (turn % block * BLOCKS + turn / block) * DIRECTIONS + usize::from(is_back)
                };
                let sender = look_up(g, list(g, (0..nodes).map(row)), table.slot);
                let sender = choose(g, is_linked, sender, g.scalar((DIRECTIONS * nodes) as f32));
                by_copy(rows.of(flipped(g, sender), 1, g.scalar(0.0)), 1)
            });

        // The suits' sweep goes by step, direction and suit.
        let card =
            |step: usize, direction: usize, suit: usize| suit * RANKS + [step, RANKS - 1 - step][direction];
        let turns =
            (0..RANKS).flat_map(|step| (0..DIRECTIONS * 4).map(move |chain| (step, chain / 4, chain % 4)));
        let direction = constants(turns.clone().map(|(_, direction, _)| direction).collect());
        let suits = (0..nodes).step_by(CARDS).map(|first| {
            let node = constants(
                turns.clone().map(|(step, direction, suit)| first + card(step, direction, suit)).collect(),
            );
            let route = Route {
                messages: rows.of(node, GROUPS, direction),
                gates: rows.of(node, GROUPS, g.scalar(GATE as f32)),
            };
            (route, rows.of(constants((first..first + CARDS).collect()), GROUPS, g.scalar(UNMOVED as f32)))
        });
        // The sums over the copies follow the sweep's results.
        let from_suit = [0, 1, UNMOVED].map(|group| {
            let row = |card: usize| match group {
                UNMOVED => DIRECTIONS * CARDS + card,
                _ => {
                    ([card % RANKS, RANKS - 1 - card % RANKS][group] * DIRECTIONS + group) * 4 + card / RANKS
                }
            };
            g.reshape(
                rows.of(constants((0..CARDS).map(row).collect()), 1, g.scalar(0.0)),
                &[CARDS as i64, -1, 1],
            )
        });

        let own = rows.of(constants((0..nodes).collect()), GROUPS, g.scalar(UNMOVED as f32));
        Self {
            graph,
            heads,
            block,
            is_seen: by_copy(flipped(g, table.is_seen), 1),
            own: by_copy(own, 1),
            stack,
            is_linked: g.reshape(flipped(g, is_linked), &[(DIRECTIONS * nodes) as i64, -1, 1]),
            from_stack: g.concat(&senders, 3),
            suits: suits.collect(),
            from_suit: g.concat(&from_suit, 2),
        }
    }

    /// The cards' vectors after a round. Those of unseen cards are zeros.
    pub fn apply(&self, round: &Round, cards: Value, position: Value) -> Value {
        let (g, lanes) = (self.graph, self.heads * LANES);
        let signals = |groups: &[usize]| {
            let columns = self.lanes_of(groups, SIGNALS);
            let part = |layer: &Linear| g.weights(layer.weight.val().select(1, columns.clone()));
            let bias = round.shift.bias.as_ref().map(|bias| g.weights(bias.val().select(0, columns.clone())));
            let shift =
                bias.into_iter().fold(g.matmul(position, part(&round.shift)), |sum, bias| g.add(sum, bias));
            g.add(g.matmul(cards, part(&round.send)), shift)
        };
        let table = |signals| g.reshape(signals, &[-1, lanes as i64]);
        let receive = |groups: &[usize], received| {
            let weights = round.receive.weight.val().select(0, self.lanes_of(groups, MESSAGES));
            g.matmul(g.reshape(received, &[0, 0, 0, (groups.len() * lanes) as i64]), g.weights(weights))
        };

        let sent = table(signals(&STACK_SIGNALS));
        let own = receive(&[OWN], g.relu(g.gather(sent, self.own, 0)));
        let from_stack = g.gather(table(self.along_stacks(sent)), self.from_stack, 0);
        let from_stack = receive(&STACK_SIGNALS[..DIRECTIONS], from_stack);

        let sent = table(g.mul(signals(&SUIT_SIGNALS), self.is_seen));
        let from_suit = g.gather(table(self.along_suits(sent)), self.from_suit, 0);
        let from_suit = receive(&SUIT_SIGNALS[..GATE], g.apply("Unsqueeze", &[from_suit, g.integers([0])]));

        g.mul(g.add(g.add(g.add(own, cards), from_stack), from_suit), self.is_seen)
    }

    /// Where the lanes of some groups are in the network, which keeps `per_head` groups together.
    fn lanes_of(&self, groups: &[usize], per_head: usize) -> Tensor<1, Int> {
        let firsts = groups
            .iter()
            .flat_map(|group| (0..self.heads).map(move |head| (head * per_head + group) * LANES));
        let lanes: Vec<i32> = firsts.flat_map(|first| first..first + LANES).map(|lane| lane as i32).collect();
        Tensor::from_data(lanes.as_slice(), &Device::flex())
    }

    fn gate(&self, signal: Value) -> Value {
        let g = self.graph;
        let resting = g.floats(&[self.heads * LANES], &RESTING_GATES.repeat(self.heads));
        clip(g, g.add(signal, resting), 0.0, 1.0)
    }

    /// What each card sends on, in the order of the sweep, and then zeros.
    fn along_stacks(&self, signals: Value) -> Value {
        let g = self.graph;
        let messages = g.split(g.relu(g.gather(signals, self.stack.messages, 0)), self.block);
        let gates = g.mul(self.gate(g.gather(signals, self.stack.gates, 0)), self.is_linked);
        let gates = g.split(gates, self.block);
        // A whole block acts like one card, so a sweep over the blocks tells what enters each.
        let block_messages = sweep(g, messages[0], &messages[1..], &gates[1..])[self.block - 1];
        let block_gates = gates[1..].iter().fold(gates[0], |product, &gate| g.mul(product, gate));
        let entering = received(g, &g.split(block_messages, BLOCKS), &g.split(block_gates, BLOCKS));
        let mut sent = sweep(g, g.concat(&entering, 0), &messages, &gates).split_off(1);
        sent.push(entering[0]);
        g.concat(&sent, 0)
    }

    /// What each rank receives, in the order of the sweep, and then each card's sum over its copies.
    fn along_suits(&self, signals: Value) -> Value {
        let g = self.graph;
        let over_copies = |of_copy: &dyn Fn(&(Route, Value)) -> Value| {
            self.suits[1..].iter().fold(of_copy(&self.suits[0]), |sum, copy| g.add(sum, of_copy(copy)))
        };
        let messages = over_copies(&|(route, _)| g.relu(g.gather(signals, route.messages, 0)));
        let gates = self.gate(over_copies(&|(route, _)| g.gather(signals, route.gates, 0)));
        let mut rows = received(g, &g.split(messages, RANKS), &g.split(gates, RANKS));
        rows.push(over_copies(&|&(_, to_copies)| g.relu(g.gather(signals, to_copies, 0))));
        g.concat(&rows, 0)
    }
}

/// `first`, and then what each step sends on: its message plus its gate times what it received.
fn sweep(g: &Graph, first: Value, messages: &[Value], gates: &[Value]) -> Vec<Value> {
    let mut sent = vec![first];
    for (&message, &gate) in messages.iter().zip(gates) {
        sent.push(g.add(g.mul(gate, sent[sent.len() - 1]), message));
    }
    sent
}

/// What each step of a chain receives.
fn received(g: &Graph, messages: &[Value], gates: &[Value]) -> Vec<Value> {
    let last = messages.len() - 1;
    [vec![g.mul(messages[0], g.scalar(0.0))], sweep(g, messages[0], &messages[1..last], &gates[1..last])]
        .concat()
}
