//! The move scorer as an ONNX graph.

use super::MoveScorer;
use crate::learn::network::onnx::{DataType, Graph, Output};

pub fn describe(network: &MoveScorer, graph: &Graph) -> Output {
    let (spec, [position_layout, move_layout]) = (graph.spec(), &network.layouts);
    let (actions, hidden) = (spec.actions as i64, network.sizes.hidden as i64);
    let scored = graph.needed(graph.mask());
    let owners = graph.apply("Div", &[scored, graph.integer(actions)]);
    let move_bytes = if spec.per_move.is_empty() {
        let action = graph.sub(scored, graph.mul(owners, graph.integer(actions)));
        graph.reshape(graph.cast(action, DataType::Float), &[-1, 1])
    } else {
        let (bytes, length) =
            (graph.slice(graph.observation(), 1, spec.position_len()..spec.size()), spec.move_len() as i64);
        let by_action = graph.transpose(graph.reshape(bytes, &[-1, length, actions]), &[0, 2, 1]);
        graph.gather(graph.reshape(by_action, &[-1, length]), scored, 0)
    };
    let position_bytes = graph.slice(graph.observation(), 1, 0..spec.position_len());

    let positions = graph.embed(network.position_table.val(), position_layout, position_bytes);
    let moves = graph.embed(network.move_table.val(), move_layout, move_bytes);
    let moves = graph.relu(graph.add(moves, graph.gather(positions, owners, 0)));
    let scores = graph.linear(&network.move_logit, graph.relu(graph.linear(&network.move_hidden, moves)));

    let spread = |rows, width| graph.spread(rows, width, scored, graph.mask());
    // This layer has no bias, so it can come before the sum over the legal moves.
    let pooled = spread(graph.linear(&network.pooled_hidden, moves), network.sizes.hidden);
    let pooled = graph.matmul(
        graph.reshape(graph.mask(), &[-1, 1, actions]),
        graph.reshape(pooled, &[-1, actions, hidden]),
    );
    let summary = graph.add(
        graph.linear(&network.position_hidden, graph.relu(positions)),
        graph.reshape(pooled, &[-1, hidden]),
    );
    Output { logits: spread(scores, 1), values: graph.linear(&network.value, graph.relu(summary)) }
}
