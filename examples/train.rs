//! Masked PPO from top to bottom, to be copied and changed. `solitaire-gym train` is made of the same
//! parts, and this leaves the same kind of run folder.
//!
//!     cargo run --release --example train -- configs/tournament.toml runs/my-experiment

use std::path::Path;
use std::process::ExitCode;

use solitaire_gym::learn::parts::{Chunk, Experience, Loss};
use solitaire_gym::learn::{ConfigBuilder, Network, Output, PpoConfig, Processor, Run, TrainConfig, Trainer};
use solitaire_gym::{Error, Result, Solitaire, parallel, with_game};

// Burn allocates each temporary tensor, and mimalloc is much quicker at that than most systems' own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// PPO's loss for each step of a chunk. A tensor here has a number for each position, except `logits`
/// and `log_probabilities`, which have one for each legal move. Illegal moves never appear.
fn loss(network: &impl Network, chunk: &Chunk<Experience>, ppo: &PpoConfig, entropy_weight: f64) -> Loss {
    let positions = &chunk.positions;
    let Output { logits, values } = network.forward(positions, &chunk.device);
    let log_probabilities = positions.log_softmax(logits);

    // How much likelier the chosen move is now than when it was played.
    let choices = chunk.rows.iter().map(|step| step.choice);
    let log_ratio =
        positions.chosen(log_probabilities.clone(), choices) - chunk.column(|step| step.log_probability);
    let ratio = log_ratio.clone().exp();

    // Good moves are made likelier and bad ones rarer, but nothing is gained past the clip range.
    let advantage = chunk.column(|step| step.advantage);
    let surrogate = ratio.clone() * advantage.clone();
    let clipped_surrogate = ratio.clone().clamp(1.0 - ppo.clip, 1.0 + ppo.clip) * advantage;
    let policy_loss = -surrogate.min_pair(clipped_surrogate);

    // The value learns the return, and the entropy bonus keeps the policy exploring.
    let value_loss = (values - chunk.column(|step| step.value_target)).square() * 0.5;
    let entropy = -positions.sum_over_moves(log_probabilities.clone().exp() * log_probabilities);

    let total =
        policy_loss.clone() + value_loss.clone() * ppo.value_weight - entropy.clone() * entropy_weight;
    // Whatever is logged here appears in metrics.jsonl and in TensorBoard.
    Loss::new(total)
        .log("policy_loss", policy_loss)
        .log("value_loss", value_loss)
        .log("entropy", entropy)
        .log("kl", ratio.clone() - 1.0 - log_ratio)
        .log("clip_fraction", (ratio - 1.0).abs().greater_elem(ppo.clip).float())
}

fn train<G: Solitaire>(config: &TrainConfig, folder: &Path) -> Result<()> {
    let ppo = &config.ppo;
    // The trainer holds a learner (the network, its optimiser and the clock) and actors (the games in progress).
    let mut trainer = Trainer::<G, _>::new(config, parallel::all_cores(), &Processor::Cpu.device()?)?;
    let mut run = Run::create(folder, config)?;

    while !trainer.is_finished() {
        let Trainer { learner, actors, .. } = &mut trainer;

        // 1. Play. A reward of your own goes here: it gets the positions before and after the step.
        let done = learner.fraction_done();
        let reward = |_before: &G, after: &G, configured: f32| ppo.faded(configured, after.is_won(), done);
        let mut rollout = actors.rollout(learner, ppo.rollout_steps, reward)?;

        // 2. Work out how much better each step went than the value expected.
        learner.estimate_advantages(&mut rollout, ppo.gamma, ppo.lambda)?;
        learner.normalise_advantages(&mut rollout)?;
        // A costly network learns only from a share of the steps, mostly the surprising ones.
        learner.thin(&mut rollout.samples, ppo.learn_from, |step| step.advantage.abs())?;

        // 3. Learn: one optimiser step for each minibatch.
        let learning_rate = learner.scheduled(ppo.learning_rate, ppo.final_learning_rate);
        let entropy_weight = learner.scheduled(ppo.entropy, ppo.final_entropy);
        for _ in 0..ppo.epochs {
            for minibatch in learner.minibatches(&rollout.samples, ppo.minibatches)? {
                let gradient = learner
                    .gradient(&minibatch, |network, chunk| loss(network, chunk, ppo, entropy_weight))?;
                learner.optimise(gradient.clipped(ppo.max_gradient_norm), learning_rate);
            }
        }

        // 4. Validate, on deals that are never trained on, and log.
        let mut metrics = learner.finish_batch(&rollout.samples);
        metrics.set("explained_variance", learner.explained_variance(&rollout)?);
        metrics.validation_win_rate = learner.validate_if_due()?;
        if let Some(rate) = metrics.validation_win_rate {
            let deals = config.report.validation_deals;
            eprintln!("{} steps: won {:.1}% of {deals} validation deals", metrics.steps, 100.0 * rate);
        }
        run.log(&metrics)?;

        // 5. Keep the best network, and write a checkpoint now and then.
        run.save_if_due(&trainer)?;
    }

    let result = run.result(&trainer)?;
    println!("network: {}\nrandom: {}", result.network.summary(), result.random.summary());
    Ok(())
}

fn run(config: &str, folder: &str) -> Result<()> {
    let config = ConfigBuilder::game_or_file(config)?.build()?;
    with_game!(config.spec()?, G => train::<G>(&config, Path::new(folder)))
}

fn main() -> ExitCode {
    let result = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [config] => run(config, "runs/example"),
        [config, folder] => run(config, folder),
        _ => Err(Error::invalid("usage: train GAME|CONFIG [FOLDER]")),
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
