//! A sensible Ten Across player that looks one move ahead.

use super::TenAcross;
use super::rules::{CELLS, ON_FOUNDATION, PILES};
use crate::card::{CardSet, KING};
use crate::{Action, Heuristic};

impl Heuristic for TenAcross {
    /// Builds; then turns cards up, digs toward the cards that the foundations need, and empties
    /// cells. It fills a cell only when that achieves something or nothing else is left.
    fn rate(&self, action: Action) -> i32 {
        let (card, to) = self.resolve(action);
        let from = self.slot(card);
        if to == usize::from(ON_FOUNDATION) {
            return 1000;
        }
        if from == usize::from(ON_FOUNDATION) {
            return -1000;
        }
        let (uncovered, level, face_down) = (self.under[card.index()], self.level[card.index()], self.face_down[from]);
        let moved: CardSet = self.face_up_cards(from).take(self.group_size(card).into()).collect();
        let rest = self.face_up_cards(from).collect::<CardSet>() & !moved;
        let destination: CardSet = self.face_up_cards(to).collect();
        let due: CardSet = (0..4).map(|suit| self.next_to_build(suit)).filter(|_| !self.rules.whole_runs).collect();
        let taker = self.slot(uncovered.lower());
        let w = &crate::agents::WEIGHTS[10..];
        let considerations = [
            (u8::from(to >= PILES), w[0]),
            (u8::from(from >= PILES), w[1]),
            (u8::from(self.is_linked(card)), w[2]),
            (face_down, w[3]),
            (u8::from(face_down > 0 && level == face_down), w[4]),
            (u8::from(from < PILES && level == 0), w[5]),
            (u8::from(taker < PILES + CELLS && taker != from), w[6]),
            (u8::from(due.contains(uncovered)), w[7]),
            (u8::from(card.rank() == KING), w[8]),
            (card.rank(), w[9]),
            ((moved & rest.lower()).len(), w[10]),
            ((rest & moved.lower()).len(), w[11]),
            ((moved & destination.lower()).len(), w[12]),
            ((destination & moved.lower()).len(), w[13]),
            (u8::from(destination.contains(self.top[from].lower())), w[14]),
            ((due & destination).len(), w[15]),
            ((due & rest).len(), w[16]),
            (moved.len(), w[17]),
        ];
        considerations.into_iter().map(|(count, worth)| i32::from(count) * worth).sum()
    }
}
