//! Proximal policy optimisation over the legal moves only.

use std::ops::Deref;

use burn::tensor::Device;

use crate::error::ensure;
use crate::learn::parts::{Actors, ActorsState, Chunk, Experience, Loss, Rollout, UpdateConfig};
use crate::learn::{Algorithm, AnyNetwork, Learner, Metrics, Network, Output, TrainConfig};
use crate::{Error, Result, Solitaire};

/// Trains a network `N` on the game `G` with PPO. Call [`collect`](Self::collect) and
/// [`update`](Self::update) in turn until it [is finished](Learner::is_finished), or hand it to
/// [`Run::train`](crate::learn::Run::train). It has the methods of its [`Learner`].
pub struct Trainer<G: Solitaire, N: Network> {
    /// The network, the optimiser and the clock.
    pub learner: Learner<G, N>,
    /// The games in progress.
    pub actors: Actors<G>,
    collected: Option<Rollout>,
}

impl<G: Solitaire> Trainer<G, AnyNetwork> {
    /// A trainer of the network that the config names; see [`Learner::new`].
    pub fn new(config: &TrainConfig, threads: usize, device: &Device) -> Result<Self> {
        Self::of(Learner::new(config, threads, device)?)
    }
}

impl<G: Solitaire, N: Network> Trainer<G, N> {
    /// A trainer of any network; see [`Learner::with_network`].
    pub fn with_network(config: &TrainConfig, threads: usize, network: N) -> Result<Self> {
        Self::of(Learner::with_network(config, threads, network)?)
    }

    /// A trainer of a learner's network.
    pub fn of(mut learner: Learner<G, N>) -> Result<Self> {
        ensure!(
            learner.config().imitation.is_none(),
            "the config names a teacher, so it is for Imitation, not PPO"
        );
        let envs = learner.config().ppo.envs;
        Ok(Self { actors: Actors::new(&mut learner, envs)?, learner, collected: None })
    }

    /// Plays a batch of steps.
    pub fn collect(&mut self) -> Result<()> {
        self.collect_rewarding(|_, _, reward| reward)
    }

    /// [`Trainer::collect`] with a reward of the caller's own, as in
    /// [`BatchEnv::step_rewarding`](crate::BatchEnv::step_rewarding).
    pub fn collect_rewarding(&mut self, reward: impl Fn(&G, &G, f32) -> f32 + Sync) -> Result<()> {
        let (ppo, done) = (&self.learner.config().ppo, self.fraction_done());
        let reward = |before: &G, after: &G, configured| {
            reward(before, after, ppo.faded(configured, after.is_won(), done))
        };
        self.collected = Some(self.actors.rollout(&self.learner, ppo.rollout_steps, reward)?);
        Ok(())
    }

    /// Learns from the batch that was just collected. If that diverges, it is an error.
    pub fn update(&mut self) -> Result<Metrics> {
        let mut rollout =
            self.collected.take().ok_or_else(|| Error::invalid("collect a batch before each update"))?;
        let ppo = self.config().ppo.clone();
        let entropy_weight = self.scheduled(ppo.entropy, ppo.final_entropy);
        let update = UpdateConfig {
            epochs: ppo.epochs,
            minibatches: ppo.minibatches,
            learning_rate: self.scheduled(ppo.learning_rate, ppo.final_learning_rate),
            max_gradient_norm: ppo.max_gradient_norm,
        };
        let explained_variance = self.learner.with_threads_awake(|learner| {
            learner.estimate_advantages(&mut rollout, ppo.gamma, ppo.lambda)?;
            learner.normalise_advantages(&mut rollout)?;
            learner.thin(&mut rollout.samples, ppo.learn_from, |step| step.advantage.abs())?;
            learner.update(&rollout.samples, update, |network, chunk| {
                loss(network, chunk, ppo.clip, ppo.value_weight, entropy_weight)
            })?;
            learner.explained_variance(&rollout)
        })?;
        let mut metrics = self.learner.finish_batch(&rollout.samples);
        metrics.set("explained_variance", explained_variance);
        Ok(metrics)
    }
}

fn loss(
    network: &impl Network,
    chunk: &Chunk<Experience>,
    clip: f64,
    value_weight: f64,
    entropy_weight: f64,
) -> Loss {
    let positions = &chunk.positions;
    let Output { logits, values } = network.forward(positions, &chunk.device);
    let log_probabilities = positions.log_softmax(logits);
    let entropy = -positions.sum_over_moves(log_probabilities.clone().exp() * log_probabilities.clone());

    let chosen = positions.chosen(log_probabilities, chunk.rows.iter().map(|step| step.choice));
    let log_ratio = chosen - chunk.column(|step| step.log_probability);
    let (ratio, advantage) = (log_ratio.clone().exp(), chunk.column(|step| step.advantage));
    let clipped = ratio.clone().clamp(1.0 - clip, 1.0 + clip);
    let policy_loss = -(ratio.clone() * advantage.clone()).min_pair(clipped * advantage);

    let error = values - chunk.column(|step| step.value_target);
    let value_loss = error.clone() * error * 0.5;

    let (change, log_ratio) = (ratio.inner() - 1.0, log_ratio.inner());
    Loss::new(policy_loss.clone() + value_loss.clone() * value_weight - entropy.clone() * entropy_weight)
        .log("policy_loss", policy_loss)
        .log("value_loss", value_loss)
        .log("entropy", entropy)
        .log("kl", change.clone() - log_ratio)
        .log("clip_fraction", change.abs().greater_elem(clip).float())
}

impl<G: Solitaire, N: Network> Deref for Trainer<G, N> {
    type Target = Learner<G, N>;

    fn deref(&self) -> &Learner<G, N> {
        &self.learner
    }
}

impl<G: Solitaire, N: Network> Algorithm<G, N> for Trainer<G, N> {
    type State = ActorsState<G>;

    fn learner(&self) -> &Learner<G, N> {
        &self.learner
    }

    fn step(&mut self) -> Result<Metrics> {
        self.collect().and_then(|()| self.update())
    }

    fn snapshot(&self) -> ActorsState<G> {
        self.actors.snapshot()
    }

    fn restore(&mut self, state: ActorsState<G>) -> Result<&mut Learner<G, N>> {
        self.actors.restore(state).map(|()| &mut self.learner)
    }
}
