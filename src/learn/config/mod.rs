//! The settings of a training run. `configs/tournament.toml` explains each key.

mod builder;

pub use builder::ConfigBuilder;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::NetworkConfig;
use crate::env::Deals;
use crate::error::ensure;
use crate::files::FormatVersion;
use crate::games::RuleOptions;
use crate::{EnvConfig, Error, GameSpec, Result, Solitaire, record};

/// The most steps in a batch, which is held in memory.
const MAX_BATCH: usize = 1 << 20;

/// Bounds the memory of scoring all environments at once.
const MAX_ROLLOUT_UNITS: usize = 1 << 21;

/// A complete config; [`ConfigBuilder`] makes one from a game's defaults and what differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainConfig {
    /// The version of this format.
    pub version: FormatVersion<1>,
    /// The game's name.
    pub game: String,
    /// Fixes the first weights, the deals and the sampled actions.
    pub seed: u64,
    /// The length of the run in steps, unless `seconds` is set.
    pub steps: Option<u64>,
    /// The length of the run in seconds, unless `steps` is set.
    pub seconds: Option<f64>,
    /// A model to start from.
    pub init: Option<PathBuf>,
    /// Rule options.
    #[serde(default)]
    pub rules: RuleOptions,
    /// The environment.
    pub env: EnvConfig,
    /// What to train on.
    pub deals: DealsConfig,
    /// The built-in network's sizes.
    pub network: NetworkConfig,
    /// The algorithm.
    pub ppo: PpoConfig,
    /// Validation, checkpoints and the final evaluation.
    pub report: ReportConfig,
}

/// A range of deals or a file of positions to train on; with neither, all training deals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DealsConfig {
    /// The first deal of the range; by default the first training deal.
    pub first: Option<u64>,
    /// The number of deals in the range.
    pub count: Option<u64>,
    /// A file of records, whose starts are the positions.
    pub positions: Option<PathBuf>,
    /// The share of games that return to a deal that was recently not won.
    pub revisit: f64,
}

/// The settings of PPO.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PpoConfig {
    /// Games played at once.
    pub envs: usize,
    /// Steps of each game in a batch.
    pub rollout_steps: usize,
    /// Optimiser steps in a pass over a batch.
    pub minibatches: usize,
    /// Passes over a batch.
    pub epochs: usize,
    /// Adam's step size at the start.
    pub learning_rate: f64,
    /// Adam's step size at the end; it changes linearly.
    pub final_learning_rate: f64,
    /// The entropy bonus at the start.
    pub entropy: f64,
    /// The entropy bonus at the end; it changes linearly.
    pub final_entropy: f64,
    /// How fast the `progress` reward fades to `sparse`: at 2 it is gone halfway through the run, at 0 never.
    pub shaping_fade: f64,
    /// The discount for each step.
    pub gamma: f64,
    /// The decay of generalised advantage estimation.
    pub lambda: f64,
    /// The clip range of the probability ratio.
    pub clip: f64,
    /// The weight of the value loss.
    pub value_weight: f64,
    /// The limit on the norm of the whole gradient.
    pub max_gradient_norm: f64,
}

impl PpoConfig {
    /// The number of steps in a batch.
    pub fn batch_size(&self) -> usize {
        self.envs.saturating_mul(self.rollout_steps)
    }
}

/// How a run is watched and saved. None of this changes the weights of a run of fixed steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportConfig {
    /// The steps between validations.
    pub validation_steps: u64,
    /// The deals of each validation; 0 for none.
    pub validation_deals: u64,
    /// The time between checkpoints.
    pub checkpoint_seconds: f64,
    /// The deals of the final evaluation.
    pub evaluation_deals: u64,
}

fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    ensure!(range.contains(&value), "{key} must be from {} to {}, not {value}", range.start(), range.end());
    Ok(())
}

impl TrainConfig {
    /// The game and its rules.
    pub fn spec(&self) -> Result<GameSpec> {
        self.game.parse::<GameSpec>()?.with_options(&self.rules)
    }

    /// The config as TOML, with every key.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
    }

    /// Refuses a value out of range, by its key.
    pub fn check(&self) -> Result<()> {
        let Self { ppo, report, deals, .. } = self;
        self.spec()?;
        match (self.steps, self.seconds) {
            (Some(steps), None) => within("steps", steps, 1..=10_u64.pow(15))?,
            (None, Some(seconds)) => within("seconds", seconds, 0.001..=1e9)?,
            _ => return Err(Error::invalid("set either steps or seconds, not both")),
        }
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        self.env.check()?;
        self.network.check()?;
        ensure!(
            deals.positions.is_none() || deals.count.is_none(),
            "set either deals.positions or deals.count, not both"
        );
        ensure!(deals.first.is_none() || deals.count.is_some(), "deals.first needs deals.count");
        within("deals.count", deals.count.unwrap_or(1), 1..=i64::MAX as u64)?;
        within("deals.revisit", deals.revisit, 0.0..=0.99)?;
        within("ppo.envs", ppo.envs, 1..=1 << 16)?;
        within("ppo.rollout_steps", ppo.rollout_steps, 1..=MAX_BATCH)?;
        within("ppo.envs times ppo.rollout_steps", ppo.batch_size(), 1..=MAX_BATCH)?;
        within(
            "ppo.envs times the network's widest layer",
            ppo.envs * self.network.widest(),
            1..=MAX_ROLLOUT_UNITS,
        )?;
        // So that every worker has a step in every minibatch.
        within(
            "ppo.minibatches",
            ppo.minibatches,
            1..=ppo.rollout_steps * ppo.envs.min(super::ppo::MIN_ENVS_PER_WORKER),
        )?;
        within("ppo.epochs", ppo.epochs, 1..=100)?;
        within("ppo.learning_rate", ppo.learning_rate, 0.0..=1.0)?;
        within("ppo.final_learning_rate", ppo.final_learning_rate, 0.0..=1.0)?;
        within("ppo.entropy", ppo.entropy, 0.0..=10.0)?;
        within("ppo.final_entropy", ppo.final_entropy, 0.0..=10.0)?;
        within("ppo.shaping_fade", ppo.shaping_fade, 0.0..=100.0)?;
        within("ppo.gamma", ppo.gamma, 0.0..=1.0)?;
        within("ppo.lambda", ppo.lambda, 0.0..=1.0)?;
        within("ppo.clip", ppo.clip, 0.001..=10.0)?;
        within("ppo.value_weight", ppo.value_weight, 0.0..=1000.0)?;
        within("ppo.max_gradient_norm", ppo.max_gradient_norm, 0.000_001..=1e9)?;
        within("report.validation_steps", report.validation_steps, 1..=10_u64.pow(15))?;
        within("report.validation_deals", report.validation_deals, 0..=10_000_000)?;
        within("report.checkpoint_seconds", report.checkpoint_seconds, 0.0..=1e9)?;
        within("report.evaluation_deals", report.evaluation_deals, 1..=10_000_000)
    }

    /// What to train on.
    pub fn training_deals<G: Solitaire>(&self) -> Result<Deals<G>> {
        let rules = self.spec()?.rules::<G>()?;
        Ok(match (&self.deals.positions, self.deals.count) {
            (Some(path), _) => record::read_positions(path, rules)?,
            (None, Some(count)) => Deals::Numbered {
                rules,
                first: self.deals.first.unwrap_or(crate::deal::FIRST_TRAINING_DEAL),
                count,
            },
            (None, None) => Deals::training(rules),
        })
    }

    /// The deals of the final evaluation: from deal 0, or from past those that the run trained on.
    pub fn unseen_deals<G: Solitaire>(&self) -> Result<Deals<G>> {
        let (rules, count) = (self.spec()?.rules::<G>()?, self.report.evaluation_deals);
        let mut seen: Vec<RangeInclusive<u64>> = match self.training_deals::<G>()? {
            Deals::Numbered { first, count, .. } => vec![first..=first + (count - 1)],
            Deals::Listed(starts) => {
                starts.iter().filter_map(|start| start.deal).map(|deal| deal..=deal).collect()
            }
        };
        seen.sort_by_key(|range| *range.start());
        let skip = |first: u64, seen: &RangeInclusive<u64>| {
            if *seen.start() < first + count { first.max(seen.end() + 1) } else { first }
        };
        Ok(Deals::Numbered { rules, first: seen.iter().fold(0, skip), count })
    }
}
