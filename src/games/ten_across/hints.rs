//! Searching Ten Across. `docs/solver.md` says why each pruning is safe.

use super::TenAcross;
use super::rules::{CELLS, KING_TO_SPACE, ONTO_PILE, PILE_TO_CELL, PILES};
use crate::card::{Card, CardSet, KING};
use crate::game::{hash_bytes, hash_wide};
use crate::hints::{Line, Pruning, SearchHints};
use crate::{Action, ActionSet, Game, Random};

const TO_CELL: ActionSet = ActionSet(((1 << PILES) - 1) << PILE_TO_CELL);
const TO_SPACE: ActionSet = ActionSet(0b1111 << KING_TO_SPACE);

impl TenAcross {
    #[inline]
    fn heads_a_pile(&self, card: Card) -> bool {
        self.location[card.index()] < PILES as u8 && self.level[card.index()] == 0
    }

    /// One of the `legal` moves that puts a card where it can stay until it is built, at no cost.
    #[inline]
    fn final_placement(&self, legal: ActionSet) -> Option<Action> {
        let kings = (0..4).filter(|&suit| self.built[suit] < KING).map(|suit| Card::new(suit, KING));
        let homeless = kings.clone().filter(|&king| !self.heads_a_pile(king)).count();
        let has_spaces = usize::from(self.empty_piles()) >= homeless;
        let extends_run = |king: Card| {
            let pile = self.slot(king);
            let length = self.height[pile];
            let run = CardSet((1 << king.index()) - (2 << (king.index().checked_sub(length.into())?)));
            let could_make_space = self.rules.refill_cells && usize::from(length) <= CELLS && !has_spaces;
            let is_safe = (run & !self.linked).is_empty() && !could_make_space;
            Some(ONTO_PILE + pile).filter(|&action| is_safe && legal.contains(action))
        };
        let to_space = (legal & TO_SPACE).iter().next().filter(|_| has_spaces);
        to_space.or_else(|| kings.filter(|&king| self.heads_a_pile(king)).find_map(extends_run))
    }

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
    fn expand(&self, pruning: Pruning, mut visit: impl FnMut(Line, &Self)) {
        let legal = self.tableau_actions();
        if pruning == Pruning::Safe
            && let Some(action) = self.final_placement(legal)
        {
            return visit(Line::of(action), &self.after(action));
        }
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
        let placed_kings = CardSet::rank(KING).iter().filter(|&king| self.heads_a_pile(king)).count() as u32;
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

    fn is_provably_lost(&self) -> bool {
        super::lone_suit::some_suit_is_stuck(self)
    }
}
