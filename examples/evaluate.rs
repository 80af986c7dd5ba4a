//! An evaluation harness, laid open: agents are stepped through the same deals, and their results are
//! counted, given intervals and paired. `eval::evaluate` does the same on all cores, in batches.
//!
//!     cargo run --release --example evaluate -- runs/tournament

use std::path::Path;
use std::process::ExitCode;

use solitaire_gym::agents::{AnyAgent, BuiltIn, PolicyAgent};
use solitaire_gym::env::{Deals, Episode};
use solitaire_gym::eval::Tally;
use solitaire_gym::learn::{Model, Processor};
use solitaire_gym::{EnvConfig, Error, Outcome, Result, Solitaire, with_game};

const DEALS: u64 = 2000;
const SEED: u64 = 0;

/// Plays every deal to its end. Stopping after some number of steps instead would favour short games.
fn play<G: Solitaire>(agent: &dyn AnyAgent<G>, deals: &Deals<G>, env: EnvConfig) -> Result<Tally> {
    let mut tally = Tally::default();
    for index in 0..deals.count() {
        let episode = Episode::new(deals.get(index).game, env);
        // The agent gets only its seat, which hides the unseen cards and withholds moves that repeat a position.
        let mut seats = agent.seats();
        seats.add(episode, SEED, index);
        let mut outcome = episode.outcome();
        while outcome == Outcome::Playing {
            let actions = agent.choose(seats.as_mut())?;
            outcome = seats.play(0, actions[0])?;
        }
        let end = seats.episode(0);
        tally.add(outcome, end.steps().into(), end.game().cards_built());
    }
    Ok(tally)
}

fn compare<G: Solitaire>(model: &Model) -> Result<()> {
    // The first evaluation deals that the model never trained on, under the settings that it did train in.
    let first = model.info.trained_on.first_unseen(0, DEALS);
    let deals = Deals::<G>::Numbered { rules: model.info.game.rules::<G>()?, first, count: DEALS };
    let network =
        play(&PolicyAgent::new(model.policy::<G>(&Processor::Cpu.device()?)?), &deals, model.info.env)?;
    let random = play(&BuiltIn::Random, &deals, model.info.env)?;

    // Each win rate has a Wilson interval. The difference is paired by deal: only the deals that one
    // agent won and the other did not count toward it, which makes its interval narrower.
    println!("{}\nnetwork: {}\nrandom: {}", model.info.game, network.summary(), random.summary());
    let [low, high] = network.try_difference_from(&random)?.ci95.map(|bound| 100.0 * bound);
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
