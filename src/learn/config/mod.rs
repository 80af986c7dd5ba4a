//! The settings of a training run. `configs/defaults.toml` explains each key.

mod builder;
mod check;
mod length;
mod settings;

use std::path::{Path, PathBuf};

pub use builder::ConfigBuilder;
pub(super) use check::MAX_DEALS;
use serde::{Deserialize, Serialize};
pub(super) use settings::tidy_key;

use super::NetworkConfig;
use super::parts::Optimizer;
use crate::env::Deals;
use crate::files::FormatVersion;
use crate::games::RuleOptions;
use crate::{EnvConfig, Error, GameSpec, Result, Solitaire, record};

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
    /// What turns gradients into steps.
    #[serde(default)]
    pub optimizer: Optimizer,
    /// Rule options.
    #[serde(default)]
    pub rules: RuleOptions,
    /// The environment.
    pub env: EnvConfig,
    /// What to train on.
    pub deals: DealsConfig,
    /// Which network, and its sizes.
    pub network: NetworkConfig,
    /// The settings of PPO, which the run uses unless it imitates.
    pub ppo: PpoConfig,
    /// The settings of imitation, if the run has a teacher.
    pub imitation: Option<ImitationConfig>,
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
    /// The share of the games that are not won which are played again from one of their positions.
    #[serde(default)]
    pub restart: f64,
}

/// The settings of PPO.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PpoConfig {
    /// Games played at once.
    pub envs: usize,
    /// Steps of each game in a batch.
    pub rollout_steps: usize,
    /// The share of a batch's steps that are learnt from; see [`Learner::thin`](super::Learner::thin).
    #[serde(default = "all")]
    pub learn_from: f64,
    /// Optimiser steps in a pass over a batch.
    pub minibatches: usize,
    /// Passes over a batch.
    pub epochs: usize,
    /// The optimiser's step size at the start.
    pub learning_rate: f64,
    /// The optimiser's step size at the end; it changes linearly.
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

fn all() -> f64 {
    1.0
}

impl PpoConfig {
    /// The number of steps in a batch.
    pub fn batch_size(&self) -> usize {
        self.envs.saturating_mul(self.rollout_steps)
    }

    /// A step's configured reward after `shaping_fade`, when this share of the run is done.
    #[inline]
    pub fn faded(&self, reward: f32, is_won: bool, fraction_done: f64) -> f32 {
        reward + (self.shaping_fade * fraction_done).min(1.0) as f32 * (f32::from(is_won) - reward)
    }
}

/// The settings of imitation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImitationConfig {
    /// An agent's name, or a `.jsonl` file of records.
    pub teacher: String,
    /// The budget of a teacher with `+lookahead`.
    pub lookahead_budget: u64,
    /// The teacher's games in a batch.
    pub games: u64,
    /// The positions of one optimiser step.
    pub minibatch_size: usize,
    /// Passes over a batch.
    pub epochs: usize,
    /// The optimiser's step size at the start.
    pub learning_rate: f64,
    /// The optimiser's step size at the end; it changes linearly.
    pub final_learning_rate: f64,
    /// The weight of the value loss.
    pub value_weight: f64,
    /// The limit on the norm of the whole gradient.
    pub max_gradient_norm: f64,
}

/// How a run is watched and saved. None of this changes what a run of fixed steps learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportConfig {
    /// The steps between validations; a run too short for ten of them is validated at each tenth.
    pub validation_steps: u64,
    /// The deals of each validation; 0 for none.
    pub validation_deals: u64,
    /// The time between checkpoints.
    pub checkpoint_seconds: f64,
    /// The deals of the final evaluation.
    pub evaluation_deals: u64,
}

impl TrainConfig {
    /// The game and its rules.
    pub fn spec(&self) -> Result<GameSpec> {
        self.game.parse::<GameSpec>()?.with_options(&self.rules)
    }

    /// Reads what [`TrainConfig::to_toml`] wrote. No default of today takes part, so a key that the file
    /// lacks keeps the meaning that it had when the file was written.
    pub(super) fn stored(path: &Path) -> Result<Self> {
        let config = toml::from_str::<Self>(&builder::read(path)?)
            .map_err(|error| Error::invalid(error.to_string().trim_end()));
        config.and_then(|config| config.check().map(|()| config)).map_err(|error| error.at(path.display()))
    }

    /// The config as TOML, with every key.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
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
}
