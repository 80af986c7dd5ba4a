//! The cards that the features describe, gathered into one vector.
//!
//! It holds `SHOWN` cards from each pile, top first, then the reserves, then each packet of the next deal.

use bytemuck::cast_slice;
use fearless_simd::prelude::*;

use super::codes::{distance, obstacles, wait};
use super::schedule::Schedule;
use crate::Tournament;
use crate::games::lanes::{INDEX, Lanes, LanesExt, load, load_cards, look_up, table};
use crate::games::tournament::rules::{PACKET, PILE_ROOM, PILES, RESERVES};

/// A move is described by the moved card and those that follow it, this many in all.
pub const SHOWN: usize = 5;
pub const FIRST_RESERVE_LANE: usize = PILES * SHOWN;
pub const FIRST_COMING_LANE: usize = FIRST_RESERVE_LANE + RESERVES;

/// By lane: the place in the next deal of the card that it shows, each packet top first.
const COMING_PLACE: [u8; 64] = table!(|lane| lane.wrapping_sub(FIRST_COMING_LANE as u8) ^ (PACKET as u8 - 1));

pub struct Survey<'a, S: Simd> {
    pub simd: S,
    pub game: &'a Tournament,
    pub schedule: Schedule<S>,
    /// The cards that get described.
    pub shown: Lanes<S>,
    /// The distance from hand of each.
    pub distance: Lanes<S>,
    /// A bit for each that can be built now.
    due: u64,
    /// A bit for each other one that has next to nothing in its way.
    nearly_due: u64,
}

impl<'a, S: Simd> Survey<'a, S> {
    /// Surveys a position whose unseen cards are [`Card::UNSEEN`](crate::card::Card::UNSEEN).
    #[inline(always)]
    pub fn new(simd: S, game: &'a Tournament) -> Self {
        let lane = load(simd, &INDEX);
        let (pile, depth) =
            (load(simd, &table!(|lane| lane / SHOWN as u8)), load(simd, &table!(|lane| lane % SHOWN as u8)));
        let (height, piles) = (look_up(&game.heights, pile), game.piles.as_flattened());
        let in_pile = depth.simd_lt(height);
        let place = pile * PILE_ROOM as u8 + height - depth - 1;
        let from_pile =
            load_cards(simd, &piles[..64]).at(place) | load_cards(simd, &piles[64..]).at(place - 64);
        // Under a short pile come the cards that will refill it.
        let stock = load_cards(simd, &game.stock[..64]);
        let refill = stock.at(height + game.stock_size.min(PACKET as u8) - depth - 1);
        let next_deal = match (game.must_redeal(), game.redeals_left) {
            (true, 0) => Lanes::splat(simd, 0),
            (true, _) if game.rules.gather => load_cards(simd, &game.gathered().0[..64]),
            _ => stock,
        };
        let in_reserve = lane.simd_ge(FIRST_RESERVE_LANE as u8);
        let shown = refill
            .set(in_pile, from_pile)
            .set(in_reserve, look_up(cast_slice(game.reserves()), lane - FIRST_RESERVE_LANE as u8))
            .set(lane.simd_ge(FIRST_COMING_LANE as u8), next_deal.at(COMING_PLACE));
        let distance = Lanes::splat(simd, distance::IN_NEXT_DEAL)
            .set(in_pile, depth + distance::ON_TOP)
            .set(in_reserve, distance::IN_RESERVE);

        let schedule = Schedule::new(simd, game);
        let (wait, obstacles) = (schedule.wait.at(shown), schedule.obstacles.at(shown));
        let nearly_due =
            wait.simd_gt(wait::DUE) & wait.simd_lt(wait::UNSEEN) & obstacles.simd_le(obstacles::SLIGHT);
        Self {
            simd,
            game,
            schedule,
            shown,
            distance,
            due: wait.simd_eq(wait::DUE).to_bitmask(),
            nearly_due: nearly_due.to_bitmask(),
        }
    }

    /// By pile, of `count` cards that start `stride` lanes after those of the pile before: six times the
    /// depth of the first that is due, plus that of the first that nearly is; 5 where there is none.
    #[inline(always)]
    pub fn outlooks(&self, first_lane: usize, stride: usize, count: usize) -> [u8; PILES] {
        let mut outlooks = [0; PILES];
        for (pile, outlook) in outlooks.iter_mut().enumerate() {
            let lane = first_lane + pile * stride;
            let depth = |cards: u64| (((cards >> lane) % (1 << count)) | 1 << SHOWN).trailing_zeros() as u8;
            *outlook = 6 * depth(self.due) + depth(self.nearly_due);
        }
        outlooks
    }
}
