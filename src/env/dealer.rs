//! Where games start.

use serde::{Deserialize, Serialize};

use super::{EnvConfig, Episode};
use crate::deal::FIRST_TRAINING_DEAL;
use crate::error::ensure;
use crate::{Random, Result, Solitaire};

/// The most deals that one evaluation plays.
const MAX_DEALS: u64 = 1_000_000_000;

/// A starting position, as it is before any assisted move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Start<G: Solitaire> {
    /// The position.
    pub game: G,
    /// Its deal number, if it has one.
    pub deal: Option<u64>,
}

impl<G: Solitaire> Start<G> {
    /// The start that a deal number names.
    #[inline]
    pub fn deal(rules: G::Rules, number: u64) -> Self {
        Self { game: G::deal(rules, number), deal: Some(number) }
    }

    /// A start that is not a numbered deal.
    pub fn position(game: G) -> Self {
        Self { game, deal: None }
    }

    /// A hash of the cards, hidden ones included, that is the same on every platform and in every release.
    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(
            &serde_json::to_vec(&self.game.position()).expect("a position is plain data"),
        )
    }

    /// The episode from here, for a reset that names its start: an error if it is over at once.
    pub(super) fn episode(&self, config: EnvConfig) -> Result<Episode<G>> {
        let episode = Episode::new(self.game, config);
        let name = || self.deal.map_or("this position".to_owned(), |number| format!("deal {number}"));
        ensure!(!episode.is_over(), "{} is {} before its first action", name(), episode.outcome());
        Ok(episode)
    }
}

/// A list of starts to evaluate or train on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "lowercase")]
pub enum Deals<G: Solitaire> {
    /// Consecutive deal numbers.
    Numbered {
        /// The rules to play by.
        rules: G::Rules,
        /// The first number.
        first: u64,
        /// How many there are.
        count: u64,
    },
    /// Given positions, each with its rules.
    Listed(Vec<Start<G>>),
}

impl<G: Solitaire> Deals<G> {
    /// The first `count` evaluation deals.
    pub fn evaluation(rules: G::Rules, count: u64) -> Self {
        Self::Numbered { rules, first: 0, count }
    }

    /// The first `count` validation deals.
    pub fn validation(rules: G::Rules, count: u64) -> Self {
        Self::Numbered { rules, first: crate::deal::FIRST_VALIDATION_DEAL, count }
    }

    /// Every deal that is kept for training.
    pub fn training(rules: G::Rules) -> Self {
        Self::Numbered { rules, first: FIRST_TRAINING_DEAL, count: FIRST_TRAINING_DEAL.wrapping_neg() }
    }

    /// The number of starts.
    pub fn count(&self) -> u64 {
        match self {
            Self::Numbered { count, .. } => *count,
            Self::Listed(starts) => starts.len() as u64,
        }
    }

    /// The start at an index below [`Deals::count`].
    #[inline]
    pub fn get(&self, index: u64) -> Start<G> {
        match self {
            Self::Numbered { rules, first, .. } => Start::deal(*rules, first + index),
            Self::Listed(starts) => starts[index as usize],
        }
    }

    /// The `index`-th of `shards` consecutive parts, and the index here of its first start.
    pub fn shard(&self, index: u64, shards: u64) -> Result<(Self, u64)> {
        self.check_for_listing()?;
        ensure!(
            index < shards && shards <= self.count(),
            "there is no shard {index} of {shards} in {} deals",
            self.count()
        );
        let [from, to] = [index, index + 1].map(|boundary| self.count() * boundary / shards);
        let part = match self {
            Self::Numbered { rules, first, .. } => {
                Self::Numbered { rules: *rules, first: first + from, count: to - from }
            }
            Self::Listed(starts) => Self::Listed(starts[from as usize..to as usize].to_vec()),
        };
        Ok((part, from))
    }

    fn check_range(&self) -> Result<()> {
        ensure!(self.count() > 0, "there must be at least one deal");
        if let Self::Numbered { first, count, .. } = *self {
            ensure!(
                first.checked_add(count - 1).is_some(),
                "{count} deals from {first} pass the last deal number, {}",
                u64::MAX
            );
        }
        Ok(())
    }

    /// Refuses a list that cannot be played through.
    pub fn check_for_listing(&self) -> Result<()> {
        ensure!(self.count() <= MAX_DEALS, "{} deals are more than the limit of {MAX_DEALS}", self.count());
        self.check_range()
    }

    /// Refuses a list from which [`Deals::draw`] would never return.
    pub(crate) fn check_for_drawing(&self, config: EnvConfig) -> Result<()> {
        config.check()?;
        G::encoder(config.observation)?;
        self.check_range()?;
        let mut episodes = (0..self.count()).map(|index| Episode::new(self.get(index).game, config));
        ensure!(
            episodes.any(|episode| !episode.is_over()),
            "every one of these games is over before its first action"
        );
        Ok(())
    }

    /// The index and the episode of a random start whose game is not over before the first action.
    #[inline]
    pub(crate) fn draw(&self, config: EnvConfig, random: &mut Random) -> (u64, Episode<G>) {
        loop {
            let index = random.below(self.count());
            let episode = Episode::new(self.get(index).game, config);
            if !episode.is_over() {
                return (index, episode);
            }
        }
    }
}
