//! The whole command, with a Burn network of your own: a perceptron that scores each legal move from
//! its features and the position's.
//!
//!     cargo run --release --example custom_network -- train tournament --set network.name=perceptron --steps 2e6 --out runs/perceptron
//!     cargo run --release --example custom_network -- eval tournament --agent greedy runs/perceptron
//!     cargo run --release --example custom_network -- export runs/perceptron --out perceptron.onnx

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use solitaire_gym::burn::nn::{Linear, LinearConfig};
use solitaire_gym::burn::prelude::*;
use solitaire_gym::burn::tensor::activation::relu;
use solitaire_gym::learn::network::{self, onnx};
use solitaire_gym::learn::{Batch, Network, Output};
use solitaire_gym::{Error, ObservationSpec, Result, burn, cli};

// Burn allocates each temporary tensor, and mimalloc is much quicker at that than most systems' own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NAME: &str = "perceptron";

/// The keys under `[network]`.
#[derive(Serialize, Deserialize)]
struct Sizes {
    units: usize,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { units: 64 }
    }
}

#[derive(Module, Debug)]
struct Perceptron {
    position: Linear,
    moves: Linear,
    logit: Linear,
    value: Linear,
}

impl Perceptron {
    fn new(spec: &ObservationSpec, Sizes { units }: Sizes, device: &Device) -> Result<Self> {
        if spec.per_move.is_empty() || !(1..=2048).contains(&units) {
            return Err(Error::invalid(
                "the perceptron needs an encoding that describes moves, and 1 to 2048 units",
            ));
        }
        let layer = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        Ok(Self {
            position: layer(spec.position_len(), units),
            moves: layer(spec.move_len(), units),
            logit: layer(units, 1),
            value: layer(units, 1),
        })
    }
}

impl Network for Perceptron {
    fn forward(&self, batch: &Batch, device: &Device) -> Output {
        let position = self.position.forward(batch.scaled_positions(device));
        let moves = self.moves.forward(batch.scaled_moves(device)) + batch.repeat_for_moves(position.clone());
        Output {
            logits: self.logit.forward(relu(moves)).squeeze_dim(1),
            values: self.value.forward(relu(position)).squeeze_dim(1),
        }
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!({"name": NAME, "units": self.logit.weight.lazy_shape()[0]})
    }

    /// Optional: the same computation for every action, legal or not. The export applies the mask.
    fn onnx(&self, graph: &onnx::Graph) -> Option<onnx::Output> {
        let position = graph.linear(&self.position, graph.scaled_positions());
        let moves = graph.add(graph.linear(&self.moves, graph.scaled_moves()), position);
        Some(onnx::Output {
            logits: graph.linear(&self.logit, graph.relu(moves)),
            values: graph.linear(&self.value, graph.relu(position)),
        })
    }
}

fn main() -> Result<ExitCode> {
    network::register(NAME, Perceptron::new)?;
    Ok(cli::main())
}
