//! What follows a Tournament move as a matter of course: the builds that it sets off.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u64x2, u64x8};

use crate::games::lanes::{Lanes, LanesExt, load, load_cards, table};
use crate::games::tournament::rules::{PILE_ROOM, PILE_TO_RESERVE, PILES, SOURCES};
use crate::{Action, ActionSet, Game, Tournament};

/// The points at which a sequel is measured.
pub const STAGES: usize = 2;
/// By the number of cards built.
const GRADE: [u8; 14] = [0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 6, 6, 6, 7];
/// The codes for no change in the free reserves, and in their burden.
const SAME_RESERVES: u8 = 3;
const SAME_BURDEN: u8 = 7;
const LONGEST_STAY: u8 = 10;
const BITS: [u8; 64] = table!(|index| 1 << (index % 8));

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
pub struct Sequels<'a, S: Simd> {
    simd: S,
    start: &'a Tournament,
    free_reserves: u8,
    burden: u8,
    /// By card: roughly how long it would stay in a reserve.
    stay: [u8; 64],
}

impl<'a, S: Simd> Sequels<'a, S> {
    /// `wait` is by card.
    #[inline(always)]
    pub fn new(start: &'a Tournament, wait: Lanes<S>) -> Self {
        let stay = (wait.min(LONGEST_STAY - 1) + 1).only(wait.simd_ne(0)).to_array();
        Self {
            simd: wait.simd,
            start,
            free_reserves: start.free_reserves(),
            burden: burden(start, &stay),
            stay,
        }
    }

    /// The moves to a reserve that lead to no build, and so have no sequel. Most are such, and finding
    /// them all at once saves a mispredicted branch for each.
    #[inline(always)]
    pub fn fruitless_digs(&self) -> ActionSet {
        let (simd, game) = (self.simd, self.start);
        let (set, bits) = (u64x8::splat(simd, game.playable.0).to_bytes(), load(simd, &BITS));
        // Three piles fit a vector. The lanes after them are not read.
        let (piles, half) = (game.piles.as_flattened(), PILES / 2 * PILE_ROOM);
        let playable = [
            members(set, bits, load_cards(simd, &piles[..64])),
            members(set, bits, load_cards(simd, &piles[2 * half - 64..])) >> (64 - half),
        ];
        ActionSet::select(PILE_TO_RESERVE, PILES, |pile| {
            let (height, cards) = (game.heights[pile], playable[pile / 3] >> (pile % 3 * PILE_ROOM));
            let under_top =
                (cards & ((1 << height) - 1) >> 1) >> height.saturating_sub(self.free_reserves + 1);
            (height > 1) & (under_top == 0)
        })
    }

    /// First: the action; if it starts to dig into `pile`, the rest of that digging; and all the builds
    /// that are then possible. Second: digging that pile's next card out as well, and the builds after that.
    #[inline(always)]
    pub fn of(&self, action: Action, pile: Option<usize>) -> [Gain; STAGES] {
        let mut game = *self.start;
        let mut gains = [Gain::default(); STAGES];
        match action {
            ..SOURCES => game.build_directly(action),
            _ => game.apply(action),
        }
        if (PILE_TO_RESERVE..PILE_TO_RESERVE + PILES).contains(&action) && !game.dig(action - PILE_TO_RESERVE)
        {
            return gains;
        }
        self.build_all(&mut game);
        gains[0] = self.gain(&game);
        if pile.is_some_and(|pile| game.dig(pile)) {
            self.build_all(&mut game);
            gains[1] = self.gain(&game);
        }
        gains
    }

    /// Builds while it can, from the reserves first. The exposed cards stay in a register, since
    /// reading them back just after one was written would stall.
    #[inline(always)]
    fn build_all(&self, game: &mut Tournament) {
        let simd = self.simd;
        let code = |source: usize| game.exposed.get(source).map_or(0, |card| card.code());
        let (mut exposed, sources) =
            (u8x16::from_fn(simd, code), u8x16::from_fn(simd, |source| source as u8));
        let bits = u8x16::from_slice(simd, &BITS[..16]);
        loop {
            let set = u64x2::splat(simd, game.playable.0).to_bytes();
            let Some(source) = members(set, bits, exposed).checked_ilog2() else { return };
            game.build_directly(source as usize);
            let uncovered = u8x16::splat(simd, game.exposed[source as usize].code());
            exposed = sources.simd_eq(source as u8).select(uncovered, exposed);
        }
    }

    #[inline(always)]
    fn gain(&self, game: &Tournament) -> Gain {
        let built = (game.cards_built() - self.start.cards_built()).min(13);
        Gain {
            cards: 6 * GRADE[built as usize]
                + (game.free_reserves() + SAME_RESERVES).saturating_sub(self.free_reserves).min(5),
            burden: ((burden(game, &self.stay) + 3 * SAME_BURDEN).saturating_sub(self.burden) / 3)
                .clamp(1, 15),
        }
    }
}

/// The sum of the stays of the reserves' cards.
#[inline(always)]
fn burden(game: &Tournament, stay: &[u8; 64]) -> u8 {
    game.reserves().iter().map(|card| stay[card.index()]).sum()
}

/// A bit for each of `cards` that is in a set. Each 16 bytes of `set` start with it, and `bits` has [`BITS`].
#[inline(always)]
fn members<S: Simd, V: SimdInt<S, Element = u8, ByteVector = V>>(set: V, bits: V, cards: V) -> u64 {
    let found = set.swizzle_dyn_within_blocks(cards >> 3) & bits.swizzle_dyn_within_blocks(cards & 7);
    found.simd_ne(0).to_bitmask()
}

impl Tournament {
    /// Sets a pile's cards aside until one that can be built is on top, if the reserves allow.
    #[inline(always)]
    fn dig(&mut self, pile: usize) -> bool {
        let Some(depth) = self.digging_depth(pile) else { return false };
        (0..depth).for_each(|_| self.apply(PILE_TO_RESERVE + pile));
        true
    }
}
