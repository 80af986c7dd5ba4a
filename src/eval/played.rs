//! What a tally's games were, so that only figures that belong together are compared or added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::EvalConfig;
use crate::env::{Deals, Start};
use crate::error::ensure;
use crate::games::RuleOptions;
use crate::{GameSpec, Result, Solitaire};

/// A list's digest is a polynomial in this odd number, so that those of its shards can be joined.
const DIGEST_BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The game, deals and settings of an evaluation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Played {
    game: String,
    rules: RuleOptions,
    /// `None` for listed positions.
    pub first_deal: Option<u64>,
    /// The index of the first game in the list of which this is a shard.
    first_index: u64,
    count: u64,
    /// Of the starts, in order. A numbered deal counts the same in a range and in a list.
    digest: u64,
    pub assist: bool,
    pub max_steps: u32,
    seed: u64,
    /// See [`Tally::label`](super::Tally::label).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Played {
    /// An evaluation of at least one deal, none of which has been [pushed](Self::push) yet.
    pub fn new<G: Solitaire>(deals: &Deals<G>, config: &EvalConfig) -> Self {
        let game = GameSpec::of::<G>(deals.get(0).game.rules());
        Self {
            game: game.name().to_owned(),
            rules: game.options().clone(),
            first_deal: if let Deals::Numbered { first, .. } = deals { Some(*first) } else { None },
            first_index: config.first_index,
            count: 0,
            digest: 0,
            assist: config.env.assist,
            max_steps: config.env.step_limit(),
            seed: config.seed,
            labels: BTreeMap::new(),
        }
    }

    /// What tells the start at an index from any other.
    pub fn identity<G: Solitaire>(deals: &Deals<G>, index: u64) -> u64 {
        let of_number = |number: u64| xxh3_64(&number.to_le_bytes());
        match deals {
            Deals::Numbered { first, .. } => of_number(first + index),
            Deals::Listed(starts) => {
                let (start, rules) = (starts[index as usize], starts[index as usize].game.rules());
                let number = start.deal.filter(|&number| Start::deal(rules, number) == start);
                let cards = number.map_or_else(|| start.digest(), of_number);
                // A list may mix rules, and `rules` has only the first start's.
                match rules == starts[0].game.rules() {
                    true => cards,
                    false => cards ^ xxh3_64(GameSpec::of::<G>(rules).to_string().as_bytes()),
                }
            }
        }
    }

    /// Adds the next start, by its [identity](Self::identity).
    pub fn push(&mut self, identity: u64) {
        self.digest = self.digest.wrapping_mul(DIGEST_BASE).wrapping_add(identity);
        self.count += 1;
    }

    /// Adds the shard that directly follows, and refuses anything else.
    pub fn append(&mut self, later: &Self) -> Result<()> {
        self.check_same_game(later)?;
        let follows = |first: u64, next: u64| first.checked_add(self.count) == Some(next);
        let is_next = match (self.first_deal, later.first_deal) {
            (Some(first), Some(next)) => follows(first, next),
            (None, None) => follows(self.first_index, later.first_index),
            _ => false,
        };
        ensure!(is_next, "{} do not directly follow {}", later.name_deals(), self.name_deals());
        let (ours, theirs) = (self.settings(), later.settings());
        if let Some(key) = ours.keys().chain(theirs.keys()).find(|&key| ours.get(key) != theirs.get(key)) {
            let [ours, theirs] =
                [&ours, &theirs].map(|settings| settings.get(key).map_or("unset", String::as_str));
            return Err(crate::Error::Invalid(format!("{key} is {ours} in one, and {theirs} in the other")));
        }
        let shifted = (0..later.count).fold(self.digest, |digest, _| digest.wrapping_mul(DIGEST_BASE));
        self.digest = shifted.wrapping_add(later.digest);
        self.count += later.count;
        Ok(())
    }

    /// Refuses another game, other rules or other deals.
    pub fn check_same_deals(&self, other: &Self) -> Result<()> {
        self.check_same_game(other)?;
        let [ours, theirs] = [self, other].map(Self::name_deals);
        ensure!(
            (self.count, self.digest) == (other.count, other.digest),
            "one played {ours}, and the other {}",
            if ours == theirs { "different ones" } else { &theirs }
        );
        Ok(())
    }

    fn check_same_game(&self, other: &Self) -> Result<()> {
        ensure!(
            (&self.game, &self.rules) == (&other.game, &other.rules),
            "one played {}, and the other {}",
            self.name_game(),
            other.name_game()
        );
        Ok(())
    }

    /// All that the shards of one job share, besides the game.
    fn settings(&self) -> BTreeMap<String, String> {
        let own = [
            ("assist", self.assist.to_string()),
            ("max_steps", self.max_steps.to_string()),
            ("seed", self.seed.to_string()),
        ];
        own.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(self.labels.clone()).collect()
    }

    fn name_game(&self) -> String {
        let game = self.game.parse::<GameSpec>().and_then(|game| game.with_options(&self.rules));
        game.map_or_else(|_| self.game.clone(), |game| game.to_string())
    }

    fn name_deals(&self) -> String {
        let (kind, first) =
            self.first_deal.map_or(("listed positions", self.first_index), |first| ("deals", first));
        format!("{kind} {first} to {}", first.saturating_add(self.count.saturating_sub(1)))
    }
}
