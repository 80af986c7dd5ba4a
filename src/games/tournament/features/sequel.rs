//! What follows a Tournament move as a matter of course: the builds that it sets off.

use fearless_simd::prelude::*;

use crate::games::lanes::{Lanes, LanesExt};
use crate::games::tournament::rules::{PILE_TO_RESERVE, PILES};
use crate::{Action, Assist, Game, Tournament};

/// The points at which a sequel is measured.
pub const STAGES: usize = 2;
/// By the number of cards built.
const GRADE: [u8; 14] = [0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 6, 6, 6, 7];
/// The codes for no change in the free reserves, and in their burden.
const SAME_RESERVES: u8 = 3;
const SAME_BURDEN: u8 = 7;
const LONGEST_STAY: u8 = 10;

/// Where a line of play stands against the position that it began in.
#[derive(Clone, Copy, Default)]
pub struct Gain {
    /// Six times a grade of the cards built, plus the change in free reserves from -3 to +2 as 0 to 5.
    pub cards: u8,
    /// The change in the reserves' total wait, in threes, from -6 to +8 as 1 to 15.
    pub burden: u8,
}

/// Plays out sequels from a position whose unseen cards are [`Card::UNSEEN`](crate::card::Card::UNSEEN),
/// which are never built.
pub struct Sequels<'a> {
    start: &'a Tournament,
    free_reserves: u8,
    burden: u8,
    /// By card: roughly how long it would stay in a reserve.
    stay: [u8; 64],
}

impl<'a> Sequels<'a> {
    /// `wait` is by card.
    #[inline(always)]
    pub fn new<S: Simd>(start: &'a Tournament, wait: Lanes<S>) -> Self {
        let stay = (wait.min(LONGEST_STAY - 1) + 1).only(wait.simd_ne(0)).to_array();
        let mut sequels = Self { start, free_reserves: start.free_reserves(), burden: 0, stay };
        sequels.burden = sequels.burden_of(start);
        sequels
    }

    #[inline(always)]
    fn burden_of(&self, game: &Tournament) -> u8 {
        game.reserves().iter().map(|card| self.stay[card.index()]).sum()
    }

    /// First: the action; if it starts to dig into `pile`, the rest of that digging; and all the builds
    /// that are then possible. Second: digging that pile's next card out as well, and the builds after that.
    #[inline(always)]
    pub fn of(&self, action: Action, pile: Option<usize>) -> [Gain; STAGES] {
        let mut game = *self.start;
        let mut gains = [Gain::default(); STAGES];
        game.apply_assisted(action, |_, _| ());
        if (PILE_TO_RESERVE..PILE_TO_RESERVE + PILES).contains(&action) && !game.dig(action - PILE_TO_RESERVE)
        {
            return gains;
        }
        game.build_all();
        gains[0] = self.gain(&game);
        if pile.is_some_and(|pile| game.dig(pile)) {
            game.build_all();
            gains[1] = self.gain(&game);
        }
        gains
    }

    #[inline(always)]
    fn gain(&self, game: &Tournament) -> Gain {
        let built = (game.cards_built() - self.start.cards_built()).min(13);
        Gain {
            cards: 6 * GRADE[built as usize]
                + (game.free_reserves() + SAME_RESERVES).saturating_sub(self.free_reserves).min(5),
            burden: ((self.burden_of(game) + 3 * SAME_BURDEN).saturating_sub(self.burden) / 3).clamp(1, 15),
        }
    }
}

impl Tournament {
    /// Sets a pile's cards aside until one that can be built is on top, if the reserves allow.
    #[inline(always)]
    fn dig(&mut self, pile: usize) -> bool {
        let Some(depth) = self.digging_depth(pile) else { return false };
        (0..depth).for_each(|_| self.apply(PILE_TO_RESERVE + pile));
        true
    }

    /// Builds while it can, from the reserves first.
    #[inline(always)]
    fn build_all(&mut self) {
        while let Some(last_source) = self.reachable_builds().0.checked_ilog2() {
            self.apply_assisted(last_source as usize, |_, _| ());
        }
    }
}
