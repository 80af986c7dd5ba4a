//! The move scorer as an ONNX graph. Like the network, it computes only the legal moves.

use burn::tensor::Tensor;

use super::MoveScorer;
use crate::learn::network::TableLayout;
use crate::learn::network::onnx::{DataType, Graph, Output, Value};

pub fn describe(network: &MoveScorer, graph: &mut Graph) -> Output {
    let (spec, [position_layout, move_layout]) = (graph.spec(), &*network.layouts);
    let (observation, mask) = (graph.observation(), graph.mask());

    // A row of (position, action) for each legal move.
    let mask = graph.cast(mask, DataType::Float);
    let legal = graph.apply("NonZero", &[mask]);
    let legal = graph.apply("Transpose", &[legal]);
    let (owners, actions) = (graph.slice(legal, 1, 0..1), graph.slice(legal, 1, 1..2));
    let move_bytes = if spec.per_move.is_empty() {
        actions
    } else {
        let first_bytes =
            graph.integers((0..spec.move_len()).map(|row| (spec.position_len() + row * spec.actions) as i64));
        let row_length = graph.integers([spec.size() as i64]);
        let row_starts = graph.apply("Mul", &[owners, row_length]);
        let columns = graph.apply("Add", &[row_starts, actions]);
        let places = graph.apply("Add", &[columns, first_bytes]);
        let bytes = graph.reshape(observation, &[-1]);
        graph.apply("Gather", &[bytes, places])
    };
    let position_bytes = graph.slice(observation, 1, 0..spec.position_len());

    let positions = embed(graph, network.position_table.val(), position_layout, position_bytes);
    let moves = embed(graph, network.move_table.val(), move_layout, move_bytes);
    let contexts = graph.apply("GatherND", &[positions, owners]);
    let moves = graph.apply("Add", &[moves, contexts]);
    let moves = graph.relu(moves);

    let hidden = graph.linear(&network.move_hidden, moves);
    let hidden = graph.relu(hidden);
    let scores = graph.linear(&network.move_logit, hidden);
    let logits = spread(graph, scores, legal, mask, 1);

    let by_action = spread(graph, moves, legal, mask, network.sizes.width);
    let pooled = graph.sum(by_action, 1);
    let positions = graph.relu(positions);
    let parts =
        [graph.linear(&network.position_hidden, positions), graph.linear(&network.pooled_hidden, pooled)];
    let summary = graph.apply("Add", &parts);
    let summary = graph.relu(summary);
    Output { logits, values: graph.linear(&network.value, summary) }
}

/// For each row of bytes, the sum of their embeddings.
fn embed(graph: &mut Graph, table: Tensor<2>, layout: &TableLayout, bytes: Value) -> Value {
    let table = graph.weights(table);
    let highs = graph.integers(layout.highs().iter().map(|&high| high.into()));
    let first_rows = graph.integers(layout.first_rows().iter().map(|&row| row.into()));
    let values = graph.cast(bytes, DataType::Int64);
    let values = graph.apply("Min", &[values, highs]);
    let rows = graph.apply("Add", &[values, first_rows]);
    let embeddings = graph.apply("Gather", &[table, rows]);
    graph.sum(embeddings, 1)
}

/// Puts the legal moves' rows of `width` into `[batch, actions, width]`, which is 0 elsewhere.
fn spread(graph: &mut Graph, rows: Value, legal: Value, mask: Value, width: usize) -> Value {
    let parts = [graph.apply("Shape", &[mask]), graph.integers([width as i64])];
    let (zero, shape) = (graph.floats(&[], &[0.0]), graph.concat(&parts, 0));
    let zeros = graph.apply("Expand", &[zero, shape]);
    graph.apply("ScatterND", &[zeros, legal, rows])
}
