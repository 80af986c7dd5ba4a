//! Finding out which reward a policy's values predict.
//!
//! Its training settings cannot say: a callable has none, and the progress reward may have faded.

use super::{discount, rate};
use crate::agents::{Policy, sample_softmax};
use crate::env::{Deals, Episode, Reward};
use crate::{EnvConfig, Outcome, Random, Result, Solitaire};

/// The two rewards' returns differ by several times the error of a mean over this many games.
const GAMES: usize = 24;
/// A longer game counts as not won.
const MOST_STEPS: u32 = 1000;

/// The reward whose returns are nearer to the policy's values, in games that it plays by sampling.
pub fn predicted_by<G: Solitaire>(policy: &dyn Policy, rules: G::Rules, env: EnvConfig) -> Result<Reward> {
    let env = EnvConfig { reward: Reward::Progress, max_steps: Some(MOST_STEPS), ..env };
    let (deals, mut random) = (Deals::<G>::training(rules), Random::new(0));
    let mut playing: Vec<Episode<G>> = (0..GAMES).map(|_| deals.draw(env, &mut random).1).collect();
    // For each game in play: its values, each with the sparse and the progress reward that followed.
    let mut histories = vec![Vec::new(); GAMES];
    let mut squared_errors = [0.0; 2];
    while !playing.is_empty() {
        for (row, rating) in rate(policy, &playing)?.into_iter().enumerate().rev() {
            let logits = rating.probabilities.iter().map(|probability| probability.ln());
            let (action, _) = sample_softmax(playing[row].legal_actions().iter().zip(logits), &mut random);
            let reward = playing[row].step(action)?.reward;
            histories[row].push((rating.value, [f32::from(playing[row].outcome() == Outcome::Won), reward]));
            if playing[row].is_over() {
                playing.swap_remove(row);
                let mut returns = [0.0; 2];
                for (value, rewards) in histories.swap_remove(row).into_iter().rev() {
                    for kind in 0..2 {
                        returns[kind] = rewards[kind] + discount::<G>(&env) * returns[kind];
                        squared_errors[kind] += (value - returns[kind]).powi(2);
                    }
                }
            }
        }
    }
    Ok(if squared_errors[0] < squared_errors[1] { Reward::Sparse } else { Reward::Progress })
}
