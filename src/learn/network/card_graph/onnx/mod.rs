//! The card graph in ONNX. It starts from the raw `board` bytes, and every shape but the batch is fixed.

mod exchange;
mod facts;
mod indexing;

use self::exchange::Exchange;
use self::facts::Table;
use self::indexing::{Rows, flipped};
use super::{CARDS_OF_A_MOVE, CardGraph, POOLING};
use crate::learn::network::onnx::{Graph, Output};

const RANKS: usize = 13;
const CARDS: usize = 52;

pub fn describe(network: &CardGraph, g: &Graph) -> Output {
    let (structure, table, rows) = (&*network.structure, Table::new(g, &network.structure), Rows::new(g));
    let (nodes, width) = (table.nodes, network.sizes.width as i64);
    let exchange = Exchange::new(g, &table, &rows, network.sizes.heads);

    let cards = g.embed(network.card_table.val(), &structure.card_layout, table.card_facts());
    let mut cards = g.reshape(cards, &[structure.map.packs as i64, CARDS as i64, -1, width]);
    let mut position =
        g.embed(network.position_table.val(), &structure.position_layout, table.position_facts());
    let pooling = g.floats(&[1, nodes], &vec![POOLING; nodes]);
    for round in &network.rounds {
        cards = exchange.apply(round, cards, position);
        let pooled = g.reshape(g.matmul(pooling, g.reshape(cards, &[nodes as i64, -1])), &[-1, width]);
        let hidden = g.relu(g.linear(&round.gather, g.concat(&[position, pooled], 1)));
        position = g.add(g.linear(&round.summarise, hidden), position);
    }

    // A row for each node and position, and then zeros for no node.
    let cards = g.apply("Pad", &[g.reshape(cards, &[nodes as i64, -1]), g.integers([0, 0, 1, 0])]);
    let cards = g.reshape(cards, &[-1, width]);
    let (moved, onto) = (table.picked(|action| action.moved), table.picked(|action| action.onto));
    let of_copy = |copy: usize| {
        let concerned = [moved[copy], table.beneath(moved[copy]), onto[copy]].map(|nodes| {
            g.apply("Unsqueeze", &[rows.of(flipped(g, nodes), 1, g.scalar(0.0)), g.integers([2])])
        });
        g.gather(cards, g.concat(&concerned, 2), 0)
    };
    // From here on, `[actions, batch, ..]`.
    let concerned = (1..structure.map.packs).fold(of_copy(0), |sum, copy| g.add(sum, of_copy(copy)));
    let concerned = g.reshape(concerned, &[0, 0, CARDS_OF_A_MOVE as i64 * width]);
    let kinds = g.reshape(g.integers(structure.actions.iter().map(|action| action.kind.into())), &[-1, 1]);
    let hidden = g.add(
        g.add(
            g.linear(&network.move_cards, concerned),
            g.gather(g.weights(network.kind_table.val()), kinds, 0),
        ),
        g.linear(&network.move_context, position),
    );
    Output {
        logits: g.transpose(g.linear(&network.move_logit, g.relu(hidden)), &[1, 0, 2]),
        values: g.linear(&network.value, g.relu(g.linear(&network.value_hidden, position))),
    }
}
