//! For each card of a Tournament position: how soon it can be built, and what is in the way.
//!
//! A suit goes up as two sets of 13. The first closes in from the ace and the king until the
//! foundations meet. The second starts at any rank and spreads outward from it.

use fearless_simd::prelude::*;

use super::codes::{distance, obstacles, reach, wait};
use crate::Tournament;
use crate::card::{Card, KING};
use crate::games::lanes::{HIGHER, INDEX, LOWER, Lanes, LanesExt, Mask, RANK, SUIT, load, look_up};
use crate::games::tournament::rules::{DEAL_SIZE, PILE_ROOM, PILES};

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
        let (up, down) = (look_up(&game.up, load(simd, &SUIT)), look_up(&game.down, load(simd, &SUIT)));
        let (can_rise, can_fall) = (is_card & rank.simd_gt(up), is_card & (rank + down).simd_le(KING));
        let (nearer, farther) = locate(simd, game, can_rise, can_fall);

        // The effort of the cards up to each one, summed within the suit by doubling.
        let (code, effort) = (load(simd, &INDEX), look_up(&obstacles::EFFORT, nearer).only(is_card));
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

        let (lower, higher) = (nearer.at(LOWER), nearer.at(HIGHER));
        let before = look_up(&reach::OF_DISTANCE, higher.set(rises, lower));
        let after = look_up(&reach::OF_DISTANCE, lower.set(rises, higher));
        Self {
            nearer,
            farther,
            wait: wait.only(is_card).set(code.simd_eq(Card::UNSEEN.code()), wait::UNSEEN),
            obstacles: look_up(&obstacles::OF_EFFORT, total_effort.min(63)),
            run: run(simd, nearer, rises | met | second_set, !rises | met | second_set).only(is_card),
            neighbours: (before * reach::COUNT + after).only(is_card),
            suit_built: (built + 1) >> 1,
        }
    }
}

/// The distances of the nearer and the farther copy of each card.
#[inline(always)]
fn locate<'a, S: Simd>(
    simd: S,
    game: &'a Tournament,
    can_rise: Mask<S>,
    can_fall: Mask<S>,
) -> (Lanes<S>, Lanes<S>) {
    // A place is its row times 32, plus its index there. The rows are the piles and then these.
    const RESERVE_ROW: u8 = PILES as u8;
    const DEAL_ROW: u8 = RESERVE_ROW + 1;
    const NOWHERE: u8 = u8::MAX;
    // Going through the places in one direction and then in the other finds one copy and then the other.
    let (mut first, mut last) = ([NOWHERE; 64], [NOWHERE; 64]);
    let coming = &game.stock[..if game.stock_is_known() { DEAL_SIZE } else { 0 }];
    let tallest = usize::from(game.heights.into_iter().fold(0, u8::max)).next_multiple_of(4).min(PILE_ROOM);
    let level =
        |level: usize| (0..PILES).map(move |pile| (game.piles[pile][level], (32 * pile + level) as u8));
    let row = |cards: &'a [Card], row: u8| {
        cards.iter().enumerate().map(move |(index, &card)| (card, 32 * row + index as u8))
    };
    let mut note = |(card, place): (Card, u8)| last[card.index()] = place;
    (0..tallest).for_each(|index| level(index).for_each(&mut note));
    row(game.reserves(), RESERVE_ROW).for_each(&mut note);
    row(coming, DEAL_ROW).for_each(&mut note);
    let mut note = |(card, place): (Card, u8)| first[card.index()] = place;
    row(coming, DEAL_ROW).rev().for_each(&mut note);
    row(game.reserves(), RESERVE_ROW).rev().for_each(&mut note);
    (0..tallest).rev().for_each(|index| level(index).rev().for_each(&mut note));

    let (first, last) = (load(simd, &first), load(simd, &last));
    let mut distances = [first, last.set(last.simd_eq(first), NOWHERE)];
    for place in &mut distances {
        let row = *place >> 5;
        // A copy that is neither built nor noted is further down the stock.
        *place = (look_up(&game.heights, row) - (*place & 31))
            .min(distance::DEEP)
            .set(row.simd_eq(RESERVE_ROW), distance::IN_RESERVE)
            .set(row.simd_eq(DEAL_ROW), distance::IN_NEXT_DEAL)
            .set(place.simd_eq(NOWHERE), distance::IN_STOCK);
    }
    let ([one, other], absent) = (distances, Lanes::splat(simd, distance::ABSENT));
    (absent.set(can_rise | can_fall, one.min(other)), absent.set(can_rise & can_fall, one.max(other)))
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
