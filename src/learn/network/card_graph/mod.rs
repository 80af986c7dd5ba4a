//! The network that learns from `board` alone, for any game that has a [`BoardMap`].
//!
//! Every card that the player sees in a stack has a vector, and the position has one more. They start as
//! embeddings of plain counts. In each round the cards exchange messages along their stacks and their
//! suits, and the position's vector hears from all of them. A move is scored from the cards that it
//! concerns. Every card has the same weights, whatever its suit or its place.

mod exchange;
mod facts;
mod inputs;
mod onnx;
mod reader;

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::nn::{Initializer, Linear};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};
pub use inputs::CardGraphInputs;
use serde::{Deserialize, Serialize};

use self::exchange::{LANES, MESSAGES, SIGNALS, STACK_GATE, exchange};
use self::facts::Structure;
use self::reader::{Nodes, Reading};
use super::onnx::{Graph, Output as OnnxOutput};
use super::ops::dense;
use super::{Batch, Network, Output, RowLists, check_size, layer, sum_rows};
use crate::board_map::BoardMap;
use crate::error::ensure;
use crate::{Encode, Encoding, Error, ObservationSpec, Result, each_game};

/// A sum over a position's cards is scaled by this, which keeps it near the size of one card's vector.
const POOLING: f32 = 1.0 / 16.0;
/// The moved card, the one under it, and the one that it goes onto.
const CARDS_OF_A_MOVE: usize = 3;
/// About how many cards a position shows late in a game.
const USUAL_CARDS: usize = 16;

/// The sizes of a [`CardGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CardGraphSizes {
    /// The length of a card's vector, a multiple of 16. The position's is twice as long.
    pub width: usize,
    /// The rounds of exchange.
    pub rounds: usize,
    /// A message has 16 numbers for each head.
    pub heads: usize,
}

impl Default for CardGraphSizes {
    fn default() -> Self {
        Self { width: 32, rounds: 4, heads: 1 }
    }
}

/// A graph network over the cards, which reads only the `board` bytes and the mask.
#[derive(Module, Debug)]
pub struct CardGraph {
    card_table: Param<Tensor<2>>,
    position_table: Param<Tensor<2>>,
    rounds: Vec<Round>,
    kind_table: Param<Tensor<2>>,
    move_cards: Linear,
    move_context: Linear,
    move_logit: Linear,
    value_hidden: Linear,
    value: Linear,
    #[module(skip)]
    structure: Arc<Structure>,
    #[module(skip)]
    sizes: CardGraphSizes,
}

#[derive(Module, Debug)]
struct Round {
    /// From a card to its signals.
    send: Linear,
    /// From the position to what is added to each card's signals.
    shift: Linear,
    /// From what a card receives to the change in its vector.
    receive: Linear,
    /// From the position and the sum of its cards to a hidden layer,
    gather: Linear,
    /// and on to the change in the position's vector.
    summarise: Linear,
}

impl CardGraph {
    /// The name of this architecture in configs and model files.
    pub const NAME: &str = "card-graph";

    /// An untrained network for the `board` of a listed game.
    pub fn new(spec: &ObservationSpec, sizes: CardGraphSizes, device: &Device) -> Result<Self> {
        Self::with_map(listed_map(spec)?, spec, sizes, device)
    }

    /// An untrained network for any board with this structure.
    pub fn with_map(
        map: BoardMap,
        spec: &ObservationSpec,
        sizes: CardGraphSizes,
        device: &Device,
    ) -> Result<Self> {
        let CardGraphSizes { width, rounds, heads } = sizes;
        check_size("width", width, 256)?;
        ensure!(width % LANES == 0, "network.width must be a multiple of {LANES}, not {width}");
        check_size("rounds", rounds, 32)?;
        check_size("heads", heads, 16)?;
        let (structure, summary) = (Structure::new(map, spec), 2 * width);
        let table = |rows: usize, terms: usize, width: usize| {
            Initializer::Normal { mean: 0.0, std: 0.7 / (terms as f64).sqrt() }.init([rows, width], device)
        };
        let [cards, position] = [&structure.card_layout, &structure.position_layout];
        Ok(Self {
            card_table: table(cards.rows(), cards.highs().len(), width),
            position_table: table(position.rows(), position.highs().len(), summary),
            rounds: (0..rounds).map(|_| Round::new(sizes, device)).collect(),
            kind_table: table(map.actions.len(), 2, summary),
            move_cards: layer(CARDS_OF_A_MOVE * width, summary, 1.0).with_bias(false).init(device),
            move_context: layer(summary, summary, 0.5).with_bias(false).init(device),
            move_logit: layer(summary, 1, 0.1).with_bias(false).init(device),
            value_hidden: layer(summary, summary, 1.0).init(device),
            value: layer(summary, 1, 0.1).init(device),
            structure: structure.into(),
            sizes,
        })
    }
}

/// The map of the listed game whose `board` has this layout.
fn listed_map(spec: &ObservationSpec) -> Result<BoardMap> {
    let maps = each_game!(G => G::BOARD_MAP.filter(|_| G::spec(Encoding::Board) == *spec));
    maps.into_iter().flatten().next().ok_or_else(|| {
        Error::Invalid(format!("the network {} reads a game's `board`, not {}", CardGraph::NAME, spec.name))
    })
}

impl Round {
    fn new(CardGraphSizes { width, rounds, heads }: CardGraphSizes, device: &Device) -> Self {
        let (signals, summary) = (heads * SIGNALS * LANES, 2 * width);
        // Gates start near their resting values, and each round starts by changing little.
        let quiet_gates = |mut layer: Linear| {
            layer.weight = layer.weight.init_mapper(move |weight| {
                let scales: Vec<f32> = (0..signals)
                    .map(|column| if column / LANES % SIGNALS >= STACK_GATE { 0.2 } else { 1.0 })
                    .collect();
                let scales = Tensor::<1>::from_floats(scales.as_slice(), &weight.device());
                weight * scales.unsqueeze()
            });
            layer
        };
        let gain = 0.5 / (rounds as f64).sqrt();
        Self {
            send: quiet_gates(layer(width, signals, 1.0).with_bias(false).init(device)),
            shift: quiet_gates(layer(summary, signals, 0.3).init(device)),
            receive: layer(heads * MESSAGES * LANES, width, gain).with_bias(false).init(device),
            gather: layer(summary + width, summary, 1.0).init(device),
            summarise: layer(summary, summary, gain).with_bias(false).init(device),
        }
    }

    fn forward(&self, cards: Tensor<2>, position: Tensor<2>, nodes: &Arc<Nodes>) -> (Tensor<2>, Tensor<2>) {
        let shifts = dense(&self.shift, position.clone());
        let cards = exchange(cards, shifts, self.send.weight.val(), self.receive.weight.val(), nodes);
        let pooled = sum_rows(cards.clone(), RowLists::consecutive(&nodes.bounds)) * POOLING;
        let hidden = relu(dense(&self.gather, Tensor::cat(vec![position.clone(), pooled], 1)));
        (cards, dense(&self.summarise, hidden) + position)
    }
}

impl Network for CardGraph {
    fn forward(&self, batch: &Batch, _: &Device) -> Output {
        let Reading { nodes, card_facts, position_facts, move_cards, move_kinds } =
            Reading::of(&self.structure, batch);
        let (nodes, moves) = (Arc::new(nodes), move_kinds.len());
        let cards = sum_rows(self.card_table.val(), self.structure.card_layout.lookups(&card_facts));
        let position =
            sum_rows(self.position_table.val(), self.structure.position_layout.lookups(&position_facts));
        let (cards, position) = self
            .rounds
            .iter()
            .fold((cards, position), |(cards, position), round| round.forward(cards, position, &nodes));

        let concerned = sum_rows(cards, move_cards).reshape([moves, CARDS_OF_A_MOVE * self.sizes.width]);
        let kinds = sum_rows(self.kind_table.val(), RowLists::of_equal_length(move_kinds, 1));
        let context = batch.repeat_for_moves(dense(&self.move_context, position.clone()));
        let logits = dense(&self.move_logit, relu(dense(&self.move_cards, concerned) + kinds + context));
        let values = dense(&self.value, relu(dense(&self.value_hidden, position)));
        Output { logits: logits.flatten(0, 1), values: values.flatten(0, 1) }
    }

    fn architecture(&self) -> serde_json::Value {
        let CardGraphSizes { width, rounds, heads } = self.sizes;
        serde_json::json!({"name": Self::NAME, "width": width, "rounds": rounds, "heads": heads})
    }

    fn onnx(&self, graph: &Graph) -> Option<OnnxOutput> {
        Some(onnx::describe(self, graph))
    }

    fn widest_layer(&self) -> usize {
        USUAL_CARDS * self.sizes.width
    }
}
