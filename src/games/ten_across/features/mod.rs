//! The `features` encoding of Ten Across: what each move uncovers, buries and enables.
//!
//! `docs/encodings.md` defines each field, and `tests/suite/encodings/` has them in plain scalar code.

mod cards;
mod codes;
mod moves;
mod position;
mod sets;

use fearless_simd::{Level, dispatch};

use self::cards::Cards;
use self::codes::{due_cover, footing, kind, taker, wait, way_out};
use super::TenAcross;
use super::rules::{CELLS, MOST_FACE_DOWN};
use crate::card::KING;
use crate::games::Vectorised;
use crate::games::bytes::{fields, overlay};
use crate::{ActionSet, Game, ObservationSpec};

/// This many cards under the moved ones are described.
const UNCOVERED: usize = 3;
/// A chain is followed for this many moves.
const LONGEST_CHAIN: u8 = 4;

fields! {
    struct PositionFields of u8 {
        open_cells: one(CELLS as u8),
        empty_piles: one(3),
        kings_to_place: one(4),
        cards_built: one(13),
        links: one(24),
        unseen_cards: one(20),
        legal_actions: one(15),
        cell_way_out: bag(CELLS, way_out::DEEPEST),
        due_cover: bag(4, due_cover::DEEPEST),
    }
}

fields! {
    struct MoveFields of [u8; TenAcross::ACTIONS] {
        kind: one(kind::TAKE_BACK),
        group_size: one(10),
        rank: one(KING),
        wait: one(KING),
        way_out: one(way_out::DEEPEST),
        uncovered_wait: list(UNCOVERED, wait::TABLE),
        uncovered_way_out: list(UNCOVERED, way_out::DEEPEST),
        taker: list(3, taker::ELSEWHERE_AND_IN_THE_WAY),
        chain: one(4 * LONGEST_CHAIN + footing::TABLE),
        source_due_depth: list(2, 8),
        destination_due: list(2, 4),
        source_face_up: one(9),
        face_down: list(2, MOST_FACE_DOWN as u8),
        group_links: one(6),
        cards_freed: list(2, 3),
        cards_trapped: list(2, 3),
        kings: one(8),
        suit_breaks: list(4, 15),
        lower_cards_buried: list(2, 6),
    }
}

pub const SPEC: ObservationSpec = ObservationSpec {
    name: "ten-across/features",
    version: 1,
    position: PositionFields::FIELDS,
    per_move: MoveFields::FIELDS,
    actions: TenAcross::ACTIONS,
};

impl Vectorised for TenAcross {
    fn write_features_at(&self, level: Level, actions: ActionSet, out: &mut [u8]) {
        let (position, rest) = overlay(out);
        let (per_move, _) = overlay(rest);
        dispatch!(level, simd => {
            let cards = Cards::new(simd, self);
            *position = position::describe(&cards, self, actions);
            moves::describe(&cards, self, actions, per_move);
        });
    }
}
