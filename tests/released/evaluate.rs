//! Compares a trained model with random play, on the same deals of the model's own game.
//!
//!     cargo run --release --example evaluate -- runs/tournament

use std::path::Path;
use std::process::ExitCode;

use solitaire_gym::agents::{BuiltIn, PolicyAgent};
use solitaire_gym::env::Deals;
use solitaire_gym::eval::{EvalConfig, evaluate};
use solitaire_gym::learn::{Model, Processor};
use solitaire_gym::{Error, Result, Solitaire, with_game};

fn compare<G: Solitaire>(model: &Model) -> Result<()> {
    let deals = Deals::<G>::evaluation(model.info.game.rules::<G>()?, 10_000);
    let config = EvalConfig { env: model.info.env, ..EvalConfig::default() };
    let network =
        evaluate(&PolicyAgent::new(model.policy::<G>(&Processor::Cpu.device()?)?), &deals, &config)?;
    let random = evaluate(&BuiltIn::Random, &deals, &config)?;
    let [low, high] = network.difference_from(&random).ci95.map(|bound| 100.0 * bound);
    println!("{}\nnetwork: {}\nrandom: {}", model.info.game, network.summary(), random.summary());
    println!("The network is {low:+.2} to {high:+.2} points ahead (95% interval).");
    Ok(())
}

fn run() -> Result<()> {
    let path = std::env::args_os().nth(1).ok_or_else(|| Error::invalid("usage: evaluate RUN|MODEL"))?;
    let model = Model::load(Path::new(&path))?;
    with_game!(model.info.game, G => compare::<G>(&model))
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
