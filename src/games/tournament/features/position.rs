//! The fields that describe the whole position.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::PositionFields;
use super::schedule::Schedule;
use super::survey::{FIRST_COMING_LANE, FIRST_RESERVE_LANE, SHOWN, Survey};
use crate::Game;
use crate::games::lanes::LanesExt;
use crate::games::tournament::rules::{DEAL_SIZE, PACKET};

#[inline(always)]
pub fn describe<S: Simd>(survey: &Survey<S>) -> PositionFields {
    let (game, Schedule { wait, obstacles, .. }) = (survey.game, &survey.schedule);
    let (free, built, redeals) = (game.free_reserves(), game.cards_built() as u8, game.redeals_left);
    let card_outlook =
        (*wait << 2).count(obstacles.simd_gt(0)).count(obstacles.simd_gt(3)).count(obstacles.simd_gt(8));
    let card_outlook = card_outlook.at(survey.shown).to_array();
    PositionFields {
        stage: 5 * redeals + game.stock_size.div_ceil(DEAL_SIZE as u8),
        free_reserves: free,
        free_reserves_by_pass: 9 * redeals + free,
        cards_built: built / 4,
        cards_built_by_pass: 14 * redeals + built / 8,
        stock_packets: game.stock_size.div_ceil(PACKET as u8),
        can_build: u8::from(!game.reachable_builds().is_empty()),
        suit_progress: from_fn(|suit| game.suit_built(suit)),
        reserve_outlook: from_fn(|reserve| card_outlook[FIRST_RESERVE_LANE + reserve]),
        pile_outlook: survey.outlooks(0, SHOWN, SHOWN),
        coming_outlook: survey.outlooks(FIRST_COMING_LANE, PACKET, PACKET),
    }
}
