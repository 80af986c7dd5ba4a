//! The figures of a training run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What one batch showed: a line of `metrics.jsonl`. A figure is absent where nothing gave it,
/// such as the win rate of a batch in which no game ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// The steps so far.
    pub steps: u64,
    /// The time so far.
    pub seconds: f64,
    /// This batch's speed.
    pub steps_per_second: f64,
    /// The number of games that ended in this batch.
    pub games: u64,
    /// The share of those that were won, with sampled actions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub win_rate: Option<f64>,
    /// Their mean total reward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_return: Option<f64>,
    /// Their mean number of actions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_length: Option<f64>,
    /// The win rate on the validation deals, played as `eval` would.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_win_rate: Option<f64>,
    /// The algorithm's own figures by name, such as `policy_loss` and `gradient_norm`.
    #[serde(flatten)]
    pub figures: BTreeMap<String, f64>,
}

impl Metrics {
    /// Adds a figure of the caller's own to the logs, unless it is not finite.
    pub fn set(&mut self, name: &str, figure: f64) {
        if figure.is_finite() {
            self.figures.insert(name.to_owned(), figure);
        }
    }
}

/// The mean and variance of a stream of numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: u64,
    sum: f64,
    squares: f64,
}

impl Moments {
    pub fn merged(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    pub fn variance(&self) -> f64 {
        self.mean().map_or(0.0, |mean| (self.squares / self.count as f64 - mean * mean).max(0.0))
    }
}

impl FromIterator<f32> for Moments {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        let of_one = |value: f64| Self { count: 1, sum: value, squares: value * value };
        values.into_iter().map(f64::from).map(of_one).fold(Self::default(), Self::merged)
    }
}
