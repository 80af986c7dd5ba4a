//! Proving a Ten Across position lost by playing one suit alone.
//!
//! A card only ever goes onto its own suit, so the other suits can only be in its way or carry it about.
//! Take them off the table, and let each stretch of the suit's cards that lie directly on one another be
//! a pile of its own. Every real move of the suit is possible in that small game too, so if it cannot be
//! won, neither can the real one.

use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::rules::{CELLS, PILES};
use super::{Rules, TenAcross};
use crate::card::{ACE, Card, KING};

/// The test gives up on a suit after this many positions.
const MOST_POSITIONS: usize = 10_000;

// What a card lies on is the rank of another, or one of these.
const TABLE: u8 = 0;
const CELL: u8 = KING + 1;
const FOUNDATION: u8 = KING + 2;

pub fn some_suit_is_stuck(game: &TenAcross) -> bool {
    (0..4).any(|suit| LoneSuit::of(game, suit).is_stuck(game.rules))
}

/// By rank: what the card lies on. The entry for rank 0 is unused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LoneSuit([u8; KING as usize + 1]);

impl LoneSuit {
    fn of(game: &TenAcross, suit: usize) -> Self {
        let mut lone = Self([FOUNDATION; _]);
        let is_ours = |card: &Card| card.is_some() && card.suit() == suit;
        for pile in 0..PILES {
            let hidden = game.concealed[pile][..game.face_down[pile].into()].iter().rev().copied();
            let mut cards = game.face_up_cards(pile).chain(hidden).peekable();
            while let Some(card) = cards.find(is_ours) {
                lone =
                    lone.with(card.rank(), cards.peek().copied().filter(is_ours).map_or(TABLE, Card::rank));
            }
        }
        game.cells().iter().copied().filter(is_ours).fold(lone, |lone, card| lone.with(card.rank(), CELL))
    }

    fn support(&self, rank: u8) -> u8 {
        self.0[usize::from(rank)]
    }

    fn with(mut self, rank: u8, support: u8) -> Self {
        self.0[usize::from(rank)] = support;
        self
    }

    fn is_uncovered(&self, rank: u8) -> bool {
        !self.0.contains(&rank)
    }

    fn carries(&self, rank: u8, other: u8) -> bool {
        let under = |&rank: &u8| Some(self.support(rank)).filter(|support| (ACE..=KING).contains(support));
        std::iter::successors(Some(other), under).any(|lower| lower == rank)
    }

    /// Whether the cards that are left form one run, which can be built under any rules.
    fn is_won(&self) -> bool {
        (ACE..KING).all(|rank| [rank + 1, FOUNDATION].contains(&self.support(rank)))
    }

    /// The positions one move on, the likeliest to win last.
    fn successors(self, rules: Rules) -> Vec<Self> {
        let in_play = (ACE..=KING).filter(|&rank| self.support(rank) != FOUNDATION);
        if let Some(due) = in_play.clone().next().filter(|&due| !rules.whole_runs && self.is_uncovered(due)) {
            return vec![self.with(due, FOUNDATION)];
        }
        let has_cell =
            rules.refill_cells && self.0.iter().filter(|&&support| support == CELL).count() < CELLS;
        let to_cell = in_play.clone().filter(|&rank| has_cell && self.is_uncovered(rank));
        let can_go_on = |&rank: &u8| {
            let higher = rank + 1;
            rank == KING
                || (self.is_uncovered(higher) && self.support(higher) != CELL && !self.carries(rank, higher))
        };
        let onward = in_play
            .filter(can_go_on)
            .map(|rank| self.with(rank, if rank == KING { TABLE } else { rank + 1 }));
        to_cell.map(|rank| self.with(rank, CELL)).chain(onward).collect()
    }

    fn is_stuck(self, rules: Rules) -> bool {
        let (mut seen, mut waiting) = (HashSet::with_hasher(FixedState::default()), vec![self]);
        while let Some(position) = waiting.pop() {
            if position.is_won() || seen.len() > MOST_POSITIONS {
                return false;
            }
            waiting.extend(position.successors(rules).into_iter().filter(|&next| seen.insert(next)));
        }
        true
    }
}
