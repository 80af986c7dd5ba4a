//! Which of its networks a run stands for.
//!
//! That is the last one, since the best of many noisy validations is often only the luckiest. But if
//! the best validated network is clearly better, it is that one. And a finished run that went on from
//! a model, or was extended, stands for the network that it had then, unless validation shows that the
//! other loses next to nothing.

use serde::{Deserialize, Serialize};

use crate::learn::{Learner, Model, Network};
use crate::stats::wilson_interval;
use crate::{Result, Solitaire};

/// A run gives up its start only for a network whose paired 95% interval rules out a larger loss than this.
const TOLERATED_LOSS: f64 = 0.002;

/// A choice within one run gets a deal for so many of its steps, and so costs a small part of its time.
const STEPS_PER_PLAY_OFF_DEAL: u64 = 1000;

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
    /// The network that the run stood for when it was last extended.
    pub incumbent: Option<(Model, Validation)>,
    /// The lengths that the run had before it was extended.
    pub extended_from: Vec<String>,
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

    /// Takes note that a run which stands for `model` is extended from an earlier length.
    pub fn extend<G: Solitaire, N: Network>(
        &mut self,
        learner: &Learner<G, N>,
        model: Model,
        earlier_length: String,
    ) -> Result<()> {
        self.extended_from.push(earlier_length);
        let deals = learner.config().report.validation_deals;
        if deals > 0 {
            let win_rate = learner.validate(&learner.earlier_agent(&model)?, deals)?.summary().win_rate;
            let steps = model.info.steps.saturating_sub(learner.start().info.steps).min(learner.steps());
            let incumbent = (model, Validation { steps, win_rate });
            self.best.get_or_insert_with(|| incumbent.clone());
            self.incumbent = Some(incumbent);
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
            let incumbent = self.incumbent.as_ref().map(|(model, validation)| (model, validation.steps));
            return play_off(learner, (best_model, best.steps), incumbent);
        }
        let deals = learner.config().report.validation_deals;
        let last_win_rate = match win_rate {
            Some(known) => known,
            None => learner.validate(&learner.agent(), deals)?.summary().win_rate,
        };
        let choose = |model, &Validation { steps, win_rate }| {
            (model, Choice { steps, deals, win_rate, last_win_rate })
        };
        let chosen = Some(choose(best_model, best)).filter(|(_, choice)| choice.is_clear());
        // An extension raises the learning rate again, so at first its networks are often worse.
        let leading = chosen.map_or(last_win_rate, |(_, choice)| choice.win_rate);
        let incumbent = self.incumbent.as_ref().filter(|(_, incumbent)| {
            incumbent.steps != learner.steps() && !is_clearly_above(leading, incumbent.win_rate, deals)
        });
        Ok(incumbent.map(|(model, validation)| choose(model, validation)).or(chosen))
    }
}

impl Choice {
    fn is_clear(&self) -> bool {
        is_clearly_above(self.win_rate, self.last_win_rate, self.deals)
    }
}

/// Whether a win rate lies above the 95% interval of another.
fn is_clearly_above(win_rate: f64, other: f64, deals: u64) -> bool {
    win_rate > wilson_interval((other * deals as f64).round() as u64, deals)[1]
}

/// The final choice, which gets more deals because a point of difference matters there.
fn play_off<'a, G: Solitaire, N: Network>(
    learner: &'a Learner<G, N>,
    (best, best_steps): (&'a Model, u64),
    incumbent: Option<(&'a Model, u64)>,
) -> Result<Option<(&'a Model, Choice)>> {
    let start = Some((learner.start(), 0)).filter(|(start, _)| start.info.is_trained());
    let mut defended: Vec<_> = start.into_iter().chain(incumbent).collect();
    defended.dedup_by_key(|(_, steps)| *steps);
    let has_rival = best_steps != learner.steps() && defended.iter().all(|(_, steps)| *steps != best_steps);
    if !has_rival && defended.is_empty() {
        return Ok(None);
    }
    let report = &learner.config().report;
    let affordable = if defended.is_empty() { learner.steps() / STEPS_PER_PLAY_OFF_DEAL } else { u64::MAX };
    let deals = report.evaluation_deals.min(affordable).max(report.validation_deals);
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
    for (model, steps) in defended {
        let (earlier, leader) = (challenge(model, steps)?, chosen.as_ref().map_or(&last, |(tally, _)| tally));
        if leader.try_difference_from(&earlier.0)?.ci95[0] < -TOLERATED_LOSS {
            chosen = Some(earlier);
        }
    }
    Ok(chosen.map(|(_, chosen)| chosen))
}
