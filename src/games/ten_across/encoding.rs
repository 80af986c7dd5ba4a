//! Ten Across as bytes, and its measure of progress.

use std::mem::offset_of;

use super::rules::{CELLS, DEALT_FACE_DOWN, FACE_DOWN, MOST_FACE_DOWN, ON_FOUNDATION, PILES};
use super::{TenAcross, features};
use crate::board_map::{Actions, BoardMap, Cards, Foundations, Pick, Stacks};
use crate::card::KING;
use crate::encoding::{Encoder, ObservationSpec};
use crate::games::Vectorised;
use crate::games::bytes::{fields, overlay};
use crate::{ActionSet, Encode, Game};

fields! {
    struct Board of u8 {
        location: list(52, FACE_DOWN),
        level: list(52, 51),
        face_down: list(PILES, MOST_FACE_DOWN as u8),
    }
}

const BOARD: ObservationSpec = ObservationSpec {
    name: "ten-across/board",
    version: 1,
    position: Board::FIELDS,
    per_move: &[],
    actions: TenAcross::ACTIONS,
};

#[inline(always)]
fn write_board(game: &TenAcross, _: ActionSet, out: &mut [u8]) {
    let (Board { location, level, face_down }, _) = overlay(out);
    location.copy_from_slice(&game.location[1..=52]);
    level.copy_from_slice(&game.level[1..=52]);
    face_down.copy_from_slice(game.face_down());
}

impl Encode for TenAcross {
    const ENCODERS: &'static [Encoder<Self>] = &[
        Encoder { spec: BOARD, write: write_board },
        Encoder { spec: features::SPEC, write: Self::write_features },
    ];

    const BOARD_MAP: Option<BoardMap> = Some(BoardMap {
        packs: 1,
        cards: Cards::ByCard {
            stack_byte: offset_of!(Board, location),
            level_byte: offset_of!(Board, level),
        },
        stacks: &[Stacks { count: PILES, room: 52 }, Stacks { count: CELLS, room: 1 }],
        foundations: &[Foundations::AsStack(ON_FOUNDATION)],
        counters: &[],
        actions: &[
            // Moves onto a pile, to a space and to a cell; builds; and take-backs to a cell.
            Actions { count: PILES, moved: Pick::LowerThanTop(0), onto: Pick::Top(0) },
            Actions::moving(4, Pick::Rank(KING)),
            Actions::moving(PILES, Pick::Top(0)),
            Actions::moving(4, Pick::NextToBuild),
            Actions::moving(4, Pick::NextToBuild),
        ],
    });

    /// A point for each card built, turned up or, where runs go up whole, linked.
    #[inline(always)]
    fn progress(&self) -> f32 {
        let (mut points, mut total) = (self.cards_built(), Self::CARDS);
        if self.rules.whole_runs {
            points += u32::from(self.linked.len());
        }
        if self.rules.face_down {
            let dealt: u8 = DEALT_FACE_DOWN.iter().sum();
            points += u32::from(dealt).saturating_sub(self.unseen_cards());
            total += u32::from(dealt);
        }
        points as f32 / total as f32
    }
}
