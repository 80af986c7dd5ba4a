//! The PPO loss and its gradient with respect to a network's outputs.
//!
//! Positions differ in their number of legal moves, so a loss built from tensor operations would
//! spend more time on padding than the network spends on scoring. Burn differentiates the network.

use std::ops::AddAssign;

use super::Experience;

/// The settings of the loss for one update.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// How far the probability ratio may leave 1 before it earns nothing more.
    pub clip: f32,
    /// The weight of the entropy bonus.
    pub entropy_weight: f32,
    /// The weight of half the squared error of the value.
    pub value_weight: f32,
    /// Subtracted from each advantage.
    pub advantage_mean: f32,
    /// Multiplies each advantage after that.
    pub advantage_scale: f32,
}

/// Sums over the steps that went into the loss.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LossTotals {
    /// The number of steps.
    pub steps: f64,
    /// The clipped surrogate loss.
    pub policy: f64,
    /// Half the squared error of the value.
    pub value: f64,
    /// The entropy over the legal moves.
    pub entropy: f64,
    /// `ratio - 1 - ln(ratio)`, which estimates the divergence from the policy that played.
    pub kl: f64,
    /// The steps whose ratio is outside the clip range.
    pub clipped: f64,
}

impl AddAssign for LossTotals {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.policy += other.policy;
        self.value += other.value;
        self.entropy += other.entropy;
        self.kl += other.kl;
        self.clipped += other.clipped;
    }
}

impl Objective {
    /// Replaces one position's `logits` and `value` by the derivatives, with respect to them, of
    /// `policy + value_weight * value - entropy_weight * entropy`, and returns those terms.
    pub fn differentiate(&self, step: &Experience, logits: &mut [f32], value: &mut f32) -> LossTotals {
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let mut probabilities = arrayvec::ArrayVec::<f32, 64>::new();
        probabilities.extend(logits.iter().map(|logit| (logit - highest).exp()));
        let total: f32 = probabilities.iter().sum();
        let mut entropy = 0.0;
        let log_total = total.ln();
        for (logit, probability) in logits.iter_mut().zip(&mut probabilities) {
            // The bound keeps `0 * logit` finite where the subtraction overflows.
            (*logit, *probability) = ((*logit - highest - log_total).max(f32::MIN), *probability / total);
            entropy -= *probability * *logit;
        }

        let advantage = (step.advantage - self.advantage_mean) * self.advantage_scale;
        let log_ratio = logits[step.choice] - step.log_probability;
        let ratio = log_ratio.exp();
        let (plain, clipped) = (ratio * advantage, ratio.clamp(1.0 - self.clip, 1.0 + self.clip) * advantage);
        let pull = if plain <= clipped { plain } else { 0.0 };
        for (logit, probability) in logits.iter_mut().zip(&probabilities) {
            *logit = probability * pull + self.entropy_weight * (probability * (*logit + entropy));
        }
        logits[step.choice] -= pull;

        let error = *value - (step.value + step.advantage);
        *value = self.value_weight * error;
        LossTotals {
            steps: 1.0,
            policy: f64::from(-plain.min(clipped)),
            value: f64::from(0.5 * error * error),
            entropy: entropy.into(),
            kl: f64::from(ratio - 1.0 - log_ratio),
            clipped: ((ratio - 1.0).abs() > self.clip).into(),
        }
    }
}
