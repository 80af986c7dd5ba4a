//! Finding out which reward a policy's values predict.
//!
//! Its training settings cannot say: a callable has none, and the progress reward may have faded.

use ndarray::aview1;

use super::{discount, rate};
use crate::agents::{Policy, sample_softmax};
use crate::env::{Deals, Episode, Reward};
use crate::{EnvConfig, Outcome, Random, Result, Solitaire, interrupt};

const GAMES_PER_ROUND: usize = 32;
const MOST_GAMES: usize = 512;
/// No more games are played once the answer is sure by this many standard errors.
const SURE_ERRORS: f32 = 4.0;
/// A longer game counts as not won.
const MOST_STEPS: u32 = 1000;

/// The reward whose mean return is nearer to the policy's mean value of a deal.
pub fn predicted_by<G: Solitaire>(policy: &dyn Policy, rules: G::Rules, env: EnvConfig) -> Result<Reward> {
    let env = EnvConfig { reward: Reward::Progress, max_steps: Some(MOST_STEPS), ..env };
    let (deals, mut random, mut excesses) = (Deals::<G>::training(rules), Random::new(0), Vec::new());
    loop {
        let starts = (0..GAMES_PER_ROUND).map(|_| deals.draw(env, &mut random).1).collect();
        excesses.extend(excesses_of_value(policy, starts, &mut random)?);
        let sample = aview1(&excesses);
        let (mean, error) =
            (sample.sum() / sample.len() as f32, (sample.var(1.0) / sample.len() as f32).sqrt());
        if mean.abs() > SURE_ERRORS * error || sample.len() >= MOST_GAMES {
            return Ok(if mean > 0.0 { Reward::Progress } else { Reward::Sparse });
        }
    }
}

/// For each game: its first value, less the midpoint of the two rewards' returns when the policy samples.
fn excesses_of_value<G: Solitaire>(
    policy: &dyn Policy,
    mut playing: Vec<Episode<G>>,
    random: &mut Random,
) -> Result<Vec<f32>> {
    let mut excesses: Vec<f32> = rate(policy, &playing)?.iter().map(|rating| rating.value).collect();
    let (mut finished, mut weight) = (Vec::new(), 1.0);
    while let Some(&first) = playing.first() {
        interrupt::check()?;
        for (row, rating) in rate(policy, &playing)?.into_iter().enumerate().rev() {
            let logits = rating.probabilities.iter().map(|probability| probability.ln());
            let (action, _) = sample_softmax(playing[row].legal_actions().iter().zip(logits), random);
            let with_progress = playing[row].step(action)?.reward;
            let sparse = f32::from(playing[row].outcome() == Outcome::Won);
            excesses[row] -= weight * (with_progress + sparse) / 2.0;
            if playing[row].is_over() {
                playing.swap_remove(row);
                finished.push(excesses.swap_remove(row));
            }
        }
        weight *= discount::<G>(first.config());
    }
    Ok(finished)
}
