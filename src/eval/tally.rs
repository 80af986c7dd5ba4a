//! Win rates with their intervals, and paired comparisons.

use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::stats::{paired_interval, wilson_interval};

/// The counts from one agent's games, in the order of the deals. It keeps one bit a game.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    deals: u64,
    lost: u64,
    truncated: u64,
    moves: u64,
    moves_in_wins: u64,
    cards_built: u64,
    won: Vec<u64>,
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
}

impl Tally {
    /// Counts the next game.
    pub fn add(&mut self, outcome: Outcome, moves: u64, cards_built: u32) {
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

    /// Counts the games of the deals that follow.
    pub fn append(&mut self, later: &Self) {
        (0..later.deals).for_each(|index| self.push_result(later.has_won(index)));
        self.lost += later.lost;
        self.truncated += later.truncated;
        self.moves += later.moves;
        self.moves_in_wins += later.moves_in_wins;
        self.cards_built += later.cards_built;
        self.seconds += later.seconds;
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
            seconds: self.seconds,
        }
    }

    /// The deals that were won here, but not by another agent that played them.
    pub fn wins_missed_by(&self, other: &Self) -> u64 {
        self.won.iter().zip(&other.won).map(|(won, also)| u64::from((won & !also).count_ones())).sum()
    }

    /// This win rate less that of `baseline`, which played the same deals.
    pub fn difference_from(&self, baseline: &Self) -> Difference {
        let (gained, dropped) = (self.wins_missed_by(baseline), baseline.wins_missed_by(self));
        let win_rate = (gained as f64 - dropped as f64) / self.deals as f64;
        Difference { win_rate, ci95: paired_interval(gained, dropped, self.deals) }
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [rate, low, high] = [self.win_rate, self.ci95[0], self.ci95[1]].map(|share| 100.0 * share);
        write!(f, "won {rate:.2}% of {} deals (95% interval {low:.2} to {high:.2})", self.deals)
    }
}
