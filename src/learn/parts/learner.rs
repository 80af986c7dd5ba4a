//! A network in training, with all that every algorithm keeps beside it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use burn::optim::ModuleOptimizer;
use burn::store::ModuleRecord;
use burn::tensor::{Bytes, Device};
use serde::{Deserialize, Serialize};

use super::metrics::Moments;
use super::{Metrics, Samples};
use crate::agents::PolicyAgent;
use crate::deal::FIRST_VALIDATION_DEAL;
use crate::env::{Deals, TrainedOn};
use crate::eval::{EvalConfig, Tally, evaluate};
use crate::interrupt::Interrupt;
use crate::learn::network::{device_of, try_seeded};
use crate::learn::{AnyNetwork, Batch, Model, ModelInfo, Network, NetworkPolicy, TrainConfig};
use crate::{Env, Error, Random, Result, Solitaire, parallel};

/// Keeps the generators that shuffle minibatches apart from those that deal and play.
const SHUFFLE_STREAMS: u64 = 0x73_6875_6666_6c65;
/// A run has about this many validations at least.
const FEWEST_VALIDATIONS: f64 = 10.0;

/// A network `N` that is learning the game `G`, with its optimiser, its threads and its clock.
pub struct Learner<G: Solitaire, N: Network> {
    config: TrainConfig,
    rules: G::Rules,
    pub(super) network: N,
    pub(super) optimizer: ModuleOptimizer,
    device: Device,
    threads: usize,
    /// Those of the threads that a batch has work for. Validation uses them all.
    workers: usize,
    /// The workers, from their first work on.
    pool: OnceLock<Arc<rayon::ThreadPool>>,
    /// The nanoseconds that they have been at work in this process.
    working: AtomicU64,
    /// The network before the run's first step.
    start: Model,
    /// What this run trains on, without its start's lineage.
    trained_on: TrainedOn,
    clock: Clock,
    /// The clock before the latest batch.
    previous: Clock,
    /// When the present batch's work began, once there has been any in this process.
    batch_began: OnceLock<Instant>,
    /// The nanoseconds since then that went to validation.
    validating: AtomicU64,
    pub(super) shuffler: Random,
    /// The sum and the count of each figure of the present batch.
    pub(super) figures: BTreeMap<&'static str, (f64, usize)>,
}

/// How far a run has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::learn) struct Clock {
    pub steps: u64,
    pub seconds: f64,
}

impl<G: Solitaire> Learner<G, AnyNetwork> {
    /// A learner of the network that the config names: a new one, or the model in `config.init`.
    pub fn new(config: &TrainConfig, threads: usize, device: &Device) -> Result<Self> {
        config.check()?;
        let spec = G::encoder(config.env.observation)?.spec;
        Self::with_network(
            config,
            threads,
            try_seeded(config.seed, device, |device| config.network.build(&spec, device))?,
        )
    }
}

impl<G: Solitaire, N: Network> Learner<G, N> {
    /// A learner of any network that reads the configured encoding, on the device that it is on. If
    /// the config has an `init`, the network gets that model's weights.
    pub fn with_network(config: &TrainConfig, threads: usize, network: N) -> Result<Self> {
        config.check()?;
        parallel::check_threads(threads)?;
        let (game, mut network) = (config.spec()?, network.valid());
        let (rules, device) = (game.rules::<G>()?, device_of(&network));
        let env = Env::<G>::new(rules, config.env)?;
        let (steps, trained_on) = match &config.init {
            Some(path) => {
                let model = Model::open(path, &game)?;
                let loaded = model.check_reads(&env.spec()).and_then(|()| model.load_into(network));
                network = loaded.map_err(|error| error.at(path.display()))?;
                (model.info.steps, model.info.trained_on)
            }
            None => Default::default(),
        };
        // So that an output of the wrong size is an error here, and not a panic in a loss.
        let mut probe = Batch::new(env.spec());
        probe.push(&env.observation().to_vec(), env.legal_actions());
        network.forward(&probe, &device).read(&probe)?;

        let info =
            ModelInfo { game, env: config.env, architecture: network.architecture(), steps, trained_on };
        Ok(Self {
            config: config.clone(),
            rules,
            start: Model::new(&network, info)?,
            optimizer: config.optimizer.init(&network),
            network,
            device,
            threads,
            workers: threads,
            pool: OnceLock::new(),
            working: AtomicU64::new(0),
            trained_on: TrainedOn::default(),
            clock: Clock::default(),
            previous: Clock::default(),
            batch_began: OnceLock::new(),
            validating: AtomicU64::new(0),
            shuffler: Random::stream(config.seed ^ SHUFFLE_STREAMS, 0),
            figures: BTreeMap::new(),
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

    /// Where the network is.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Lets only this many threads work, since others would only spin while they learn.
    pub(super) fn work_on_threads(&mut self, count: usize) {
        (self.workers, self.pool) = (count, OnceLock::new());
    }

    pub(super) fn pool(&self) -> Result<&Arc<rayon::ThreadPool>> {
        match self.pool.get() {
            Some(pool) => Ok(pool),
            None => parallel::pool(self.workers).map(|pool| self.pool.get_or_init(|| pool.into())),
        }
    }

    /// Does `work` on each item, on the learner's threads; the `n`-th item is always the same thread's.
    /// The first such work starts the run's clock.
    pub fn on_threads<T: Send, R: Send>(
        &self,
        items: &mut [T],
        work: impl Fn(&mut T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.batch_began.get_or_init(Instant::now);
        let (pool, began) = (self.pool()?, Instant::now());
        let results = parallel::map_pinned(pool, items, work);
        self.working.fetch_add(began.elapsed().as_nanos() as u64, Ordering::Relaxed);
        results.into_iter().collect()
    }

    /// Does `work`, which goes [on the threads](Learner::on_threads) many times for a moment each, without
    /// letting them fall asleep in between. That changes only the speed.
    pub fn with_threads_awake<R: Send>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<R> + Send,
    ) -> Result<R> {
        let pool = self.pool()?.clone();
        parallel::with_threads_awake(&pool, || work(self))
    }

    /// The time that this process has spent [on the threads](Learner::on_threads). More cores shorten only
    /// this part of the [training time](Learner::seconds).
    pub fn parallel_seconds(&self) -> f64 {
        Duration::from_nanos(self.working.load(Ordering::Relaxed)).as_secs_f64()
    }

    /// The steps of this run that were learnt from so far.
    pub fn steps(&self) -> u64 {
        self.clock.steps
    }

    /// The training time so far, with the saving between batches but without validation.
    pub fn seconds(&self) -> f64 {
        self.clock.seconds
    }

    /// The share of the configured steps or seconds that is used up.
    pub fn fraction_done(&self) -> f64 {
        self.config.fraction_at(self.steps(), self.seconds())
    }

    /// Whether the configured steps or seconds are used up.
    pub fn is_finished(&self) -> bool {
        self.fraction_done() >= 1.0
    }

    /// The present value of a setting that goes linearly from `first` to `last` over the run.
    pub fn scheduled(&self, first: f64, last: f64) -> f64 {
        first + self.fraction_done() * (last - first)
    }

    /// Counts a batch as learnt from, and gives its figures: its games', and the means of those that
    /// its losses logged.
    pub fn finish_batch<S>(&mut self, samples: &Samples<S>) -> Metrics {
        let began = std::mem::replace(&mut self.batch_began, Instant::now().into());
        let validating = Duration::from_nanos(self.validating.swap(0, Ordering::Relaxed));
        let elapsed = began.get().map_or(Duration::ZERO, Instant::elapsed).saturating_sub(validating);
        let elapsed = elapsed.as_secs_f64().max(1e-9);
        self.set_clock(Clock {
            steps: self.steps() + samples.count() as u64,
            seconds: self.seconds() + elapsed,
        });
        let games = || samples.shards.iter().flat_map(|shard| &shard.games);
        let wins: Moments = games().map(|game| f32::from(game.won)).collect();
        let mut metrics = Metrics {
            steps: self.steps(),
            seconds: self.seconds(),
            steps_per_second: samples.count() as f64 / elapsed,
            games: wins.count,
            win_rate: wins.mean(),
            mean_return: games().map(|game| game.total_reward).collect::<Moments>().mean(),
            mean_length: games().map(|game| game.length as f32).collect::<Moments>().mean(),
            ..Metrics::default()
        };
        for (name, (sum, count)) in std::mem::take(&mut self.figures) {
            metrics.set(name, sum / count as f64);
        }
        metrics
    }

    /// The shuffles of a batch depend only on the seed and the steps, so no checkpoint needs them.
    fn set_clock(&mut self, clock: Clock) {
        (self.previous, self.clock) = (self.clock, clock);
        self.shuffler = Random::stream(self.config.seed ^ SHUFFLE_STREAMS, clock.steps);
    }

    /// Notes deals that the network learns from. No validation or final evaluation will play them,
    /// so it is an error if that leaves too few.
    pub fn train_on(&mut self, deals: &TrainedOn) -> Result<()> {
        self.trained_on = self.trained_on.union(deals);
        let needed = self.config.report.validation_deals.max(self.config.report.evaluation_deals);
        let unseen = self.unseen_deals(FIRST_VALIDATION_DEAL, needed).check_for_listing();
        unseen.map_err(|_| {
            Error::invalid("with those of the earlier runs, these deals leave none unseen to validate on")
        })
    }

    fn lineage(&self) -> TrainedOn {
        self.start.info.trained_on.union(&self.trained_on)
    }

    /// The network before the run's first step.
    pub fn start(&self) -> &Model {
        &self.start
    }

    /// The network with what a model file says of it.
    pub fn model(&self) -> Result<Model> {
        let steps = self.start.info.steps.saturating_add(self.steps());
        Model::new(&self.network, ModelInfo { steps, trained_on: self.lineage(), ..self.start.info.clone() })
    }

    /// The network as an agent.
    pub fn agent(&self) -> PolicyAgent<NetworkPolicy<N>> {
        self.agent_of(&self.network)
    }

    /// An earlier model of this run as an agent.
    pub(in crate::learn) fn earlier_agent(&self, model: &Model) -> Result<PolicyAgent<NetworkPolicy<N>>> {
        Ok(self.agent_of(&model.load_into(self.network.clone())?))
    }

    fn agent_of(&self, network: &N) -> PolicyAgent<NetworkPolicy<N>> {
        PolicyAgent::new(NetworkPolicy::new(network, G::spec(self.config.env.observation), self.lineage()))
    }

    /// How to evaluate under this run's settings.
    pub fn eval_config(&self) -> EvalConfig {
        EvalConfig { env: self.config.env, threads: self.threads(), ..EvalConfig::default() }
    }

    /// The first `count` consecutive deals, from number `from` on, that the network's lineage never trained on.
    pub fn unseen_deals(&self, from: u64, count: u64) -> Deals<G> {
        Deals::Numbered { rules: self.rules, first: self.lineage().first_unseen(from, count), count }
    }

    /// An agent's games on `count` validation deals. The clock stands still, or a short run would do little else.
    pub(in crate::learn) fn validate(
        &self,
        agent: &PolicyAgent<NetworkPolicy<N>>,
        count: u64,
    ) -> Result<Tally> {
        let play = || evaluate(agent, &self.unseen_deals(FIRST_VALIDATION_DEAL, count), &self.eval_config());
        // Saving after an interrupt needs a routine validation, so only a longer one can be stopped.
        let interrupt = if count > self.config.report.validation_deals {
            Interrupt::current()
        } else {
            Interrupt::default()
        };
        let began = Instant::now();
        let tally = interrupt.watch(play);
        if self.batch_began.get().is_some() {
            self.validating.fetch_add(began.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
        tally
    }

    /// Whether the latest batch passed a multiple of `report.validation_steps`, or else a tenth of a run
    /// that is too short for ten of those. A run of seconds estimates its length from its speed so far.
    fn has_passed_a_mark(&self) -> bool {
        let (every, Clock { steps, seconds }) = (self.config.report.validation_steps, self.previous);
        let length =
            self.config.steps.map_or(self.steps() as f64 / self.fraction_done(), |steps| steps as f64);
        if length >= FEWEST_VALIDATIONS * every as f64 {
            return self.steps() / every > steps / every;
        }
        let tenths = |fraction: f64| (FEWEST_VALIDATIONS * fraction) as u32;
        tenths(self.fraction_done()) > tenths(self.config.fraction_at(steps, seconds))
    }

    /// The win rate on the validation deals, if the latest batch was due for it or was the last.
    pub fn validate_if_due(&self) -> Result<Option<f64>> {
        let deals = self.config.report.validation_deals;
        let is_due = deals > 0 && (self.has_passed_a_mark() || self.is_finished());
        is_due.then(|| Ok(self.validate(&self.agent(), deals)?.summary().win_rate)).transpose()
    }

    /// The clock, the network and the optimiser. Those two are in Burn's own format, since the
    /// optimiser's state is tied to the parameter ids that only it keeps.
    pub(in crate::learn) fn snapshot(&self) -> Result<(Clock, [Vec<u8>; 2])> {
        let network = self.network.clone().into_record().into_bytes().map_err(Error::invalid)?;
        Ok((self.clock, [network.to_vec(), self.optimizer.into_bytes().map_err(Error::invalid)?.to_vec()]))
    }

    /// Takes up a [`Learner::snapshot`], and the run's start if that is known.
    pub(in crate::learn) fn restore(
        &mut self,
        clock: Clock,
        [network, optimizer]: [Vec<u8>; 2],
        start: Option<Model>,
    ) -> Result<()> {
        let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(network)).map_err(Error::invalid)?;
        self.network = self.network.clone().try_load_record(record).map_err(Error::invalid)?;
        let fresh = self.config.optimizer.init(&self.network);
        self.optimizer = fresh.from_bytes(Bytes::from_bytes_vec(optimizer)).map_err(Error::invalid)?;
        self.set_clock(clock);
        self.batch_began.take();
        if let Some(Model { info: ModelInfo { steps, trained_on, .. }, weights }) = start {
            self.start = Model { info: ModelInfo { steps, trained_on, ..self.start.info.clone() }, weights };
        }
        Ok(())
    }
}
