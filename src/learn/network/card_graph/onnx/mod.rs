//! The card graph in ONNX. It starts from the raw `board` bytes, and every shape but the batch is fixed.

mod facts;

use self::facts::{Table, flipped};
use super::exchange::{
    FROM_COPIES, FROM_HIGHER, FROM_LOWER, FROM_OVER, FROM_UNDER, LANES, OWN, RESTING_GATES, SIGNALS,
    STACK_GATE, SUIT_GATE,
};
use super::{CardGraph, POOLING};
use crate::learn::network::onnx::{Graph, Output, Value};

pub fn describe(network: &CardGraph, g: &Graph) -> Output {
    let (structure, table) = (&*network.structure, Table::new(g, &network.structure));
    let mut cards = g.embed(network.card_table.val(), &structure.card_layout, table.card_facts());
    let mut position =
        g.embed(network.position_table.val(), &structure.position_layout, table.position_facts());
    let pooling = flipped(g, g.mul(table.is_seen, g.scalar(POOLING)));
    for round in &network.rounds {
        let signals = g.add(g.linear(&round.send, cards), g.linear(&round.shift, position));
        cards = g.add(g.linear(&round.receive, received(network, g, &table, signals)), cards);
        let hidden = g.relu(g.linear(&round.gather, g.concat(&[position, g.matmul(pooling, cards)], 2)));
        position = g.add(g.linear(&round.summarise, hidden), position);
    }

    let (moved, onto) = (table.picked(|action| action.moved), table.picked(|action| action.onto));
    let beneath =
        g.mul(Chain { length: table.nodes, is_rising: true }.shifted(g, cards, 1), table.is_on_another);
    let concerned = g.concat(&[g.matmul(moved, cards), g.matmul(moved, beneath), g.matmul(onto, cards)], 2);
    let kinds = g.apply(
        "Gather",
        &[
            g.weights(network.kind_table.val()),
            g.integers(structure.actions.iter().map(|action| action.kind.into())),
        ],
    );
    let hidden = g.add(
        g.add(g.linear(&network.move_cards, concerned), kinds),
        g.linear(&network.move_context, position),
    );
    Output {
        logits: g.linear(&network.move_logit, g.relu(hidden)),
        values: g.linear(&network.value, g.relu(g.linear(&network.value_hidden, position))),
    }
}

/// The counterpart of the exchange's sweeps.
fn received(network: &CardGraph, g: &Graph, table: &Table, signals: Value) -> Value {
    let (nodes, heads, lanes) =
        (table.nodes as i64, network.sizes.heads as i64, (network.sizes.heads * LANES) as i64);
    let signals = g.reshape(signals, &[-1, nodes, heads, SIGNALS as i64, LANES as i64]);
    let signal = |group: usize| g.reshape(g.slice(signals, 3, group..group + 1), &[-1, nodes, lanes]);
    let message = |group| g.relu(signal(group));
    let resting = g.floats(&[lanes as usize], &RESTING_GATES.repeat(network.sizes.heads));
    let gate = |signal| g.apply("Clip", &[g.add(signal, resting), g.scalar(0.0), g.scalar(1.0)]);

    // Nothing passes between a stack's bottom card and the row before it.
    let cut = |rows| g.mul(rows, table.is_on_another);
    let (stack_gate, reach) =
        (gate(signal(STACK_GATE)), network.structure.rooms.iter().copied().fold(0, usize::max));
    let [rising, falling] = [true, false].map(|is_rising| Chain { length: table.nodes, is_rising });
    let from_under =
        rising.scan(g, [message(FROM_UNDER), stack_gate].map(|rows| cut(rising.shifted(g, rows, 1))), reach);
    let from_over =
        falling.scan(g, [message(FROM_OVER), stack_gate].map(|rows| falling.shifted(g, cut(rows), 1)), reach);

    let copies = flipped(g, table.card);
    let by_rank = |rows| g.reshape(g.matmul(copies, rows), &[-1, 13, lanes]);
    let by_node = |ranks| g.matmul(table.card, g.reshape(ranks, &[-1, 52, lanes]));
    let suit_gate = gate(by_rank(signal(SUIT_GATE)));
    let along_suit = |group, is_rising| {
        let suit = Chain { length: 13, is_rising };
        by_node(suit.scan(g, [by_rank(message(group)), suit_gate].map(|ranks| suit.shifted(g, ranks, 1)), 13))
    };
    let groups = [
        message(OWN),
        from_under,
        from_over,
        along_suit(FROM_LOWER, true),
        along_suit(FROM_HIGHER, false),
        by_node(by_rank(message(FROM_COPIES))),
    ];
    let by_head = g.concat(&groups.map(|group| g.reshape(group, &[-1, nodes, heads, LANES as i64])), 3);
    g.reshape(by_head, &[-1, nodes, groups.len() as i64 * lanes])
}

/// The middle one of three axes, and a direction along it.
#[derive(Clone, Copy)]
struct Chain {
    length: usize,
    is_rising: bool,
}

impl Chain {
    /// Each row moved on by `steps`, with zeros coming in.
    fn shifted(self, g: &Graph, rows: Value, steps: usize) -> Value {
        let (kept, pads) = match self.is_rising {
            true => (0..self.length - steps, [0, steps as i64, 0, 0, 0, 0]),
            false => (steps..self.length, [0, 0, 0, 0, steps as i64, 0]),
        };
        g.apply("Pad", &[g.slice(rows, 1, kept), g.integers(pads)])
    }

    /// From the message and the gate of the row before each to all that reaches it, in chains of at most `reach` rows.
    fn scan(self, g: &Graph, [mut received, mut gates]: [Value; 2], reach: usize) -> Value {
        for steps in (0..).map(|pass| 1 << pass).take_while(|&steps| steps + 1 < reach) {
            received = g.add(received, g.mul(gates, self.shifted(g, received, steps)));
            gates = g.mul(gates, self.shifted(g, gates, steps));
        }
        received
    }
}
