//! The environment by itself: one random game, then a batch of them.
//!
//!     cargo run --release --example random_play

use solitaire_gym::games::tournament::{Rules, Tournament};
use solitaire_gym::{BatchEnv, Env, EnvConfig, Notation, Random, Result};

fn main() -> Result<()> {
    let mut random = Random::new(0);

    let mut env = Env::<Tournament>::new(Rules::STANDARD, EnvConfig::default())?;
    env.reset(Some(42));
    println!("{}", env.game().layout());
    println!("An observation has {} bytes; the mask is {}", env.observation().len(), env.action_mask());
    let mut total_reward = 0.0;
    while let Some(action) = env.legal_actions().choose(&mut random) {
        total_reward += env.step(action)?.reward;
    }
    let episode = env.episode();
    println!(
        "The game is {} after {} steps, with a return of {total_reward:.2}.",
        episode.outcome(),
        episode.steps()
    );

    // A batch writes into buffers, and replaces each finished game in the step that ends it.
    let mut batch = BatchEnv::<Tournament>::new(Rules::STANDARD, EnvConfig::default(), 256)?;
    let mut buffers = batch.buffers();
    batch.reset(42, &mut buffers)?;
    let mut finished = 0;
    for _ in 0..1000 {
        let actions: Vec<_> =
            batch.episodes().filter_map(|episode| episode.legal_actions().choose(&mut random)).collect();
        batch.step(&actions, &mut buffers)?;
        finished += buffers.terminated.iter().filter(|&&terminated| terminated).count();
    }
    println!(
        "A batch with observations of shape {:?} finished {finished} games.",
        buffers.observations.dim()
    );
    Ok(())
}
