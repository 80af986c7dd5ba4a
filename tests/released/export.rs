//! Exports a model, and prints its answers for a few positions as JSON, so that another runtime can
//! be checked against Burn.
//!
//!     cargo run --release --example export -- runs/tournament model.onnx > expected.json

use std::path::PathBuf;
use std::process::ExitCode;

use solitaire_gym::learn::{Model, Processor};
use solitaire_gym::{BatchEnv, Error, Random, Result, Solitaire, with_game};

fn print_answers<G: Solitaire>(model: &Model) -> Result<()> {
    let mut games = BatchEnv::<G>::new(model.info.game.rules::<G>()?, model.info.env, 100)?;
    let (mut buffers, mut random) = (games.buffers(), Random::new(0));
    for _ in 0..100 {
        let actions: Vec<_> =
            games.episodes().filter_map(|episode| episode.legal_actions().choose(&mut random)).collect();
        games.step(&actions, &mut buffers)?;
    }
    let policy = model.policy::<G>(&Processor::Cpu.device()?)?;
    let (logits, values) = policy.predict(buffers.observations.view(), buffers.masks.view())?;
    // Each is flat, one position after another.
    let answers = serde_json::json!({
        "observation": buffers.observations.as_slice(),
        "action_mask": buffers.masks.as_slice(),
        "logits": logits.as_slice(),
        "value": values.as_slice(),
    });
    println!("{answers}");
    Ok(())
}

fn run() -> Result<()> {
    let [source, target] = &std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("usage: export RUN|MODEL FILE.onnx|FILE.safetensors"));
    };
    let model = Model::load(source)?;
    model.save(target)?;
    with_game!(model.info.game, G => print_answers::<G>(&model))
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
