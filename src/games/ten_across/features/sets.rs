//! The per-move fields that count the members of card sets, one move at a time.

use fearless_simd::prelude::*;

use super::cards::Cards;
use crate::TenAcross;
use crate::card::{Card, CardSet, KING};
use crate::games::lanes::table;
use crate::games::ten_across::rules::ON_FOUNDATION;

/// The face-up cards of the piles and cells, by their part in one move.
pub struct MoveSets {
    /// The lowest card that moves.
    card: Card,
    /// Empty for a card that is taken back.
    group: CardSet,
    /// What stays in the source.
    rest: CardSet,
    destination: CardSet,
    elsewhere: CardSet,
    linked: CardSet,
}

impl MoveSets {
    #[inline(always)]
    pub fn new<S: Simd>(cards: &Cards<S>, game: &TenAcross, card: Card, to: u8) -> Self {
        let (from, level) = (game.location[card.index()], game.level[card.index()]);
        let in_play = CardSet(cards.location.simd_lt(ON_FOUNDATION).to_bitmask());
        let source = CardSet(cards.location.simd_eq(from).to_bitmask()) & in_play;
        let destination = CardSet(cards.location.simd_eq(to).to_bitmask()) & in_play;
        let group = source & CardSet(cards.level.simd_ge(level).to_bitmask());
        let elsewhere = in_play & !source & !destination;
        Self { card, group, rest: source & !group, destination, elsewhere, linked: game.linked }
    }

    #[inline(always)]
    pub fn group_links(&self) -> u8 {
        count::<6>(self.group & self.linked)
    }

    /// The cards that are parted from the pile of their higher card: in the group, and left behind.
    #[inline(always)]
    pub fn cards_freed(&self) -> [u8; 2] {
        [count::<3>(self.group & self.rest.lower()), count::<3>(self.rest & self.group.lower())]
    }

    /// The cards that come to share a pile with their higher card without lying on it: in the group,
    /// and in the destination.
    #[inline(always)]
    pub fn cards_trapped(&self) -> [u8; 2] {
        [
            count::<4>(self.group & self.destination.lower()).saturating_sub(1),
            count::<3>(self.destination & self.group.lower()),
        ]
    }

    #[inline(always)]
    pub fn kings(&self) -> u8 {
        let kings = CardSet::rank(KING);
        3 * count::<2>(self.group & kings) + count::<2>(self.rest & kings)
    }

    /// The other cards of the moved card's suit that do not lie where they belong.
    #[inline(always)]
    pub fn suit_breaks(&self) -> [u8; 4] {
        let (breaks, lower) = (self.suit() & !self.linked & !CardSet::of(self.card), self.lower_in_suit());
        let among =
            |cards: CardSet| 4 * count::<3>(cards & breaks & lower) + count::<3>(cards & breaks & !lower);
        [among(self.group), among(self.rest), among(self.destination), among(self.elsewhere)]
    }

    #[inline(always)]
    pub fn lower_cards_buried(&self) -> [u8; 2] {
        let buried = self.destination & self.lower_in_suit();
        let ranks_down = self.card.code() - (buried.0 | 1).ilog2() as u8;
        [
            ranks_down.min(6) * u8::from(!buried.is_empty()),
            count::<12>(self.destination & self.suit()).div_ceil(2),
        ]
    }

    #[inline(always)]
    fn suit(&self) -> CardSet {
        CardSet::suit(self.card.suit())
    }

    #[inline(always)]
    fn lower_in_suit(&self) -> CardSet {
        CardSet(CardSet::of(self.card).0.wrapping_sub(1)) & self.suit()
    }
}

/// The number of cards, up to `MOST`. It is a lookup because `min` compiles to a branch here.
#[inline(always)]
fn count<const MOST: u8>(cards: CardSet) -> u8 {
    let capped = &table!(|count| if count < MOST { count } else { MOST });
    capped[usize::from(cards.len()) % 64]
}
