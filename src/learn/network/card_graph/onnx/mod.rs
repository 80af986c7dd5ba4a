//! The card graph in ONNX. It starts from the raw `board` bytes, and every shape but the batch is fixed.

mod exchange;
mod facts;
mod indexing;
mod rows;

use self::exchange::Exchange;
use self::facts::Table;
use self::indexing::{columns, flipped, look_up, take};
use self::rows::Rows;
use super::{CARDS_OF_A_MOVE, CardGraph, POOLING};
use crate::learn::network::onnx::{DataType, Graph, Output, Value};

const RANKS: usize = 13;
const CARDS: usize = 52;

pub fn describe(network: &CardGraph, g: &Graph) -> Output {
    let (structure, table) = (&*network.structure, Table::new(g, &network.structure));
    let (rows, nodes, width) = (Rows::new(g, &table), table.nodes, network.sizes.width as i64);
    let exchange = Exchange::new(g, &table, &rows, structure, network.sizes.heads);

    let mut cards =
        g.embed(network.card_table.val(), &structure.card_layout, rows.select(table.card_facts()));
    cards = g.mul(cards, rows.is_card);
    let mut position =
        g.embed(network.position_table.val(), &structure.position_layout, table.position_facts());
    let by_node = g.cast(flipped(g, columns(g, rows.of_node, 0..nodes)), DataType::Int64);
    let pooling = g.floats(&[1, nodes], &vec![POOLING; nodes]);
    for round in &network.rounds {
        cards = exchange.apply(round, cards, position);
        let pooled = g.matmul(pooling, g.reshape(g.gather(cards, by_node, 0), &[nodes as i64, -1]));
        let hidden =
            g.relu(g.linear(&round.gather, g.concat(&[position, g.reshape(pooled, &[-1, width])], 1)));
        position = g.add(g.linear(&round.summarise, hidden), position);
    }

    let (scored, actions) = (g.needed(g.mask()), g.integer(structure.actions.len() as i64));
    let owners = g.apply("Div", &[scored, actions]);
    let (moved, onto) = (table.picked(|action| action.moved), table.picked(|action| action.onto));
    let of_copy = |copy: usize| {
        let row = |nodes: Value| g.reshape(take(g, rows.of_node, nodes), &[-1, 1]);
        let concerned = [moved[copy], table.beneath(moved[copy]), onto[copy]].map(row);
        look_up(g, cards, g.gather(g.concat(&concerned, 1), scored, 0))
    };
    let concerned = (1..structure.map.packs).fold(of_copy(0), |sum, copy| g.add(sum, of_copy(copy)));
    let concerned =
        g.linear(&network.move_cards, g.reshape(concerned, &[-1, CARDS_OF_A_MOVE as i64 * width]));
    let kinds = g.integers(structure.actions.iter().map(|action| action.kind.into()));
    let kinds = g.gather(kinds, g.sub(scored, g.mul(owners, actions)), 0);
    let kinds = g.gather(g.weights(network.kind_table.val()), kinds, 0);
    let context = g.gather(g.linear(&network.move_context, position), owners, 0);
    let logits = g.linear(&network.move_logit, g.relu(g.add(g.add(concerned, kinds), context)));
    Output {
        logits: g.spread(logits, 1, scored, g.mask()),
        values: g.linear(&network.value, g.relu(g.linear(&network.value_hidden, position))),
    }
}
