//! Tournament as bytes.

use std::array::from_fn;

use super::rules::{PILE_ROOM, PILES, REDEALS, RESERVES, STOCK_ROOM};
use super::{Tournament, features};
use crate::card::{Card, KING};
use crate::encoding::{Encoder, Field, FieldWriter, ObservationSpec};
use crate::{ActionSet, Encode, Game};

impl Tournament {
    /// The stock as the player knows it.
    #[inline(always)]
    pub(super) fn seen_stock(&self) -> [Card; STOCK_ROOM] {
        if self.stock_is_known() {
            return self.stock;
        }
        from_fn(|index| if self.stock[index].is_some() { Card::UNSEEN } else { Card::NONE })
    }
}

const BOARD: ObservationSpec = ObservationSpec {
    name: "tournament/board",
    version: 1,
    position: &[
        Field::list("piles", PILES * PILE_ROOM, 52),
        Field::list("stock", STOCK_ROOM, Card::UNSEEN.code()),
        Field::list("reserves", RESERVES, 52),
        Field::list("ace_foundations", 4, KING),
        Field::list("king_foundations", 4, KING),
        Field::one("redeals_left", REDEALS),
    ],
    per_move: &[],
    actions: Tournament::ACTIONS,
};

const FEATURES: ObservationSpec = ObservationSpec {
    name: "tournament/features",
    version: 1,
    position: features::POSITION,
    per_move: features::PER_MOVE,
    actions: Tournament::ACTIONS,
};

fn write_board(game: &Tournament, _: ActionSet, out: &mut [u8]) {
    let out = &mut out[..const { BOARD.size() }];
    FieldWriter(out)
        .put(game.piles.as_flattened())
        .put(&game.seen_stock())
        .put(game.reserves())
        .put(&game.up)
        .put(&game.down)
        .put(&[game.redeals_left]);
}

impl Encode for Tournament {
    const ENCODERS: &'static [Encoder<Self>] =
        &[Encoder { spec: BOARD, write: write_board }, Encoder { spec: FEATURES, write: features::write }];
}
