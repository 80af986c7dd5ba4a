//! The trainer: collects a batch of steps on all threads, then learns from it.

use std::time::Instant;

use burn::optim::{AdamConfig, ModuleOptimizer};
use burn::store::ModuleRecord;
use burn::tensor::{Bytes, Device};
use serde::{Deserialize, Serialize};

use super::gradients::clipped_mean;
use super::metrics::Moments;
use super::worker::{Worker, WorkerState};
use super::{LossTotals, Metrics, Objective};
use crate::agents::PolicyAgent;
use crate::env::Deals;
use crate::error::ensure;
use crate::eval::{EvalConfig, evaluate};
use crate::learn::{Model, MoveScorer, Network, NetworkPolicy, TrainConfig};
use crate::{BatchEnv, Error, Random, Result, Solitaire, parallel};

/// With fewer environments than this, a worker's time goes to overhead.
pub(in crate::learn) const MIN_ENVS_PER_WORKER: usize = 16;

// The positions that a worker learns from at once, times the network's widest layer. This bounds
// memory, and on a CPU keeps the activations near the cache.
const CPU_CHUNK_UNITS: usize = 1 << 16;
const GPU_CHUNK_UNITS: usize = 1 << 19;

/// Trains a network `N` on the game `G`. Call [`collect`](Self::collect) and
/// [`update`](Self::update) in turn until it [is finished](Self::is_finished).
pub struct Trainer<G: Solitaire, N: Network> {
    config: TrainConfig,
    rules: G::Rules,
    deals: Deals<G>,
    deals_checksum: u32,
    network: N,
    optimizer: ModuleOptimizer,
    device: Device,
    pool: rayon::ThreadPool,
    workers: Vec<Worker<G>>,
    steps: u64,
    /// The training time up to the end of the latest update.
    seconds: f64,
    /// When that update ended, unless it was in an earlier process.
    latest_update: Option<Instant>,
}

/// What a checkpoint holds beside the network and the optimiser.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Progress<G: Solitaire> {
    steps: u64,
    seconds: f64,
    /// Stands for the deals, which the config gives and which can be a long list.
    deals_checksum: u32,
    workers: Vec<WorkerState<G>>,
}

impl<G: Solitaire> Trainer<G, MoveScorer> {
    /// A trainer of the built-in network: a new one, or the model that `config.init` names.
    pub fn new(config: &TrainConfig, threads: usize, device: &Device) -> Result<Self> {
        config.check()?;
        let network = match &config.init {
            Some(path) => Model::open(path, &config.spec()?)?
                .move_scorer::<G>(device)
                .map_err(|error| error.at(path.display()))?,
            None => MoveScorer::new(&G::spec(config.env.observation), config.network, config.seed, device),
        };
        Self::with_network(config, threads, network)
    }
}

impl<G: Solitaire, N: Network> Trainer<G, N> {
    /// A trainer of any network that reads the configured encoding, on the device that it is on.
    pub fn with_network(config: &TrainConfig, threads: usize, network: N) -> Result<Self> {
        config.check()?;
        let pool = parallel::pool(threads)?;
        let network = network.valid();
        let rules = config.spec()?.rules::<G>()?;
        let deals = config.training_deals::<G>()?;
        let envs = config.ppo.envs;
        let count = threads.min(envs / MIN_ENVS_PER_WORKER).max(1);
        let worker = |index: usize| {
            let share = envs * (index + 1) / count - envs * index / count;
            let envs = BatchEnv::with_deals(deals.clone(), config.env, share)?
                .revisit_failures(config.deals.revisit as f32);
            WorkerState::new(envs, Random::stream(config.seed, index as u64)).map(Worker::from)
        };
        Ok(Self {
            config: config.clone(),
            rules,
            device: network.devices().first().cloned().unwrap_or_else(Device::flex),
            network,
            optimizer: AdamConfig::new().init(),
            pool,
            workers: (0..count).map(worker).collect::<Result<_>>()?,
            deals_checksum: crc32fast::hash(&serde_json::to_vec(&deals).map_err(Error::invalid)?),
            deals,
            steps: 0,
            seconds: 0.0,
            latest_update: None,
        })
    }

    /// The settings.
    pub fn config(&self) -> &TrainConfig {
        &self.config
    }

    /// The network as it is now.
    pub fn network(&self) -> &N {
        &self.network
    }

    /// The network as an agent.
    pub fn agent(&self) -> PolicyAgent<NetworkPolicy<N>> {
        PolicyAgent::new(NetworkPolicy::new::<G>(&self.network, self.config.env.observation))
    }

    /// The network with what a model file says of it.
    pub fn model(&self) -> Result<Model> {
        Model::new(&self.network, self.config.spec()?, self.config.env, self.steps)
    }

    /// How to evaluate under this run's settings.
    pub fn eval_config(&self) -> EvalConfig {
        EvalConfig { env: self.config.env, threads: self.pool.current_num_threads(), ..EvalConfig::default() }
    }

    /// The steps learnt from so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The training time so far, with the validation and saving between batches.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The share of the configured steps or seconds that is used up; schedules follow it.
    pub fn fraction_done(&self) -> f64 {
        let by_steps = self.config.steps.map(|steps| self.steps as f64 / steps as f64);
        by_steps
            .or(self.config.seconds.map(|seconds| self.seconds / seconds))
            .map_or(1.0, |fraction| fraction.min(1.0))
    }

    /// Whether the configured steps or seconds are used up.
    pub fn is_finished(&self) -> bool {
        self.fraction_done() >= 1.0
    }

    /// Plays a batch of steps.
    pub fn collect(&mut self) -> Result<()> {
        self.collect_rewarding(|_, _, reward| reward)
    }

    /// [`Trainer::collect`] with a reward of the caller's own, as in [`BatchEnv::step_rewarding`].
    pub fn collect_rewarding(&mut self, reward: impl Fn(&G, &G, f32) -> f32 + Sync) -> Result<()> {
        self.latest_update.get_or_insert_with(Instant::now);
        let faded = (self.config.ppo.shaping_fade * self.fraction_done()).min(1.0) as f32;
        let reward = |before: &G, after: &G, configured: f32| {
            reward(before, after, configured + faded * (f32::from(after.is_won()) - configured))
        };
        let Self { network, device, config, workers, pool, .. } = self;
        parallel::map_pinned(pool, workers, |worker| worker.collect(network, device, &config.ppo, &reward))
            .into_iter()
            .collect()
    }

    /// Learns from the batch that was just collected. If that diverges, it is an error.
    pub fn update(&mut self) -> Result<Metrics> {
        let all_steps = || self.workers.iter().flat_map(|worker| &worker.steps);
        let advantages: Moments = all_steps().map(|step| step.advantage).collect();
        let returns: Moments = all_steps().map(|step| step.advantage + step.value).collect();
        ensure!(advantages.count > 0, "collect a batch before each update");
        let (ppo, done) = (&self.config.ppo, self.fraction_done());
        let learning_rate = ppo.learning_rate + done * (ppo.final_learning_rate - ppo.learning_rate);
        let objective = Objective {
            clip: ppo.clip as f32,
            entropy_weight: (ppo.entropy + done * (ppo.final_entropy - ppo.entropy)) as f32,
            value_weight: ppo.value_weight as f32,
            advantage_mean: advantages.mean().unwrap_or(0.0) as f32,
            advantage_scale: 1.0 / (advantages.variance().sqrt() as f32 + 1e-8),
        };
        let (losses, gradient_norm) = self.optimise(&objective, learning_rate)?;

        let elapsed =
            self.latest_update.replace(Instant::now()).map_or(0.0, |then| then.elapsed().as_secs_f64());
        self.seconds += elapsed;
        self.steps += advantages.count;
        self.workers.iter_mut().for_each(|worker| worker.steps.clear());
        let games = || self.workers.iter().flat_map(|worker| &worker.finished);
        let wins: Moments = games().map(|game| f32::from(game.won)).collect();
        Ok(Metrics {
            steps: self.steps,
            seconds: self.seconds,
            steps_per_second: advantages.count as f64 / elapsed,
            games: wins.count,
            win_rate: wins.mean(),
            mean_return: games().map(|game| game.total_reward).collect::<Moments>().mean(),
            mean_length: games().map(|game| game.length as f32).collect::<Moments>().mean(),
            validation_win_rate: None,
            policy_loss: losses.policy / losses.steps,
            value_loss: losses.value / losses.steps,
            entropy: losses.entropy / losses.steps,
            kl: losses.kl / losses.steps,
            clip_fraction: losses.clipped / losses.steps,
            explained_variance: (returns.variance() > 0.0)
                .then(|| 1.0 - advantages.variance() / returns.variance()),
            gradient_norm,
            learning_rate,
        })
    }

    /// Takes an optimiser step for each minibatch; returns the losses and the mean gradient norm.
    fn optimise(&mut self, objective: &Objective, learning_rate: f64) -> Result<(LossTotals, f64)> {
        let Self { network, optimizer, device, config, workers, pool, steps, .. } = self;
        let (epochs, parts) = (config.ppo.epochs, config.ppo.minibatches);
        let chunk_units = if *device == Device::flex() { CPU_CHUNK_UNITS } else { GPU_CHUNK_UNITS };
        let chunk_size = chunk_units / config.network.widest();
        let (mut totals, mut norms) = (LossTotals::default(), 0.0);
        parallel::with_threads_awake(pool, || {
            for part in (0..epochs).flat_map(|_| 0..parts) {
                let share = |worker: &mut Worker<G>| {
                    if part == 0 {
                        worker.shuffle();
                    }
                    worker.gradient(network, device, objective, (part, parts), chunk_size)
                };
                let (partial_sums, losses): (Vec<_>, Vec<_>) =
                    parallel::map_pinned(pool, workers, share).into_iter().collect::<Result<_>>()?;
                let size = losses.iter().map(|loss| loss.steps as usize).sum();
                losses.into_iter().for_each(|loss| totals += loss);
                let (gradient, norm) =
                    clipped_mean(network, partial_sums, size, config.ppo.max_gradient_norm as f32);
                ensure!(
                    norm.is_finite(),
                    "training diverged after {steps} steps: the gradient is not finite; try a lower ppo.learning_rate"
                );
                norms += f64::from(norm);
                *network = optimizer.step(learning_rate, network.clone().train(), gradient).valid();
            }
            Ok((totals, norms / (epochs * parts) as f64))
        })
    }

    /// The win rate on the validation deals, if the latest batch was due for it or was the last.
    pub fn validate_if_due(&self) -> Result<Option<f64>> {
        let report = &self.config.report;
        let is_due =
            self.steps % report.validation_steps < self.config.ppo.batch_size() as u64 || self.is_finished();
        if !is_due || report.validation_deals == 0 {
            return Ok(None);
        }
        let deals = Deals::<G>::validation(self.rules, report.validation_deals);
        Ok(Some(evaluate(&self.agent(), &deals, &self.eval_config())?.summary().win_rate))
    }

    /// Everything that [`Trainer::restore`] needs. The first two parts are in Burn's own format,
    /// since the optimiser's state is tied to the parameter ids that only it keeps.
    pub(in crate::learn) fn snapshot(&self) -> Result<[Vec<u8>; 3]> {
        let mut workers: Vec<_> = self.workers.iter().map(|worker| worker.state.clone()).collect();
        workers.iter_mut().for_each(|worker| worker.envs.set_deals(Deals::Listed(Vec::new())));
        Ok([
            self.network.clone().into_record().into_bytes().map_err(Error::invalid)?.to_vec(),
            self.optimizer.into_bytes().map_err(Error::invalid)?.to_vec(),
            serde_json::to_vec(&Progress {
                steps: self.steps,
                seconds: self.seconds,
                deals_checksum: self.deals_checksum,
                workers,
            })
            .map_err(Error::invalid)?,
        ])
    }

    pub(in crate::learn) fn restore(&mut self, [network, optimizer, progress]: [Vec<u8>; 3]) -> Result<()> {
        let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(network)).map_err(Error::invalid)?;
        self.network = self.network.clone().try_load_record(record).map_err(Error::invalid)?;
        self.optimizer =
            self.optimizer.clone().from_bytes(Bytes::from_bytes_vec(optimizer)).map_err(Error::invalid)?;
        let Progress { steps, seconds, deals_checksum, mut workers } =
            serde_json::from_slice(&progress).map_err(Error::invalid)?;
        ensure!(
            deals_checksum == self.deals_checksum,
            "the file in deals.positions has changed since the run began"
        );
        workers.iter_mut().for_each(|worker: &mut WorkerState<G>| worker.envs.set_deals(self.deals.clone()));
        (self.steps, self.seconds, self.latest_update) = (steps, seconds, None);
        self.workers = workers.into_iter().map(Worker::from).collect();
        Ok(())
    }
}
