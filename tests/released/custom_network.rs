//! Trains a Burn network of your own: here a plain perceptron over the whole observation.
//!
//!     cargo run --release --example custom_network

use solitaire_gym::agents::BuiltIn;
use solitaire_gym::burn;
use solitaire_gym::burn::nn::{Linear, LinearConfig};
use solitaire_gym::burn::prelude::*;
use solitaire_gym::burn::tensor::activation::relu;
use solitaire_gym::env::Deals;
use solitaire_gym::eval::evaluate;
use solitaire_gym::games::ten_across::{Rules, TenAcross};
use solitaire_gym::learn::network::seeded;
use solitaire_gym::learn::{Batch, ConfigBuilder, Network, Output, Processor, Trainer};
use solitaire_gym::{Encode, ObservationSpec, Result, parallel};

const UNITS: usize = 64;

#[derive(Module, Debug)]
struct Perceptron {
    hidden: Linear,
    policy: Linear,
    value: Linear,
}

impl Perceptron {
    fn new(spec: &ObservationSpec, device: &Device) -> Self {
        let layer = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        Self { hidden: layer(spec.size(), UNITS), policy: layer(UNITS, spec.actions), value: layer(UNITS, 1) }
    }
}

impl Network for Perceptron {
    fn forward(&self, batch: &Batch, device: &Device) -> Output {
        let hidden = relu(self.hidden.forward(batch.scaled_observations(device)));
        Output {
            logits: batch.legal_logits(self.policy.forward(hidden.clone())),
            values: self.value.forward(hidden).flatten(0, 1),
        }
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!({"name": "perceptron", "units": UNITS})
    }
}

fn main() -> Result<()> {
    // With `.set("env.observation", "board")` the same code reads the other encoding.
    let config = ConfigBuilder::game("ten-across").set("steps", "500_000").build()?;
    let spec = TenAcross::spec(config.env.observation);
    let network = seeded(config.seed, &Processor::Cpu.device()?, |device| Perceptron::new(&spec, device));
    let mut trainer = Trainer::<TenAcross, _>::with_network(&config, parallel::all_cores(), network)?;
    while !trainer.is_finished() {
        trainer.collect()?;
        trainer.update()?;
    }
    let deals = Deals::<TenAcross>::validation(Rules::STANDARD, 2000);
    println!("perceptron: {}", evaluate(&trainer.agent(), &deals, &trainer.eval_config())?.summary());
    println!("random: {}", evaluate(&BuiltIn::Random, &deals, &trainer.eval_config())?.summary());
    Ok(())
}
