//! Which of its networks a run stands for.
//!
//! That is the last one, since the best of many noisy validations is often only the luckiest. But if
//! the best validated network is clearly better, it is that one. And a finished run that went on from
//! a model stands for that model unless validation shows that the other loses next to nothing.

use serde::{Deserialize, Serialize};

use crate::learn::{Learner, Model, Network};
use crate::stats::wilson_interval;
use crate::{Result, Solitaire};

/// A run gives up its start only for a network whose paired 95% interval rules out a larger loss than this.
const TOLERATED_LOSS: f64 = 0.002;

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
            let win_rate =
                learner.validate(&learner.earlier_agent(learner.start())?, deals)?.summary().win_rate;
            self.best = Some((learner.start().clone(), Validation { steps: 0, win_rate }));
        }
        if let (Some(win_rate), Some((_, best))) = (win_rate, &self.best)
            && win_rate >= best.win_rate
        {
            self.best = Some((learner.model()?, Validation { steps: learner.steps(), win_rate }));
        }
        Ok(())
    }

    /// The earlier network that the run should stand for, if any. `win_rate` is the present one's
    /// validation, if it has had one.
    pub fn rival<'a, G: Solitaire, N: Network>(
        &'a self,
        learner: &'a Learner<G, N>,
        win_rate: Option<f64>,
    ) -> Result<Option<(&'a Model, Choice)>> {
        let Some((best_model, best)) = &self.best else { return Ok(None) };
        if learner.is_finished() {
            return play_off(learner, best_model, best.steps);
        }
        let deals = learner.config().report.validation_deals;
        let last_win_rate = match win_rate {
            Some(known) => known,
            None => learner.validate(&learner.agent(), deals)?.summary().win_rate,
        };
        let choice = Choice { steps: best.steps, deals, win_rate: best.win_rate, last_win_rate };
        Ok(choice.is_clear().then_some((best_model, choice)))
    }
}

impl Choice {
    /// Whether the chosen network's rate lies above the last one's 95% interval.
    fn is_clear(&self) -> bool {
        self.win_rate
            > wilson_interval((self.last_win_rate * self.deals as f64).round() as u64, self.deals)[1]
    }
}

/// The final choice, which gets more deals because a point of difference matters there.
fn play_off<'a, G: Solitaire, N: Network>(
    learner: &'a Learner<G, N>,
    best: &'a Model,
    best_steps: u64,
) -> Result<Option<(&'a Model, Choice)>> {
    let went_on = learner.start().info.steps > 0;
    let has_rival = best_steps != learner.steps() && (best_steps > 0 || !went_on);
    if !has_rival && !went_on {
        return Ok(None);
    }
    let report = &learner.config().report;
    let deals = report.validation_deals.max(report.evaluation_deals);
    let last = learner.validate(&learner.agent(), deals)?;
    let challenge = |model: &'a Model, steps| -> Result<_> {
        let tally = learner.validate(&learner.earlier_agent(model)?, deals)?;
        let choice = Choice {
            steps,
            deals,
            win_rate: tally.summary().win_rate,
            last_win_rate: last.summary().win_rate,
        };
        Ok((tally, (model, choice)))
    };
    let mut chosen = has_rival
        .then(|| challenge(best, best_steps))
        .transpose()?
        .filter(|(_, (_, choice))| choice.is_clear());
    if went_on {
        let (start, leader) =
            (challenge(learner.start(), 0)?, chosen.as_ref().map_or(&last, |(tally, _)| tally));
        if leader.try_difference_from(&start.0)?.ci95[0] < -TOLERATED_LOSS {
            chosen = Some(start);
        }
    }
    Ok(chosen.map(|(_, chosen)| chosen))
}
