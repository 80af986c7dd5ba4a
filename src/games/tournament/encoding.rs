//! Tournament as bytes.

use std::array::from_fn;

use bytemuck::cast_slice;

use super::rules::{PILE_ROOM, PILES, REDEALS, RESERVES, STOCK_ROOM};
use super::{Tournament, features};
use crate::card::{Card, KING};
use crate::encoding::{Encoder, ObservationSpec};
use crate::games::Vectorised;
use crate::games::bytes::{fields, overlay};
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

fields! {
    struct Board of u8 {
        piles: list(PILES * PILE_ROOM, 52),
        stock: list(STOCK_ROOM, Card::UNSEEN.code()),
        reserves: list(RESERVES, 52),
        ace_foundations: list(4, KING),
        king_foundations: list(4, KING),
        redeals_left: one(REDEALS),
    }
}

const BOARD: ObservationSpec = ObservationSpec {
    name: "tournament/board",
    version: 1,
    position: Board::FIELDS,
    per_move: &[],
    actions: Tournament::ACTIONS,
};

fn write_board(game: &Tournament, _: ActionSet, out: &mut [u8]) {
    let (Board { piles, stock, reserves, ace_foundations, king_foundations, redeals_left }, _) = overlay(out);
    piles.copy_from_slice(cast_slice(game.piles.as_flattened()));
    stock.copy_from_slice(cast_slice(&game.seen_stock()));
    reserves.copy_from_slice(cast_slice(game.reserves()));
    (*ace_foundations, *king_foundations, *redeals_left) = (game.up, game.down, game.redeals_left);
}

impl Encode for Tournament {
    const ENCODERS: &'static [Encoder<Self>] = &[
        Encoder { spec: BOARD, write: write_board },
        Encoder { spec: features::SPEC, write: Self::write_features },
    ];
}
