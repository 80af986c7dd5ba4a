//! For each card of a Tournament position: how soon it can be built, and what is in the way.
//!
//! A suit goes up as two sets of 13. The first closes in from the ace and the king until the
//! foundations meet. The second starts at any rank and spreads outward from it.

use fearless_simd::prelude::*;

use super::codes::{distance, obstacles, reach, wait};
use crate::Tournament;
use crate::card::{Card, KING};
use crate::games::lanes::{HIGHER, LOWER, Lanes, LanesExt, Mask, RANK, SUIT, load, table};
use crate::games::tournament::rules::{DEAL_SIZE, PILES};

/// Tables by card; `docs/encodings.md` gives the meaning of their values.
pub struct Schedule<S: Simd> {
    /// The distance of the nearer copy.
    pub nearer: Lanes<S>,
    /// The distance of the other copy.
    pub farther: Lanes<S>,
    pub wait: Lanes<S>,
    pub obstacles: Lanes<S>,
    pub run: Lanes<S>,
    pub neighbours: Lanes<S>,
    pub suit_built: Lanes<S>,
}

impl<S: Simd> Schedule<S> {
    /// The tables for a position whose unseen cards are [`Card::UNSEEN`].
    #[inline(always)]
    pub fn new(simd: S, game: &Tournament) -> Self {
        let (rank, zero) = (load(simd, &RANK), Lanes::splat(simd, 0));
        let is_card = rank.simd_ne(0);
        let (up, down) = (load(simd, &game.up).at(SUIT), load(simd, &game.down).at(SUIT));
        let (can_rise, can_fall) = (is_card & rank.simd_gt(up), is_card & (rank + down).simd_le(KING));
        let (nearer, farther) = locate(simd, game, can_rise, can_fall);

        // The effort of the cards up to each one, summed within the suit by doubling.
        let (code, effort) =
            (load(simd, &table!(|code| code)), load(simd, &obstacles::EFFORT).at(nearer).only(is_card));
        let mut through = effort;
        for stride in [1, 2, 4, 8] {
            through += through.at(code - stride).only(rank.simd_gt(stride));
        }
        let below_ace = code - rank;
        let built_up = through.at(below_ace + up).only(up.simd_ne(0));
        let not_built_down = through.at(below_ace + KING - down).only(down.simd_ne(KING));
        let rise = (through - effort - built_up).set(!can_rise, u8::MAX);
        let fall = (not_built_down - through).set(!can_fall, u8::MAX);
        let (rise_wait, fall_wait) = (rank - up, KING + 1 - down - rank);
        let rises = rise.simd_lt(fall) | (rise.simd_eq(fall) & rise_wait.simd_lt(fall_wait));

        let built = up + down;
        let gap = Lanes::splat(simd, KING).saturating_sub(built);
        let (met, second_set) = (built.simd_eq(KING), gap.simd_ne(0) & (can_rise ^ can_fall));
        let second_set_wait =
            (zero + wait::SECOND_SET).count(gap.simd_gt(1)).count(gap.simd_gt(3)).count(gap.simd_gt(6));
        let wait = fall_wait
            .set(rises, rise_wait)
            .min(wait::LONGEST)
            .set(second_set, second_set_wait)
            .set(met, wait::DUE);
        let total_effort = rise.min(fall).set(second_set, not_built_down - built_up).only(!met & is_card);

        let reach = load(simd, &reach::OF_DISTANCE).at(nearer);
        let (lower, higher) = (reach.at(LOWER), reach.at(HIGHER));
        Self {
            nearer,
            farther,
            wait: wait.only(is_card).set(code.simd_eq(Card::UNSEEN.code()), wait::UNSEEN),
            obstacles: load(simd, &obstacles::OF_EFFORT).at(total_effort.min(63)),
            run: run(simd, nearer, rises | met | second_set, !rises | met | second_set).only(is_card),
            neighbours: (higher * reach::COUNT + lower)
                .set(rises, lower * reach::COUNT + higher)
                .only(is_card),
            suit_built: (built + 1) >> 1,
        }
    }
}

/// The distances of the nearer and the farther copy of each card.
#[inline(always)]
fn locate<S: Simd>(simd: S, game: &Tournament, can_rise: Mask<S>, can_fall: Mask<S>) -> (Lanes<S>, Lanes<S>) {
    let absent = Lanes::splat(simd, distance::ABSENT);
    let (mut nearer, mut farther) = ([distance::ABSENT; 64], [distance::ABSENT; 64]);
    // Far cards are noted first, so each displaces a farther copy.
    let mut note = |card: Card, distance: u8| {
        farther[card.index()] = std::mem::replace(&mut nearer[card.index()], distance)
    };
    if game.stock_is_known() {
        game.stock[..DEAL_SIZE].iter().for_each(|&card| note(card, distance::IN_NEXT_DEAL));
    }
    for depth in (0..game.heights.into_iter().fold(0, u8::max)).rev() {
        for pile in 0..PILES {
            let level =
                usize::from(game.heights[pile].wrapping_sub(depth + 1)).min(game.piles[pile].len() - 1);
            let card = game.piles[pile][level];
            note(
                std::hint::select_unpredictable(depth < game.heights[pile], card, Card::NONE),
                distance::DEEP.min(distance::ON_TOP + depth),
            );
        }
    }
    game.reserves().iter().for_each(|&card| note(card, distance::IN_RESERVE));
    // A copy that is neither built nor noted is further down the stock.
    let (any, both) = (can_rise | can_fall, can_rise & can_fall);
    (
        absent.set(any, load(simd, &nearer).min(distance::IN_STOCK)),
        absent.set(both, load(simd, &farther).min(distance::IN_STOCK)),
    )
}

/// Four times the number of cards at hand that could follow each card, plus how many of those are in reserves.
#[inline(always)]
fn run<S: Simd>(simd: S, nearer: Lanes<S>, upward: Mask<S>, downward: Mask<S>) -> Lanes<S> {
    let (mut length, mut freed) = (Lanes::splat(simd, 0), Lanes::splat(simd, 0));
    for (mut unbroken, next) in [(upward, HIGHER), (downward, LOWER)] {
        let mut distance = nearer;
        for _ in 0..3 {
            distance = distance.at(next);
            unbroken &= distance.simd_le(distance::ON_TOP);
            (length, freed) =
                (length.count(unbroken), freed.count(unbroken & distance.simd_eq(distance::IN_RESERVE)));
        }
    }
    (length.min(3) << 2) + freed.min(3)
}
