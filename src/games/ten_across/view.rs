//! What a player knows of a Ten Across position. Nothing here depends on the order of unseen cards.

use arrayvec::ArrayVec;

use super::rules::{CELLS, FACE_DOWN, PILES};
use super::{Place, TenAcross};
use crate::card::{Card, CardSet};

/// The cards of a pile, bottom to top. It lives on the stack, and reads as a slice.
pub type Pile = ArrayVec<Card, 52>;

impl TenAcross {
    /// The number of tableau piles.
    pub const PILES: usize = PILES;
    /// The number of cells.
    pub const CELLS: usize = CELLS;

    /// The cards of a pile, bottom to top. A face-down one is [`Card::UNSEEN`].
    ///
    /// # Panics
    /// Unless `pile` is below [`TenAcross::PILES`].
    #[inline]
    pub fn pile(&self, pile: usize) -> Pile {
        let hidden = std::iter::repeat_n(Card::UNSEEN, self.face_down()[pile].into());
        let mut cards: Pile = self.face_up_cards(pile).chain(hidden).collect();
        cards.reverse();
        cards
    }

    /// Each [pile](TenAcross::pile), left to right.
    #[inline]
    pub fn piles(&self) -> impl ExactSizeIterator<Item = Pile> {
        (0..PILES).map(|pile| self.pile(pile))
    }

    /// The top card of each pile, or [`Card::NONE`] for an empty one.
    #[inline]
    pub fn top_cards(&self) -> &[Card] {
        &self.top[..PILES]
    }

    /// The number of face-down cards in each pile.
    #[inline]
    pub fn face_down(&self) -> &[u8] {
        &self.face_down[..PILES]
    }

    /// The number of empty piles.
    #[inline(always)]
    pub fn empty_piles(&self) -> u8 {
        (self.vacant % (1 << PILES)).count_ones() as u8
    }

    /// The card in each cell, or [`Card::NONE`] for an empty one.
    #[inline]
    pub fn cells(&self) -> &[Card] {
        &self.top[PILES..PILES + CELLS]
    }

    /// The number of cells that could take a card: the empty ones, or none if the rules refill no cell.
    #[inline(always)]
    pub fn free_cells(&self) -> u8 {
        self.empty_cells() as u8 * u8::from(self.rules.refill_cells)
    }

    /// By suit: the number of cards on the foundation.
    #[inline]
    pub fn foundations(&self) -> [u8; 4] {
        self.built
    }

    /// Where a card is, unless it is face down.
    #[inline]
    pub fn place_of(&self, card: Card) -> Option<Place> {
        let location = self.slot(card);
        (location != usize::from(FACE_DOWN)).then(|| Place::at(location, card))
    }

    /// The face-down cards. A player knows them by elimination.
    #[inline]
    pub fn unseen(&self) -> CardSet {
        self.concealed.as_flattened().iter().copied().collect()
    }
}
