//! The deals that a model has met in training, so that they are never reported as unseen.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{Deals, Start};
use crate::Solitaire;
use crate::deal::{FIRST_TRAINING_DEAL, FIRST_VALIDATION_DEAL};

/// With more ranges than this, the nearest are joined, so that a model's description stays small.
const MAX_RANGES: usize = 1024;
/// With more unnumbered positions than this, only a sample of them is kept.
const MAX_POSITIONS: usize = 4096;
/// An unnumbered position is recognised among this many evaluation deals, and as many validation deals.
const DEALS_RECOGNISED: u64 = 100_000;

/// A set of deals. The games of a family shuffle alike, so it holds for all their rules.
///
/// ```
/// use solitaire_gym::Tournament;
/// use solitaire_gym::env::{Deals, TrainedOn};
/// use solitaire_gym::games::tournament::Rules;
///
/// let trained_on = TrainedOn::of(&Deals::<Tournament>::evaluation(Rules::STANDARD, 50));
/// assert_eq!(trained_on.first_unseen(0, 1000), 50);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct TrainedOn {
    /// The first and last number of each range; sorted, and apart from each other.
    deals: Vec<[u64; 2]>,
    /// The lowest [`Start::digest`]s of the positions that have no number.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    positions: BTreeSet<u64>,
}

/// As a file has it, where the ranges may be in any order.
#[derive(Deserialize)]
struct Stored {
    deals: Vec<[u64; 2]>,
    #[serde(default)]
    positions: BTreeSet<u64>,
}

impl From<Stored> for TrainedOn {
    fn from(Stored { deals: mut ranges, positions }: Stored) -> Self {
        ranges.sort_unstable();
        let mut deals = joined(ranges, 1);
        if deals.len() > MAX_RANGES {
            // Training deals lie far apart, but no evaluation needs the room between them.
            let training = deals.split_off(deals.partition_point(|[first, _]| *first < FIRST_TRAINING_DEAL));
            deals.extend(joined(training, u64::MAX));
        }
        if deals.len() > MAX_RANGES {
            let mut gaps: Vec<u64> = deals.windows(2).map(|pair| pair[1][0] - pair[0][1]).collect();
            let widest_joined = *gaps.select_nth_unstable(deals.len() - MAX_RANGES - 1).1;
            deals = joined(deals, widest_joined);
        }
        Self { deals, positions: positions.into_iter().take(MAX_POSITIONS).collect() }
    }
}

/// Joins each of the sorted `ranges` that starts at most `reach` past the end of the one before.
fn joined(mut ranges: Vec<[u64; 2]>, reach: u64) -> Vec<[u64; 2]> {
    ranges.dedup_by(|later, earlier| {
        let is_near = later[0] <= earlier[1].saturating_add(reach);
        if is_near {
            earlier[1] = earlier[1].max(later[1]);
        }
        is_near
    });
    ranges
}

impl TrainedOn {
    /// The set of these deals.
    pub fn of<G: Solitaire>(deals: &Deals<G>) -> Self {
        match deals {
            Deals::Numbered { first, count, .. } => {
                let range = count.checked_sub(1).map(|more| [*first, first.saturating_add(more)]);
                Self { deals: range.into_iter().collect(), ..Self::default() }
            }
            Deals::Listed(starts) => Self::of_starts(starts.iter()),
        }
    }

    /// The set of these starts.
    pub fn of_starts<'a, G: Solitaire>(starts: impl Iterator<Item = &'a Start<G>>) -> Self {
        let (mut numbers, mut unnumbered) = (Vec::new(), HashSet::new());
        for start in starts {
            match start.deal {
                Some(number) => numbers.push(number),
                None => drop(unnumbered.insert(&start.game)),
            }
        }
        if let Some(rules) = unnumbered.iter().next().map(|game| game.rules()) {
            let reported = (0..DEALS_RECOGNISED).flat_map(|index| [index, FIRST_VALIDATION_DEAL + index]);
            numbers.extend(reported.filter(|&number| unnumbered.contains(&G::deal(rules, number))));
        }
        let positions = unnumbered.into_iter().map(|&game| Start::position(game).digest()).collect();
        Stored { deals: numbers.into_iter().map(|number| [number; 2]).collect(), positions }.into()
    }

    /// The deals of either set.
    pub fn union(&self, other: &Self) -> Self {
        Stored {
            deals: [&self.deals[..], &other.deals].concat(),
            positions: &self.positions | &other.positions,
        }
        .into()
    }

    /// Whether a start is in the set.
    pub fn contains<G: Solitaire>(&self, start: &Start<G>) -> bool {
        match start.deal {
            Some(number) => self.first_unseen(number, 1) != number,
            None => !self.positions.is_empty() && self.positions.contains(&start.digest()),
        }
    }

    /// The lowest number, `from` or above, that starts `count` deals outside the set.
    pub fn first_unseen(&self, from: u64, count: u64) -> u64 {
        let mut first = from;
        for [start, end] in &self.deals[self.deals.partition_point(|[_, end]| *end < from)..] {
            if *start >= first.saturating_add(count) {
                break;
            }
            first = end.saturating_add(1);
        }
        first
    }
}
