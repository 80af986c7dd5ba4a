//! The final evaluation of a run.

use serde::{Deserialize, Serialize};

use super::Choice;
use crate::agents::BuiltIn;
use crate::eval::{Tally, evaluate};
use crate::files::FormatVersion;
use crate::learn::{Learner, Model, Network};
use crate::{Result, Solitaire};

/// How a finished run's network and its baselines did on unseen deals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    version: FormatVersion<1>,
    /// The steps of training.
    pub steps: u64,
    /// The time that they took.
    pub seconds: f64,
    /// Random play.
    pub random: Tally,
    /// The greedy agent.
    pub greedy: Tally,
    /// The model that the run went on from, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Tally>,
    /// The network that the run stands for.
    pub network: Tally,
    /// Which one that is, unless it is the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    /// The lengths that the run had before it was extended, such as `30 seconds`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extended_from: Vec<String>,
}

impl RunResult {
    pub(super) fn measure<G: Solitaire, N: Network>(
        learner: &Learner<G, N>,
        model: &Model,
        choice: Option<Choice>,
        extended_from: Vec<String>,
    ) -> Result<Self> {
        let (deals, config) =
            (learner.unseen_deals(0, learner.config().report.evaluation_deals), learner.eval_config());
        let play = |model| evaluate(&learner.earlier_agent(model)?, &deals, &config);
        let network = play(model)?;
        let start = match learner.start() {
            start if !start.info.is_trained() => None,
            start if start.weights == model.weights => Some(network.clone()),
            start => Some(play(start)?),
        };
        Ok(Self {
            version: FormatVersion,
            steps: learner.steps(),
            seconds: learner.seconds(),
            random: evaluate(&BuiltIn::Random, &deals, &config)?,
            greedy: evaluate(&BuiltIn::Greedy, &deals, &config)?,
            start,
            network,
            choice,
            extended_from,
        })
    }
}
