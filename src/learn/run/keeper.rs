//! Which of its networks a run stands for.
//!
//! That is the last one, since the best of many noisy validations is often only the luckiest. But if
//! the best validated network is clearly better, it is that one. And a finished run that went on from
//! a model stands for that model unless it has found one that wins at least as often.

use serde::{Deserialize, Serialize};

use crate::learn::{Learner, Model, Network};
use crate::stats::wilson_interval;
use crate::{Result, Solitaire};

/// A network's result on the run's validation deals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// The run's steps behind the network.
    pub steps: u64,
    pub win_rate: f64,
}

/// Why a run stands for an earlier network than its last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The run's steps behind the chosen network; 0 is the one that it started with.
    pub steps: u64,
    /// The number of validation deals that both played.
    pub deals: u64,
    /// The chosen network's win rate on them.
    pub win_rate: f64,
    /// The last network's.
    pub last_win_rate: f64,
}

#[derive(Default)]
pub struct Keeper {
    /// Of the start and the scheduled validations. Those at checkpoints follow the clock, and so do not count.
    pub best: Option<(Model, Validation)>,
}

impl Keeper {
    /// Validates the start if that is still to do, and takes note of the present network's validation if there is one.
    pub fn consider<G: Solitaire, N: Network>(
        &mut self,
        learner: &Learner<G, N>,
        win_rate: Option<f64>,
    ) -> Result<()> {
        let deals = learner.config().report.validation_deals;
        if self.best.is_none() && deals > 0 {
            let win_rate = learner.validate(&learner.earlier_agent(learner.start())?, deals)?;
            self.best = Some((learner.start().clone(), Validation { steps: 0, win_rate }));
        }
        if let (Some(win_rate), Some((_, best))) = (win_rate, &self.best)
            && win_rate >= best.win_rate
        {
            self.best = Some((learner.model()?, Validation { steps: learner.steps(), win_rate }));
        }
        Ok(())
    }

    /// The earlier network that the run should stand for, if any. `win_rate` is the present one's validation, if it has had one.
    pub fn rival<'a, G: Solitaire, N: Network>(
        &'a self,
        learner: &'a Learner<G, N>,
        win_rate: Option<f64>,
    ) -> Result<Option<(&'a Model, Choice)>> {
        let Some((best_model, best)) = &self.best else { return Ok(None) };
        let (report, is_final) = (&learner.config().report, learner.is_finished());
        // The final choice gets more deals, since a point of difference matters there.
        let deals = if is_final {
            report.validation_deals.max(report.evaluation_deals)
        } else {
            report.validation_deals
        };
        let went_on = is_final && learner.start().info.steps > 0;
        let is_best = best.steps == learner.steps();
        if is_best && !went_on {
            return Ok(None);
        }
        let rate_of = |model| learner.validate(&learner.earlier_agent(model)?, deals);
        let last_win_rate = match win_rate.filter(|_| !is_final) {
            Some(known) => known,
            None => learner.validate(&learner.agent(), deals)?,
        };
        let choice = |model, steps, win_rate| Some((model, Choice { steps, deals, win_rate, last_win_rate }));
        let mut chosen = None;
        if !is_best && !(went_on && best.steps == 0) {
            let rate = if is_final { rate_of(best_model)? } else { best.win_rate };
            if rate > wilson_interval((last_win_rate * deals as f64).round() as u64, deals)[1] {
                chosen = choice(best_model, best.steps, rate);
            }
        }
        if went_on {
            let rate = rate_of(learner.start())?;
            if rate > chosen.map_or(last_win_rate, |(_, choice)| choice.win_rate) {
                chosen = choice(learner.start(), 0, rate);
            }
        }
        Ok(chosen)
    }
}
