//! The move scorer as an ONNX graph. Like the network, it computes only the legal moves.

use super::MoveScorer;
use crate::learn::network::onnx::{DataType, Graph, Output, Value};

pub fn describe(network: &MoveScorer, graph: &Graph) -> Output {
    let (spec, [position_layout, move_layout]) = (graph.spec(), &*network.layouts);
    let (observation, mask) = (graph.observation(), graph.cast(graph.mask(), DataType::Float));

    // A row of (position, action) for each legal move.
    let legal = graph.transpose(graph.apply("NonZero", &[mask]), &[1, 0]);
    let (owners, actions) = (graph.slice(legal, 1, 0..1), graph.slice(legal, 1, 1..2));
    let move_bytes = if spec.per_move.is_empty() {
        actions
    } else {
        let first_bytes =
            graph.integers((0..spec.move_len()).map(|row| (spec.position_len() + row * spec.actions) as i64));
        let columns = graph.add(graph.mul(owners, graph.integers([spec.size() as i64])), actions);
        graph.apply("Gather", &[graph.reshape(observation, &[-1]), graph.add(columns, first_bytes)])
    };
    let position_bytes = graph.slice(observation, 1, 0..spec.position_len());

    let positions = graph.embed(network.position_table.val(), position_layout, position_bytes);
    let moves = graph.embed(network.move_table.val(), move_layout, move_bytes);
    let moves = graph.relu(graph.add(moves, graph.apply("GatherND", &[positions, owners])));
    let scores = graph.linear(&network.move_logit, graph.relu(graph.linear(&network.move_hidden, moves)));

    let pooled = graph.sum(spread(graph, moves, legal, mask, network.sizes.width), 1);
    let summary = graph.add(
        graph.linear(&network.position_hidden, graph.relu(positions)),
        graph.linear(&network.pooled_hidden, pooled),
    );
    Output {
        logits: spread(graph, scores, legal, mask, 1),
        values: graph.linear(&network.value, graph.relu(summary)),
    }
}

/// Puts the legal moves' rows of `width` into `[batch, actions, width]`, which is 0 elsewhere.
fn spread(graph: &Graph, rows: Value, legal: Value, mask: Value, width: usize) -> Value {
    let shape = graph.concat(&[graph.apply("Shape", &[mask]), graph.integers([width as i64])], 0);
    graph.apply("ScatterND", &[graph.apply("Expand", &[graph.scalar(0.0), shape]), legal, rows])
}
