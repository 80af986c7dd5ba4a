//! One of a batch's environments.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Deals, EnvConfig, Episode};
use crate::{Outcome, Random, Solitaire};

/// How many of its latest failures a row can return to.
const FAILURES_KEPT: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
// So that a game's tables lie on the cache lines in the same way in every row.
#[repr(align(64))]
pub struct Row<G: Solitaire> {
    pub episode: Episode<G>,
    random: Random,
    /// The index of the game's start, if it was freshly drawn.
    drawn: Option<u64>,
    /// The indices of starts that were not won.
    failures: VecDeque<u64>,
}

impl<G: Solitaire> Row<G> {
    pub fn new(deals: &Deals<G>, config: EnvConfig, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let (index, episode) = deals.draw(config, &mut random);
        Self { episode, random, drawn: Some(index), failures: VecDeque::new() }
    }

    pub fn seed(&mut self, seed: u64) {
        self.random = Random::new(seed);
        self.drawn = None;
        self.failures.clear();
    }

    /// Fixes the games that are drawn from now on, and leaves the present one as it is.
    pub fn seed_later_games(&mut self, seed: u64) {
        self.random = Random::new(seed);
    }

    pub fn random(&self) -> &Random {
        &self.random
    }

    pub fn drawn(&self) -> Option<u64> {
        self.drawn
    }

    pub fn begin(&mut self, episode: Episode<G>) {
        (self.episode, self.drawn) = (episode, None);
    }

    /// Starts the next game: with probability `revisit` one that was not won, or else a fresh one.
    #[inline(never)]
    pub fn redeal(&mut self, deals: &Deals<G>, revisit: f32) {
        let config = *self.episode.config();
        if revisit > 0.0 {
            if let (Some(index), Outcome::Lost | Outcome::Truncated) = (self.drawn, self.episode.outcome()) {
                self.failures.truncate(FAILURES_KEPT - 1);
                self.failures.push_front(index);
            }
            if !self.failures.is_empty() && self.random.fraction() < revisit {
                let index = self.failures[self.random.below(self.failures.len() as u64) as usize];
                return self.begin(Episode::new(deals.get(index).game, config));
            }
        }
        let (index, episode) = deals.draw(config, &mut self.random);
        (self.episode, self.drawn) = (episode, Some(index));
    }
}
