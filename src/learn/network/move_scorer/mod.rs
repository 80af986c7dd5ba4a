//! The network for hand-made features, which scores every legal move with the same weights.

mod layers;
mod onnx;

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::nn::{Initializer, Linear};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::onnx::{Graph, Output as OnnxOutput};
use super::ops::{dense, with_bias};
use super::{Batch, Network, Output, TableLayout, check_size, layer, sum_rows};
use crate::encoding::Field;
use crate::{ObservationSpec, Result};

/// The most units in a layer.
const MAX_UNITS: usize = 2048;

/// The sizes of a [`MoveScorer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MoveScorerSizes {
    /// The length of the embeddings.
    pub width: usize,
    /// The units of the hidden layers.
    pub hidden: usize,
}

impl Default for MoveScorerSizes {
    fn default() -> Self {
        Self { width: 64, hidden: 32 }
    }
}

/// Embeds each byte of the observation, and sums the embeddings for the position and for each move.
///
/// A logit depends on its own move and the position, so masking one move changes no other's. The
/// value depends on the position and all the moves. `onnx.rs` writes the same graph.
#[derive(Module, Debug)]
pub struct MoveScorer {
    position_table: Param<Tensor<2>>,
    move_table: Param<Tensor<2>>,
    move_hidden: Linear,
    move_logit: Linear,
    position_hidden: Linear,
    pooled_hidden: Linear,
    value: Linear,
    #[module(skip)]
    layouts: [Arc<TableLayout>; 2],
    #[module(skip)]
    sizes: MoveScorerSizes,
}

impl MoveScorer {
    /// The name of this architecture in model files.
    pub const NAME: &str = "move-scorer";

    /// An untrained network for an encoding.
    pub fn new(spec: &ObservationSpec, sizes: MoveScorerSizes, device: &Device) -> Result<Self> {
        let MoveScorerSizes { width, hidden } = sizes;
        check_size("width", width, MAX_UNITS)?;
        check_size("hidden", hidden, MAX_UNITS)?;
        let layouts = Self::layouts(spec);
        let normal = |std: f64| Initializer::Normal { mean: 0.0, std };
        let table = |layout: &TableLayout| {
            normal(0.3 / (layout.highs().len() as f64).sqrt()).init([layout.rows(), width], device)
        };
        Ok(Self {
            position_table: table(&layouts[0]),
            move_table: table(&layouts[1]),
            move_hidden: layer(width, hidden, 1.0).with_bias(false).init(device),
            move_logit: layer(hidden, 1, 0.1).with_bias(false).init(device),
            position_hidden: layer(width, hidden, 1.0).init(device),
            pooled_hidden: layer(width, hidden, 0.2).with_bias(false).init(device),
            value: layer(hidden, 1, 0.1).init(device),
            layouts: layouts.clone().map(Arc::new),
            sizes,
        })
    }

    /// The layouts of the position's table and of the moves'. Where an encoding does not describe
    /// moves, a move's one byte is its action.
    fn layouts(spec: &ObservationSpec) -> [TableLayout; 2] {
        let action = [Field::one("action", spec.actions as u8 - 1)];
        [
            TableLayout::new(spec.position),
            TableLayout::new(if spec.per_move.is_empty() { &action } else { spec.per_move }),
        ]
    }

    /// [`layers::score`] with these of the hidden layers.
    fn score(&self, batch: &Batch, hidden: Tensor<2>) -> (Tensor<1>, Option<Tensor<2>>) {
        let [position_layout, move_layout] = &self.layouts;
        let positions = sum_rows(self.position_table.val(), position_layout.lookups(batch.position_bytes()));
        layers::score(
            [positions, self.move_table.val(), hidden, self.move_logit.weight.val()],
            move_layout,
            batch,
        )
    }
}

impl Network for MoveScorer {
    fn forward(&self, batch: &Batch, _: &Device) -> Output {
        let hidden =
            [&self.move_hidden, &self.position_hidden, &self.pooled_hidden].map(|layer| layer.weight.val());
        let (logits, summaries) = self.score(batch, Tensor::cat(hidden.into(), 0));
        let summaries = summaries.expect("all three layers were given");
        let summaries = relu(with_bias(&self.position_hidden, summaries));
        Output { logits, values: dense(&self.value, summaries).flatten(0, 1) }
    }

    fn logits(&self, batch: &Batch, _: &Device) -> Tensor<1> {
        self.score(batch, self.move_hidden.weight.val()).0
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!({"name": Self::NAME, "width": self.sizes.width, "hidden": self.sizes.hidden})
    }

    fn onnx(&self, graph: &Graph) -> Option<OnnxOutput> {
        Some(onnx::describe(self, graph))
    }

    fn widest_layer(&self) -> usize {
        self.sizes.width.max(self.sizes.hidden)
    }
}
