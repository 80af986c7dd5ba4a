//! Win rates with their intervals, and paired comparisons.

use serde::{Deserialize, Serialize};

use super::EvalConfig;
use super::played::Played;
use crate::env::Deals;
use crate::error::ensure;
use crate::stats::{paired_interval, wilson_interval};
use crate::{Error, Outcome, Result, Solitaire};

/// The counts from one agent's games, in the order of the deals. It keeps one bit a game.
///
/// One from an evaluation knows the game, deals and settings that it played, and is paired with or added
/// to only those that match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    deals: u64,
    lost: u64,
    truncated: u64,
    moves: u64,
    moves_in_wins: u64,
    cards_built: u64,
    won: Vec<u64>,
    #[serde(default)]
    pub(super) trained_deals: u64,
    #[serde(default)]
    pub(super) network_positions: u64,
    /// `None` if it was counted by hand, or stored by a release that did not keep this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) played: Option<Played>,
    /// The wall time.
    pub seconds: f64,
}

/// What a [`Tally`] comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of games.
    pub deals: u64,
    /// The games won.
    pub wins: u64,
    /// The games lost by the rules.
    pub lost: u64,
    /// The games stopped by the step limit, or because every action repeated a position.
    pub truncated: u64,
    /// `wins / deals`.
    pub win_rate: f64,
    /// Wilson's 95% interval for the win rate.
    pub ci95: [f64; 2],
    /// The mean number of actions in a game.
    pub mean_moves: f64,
    /// The mean number of actions in a won game.
    pub moves_per_win: Option<f64>,
    /// The mean number of cards on the foundations at the end.
    pub mean_cards_built: f64,
    /// Whether `assist` was on; `None` only if the tally does not know what it played.
    pub assist: Option<bool>,
    /// The step limit that applied; `None` only if the tally does not know what it played.
    pub max_steps: Option<u32>,
    /// The first deal's number; `None` for listed positions.
    pub first_deal: Option<u64>,
    /// How many of the deals the agent was trained on.
    #[serde(default)]
    pub trained_deals: u64,
    /// The mean number of positions that the agent showed a network in a game.
    #[serde(default)]
    pub network_positions: f64,
    /// The wall time.
    pub seconds: f64,
}

/// One agent's win rate less another's, on the same deals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The difference.
    pub win_rate: f64,
    /// Its 95% interval, by Bonett and Price's adjusted Wald method for paired proportions.
    pub ci95: [f64; 2],
    /// Whether both had the same `assist` and step limit. If not, those are part of the difference.
    pub same_settings: bool,
}

impl Tally {
    /// Counts the next game. The tally then no longer knows what it played.
    pub fn add(&mut self, outcome: Outcome, moves: u64, cards_built: u32) {
        self.played = None;
        self.push_result(outcome == Outcome::Won);
        self.lost += u64::from(outcome == Outcome::Lost);
        self.truncated += u64::from(outcome == Outcome::Truncated);
        self.moves += moves;
        self.moves_in_wins += if outcome == Outcome::Won { moves } else { 0 };
        self.cards_built += u64::from(cards_built);
    }

    fn push_result(&mut self, won: bool) {
        self.won.resize(self.deals as usize / 64 + 1, 0);
        self.won[self.deals as usize / 64] |= u64::from(won) << (self.deals % 64);
        self.deals += 1;
    }

    /// Whether the game at an index was won.
    fn has_won(&self, index: u64) -> bool {
        self.won.get(index as usize / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    /// Tells a tally that does not know what it played; one that does is left as it is.
    pub(crate) fn assume_played<G: Solitaire>(
        &mut self,
        deals: &Deals<G>,
        config: &EvalConfig,
    ) -> Result<()> {
        if self.played.is_none() {
            deals.check_for_listing()?;
            ensure!(self.deals == deals.count(), "it counts {} games, not {}", self.deals, deals.count());
            let played = self.played.insert(Played::new(deals, config));
            (0..deals.count()).for_each(|index| played.push(Played::identity(deals, index)));
        }
        Ok(())
    }

    /// Notes something about the job that only its caller knows, such as the agent's name. Shards are
    /// [appended](Tally::append) only if their labels agree.
    pub fn label(&mut self, key: &str, value: impl ToString) {
        if let Some(played) = &mut self.played {
            played.labels.insert(key.to_owned(), value.to_string());
        }
    }

    /// Counts the games of the shard that directly follows. An empty tally takes any.
    ///
    /// # Errors
    /// If `later` starts anywhere else, or has another game, rule, setting, seed or label.
    pub fn append(&mut self, later: &Self) -> Result<()> {
        match (&mut self.played, &later.played) {
            (None, _) if self.deals == 0 => {
                self.played.clone_from(&later.played);
                Ok(())
            }
            (Some(played), Some(later)) => played.append(later),
            _ => Err(unknown_deals()),
        }
        .map_err(|error| error.at("cannot add these evaluations"))?;
        (0..later.deals).for_each(|index| self.push_result(later.has_won(index)));
        self.lost += later.lost;
        self.truncated += later.truncated;
        self.moves += later.moves;
        self.moves_in_wins += later.moves_in_wins;
        self.cards_built += later.cards_built;
        self.trained_deals += later.trained_deals;
        self.network_positions += later.network_positions;
        self.seconds += later.seconds;
        Ok(())
    }

    /// The rates and means.
    pub fn summary(&self) -> Summary {
        let wins = self.won.iter().map(|word| u64::from(word.count_ones())).sum();
        let per_deal = |total: u64| total as f64 / self.deals as f64;
        Summary {
            deals: self.deals,
            wins,
            lost: self.lost,
            truncated: self.truncated,
            win_rate: per_deal(wins),
            ci95: wilson_interval(wins, self.deals),
            mean_moves: per_deal(self.moves),
            moves_per_win: (wins > 0).then(|| self.moves_in_wins as f64 / wins as f64),
            mean_cards_built: per_deal(self.cards_built),
            assist: self.played.as_ref().map(|played| played.assist),
            max_steps: self.played.as_ref().map(|played| played.max_steps),
            first_deal: self.played.as_ref().and_then(|played| played.first_deal),
            trained_deals: self.trained_deals,
            network_positions: per_deal(self.network_positions),
            seconds: self.seconds,
        }
    }

    /// The deals that were won here, but not by another agent that played them.
    pub(super) fn wins_missed_by(&self, other: &Self) -> u64 {
        self.won.iter().zip(&other.won).map(|(won, also)| u64::from((won & !also).count_ones())).sum()
    }

    /// Of two tallies that were counted by hand, only the lengths can be compared.
    pub(super) fn check_same_deals(&self, other: &Self) -> Result<()> {
        match (&self.played, &other.played) {
            (Some(ours), Some(theirs)) => ours.check_same_deals(theirs)?,
            (None, None) => {}
            _ => return Err(unknown_deals()),
        }
        ensure!(self.deals == other.deals, "one played {} deals, and the other {}", self.deals, other.deals);
        Ok(())
    }

    /// This win rate less that of `baseline`, paired deal by deal.
    ///
    /// # Errors
    /// If the two played different games, rules or deals.
    pub fn try_difference_from(&self, baseline: &Self) -> Result<Difference> {
        self.check_same_deals(baseline).map_err(|error| error.at("cannot pair these evaluations"))?;
        let (gained, dropped) = (self.wins_missed_by(baseline), baseline.wins_missed_by(self));
        let settings = |tally: &Self| tally.played.as_ref().map(|played| (played.assist, played.max_steps));
        Ok(Difference {
            win_rate: (gained as f64 - dropped as f64) / self.deals as f64,
            ci95: paired_interval(gained, dropped, self.deals),
            same_settings: settings(self) == settings(baseline),
        })
    }

    /// [`Tally::try_difference_from`] for tallies that are known to match. If they do not, the figures are NaN.
    pub fn difference_from(&self, baseline: &Self) -> Difference {
        let unpaired = Difference { win_rate: f64::NAN, ci95: [f64::NAN; 2], same_settings: false };
        self.try_difference_from(baseline).unwrap_or(unpaired)
    }
}

fn unknown_deals() -> Error {
    Error::invalid("one does not say which deals it played; evaluate it again")
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [rate, low, high] = [self.win_rate, self.ci95[0], self.ci95[1]].map(|share| 100.0 * share);
        write!(f, "won {rate:.2}% of {} deals (95% interval {low:.2} to {high:.2})", self.deals)?;
        match self.trained_deals {
            0 => Ok(()),
            trained => write!(f, ", but was trained on {trained} of them"),
        }
    }
}
