//! A sensible Tournament player that keeps its reserves open.

use super::Tournament;
use super::rules::{BUILD, BUILD_ON_KING, DEAL, PILE_TO_RESERVE, PILES, TRANSFER_TO_KING};
use crate::card::{Card, KING};
use crate::{Action, Assist, Heuristic};

/// The total wait of the cards set aside that one built card is worth.
const DIG_BUDGET: i32 = 8;

impl Tournament {
    /// Roughly how many cards must be built before this one would leave a reserve.
    #[inline]
    pub(super) fn stay_in_reserve(&self, card: Card) -> i32 {
        let suit = card.suit();
        let rank = i32::from(card.rank());
        let rise = rank - i32::from(self.up[suit]) - 1;
        let fall = i32::from(KING - self.down[suit]) - rank;
        let gap = i32::from(KING) - i32::from(self.suit_built(suit));
        match gap {
            0 => 0,
            ..0 => rise.max(fall),
            _ if rise < 0 || fall < 0 || self.reserves().contains(&card) => gap + 3,
            _ => rise.min(fall),
        }
    }

    fn rate_build(&self, source: usize) -> i32 {
        let card = self.exposed[source];
        let followers = [card.lower(), card.higher()]
            .into_iter()
            .filter(|next| next.is_some() && self.exposed.contains(next));
        2000 + 10 * i32::from(source >= PILES) + 6 * followers.count() as i32
    }

    /// How many cards lie on the first one in a pile that can be built, if the reserves have room for them.
    #[inline(always)]
    pub(super) fn digging_depth(&self, pile: usize) -> Option<usize> {
        let within_reach = usize::from(self.free_reserves()) + 1;
        self.pile(pile).iter().rev().take(within_reach).position(|&card| self.playable.contains(card))
    }

    /// Rates setting a pile's cards aside until one that can be built is on top.
    fn rate_dig(&self, pile: usize) -> i32 {
        let cost = |depth| {
            self.pile(pile).iter().rev().take(depth).map(|&card| 1 + self.stay_in_reserve(card)).sum::<i32>()
        };
        match self.digging_depth(pile) {
            Some(depth) => DIG_BUDGET + i32::from(self.free_reserves()) - cost(depth),
            None => -500 - cost(1),
        }
    }
}

impl Heuristic for Tournament {
    /// Builds whenever it can, from reserves first. It uses a reserve only to dig out a card that can
    /// be built, and only for cards that are soon needed; otherwise it deals.
    fn rate(&self, action: Action) -> i32 {
        match action {
            BUILD..PILE_TO_RESERVE => self.rate_build(action),
            PILE_TO_RESERVE..DEAL => self.rate_dig(action - PILE_TO_RESERVE),
            DEAL => 0,
            BUILD_ON_KING..TRANSFER_TO_KING => self.rate_build(action - BUILD_ON_KING),
            _ => {
                let best = self.reachable_builds().iter().max_by_key(|&source| self.rate_build(source));
                if best.and_then(|build| self.preparation(build)) == Some(action) { 3000 } else { -3000 }
            }
        }
    }
}
