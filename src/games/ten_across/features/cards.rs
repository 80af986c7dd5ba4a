//! What the features say of each card, for all cards at once.

use fearless_simd::prelude::*;

use super::codes::{footing, wait, way_out};
use crate::TenAcross;
use crate::card::KING;
use crate::games::lanes::{HIGHER, Lanes, LanesExt, Mask, RANK, SUIT, load, load_cards, look_up};
use crate::games::ten_across::rules::{FACE_DOWN, FIRST_CELL};

/// Tables by card.
pub struct Cards<S: Simd> {
    pub simd: S,
    pub location: Lanes<S>,
    pub level: Lanes<S>,
    pub under: Lanes<S>,
    /// The number of cards on it.
    pub cover: Lanes<S>,
    /// 0 if it is built.
    pub wait: Lanes<S>,
    pub way_out: Lanes<S>,
    pub footing: Lanes<S>,
}

impl<S: Simd> Cards<S> {
    #[inline(always)]
    pub fn new(simd: S, game: &TenAcross) -> Self {
        let (location, level, under) =
            (load(simd, &game.location), load(simd, &game.level), load_cards(simd, &game.under));
        let (rank, higher) = (load(simd, &RANK), load(simd, &HIGHER));
        let cover = look_up(&game.height, location).saturating_sub(level + 1);
        let wait = rank.saturating_sub(look_up(&game.built, load(simd, &SUIT)));
        let higher_location = location.at(higher);
        let way_out = (cover.at(higher).min(way_out::DEEPEST - way_out::OTHER_PILE) + way_out::OTHER_PILE)
            .set(higher_location.simd_eq(location), way_out::SAME_PILE)
            .set(higher_location.simd_ge(FIRST_CELL), way_out::IN_CELL)
            .set(higher_location.simd_eq(FACE_DOWN), way_out::FACE_DOWN)
            .set(Mask::from_bitmask(simd, game.linked.0), way_out::LINKED)
            .set(rank.simd_eq(KING), way_out::KING)
            .only(rank.simd_ne(0));
        let footing = Lanes::splat(simd, 0)
            .set(wait.at(under).simd_eq(wait::DUE), footing::DUE_CARD)
            .set(under.simd_eq(0), footing::FACE_DOWN)
            .set(level.simd_eq(0), footing::TABLE);
        Self { simd, location, level, under, cover, wait, way_out, footing }
    }
}
