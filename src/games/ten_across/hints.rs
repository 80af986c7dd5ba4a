//! Searching Ten Across. `docs/solver.md` says why each pruning is safe.

use super::TenAcross;
use super::rules::{CELLS, KING_TO_SPACE, ONTO_PILE, PILE_TO_CELL, PILES};
use crate::card::{Card, CardSet, KING};
use crate::game::{hash_bytes, hash_wide};
use crate::hints::{Line, Pruning, SearchHints};
use crate::{ActionSet, Game, Random};

const TO_CELL: ActionSet = ActionSet(((1 << PILES) - 1) << PILE_TO_CELL);
const TO_SPACE: ActionSet = ActionSet(0b1111 << KING_TO_SPACE);

impl TenAcross {
    /// The lines that move cards from a pile to the cells and at once use what that uncovers.
    fn expand_through_cells(&self, pile: usize, line: Line, visit: &mut impl FnMut(Line, &Self)) {
        let (parked, line) = (self.after(PILE_TO_CELL + pile), line.then(PILE_TO_CELL + pile));
        if parked.built != self.built || parked.face_down[pile] != self.face_down[pile] {
            return visit(line, &parked);
        }
        let puts_it_back = self.linked.contains(self.top[pile]);
        let uses = if parked.height[pile] == 0 {
            TO_SPACE
        } else {
            ActionSet::only_if(ONTO_PILE + pile, !puts_it_back)
        };
        let legal = parked.tableau_actions();
        (legal & uses).iter().for_each(|action| visit(line.then(action), &parked.after(action)));
        if legal.contains(PILE_TO_CELL + pile) {
            parked.expand_through_cells(pile, line, visit);
        }
    }
}

impl SearchHints for TenAcross {
    const STAGES: usize = 73;

    #[inline]
    fn search_key(&self) -> u128 {
        // What each card lies on. A pile's number matters only while it has face-down cards.
        let mut support = [0; 64];
        for (card, support) in support.iter_mut().enumerate() {
            let (location, under) = (self.location[card], self.under[card].code());
            let place = if location < PILES as u8 && self.level[card] == 0 { 15 } else { location };
            let place = if place == PILES as u8 + 1 { PILES as u8 } else { place };
            *support = if under == 0 { 64 + place } else { under };
        }
        hash_wide(&support[..56])
    }

    #[inline]
    fn expand(&self, _: Pruning, mut visit: impl FnMut(Line, &Self)) {
        let legal = self.tableau_actions();
        for cell in PILES..PILES + CELLS {
            let higher = self.top[cell].higher();
            if self.exposed.contains(higher) && self.slot(higher) < PILES {
                let action = ONTO_PILE + self.slot(higher);
                return visit(Line::of(action), &self.after(action));
            }
        }
        (legal & !TO_CELL).iter().for_each(|action| visit(Line::of(action), &self.after(action)));
        (legal & TO_CELL)
            .iter()
            .for_each(|action| self.expand_through_cells(action - PILE_TO_CELL, Line::default(), &mut visit));
    }

    #[inline]
    fn stage(&self) -> usize {
        let turned_up = 20_u32.saturating_sub(self.unseen_cards());
        (self.cards_built() + u32::from(self.linked.len()) + turned_up) as usize
    }

    #[inline]
    fn promise(&self) -> i32 {
        let heads_a_pile =
            |king: &Card| self.location[king.index()] < PILES as u8 && self.level[king.index()] == 0;
        let placed_kings = CardSet::rank(KING).iter().filter(heads_a_pile).count() as u32;

        let finished_suits = self.built.iter().filter(|&&count| count == KING).count() as u32;
        (2 * (self.stage() as u32 + self.empty_cells() + placed_kings + finished_suits)
            + u32::from(self.empty_piles())) as i32
    }

    /// Rotates one order until each card has been in each place, and only then draws another.
    fn imagine_unseen(&mut self, seed: u64, index: u64) {
        self.rearrange_unseen(|cards| {
            let count = cards.len().max(1) as u64;
            Random::stream(seed, index / count).reshuffle(cards);
            cards.rotate_left((index % count) as usize);
        });
    }

    /// The price is the cells that are filled.
    fn reveal_kind(&self) -> Option<u64> {
        Some(hash_bytes([&self.face_down, &[self.empty_cells() as u8]]))
    }

    #[inline]
    fn is_dead(&self) -> bool {
        super::deadlock::is_deadlocked(self)
    }
}
