//! A second algorithm: REINFORCE with a learnt baseline, and a reward that reads the game.
//!
//!     cargo run --release --example reinforce -- runs/reinforce

use std::ops::ControlFlow;
use std::path::PathBuf;

use solitaire_gym::learn::parts::{Actors, ActorsState, Chunk, Experience, Loss, UpdateConfig};
use solitaire_gym::learn::{
    Algorithm, AnyNetwork, ConfigBuilder, Learner, Metrics, Network, Output, Processor, Run,
};
use solitaire_gym::{Result, Tournament, parallel};

const ENVS: usize = 32;
/// Longer than nearly any game, so that most steps see their game's end.
const ROLLOUT_STEPS: usize = 256;
const GAMMA: f32 = 0.98;
const ENTROPY_WEIGHT: f64 = 0.03;

struct Reinforce {
    learner: Learner<Tournament, AnyNetwork>,
    actors: Actors<Tournament>,
}

/// The configured reward, and a little for each reserve that the move frees.
fn reward(before: &Tournament, after: &Tournament, configured: f32) -> f32 {
    configured + 0.002 * (f32::from(after.free_reserves()) - f32::from(before.free_reserves()))
}

fn loss(network: &AnyNetwork, chunk: &Chunk<Experience>) -> Loss {
    let positions = &chunk.positions;
    let Output { logits, values } = network.forward(positions, &chunk.device);
    let log_probabilities = positions.log_softmax(logits);
    let entropy = -positions.sum_over_moves(log_probabilities.clone().exp() * log_probabilities.clone());
    let chosen = positions.chosen(log_probabilities, chunk.rows.iter().map(|step| step.choice));
    let baseline_loss = (values - chunk.column(|step| step.value_target)).square();
    let policy_loss = -chosen * chunk.column(|step| step.advantage);
    Loss::new(policy_loss + baseline_loss.clone() - entropy * ENTROPY_WEIGHT).log("value_loss", baseline_loss)
}

impl Algorithm<Tournament, AnyNetwork> for Reinforce {
    type State = ActorsState<Tournament>;

    fn step(&mut self) -> Result<Metrics> {
        let mut rollout = self.actors.rollout(&self.learner, ROLLOUT_STEPS, reward)?;
        for mut trajectory in rollout.trajectories() {
            // The baseline stands in for the rest of the one game that the rollout cuts off.
            let mut future = trajectory[ROLLOUT_STEPS - 1].next_value;
            for step in trajectory.iter_mut().rev() {
                future = step.reward + GAMMA * if step.ends_game { 0.0 } else { future };
                (step.value_target, step.advantage) = (future, future - step.value);
            }
        }
        self.learner.normalise_advantages(&mut rollout)?;
        // One gradient step, since the loss holds only for the policy that played.
        let learning_rate = self.learner.scheduled(0.01, 0.0);
        let update = UpdateConfig { epochs: 1, minibatches: 1, learning_rate, max_gradient_norm: 1.0 };
        self.learner.update(&rollout.samples, update, loss)?;
        Ok(self.learner.finish_batch(&rollout.samples))
    }

    fn learner(&self) -> &Learner<Tournament, AnyNetwork> {
        &self.learner
    }

    fn snapshot(&self) -> Self::State {
        self.actors.snapshot()
    }

    fn restore(&mut self, state: Self::State) -> Result<&mut Learner<Tournament, AnyNetwork>> {
        self.actors.restore(state).map(|()| &mut self.learner)
    }
}

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or_else(|| "runs/reinforce".into(), PathBuf::from);
    let config = ConfigBuilder::game("tournament")
        .set("steps", "2e6")
        .set("report.evaluation_deals", "5000")
        .build()?;
    let mut learner = Learner::new(&config, parallel::all_cores(), &Processor::Cpu.device()?)?;
    let mut reinforce = Reinforce { actors: Actors::new(&mut learner, ENVS)?, learner };

    let mut run = Run::create(&folder, &config)?;
    run.train(&mut reinforce, |_, _| ControlFlow::Continue(()))?;
    let result = run.result(&reinforce)?;
    println!("reinforce: {}", result.network.summary());
    println!("greedy: {}\nrandom: {}", result.greedy.summary(), result.random.summary());
    Ok(())
}
