//! The steps that a network has just played, and their advantages.

use ndarray::{ArrayViewMut1, ArrayViewMut2, Axis};

use super::metrics::Moments;
use super::{Learner, Samples, Shard};
use crate::learn::Network;
use crate::{Result, Solitaire};

/// One step of one environment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Experience {
    /// The chosen move's place among the position's legal moves.
    pub choice: usize,
    /// Its log-probability when it was chosen.
    pub log_probability: f32,
    /// The value of the position.
    pub value: f32,
    /// What the step earned.
    pub reward: f32,
    /// The value of the position after the step: 0 if the rules ended the game, but not if the step limit did.
    pub next_value: f32,
    /// The game ended, either way, so the environment's next step belongs to another.
    pub ends_game: bool,
    /// How much better the step turned out than `value` expected; see [`Learner::estimate_advantages`].
    pub advantage: f32,
    /// The estimated return from the position, which the value should learn.
    pub value_target: f32,
}

/// The same number of steps in each of many environments.
#[derive(Clone, Debug)]
pub struct Rollout {
    /// In each shard: one step of each of its environments, then the next.
    pub samples: Samples<Experience>,
    /// The steps of each environment.
    pub length: usize,
}

impl Rollout {
    /// Each environment's steps, in the order that they were played.
    pub fn trajectories(&mut self) -> impl Iterator<Item = ArrayViewMut1<'_, Experience>> {
        self.samples.shards.iter_mut().flat_map(|shard| {
            let shape = (self.length, shard.rows.len() / self.length);
            let steps = ArrayViewMut2::from_shape(shape, &mut shard.rows).expect("the shape is made to fit");
            steps.into_axis_iter_mut(Axis(1))
        })
    }
}

impl<G: Solitaire, N: Network> Learner<G, N> {
    /// Sets each `advantage` and `value_target` by generalised advantage estimation, with the
    /// discount `gamma` and the decay `lambda`.
    pub fn estimate_advantages(&self, rollout: &mut Rollout, gamma: f64, lambda: f64) -> Result<()> {
        let (gamma, lambda, length) = (gamma as f32, lambda as f32, rollout.length);
        let estimate = |Shard { rows: steps, .. }: &mut Shard<Experience>| {
            let envs = steps.len() / length;
            for index in (0..steps.len()).rev() {
                let later = steps.get(index + envs).map_or(0.0, |next| next.advantage);
                let step = &mut steps[index];
                let td_error = step.reward + gamma * step.next_value - step.value;
                step.advantage = td_error + if step.ends_game { 0.0 } else { gamma * lambda * later };
                step.value_target = step.value + step.advantage;
            }
            Ok(())
        };
        self.on_threads(&mut rollout.samples.shards, estimate).map(drop)
    }

    /// Shifts and scales the advantages to a mean of 0 and a variance of 1.
    pub fn normalise_advantages(&self, rollout: &mut Rollout) -> Result<()> {
        let advantages = self.moments(rollout, |step| step.advantage)?;
        let (mean, scale) =
            (advantages.mean().unwrap_or(0.0) as f32, 1.0 / (advantages.variance().sqrt() as f32 + 1e-8));
        let normalise = |shard: &mut Shard<Experience>| {
            shard.rows.iter_mut().for_each(|step| step.advantage = (step.advantage - mean) * scale);
            Ok(())
        };
        self.on_threads(&mut rollout.samples.shards, normalise).map(drop)
    }

    /// The share of the value targets' variance that the values explain; not finite if they do not vary.
    pub fn explained_variance(&self, rollout: &Rollout) -> Result<f64> {
        let errors = self.moments(rollout, |step| step.value_target - step.value)?;
        Ok(1.0 - errors.variance() / self.moments(rollout, |step| step.value_target)?.variance())
    }

    fn moments(&self, rollout: &Rollout, of: impl Fn(&Experience) -> f32 + Sync) -> Result<Moments> {
        let mut shards: Vec<_> = rollout.samples.shards.iter().collect();
        let parts = self.on_threads(&mut shards, |shard| Ok(shard.rows.iter().map(&of).collect()))?;
        Ok(parts.into_iter().fold(Moments::default(), Moments::merged))
    }
}
