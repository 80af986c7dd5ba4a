//! Exports a model, opens the export again, and plays a game with nothing but that file.
//!
//!     cargo run --release --example export -- runs/tournament model
//!
//! That writes `model.safetensors`, which is played here, and `model.onnx`, which other runtimes play
//! with the same inputs and outputs.

use std::path::PathBuf;
use std::process::ExitCode;

use solitaire_gym::learn::{Model, Processor};
use solitaire_gym::ndarray::Axis;
use solitaire_gym::{Env, Error, Result, Solitaire, with_game};

fn play<G: Solitaire>(model: &Model) -> Result<()> {
    // The file says which game, rules, encoding and settings the network expects.
    let mut env = Env::<G>::new(model.info.game.rules::<G>()?, model.info.env)?;
    let policy = model.policy::<G>(&Processor::Cpu.device()?)?;
    while !env.episode().is_over() {
        // A batch of one: observations and masks go in, and logits and values come out.
        let (observation, mask) =
            (env.observation().insert_axis(Axis(0)), env.action_mask().insert_axis(Axis(0)));
        let (logits, values) = policy.predict(observation.view(), mask.view())?;
        let best = env.legal_actions().iter().max_by(|&a, &b| logits[[0, a]].total_cmp(&logits[[0, b]]));
        let action = best.expect("a game in play has a legal action");
        println!("value {:.2}: {}", values[0], G::action_name(action));
        env.step(action)?;
    }
    println!("The game is {} after {} moves.", env.episode().outcome(), env.episode().steps());
    Ok(())
}

fn run() -> Result<()> {
    let [source, name] = &std::env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("usage: export RUN|MODEL NAME"));
    };
    let model = Model::load(source)?;
    model.save(&name.with_extension("onnx"))?;
    model.save(&name.with_extension("safetensors"))?;

    let exported = Model::load(&name.with_extension("safetensors"))?;
    with_game!(exported.info.game, G => play::<G>(&exported))
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
