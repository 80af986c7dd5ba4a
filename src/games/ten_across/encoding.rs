//! Ten Across as bytes, and its measure of progress.

use super::rules::{DEALT_FACE_DOWN, FACE_DOWN, MOST_FACE_DOWN, PILES};
use super::{TenAcross, features};
use crate::encoding::{Encoder, Field, ObservationSpec};
use crate::{ActionSet, Encode, Game};

const BOARD: ObservationSpec = ObservationSpec {
    name: "ten-across/board",
    version: 1,
    position: &[
        Field::list("location", 52, FACE_DOWN),
        Field::list("level", 52, 51),
        Field::list("face_down", PILES, MOST_FACE_DOWN as u8),
    ],
    per_move: &[],
    actions: TenAcross::ACTIONS,
};

const FEATURES: ObservationSpec = ObservationSpec {
    name: "ten-across/features",
    version: 1,
    position: features::POSITION,
    per_move: features::PER_MOVE,
    actions: TenAcross::ACTIONS,
};

fn write_board(game: &TenAcross, _: ActionSet, out: &mut [u8]) {
    let out = &mut out[..const { BOARD.size() }];
    out[..52].copy_from_slice(&game.location[1..=52]);
    out[52..104].copy_from_slice(&game.level[1..=52]);
    out[104..].copy_from_slice(&game.face_down[..PILES]);
}

impl Encode for TenAcross {
    const ENCODERS: &'static [Encoder<Self>] =
        &[Encoder { spec: BOARD, write: write_board }, Encoder { spec: FEATURES, write: features::write }];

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
