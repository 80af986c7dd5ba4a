//! A sensible Ten Across player that looks one move ahead.

use super::TenAcross;
use super::rules::{CELLS, ON_FOUNDATION, PILES};
use crate::card::{CardSet, KING};
use crate::{Action, Heuristic};

impl Heuristic for TenAcross {
    /// Builds; then turns cards up, empties cells and starts chains of moves. Above all it parts a card
    /// from the pile of its higher card, where it could never be moved onto it. The weights were
    /// tuned on validation deals of all three games.
    fn rate(&self, action: Action) -> i32 {
        let (card, to) = self.resolve(action);
        let from = self.slot(card);
        if to == usize::from(ON_FOUNDATION) {
            return 1000;
        }
        if from == usize::from(ON_FOUNDATION) {
            return -1000;
        }
        let (uncovered, level, face_down) =
            (self.under[card.index()], self.level[card.index()], self.face_down[from]);
        let moved: CardSet = self.face_up_cards(from).take(self.group_size(card).into()).collect();
        let rest = self.face_up_cards(from).collect::<CardSet>() & !moved;
        let destination: CardSet = self.face_up_cards(to).collect();
        let due = if self.rules.whole_runs { CardSet::default() } else { self.due };
        let taker = self.slot(uncovered.lower());
        // What the move does, and what that is worth.
        let considerations = [
            (u8::from(to >= PILES), -10),
            (u8::from(from >= PILES), 45),
            (u8::from(self.linked.contains(card)), -85),
            (face_down, 10),
            (u8::from(face_down > 0 && level == face_down), 105),
            (u8::from(from < PILES && level == 0), -10),
            (u8::from(taker < PILES + CELLS && taker != from), 45),
            (u8::from(due.contains(uncovered)), -20),
            (u8::from(card.rank() == KING), 10),
            ((moved & rest.lower()).len(), 70),
            ((rest & moved.lower()).len(), 10),
            ((moved & destination.lower()).len(), -10),
            ((destination & moved.lower()).len(), -30),
            (u8::from(destination.contains(self.top[from].lower())), 20),
            ((due & destination).len(), -5),
            ((due & rest).len(), 20),
        ];
        considerations.into_iter().map(|(count, worth)| i32::from(count) * worth).sum()
    }
}
