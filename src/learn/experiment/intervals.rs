//! Intervals that cover both the luck of the seeds and that of the deals.
//!
//! Every seed plays the same deals, so the variance of the mean win rate has two parts. The spread of the
//! seeds' rates shows one, and Student's t makes a margin of it. The other is what all seeds have in
//! common on a deal, which is their covariance over the deals, and which more seeds do not reduce. The
//! two margins are added in quadrature.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::Result;
use crate::error::ensure;
use crate::eval::Tally;
use crate::stats::Z;

/// A mean win rate, or the difference of two.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure.
    pub win_rate: f64,
    /// Its 95% interval.
    pub ci95: [f64; 2],
    /// Whether the interval covers seed noise. With one seed that is unknown, and it covers only the deals.
    pub covers_seeds: bool,
}

/// How the seeds of one config did on the same deals.
#[derive(Clone, Debug)]
pub struct SeedResults {
    win_rates: Vec<f64>,
    /// For each deal, the seeds that won it.
    winners: Vec<u32>,
}

/// The variance that seed noise gives a mean, and the degrees of freedom of that figure.
#[derive(Clone, Copy)]
struct SeedNoise {
    variance: f64,
    freedom: f64,
}

impl SeedResults {
    /// Takes a tally for each seed, all of the same deals in the same order.
    ///
    /// # Errors
    /// If there is none, or their numbers of deals are 0 or differ.
    pub fn new(tallies: &[Tally]) -> Result<Self> {
        let summaries: Vec<_> = tallies.iter().map(Tally::summary).collect();
        let deals = summaries.first().map_or(0, |summary| summary.deals);
        ensure!(
            deals > 0 && summaries.iter().all(|summary| summary.deals == deals),
            "there must be at least one seed, and all must have played the same deals"
        );
        let winners = |deal| tallies.iter().map(|tally| u32::from(tally.has_won(deal))).sum();
        Ok(Self {
            win_rates: summaries.iter().map(|summary| summary.win_rate).collect(),
            winners: (0..deals).map(winners).collect(),
        })
    }

    /// Each seed's win rate.
    pub fn win_rates(&self) -> &[f64] {
        &self.win_rates
    }

    /// The mean win rate. The deals' part of its interval is Wilson's, with the variance that the seeds
    /// share, so it has a width even if every game was won.
    pub fn mean(&self) -> Estimate {
        let (rate, deals) = (self.win_rate(), self.deals());
        let centre = (deals * rate + Z * Z / 2.0) / (deals + Z * Z);
        let margin = Z * (deals * self.shared_variance().max(0.0) + Z * Z / 4.0).sqrt() / (deals + Z * Z);
        let ci95 = widened(rate, [centre - margin, centre + margin], self.seed_noise().as_slice());
        Estimate {
            win_rate: rate,
            ci95: ci95.map(|end| end.clamp(0.0, 1.0)),
            covers_seeds: self.seeds() > 1.0,
        }
    }

    /// This mean less that of `baseline`. The seeds' part of its interval is Welch's. The deals' part is
    /// Bonett and Price's, paired deal by deal, with the variance that the seeds share.
    ///
    /// # Errors
    /// If the numbers of deals differ.
    pub fn difference_from(&self, baseline: &Self) -> Result<Estimate> {
        ensure!(self.winners.len() == baseline.winners.len(), "both must have played the same deals");
        let (difference, deals) = (self.win_rate() - baseline.win_rate(), self.deals());
        let covariance = self.shared_wins(baseline) / (self.seeds() * baseline.seeds())
            - self.win_rate() * baseline.win_rate();
        let variance = (self.shared_variance() + baseline.shared_variance() - 2.0 * covariance).max(0.0);
        // As if there were two more deals, each won by only one side.
        let centre = deals * difference / (deals + 2.0);
        let mean_square = (deals * (variance + difference * difference) + 2.0) / (deals + 2.0);
        let margin = Z * ((mean_square - centre * centre) / (deals + 2.0)).sqrt();
        let noises: Vec<_> = [self, baseline].into_iter().filter_map(Self::seed_noise).collect();
        let ci95 = widened(difference, [centre - margin, centre + margin], &noises);
        Ok(Estimate {
            win_rate: difference,
            ci95: ci95.map(|end| end.clamp(-1.0, 1.0)),
            covers_seeds: noises.len() == 2,
        })
    }

    fn seeds(&self) -> f64 {
        self.win_rates.len() as f64
    }

    fn deals(&self) -> f64 {
        self.winners.len() as f64
    }

    fn win_rate(&self) -> f64 {
        self.win_rates.iter().sum::<f64>() / self.seeds()
    }

    fn seed_noise(&self) -> Option<SeedNoise> {
        let (mean, freedom) = (self.win_rate(), self.seeds() - 1.0);
        let squares: f64 = self.win_rates.iter().map(|rate| (rate - mean).powi(2)).sum();
        (freedom > 0.0).then(|| SeedNoise { variance: squares / freedom / self.seeds(), freedom })
    }

    /// The share of the deals that both won, summed over every pair of one of our seeds and one of theirs.
    fn shared_wins(&self, other: &Self) -> f64 {
        let pairs = self.winners.iter().zip(&other.winners);
        pairs.map(|(&ours, &theirs)| f64::from(ours) * f64::from(theirs)).sum::<f64>() / self.deals()
    }

    /// The mean covariance of two different seeds over the deals; of a lone seed, its variance.
    fn shared_variance(&self) -> f64 {
        let (seeds, rate) = (self.seeds(), self.win_rate());
        if seeds == 1.0 {
            return rate * (1.0 - rate);
        }
        let all_pairs = self.shared_wins(self) - (seeds * rate).powi(2);
        let with_itself: f64 = self.win_rates.iter().map(|rate| rate * (1.0 - rate)).sum();
        (all_pairs - with_itself) / (seeds * (seeds - 1.0))
    }
}

/// An interval around `value` that covers the deals, widened for the noise of one or two sets of seeds.
fn widened(value: f64, [low, high]: [f64; 2], noises: &[SeedNoise]) -> [f64; 2] {
    let variance: f64 = noises.iter().map(|noise| noise.variance).sum();
    // Welch and Satterthwaite's degrees of freedom, which are NaN where there is no noise.
    let freedom =
        1.0 / noises.iter().map(|noise| (noise.variance / variance).powi(2) / noise.freedom).sum::<f64>();
    let student = StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| variance > 0.0);
    let margin = student.map_or(0.0, |student| student.inverse_cdf(0.975) * variance.sqrt());
    [value - margin.hypot(value - low), value + margin.hypot(high - value)]
}
