//! The fields that describe the whole position.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::PositionFields;
use super::cards::Cards;
use super::codes::{due_cover, wait};
use crate::card::{CardSet, KING};
use crate::games::lanes::LanesExt;
use crate::games::ten_across::rules::{FACE_DOWN, FIRST_CELL, ON_FOUNDATION};
use crate::{ActionSet, Game, TenAcross};

#[inline(always)]
pub fn describe<S: Simd>(cards: &Cards<S>, game: &TenAcross, actions: ActionSet) -> PositionFields {
    let heads_a_pile = cards.location.simd_lt(FIRST_CELL) & cards.level.simd_eq(0);
    let placed = CardSet((heads_a_pile | cards.location.simd_eq(ON_FOUNDATION)).to_bitmask());
    let due_cover = (cards.cover.min(due_cover::DEEPEST - due_cover::FACE_UP) + due_cover::FACE_UP)
        .set(cards.location.simd_eq(FACE_DOWN), due_cover::FACE_DOWN)
        .only(cards.wait.simd_eq(wait::DUE));
    let (due_cover, way_out) = (due_cover.to_array(), cards.way_out.to_array());
    PositionFields {
        open_cells: game.free_cells(),
        empty_piles: game.empty_piles().min(3),
        kings_to_place: (CardSet::rank(KING) & !placed).len(),
        cards_built: game.cards_built() as u8 / 4,
        links: game.linked.len() / 2,
        unseen_cards: game.unseen_cards().min(20) as u8,
        legal_actions: actions.len().min(15) as u8,
        cell_way_out: from_fn(|cell| way_out[game.cells()[cell].index()]),
        due_cover: from_fn(|suit| due_cover[game.next_to_build(suit).index()]),
    }
}
