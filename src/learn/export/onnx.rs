//! The built-in network as an ONNX graph. Like the network, it computes only the legal moves.
//!
//! Burn's own exporter cannot keep the batch dynamic through these operations.

use super::Model;
use super::onnx_format::{DataType, Graph};
use crate::learn::MoveScorer;
use crate::learn::network::{MASKED_LOGIT, TableLayout};

/// The ONNX file of a model whose weights fit a [`MoveScorer`].
pub fn encode(model: &Model) -> Vec<u8> {
    let spec = model.info.spec();
    let [position_layout, move_layout] = MoveScorer::layouts(&spec);
    let mut builder = Builder { graph: Graph::default(), model };
    for (name, weights) in &model.weights {
        builder.graph.floats(name, &weights.shape, &weights.values);
    }
    let observation = builder.graph.input("observation", DataType::Uint8, &[spec.size()]);
    let mask = builder.graph.input("action_mask", DataType::Int8, &[spec.actions]);

    // A row of (position, action) for each legal move.
    let mask = builder.cast(&mask, DataType::Float);
    let legal = builder.graph.apply("NonZero", &[&mask]);
    let legal = builder.graph.apply("Transpose", &[&legal]);
    let (owners, actions) = (builder.columns(&legal, 0, 1), builder.columns(&legal, 1, 2));
    let move_bytes = if spec.per_move.is_empty() {
        actions
    } else {
        let first_bytes = builder
            .graph
            .integers((0..spec.move_len()).map(|row| (spec.position_len() + row * spec.actions) as i64));
        let row_length = builder.graph.integers([spec.size() as i64]);
        let row_starts = builder.graph.apply("Mul", &[&owners, &row_length]);
        let columns = builder.graph.apply("Add", &[&row_starts, &actions]);
        let places = builder.graph.apply("Add", &[&columns, &first_bytes]);
        let bytes = builder.reshape(&observation, [-1]);
        builder.graph.apply("Gather", &[&bytes, &places])
    };
    let position_bytes = builder.columns(&observation, 0, spec.position_len());

    let positions = builder.embed("position_table", &position_layout, &position_bytes);
    let moves = builder.embed("move_table", &move_layout, &move_bytes);
    let contexts = builder.graph.apply("GatherND", &[&positions, &owners]);
    let moves = builder.relu_of_sum(&moves, &contexts);

    let hidden = builder.linear("move_hidden", &moves);
    let hidden = builder.graph.apply("Relu", &[&hidden]);
    let scores = builder.linear("move_logit", &hidden);
    let logits = builder.spread(&scores, &legal, &mask, 1, MASKED_LOGIT);
    let logits = builder.reshape(&logits, [-1, spec.actions as i64]);
    builder.graph.output("logits", &logits, &[spec.actions]);

    let by_action = builder.spread(&moves, &legal, &mask, model.weights["move_table"].shape[1], 0.0);
    let pooled = builder.sum_middle_axis(&by_action);
    let positions = builder.graph.apply("Relu", &[&positions]);
    let (of_position, of_moves) =
        (builder.linear("position_hidden", &positions), builder.linear("pooled_hidden", &pooled));
    let summary = builder.relu_of_sum(&of_position, &of_moves);
    let value = builder.linear("value", &summary);
    let value = builder.reshape(&value, [-1]);
    builder.graph.output("value", &value, &[]);

    builder.graph.into_model(MoveScorer::NAME, model.info.metadata())
}

struct Builder<'a> {
    graph: Graph,
    model: &'a Model,
}

impl Builder<'_> {
    fn cast(&mut self, value: &str, to: DataType) -> String {
        self.graph.apply_with("Cast", &[value], &[("to", to as i64)])
    }

    fn reshape<const RANK: usize>(&mut self, value: &str, shape: [i64; RANK]) -> String {
        let shape = self.graph.integers(shape);
        self.graph.apply("Reshape", &[value, &shape])
    }

    fn columns(&mut self, matrix: &str, from: usize, to: usize) -> String {
        let [starts, ends, axes] = [from, to, 1].map(|bound| self.graph.integers([bound as i64]));
        self.graph.apply("Slice", &[matrix, &starts, &ends, &axes])
    }

    fn sum_middle_axis(&mut self, value: &str) -> String {
        let axes = self.graph.integers([1]);
        self.graph.apply_with("ReduceSum", &[value, &axes], &[("keepdims", 0)])
    }

    fn relu_of_sum(&mut self, first: &str, second: &str) -> String {
        let sum = self.graph.apply("Add", &[first, second]);
        self.graph.apply("Relu", &[&sum])
    }

    /// For each row of bytes, the sum of their embeddings.
    fn embed(&mut self, table: &str, layout: &TableLayout, bytes: &str) -> String {
        let highs = self.graph.integers(layout.highs().iter().map(|&high| high.into()));
        let first_rows = self.graph.integers(layout.first_rows().iter().map(|&row| row.into()));
        let values = self.cast(bytes, DataType::Int64);
        let values = self.graph.apply("Min", &[&values, &highs]);
        let rows = self.graph.apply("Add", &[&values, &first_rows]);
        let embeddings = self.graph.apply("Gather", &[table, &rows]);
        self.sum_middle_axis(&embeddings)
    }

    fn linear(&mut self, layer: &str, input: &str) -> String {
        let (product, bias) =
            (self.graph.apply("MatMul", &[input, &format!("{layer}.weight")]), format!("{layer}.bias"));
        if self.model.weights.contains_key(&bias) {
            self.graph.apply("Add", &[&product, &bias])
        } else {
            product
        }
    }

    /// Puts the legal moves' rows of `width` into `[batch, actions, width]`, which is `filler` elsewhere.
    fn spread(&mut self, rows: &str, legal: &str, mask: &str, width: usize, filler: f32) -> String {
        let (mask_shape, width) = (self.graph.apply("Shape", &[mask]), self.graph.integers([width as i64]));
        let shape = self.graph.apply_with("Concat", &[&mask_shape, &width], &[("axis", 0)]);
        let filler = self.graph.floats(&format!("filler_of_{rows}"), &[], &[filler]);
        let filled = self.graph.apply("Expand", &[&filler, &shape]);
        self.graph.apply("ScatterND", &[&filled, legal, rows])
    }
}
