//! The `features` encoding of Tournament: how soon the cards that a move touches can be built.
//!
//! `docs/encodings.md` defines each field, and `tests/suite/encodings/` has them in plain scalar code.

mod codes;
mod moves;
mod position;
mod schedule;
mod sequel;
mod survey;

use fearless_simd::{Level, dispatch};

use self::codes::{distance, kind, obstacles, wait};
use self::sequel::STAGES;
use self::survey::{SHOWN, Survey};
use super::Tournament;
use super::rules::{PILES, RESERVES};
use crate::games::Vectorised;
use crate::games::bytes::{fields, overlay};
use crate::{ActionSet, Game, ObservationSpec};

fields! {
    struct PositionFields of u8 {
        stage: one(14),
        free_reserves: one(RESERVES as u8),
        free_reserves_by_pass: one(26),
        cards_built: one(26),
        cards_built_by_pass: one(41),
        stock_packets: one(20),
        can_build: one(1),
        suit_progress: bag(4, 26),
        reserve_outlook: bag(RESERVES, 63),
        pile_outlook: bag(PILES, 35),
        coming_outlook: bag(PILES, 35),
    }
}

fields! {
    struct MoveFields of [u8; Tournament::ACTIONS] {
        kind: one(kind::USEFUL_TRANSFER),
        height: one(10),
        outlook: one(35),
        realignment: one(14),
        wait: list(SHOWN, wait::UNSEEN),
        obstacles: list(SHOWN, obstacles::MOST),
        run: list(SHOWN, 15),
        neighbours: list(SHOWN, 35),
        twin: list(SHOWN, distance::ABSENT),
        suit_built: list(SHOWN, 13),
        sequel: list(STAGES, 47),
        sequel_burden: list(STAGES, 15),
    }
}

pub const SPEC: ObservationSpec = ObservationSpec {
    name: "tournament/features",
    version: 1,
    position: PositionFields::FIELDS,
    per_move: MoveFields::FIELDS,
    actions: Tournament::ACTIONS,
};

impl Vectorised for Tournament {
    fn write_features_at(&self, level: Level, actions: ActionSet, out: &mut [u8]) {
        let (position, rest) = overlay(out);
        let (per_move, _) = overlay(rest);
        // Everything below works on this copy, and so cannot peek.
        let seen = Tournament { stock: self.seen_stock(), ..*self };
        dispatch!(level, simd => {
            let survey = Survey::new(simd, &seen);
            *position = position::describe(&survey);
            moves::describe(&survey, actions, per_move);
        });
    }
}
