//! One thread's share of a batch: its environments, their steps and the gradient from those.

use std::ops::Range;

use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::{Experience, LossTotals, Objective, estimate_advantages};
use crate::agents::sample_softmax;
use crate::env::Transitions;
use crate::learn::{Batch, Network, PpoConfig};
use crate::{ActionSet, BatchEnv, Random, Result, Solitaire};

/// What a worker carries from one batch to the next.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct WorkerState<G: Solitaire> {
    pub envs: BatchEnv<G>,
    random: Random,
    /// By environment: the game so far.
    games: Vec<GameSoFar>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct GameSoFar {
    pub total_reward: f32,
    pub length: u32,
    pub won: bool,
}

pub struct Worker<G: Solitaire> {
    pub state: WorkerState<G>,
    /// A step of each environment, then the next.
    pub steps: Vec<Experience>,
    /// The games that ended during `steps`.
    pub finished: Vec<GameSoFar>,
    /// The position of each of `steps`.
    positions: Batch,
    /// The indices of `steps`, shuffled.
    order: Vec<usize>,
    scratch: Batch,
    transitions: Transitions,
}

impl<G: Solitaire> WorkerState<G> {
    pub fn new(mut envs: BatchEnv<G>, mut random: Random) -> Result<Self> {
        envs.reset(random.word(), &mut envs.buffers())?;
        Ok(Self { games: vec![GameSoFar::default(); envs.envs()], envs, random })
    }
}

impl<G: Solitaire> From<WorkerState<G>> for Worker<G> {
    fn from(state: WorkerState<G>) -> Self {
        let batch = Batch::new(state.envs.spec());
        Self {
            steps: Vec::new(),
            finished: Vec::new(),
            positions: batch.clone(),
            order: Vec::new(),
            scratch: batch,
            transitions: state.envs.buffers(),
            state,
        }
    }
}

impl<G: Solitaire> Worker<G> {
    /// Plays `config.rollout_steps` steps in each environment, and estimates their advantages.
    pub fn collect(
        &mut self,
        network: &impl Network,
        device: &Device,
        config: &PpoConfig,
        reward: &(impl Fn(&G, &G, f32) -> f32 + Sync),
    ) -> Result<()> {
        let envs = self.state.envs.envs();
        self.steps.clear();
        self.finished.clear();
        self.positions.clear();
        // The last positions of truncated games, and the steps that led to them.
        let (mut cut_short, mut truncating_steps) = (Batch::new(self.state.envs.spec()), Vec::new());
        for _ in 0..config.rollout_steps {
            let (logits, values) = self.score_present(network, device)?;
            let first = self.steps.len();
            let actions: Vec<usize> = (0..envs).map(|env| self.choose(env, &logits, values[env])).collect();
            self.state.envs.step_rewarding(&actions, &mut self.transitions, reward)?;
            for env in 0..envs {
                self.note_result(first + env, env);
                if self.transitions.truncated[env] {
                    let (observation, mask) =
                        (self.transitions.final_observations.row(env), self.transitions.final_masks.row(env));
                    cut_short.push(&observation.to_vec(), ActionSet::from_mask(&mask.to_vec()));
                    truncating_steps.push(first + env);
                }
            }
        }
        self.score_present(network, device)?;
        if !truncating_steps.is_empty() {
            let (_, values) = network.forward(&cut_short, device).read(&cut_short)?;
            truncating_steps
                .into_iter()
                .zip(values)
                .for_each(|(step, value)| self.steps[step].next_value = value);
        }
        estimate_advantages(&mut self.steps, envs, config.gamma as f32, config.lambda as f32);
        Ok(())
    }

    /// Scores the present positions, which are also the next ones of the latest steps.
    fn score_present(&mut self, network: &impl Network, device: &Device) -> Result<(Vec<f32>, Vec<f32>)> {
        self.scratch.clear();
        for (observation, episode) in
            self.transitions.observations.rows().into_iter().zip(self.state.envs.episodes())
        {
            self.scratch.push(observation.to_slice().expect("a row is contiguous"), episode.legal_actions());
        }
        let (logits, values) = network.forward(&self.scratch, device).read(&self.scratch)?;
        let latest = self.steps.len().saturating_sub(values.len());
        for (step, &value) in self.steps[latest..].iter_mut().zip(&values) {
            step.next_value = if step.ends_game { 0.0 } else { value };
        }
        Ok((logits, values))
    }

    /// Samples an environment's action, and starts the step's entry.
    fn choose(&mut self, env: usize, logits: &[f32], value: f32) -> usize {
        let moves = self.scratch.moves_of(env);
        let (choice, log_probability) =
            sample_softmax(logits[moves.clone()].iter().copied().enumerate(), &mut self.state.random);
        self.positions.push_from(&self.scratch, env);
        self.steps.push(Experience { choice, log_probability, value, ..Experience::default() });
        self.scratch.actions()[moves.start + choice].into()
    }

    fn note_result(&mut self, step: usize, env: usize) {
        let (step, game, results) = (&mut self.steps[step], &mut self.state.games[env], &self.transitions);
        step.reward = results.rewards[env];
        step.ends_game = results.terminated[env] | results.truncated[env];
        *game = GameSoFar {
            total_reward: game.total_reward + step.reward,
            length: game.length + 1,
            won: results.won[env],
        };
        if step.ends_game {
            self.finished.push(std::mem::take(game));
        }
    }

    /// Puts the steps in a new random order.
    pub fn shuffle(&mut self) {
        self.order.clear();
        self.order.extend(0..self.steps.len());
        self.state.random.shuffle(&mut self.order);
    }

    /// The summed gradient of this worker's share of minibatch `part` out of `parts`, of which
    /// at most `chunk_size` steps go through the network at once.
    pub fn gradient<N: Network>(
        &mut self,
        network: &N,
        device: &Device,
        objective: &Objective,
        (part, parts): (usize, usize),
        chunk_size: usize,
    ) -> Result<(GradientsParams, LossTotals)> {
        // A copy with graph nodes of its own, so that workers do not wait for each other's locks.
        let (network, device) = (network.clone().train(), device.clone().autodiff());
        let (mut sum, mut totals) = (GradientsAccumulator::new(), LossTotals::default());
        let share: Range<usize> = self.order.len() * part / parts..self.order.len() * (part + 1) / parts;
        for chunk in self.order[share].chunks(chunk_size) {
            self.scratch.clear();
            chunk.iter().for_each(|&step| self.scratch.push_from(&self.positions, step));
            let output = network.forward(&self.scratch, &device);
            let (mut logits, mut values) = output.read(&self.scratch)?;
            for (row, (&step, value)) in chunk.iter().zip(&mut values).enumerate() {
                totals += objective.differentiate(
                    &self.steps[step],
                    &mut logits[self.scratch.moves_of(row)],
                    value,
                );
            }
            // The gradient of `sum(output * derivative)` is the loss's, by the chain rule.
            let weighted = |output: Tensor<1>, derivatives: &[f32]| {
                (output * Tensor::from_floats(derivatives, &device)).sum()
            };
            let loss = weighted(output.logits, &logits) + weighted(output.values, &values);
            sum.accumulate(&network, GradientsParams::from_grads(loss.backward(), &network));
        }
        Ok((sum.grads(), totals))
    }
}
