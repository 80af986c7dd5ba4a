//! The settings of an environment.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Encoding, Result};

/// The highest step limit that can be set.
pub const MAX_STEPS_LIMIT: u32 = 100_000;

/// What a step earns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reward {
    /// 1 for the win, and nothing else.
    Sparse,
    /// 1 for the win, plus the change in [`Encode::progress`](crate::Encode::progress).
    #[default]
    Progress,
}

/// How a game is presented to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EnvConfig {
    /// The encoding of observations.
    pub observation: Encoding,
    /// What a step earns.
    pub reward: Reward,
    /// Whether the moves that need no decision are made for the agent.
    pub assist: bool,
    /// The number of actions after which a game is truncated; see [`EnvConfig::step_limit`].
    pub max_steps: Option<u32>,
}

impl Default for EnvConfig {
    fn default() -> Self {
        Self { observation: Encoding::Features, reward: Reward::Progress, assist: true, max_steps: None }
    }
}

impl EnvConfig {
    /// `max_steps` if set; otherwise 500 with `assist` and 2,000 without.
    #[inline]
    pub fn step_limit(&self) -> u32 {
        self.max_steps.unwrap_or(if self.assist { 500 } else { 2000 })
    }

    /// The `assist` and step limit under which each of some agents plays unless told otherwise, given the
    /// settings that each was trained in. A model keeps its own. The other agents take the models' if those
    /// all agree, and else the defaults.
    pub fn for_agents(trained_in: &[Option<Self>]) -> Vec<Self> {
        let terms = |env: &Self| (env.assist, env.step_limit());
        let mut models = trained_in.iter().flatten();
        let shared = models.next().filter(|first| models.all(|env| terms(env) == terms(first))).copied();
        let kept = |env: Self| Self { assist: env.assist, max_steps: env.max_steps, ..Self::default() };
        trained_in.iter().map(|own| own.or(shared).map(kept).unwrap_or_default()).collect()
    }

    /// Refuses a step limit out of range.
    pub fn check(&self) -> Result<()> {
        let limit = self.step_limit();
        ensure!(
            (1..=MAX_STEPS_LIMIT).contains(&limit),
            "max_steps must be from 1 to {MAX_STEPS_LIMIT}, not {limit}"
        );
        Ok(())
    }
}
