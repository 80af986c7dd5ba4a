//! The ranges of a config's values.

use std::fmt::Display;
use std::ops::RangeInclusive;

use burn::tensor::Device;

use super::{ImitationConfig, PpoConfig, TrainConfig};
use crate::learn::NetworkConfig;
use crate::{Encode, Error, Result, with_game};

/// The most steps in a batch, which is held in memory.
const MAX_BATCH: usize = 1 << 20;
const MAX_STEPS: u64 = 10_u64.pow(15);
/// The most deals of a validation, a final evaluation or a comparison.
pub const MAX_DEALS: u64 = 10_000_000;

/// What is wrong with a config, and the keys or sections that are to blame.
pub struct Fault {
    pub keys: Vec<String>,
    pub error: Error,
}

type Checked<T = ()> = Result<T, Fault>;

impl Fault {
    pub fn of(keys: &[&str], error: Error) -> Self {
        Self { keys: keys.iter().map(|&key| key.to_owned()).collect(), error }
    }
}

fn blame<T>(key: &str, result: Result<T>) -> Checked<T> {
    result.map_err(|error| Fault::of(&[key], error))
}

fn require(holds: bool, keys: &[&str], message: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Fault::of(keys, Error::invalid(message))) }
}

fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Checked {
    require(
        range.contains(&value),
        &[key],
        format_args!("{key} must be from {} to {}, not {value}", range.start(), range.end()),
    )
}

impl TrainConfig {
    /// Refuses a value out of range, by its key.
    pub fn check(&self) -> Result<()> {
        self.find_fault().map_err(|fault| fault.error)
    }

    pub(super) fn find_fault(&self) -> Checked {
        let Self { report, deals, .. } = self;
        let game = blame("rules", self.spec())?;
        require(
            self.steps.is_some() != self.seconds.is_some(),
            &["steps", "seconds"],
            "set either steps or seconds, not both",
        )?;
        within("steps", self.steps.unwrap_or(1), 1..=MAX_STEPS)?;
        within("seconds", self.seconds.unwrap_or(1.0), 0.001..=1e9)?;
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        blame("env.max_steps", self.env.check())?;
        let spec = blame(
            "env.observation",
            with_game!(game, G => G::encoder(self.env.observation).map(|encoder| encoder.spec)),
        )?;
        // A network that is not registered can still be handed to `Learner::with_network`.
        if NetworkConfig::named(&self.network.name).is_ok() {
            blame("network", self.network.build(&spec, &Device::flex()))?;
        }
        require(
            deals.positions.is_none() || deals.count.is_none(),
            &["deals.positions", "deals.count"],
            "set either deals.positions or deals.count, not both",
        )?;
        require(
            deals.first.is_none() || deals.count.is_some(),
            &["deals.first"],
            "deals.first needs deals.count",
        )?;
        within("deals.count", deals.count.unwrap_or(1), 1..=i64::MAX as u64)?;
        within("deals.revisit", deals.revisit, 0.0..=0.99)?;
        within("deals.restart", deals.restart, 0.0..=0.99)?;
        self.ppo.find_fault()?;
        self.imitation.iter().try_for_each(ImitationConfig::find_fault)?;
        within("report.validation_steps", report.validation_steps, 1..=MAX_STEPS)?;
        within("report.validation_deals", report.validation_deals, 0..=MAX_DEALS)?;
        within("report.checkpoint_seconds", report.checkpoint_seconds, 0.0..=1e9)?;
        within("report.evaluation_deals", report.evaluation_deals, 1..=MAX_DEALS)
    }
}

impl PpoConfig {
    fn find_fault(&self) -> Checked {
        within("ppo.envs", self.envs, 1..=1 << 16)?;
        within("ppo.rollout_steps", self.rollout_steps, 1..=MAX_BATCH)?;
        require(
            self.batch_size() <= MAX_BATCH,
            &["ppo.envs", "ppo.rollout_steps"],
            format_args!(
                "ppo.envs times ppo.rollout_steps must be at most {MAX_BATCH}, not {}",
                self.batch_size()
            ),
        )?;
        within("ppo.learn_from", self.learn_from, 0.01..=1.0)?;
        within("ppo.minibatches", self.minibatches, 1..=self.batch_size())?;
        within("ppo.epochs", self.epochs, 1..=100)?;
        within("ppo.learning_rate", self.learning_rate, 0.0..=1.0)?;
        within("ppo.final_learning_rate", self.final_learning_rate, 0.0..=1.0)?;
        within("ppo.entropy", self.entropy, 0.0..=10.0)?;
        within("ppo.final_entropy", self.final_entropy, 0.0..=10.0)?;
        within("ppo.shaping_fade", self.shaping_fade, 0.0..=100.0)?;
        within("ppo.gamma", self.gamma, 0.0..=1.0)?;
        within("ppo.lambda", self.lambda, 0.0..=1.0)?;
        within("ppo.clip", self.clip, 0.001..=10.0)?;
        within("ppo.value_weight", self.value_weight, 0.0..=1000.0)?;
        within("ppo.max_gradient_norm", self.max_gradient_norm, 0.000_001..=1e9)
    }
}

impl ImitationConfig {
    fn find_fault(&self) -> Checked {
        within("imitation.games", self.games, 1..=1 << 13)?;
        within("imitation.minibatch_size", self.minibatch_size, 1..=MAX_BATCH)?;
        within("imitation.epochs", self.epochs, 1..=100)?;
        within("imitation.learning_rate", self.learning_rate, 0.0..=1.0)?;
        within("imitation.final_learning_rate", self.final_learning_rate, 0.0..=1.0)?;
        within("imitation.value_weight", self.value_weight, 0.0..=1000.0)?;
        within("imitation.max_gradient_norm", self.max_gradient_norm, 0.000_001..=1e9)
    }
}
