//! A sensible Ten Across player that looks one move ahead.

use super::TenAcross;
use super::rules::{ON_FOUNDATION, PILES};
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
        let uncovered = self.under[card.index()];
        let level = self.level[card.index()];
        let face_down = self.face_down[from];
        let taker = self.slot(uncovered.lower());
        let considerations = [
            (to >= PILES, -40),
            (from >= PILES, 30),
            (self.is_linked(card), -100),
            (face_down > 0, 10),
            (face_down > 0 && level == face_down, 50),
            (from < PILES && level == 0, 15),
            (taker < usize::from(ON_FOUNDATION) && taker != from, 15),
        ];
        let mut rating = considerations.iter().filter(|(holds, _)| *holds).map(|(_, worth)| worth).sum();
        if self.rules.whole_runs {
            return rating + i32::from(card.rank());
        }
        for due in (0..4).map(|suit| self.next_to_build(suit)) {
            if self.slot(due) == from && self.level[due.index()] < level {
                rating += 60 / i32::from(level - self.level[due.index()]);
            } else if self.slot(due) == to {
                rating -= 10;
            }
        }
        rating
    }
}
