//! What a player knows of a Tournament position. Nothing here depends on the order of unseen cards.

use super::Tournament;
use super::rules::{PACKET, PILES, REDEALS, RESERVES, STOCK_ROOM};
use crate::card::{Card, CardSet};

impl Tournament {
    /// The number of tableau piles.
    pub const PILES: usize = PILES;
    /// The number of reserves.
    pub const RESERVES: usize = RESERVES;
    /// The number of cards that a deal or a refill gives to a pile.
    pub const PACKET: usize = PACKET;
    /// The number of redeals at the start.
    pub const REDEALS: u8 = REDEALS;

    /// The cards of a pile, bottom to top.
    ///
    /// # Panics
    /// Unless `pile` is below [`Tournament::PILES`].
    #[inline]
    pub fn pile(&self, pile: usize) -> &[Card] {
        &self.piles[pile][..self.heights[pile].into()]
    }

    /// Each [pile](Tournament::pile), left to right.
    #[inline]
    pub fn piles(&self) -> impl ExactSizeIterator<Item = &[Card]> {
        (0..PILES).map(|pile| self.pile(pile))
    }

    /// The top card of each pile, or [`Card::NONE`] for an empty one.
    #[inline]
    pub fn top_cards(&self) -> &[Card] {
        &self.exposed[..PILES]
    }

    /// The card in each reserve, or [`Card::NONE`] for an empty one.
    #[inline]
    pub fn reserves(&self) -> &[Card] {
        &self.exposed[PILES..]
    }

    /// The number of empty reserves.
    #[inline]
    pub fn free_reserves(&self) -> u8 {
        (self.vacant >> PILES).count_ones() as u8
    }

    /// By suit: the number of cards on the foundation that builds up from the ace.
    #[inline]
    pub fn ace_foundations(&self) -> [u8; 4] {
        self.up
    }

    /// By suit: the number of cards on the foundation that builds down from the king.
    #[inline]
    pub fn king_foundations(&self) -> [u8; 4] {
        self.down
    }

    /// The cards that a foundation would take, directly or after transfers, wherever they lie.
    #[inline]
    pub fn wanted(&self) -> CardSet {
        self.playable
    }

    /// The stock, next card first. Each card is [`Card::UNSEEN`] until the player has watched a
    /// redeal gather it.
    #[inline]
    pub fn stock(&self) -> &[Card] {
        let cards = if self.stock_is_known() { &self.stock } else { &[Card::UNSEEN; STOCK_ROOM] };
        &cards[..self.stock_size.into()]
    }

    /// The number of redeals that remain.
    #[inline]
    pub fn redeals_left(&self) -> u8 {
        self.redeals_left
    }

    /// The cards of which at least one copy is unseen. A player knows them by elimination.
    pub fn unseen(&self) -> CardSet {
        self.unseen_stock().iter().copied().collect()
    }

    /// How many copies of a card are unseen: 0, 1 or 2.
    pub fn unseen_copies(&self, card: Card) -> u8 {
        self.unseen_stock().iter().filter(|&&unseen| unseen == card).count() as u8
    }

    fn unseen_stock(&self) -> &[Card] {
        if self.stock_is_known() { &[] } else { self.actual_stock() }
    }
}
