//! Tournament as bytes.

use std::array::from_fn;
use std::mem::offset_of;

use bytemuck::cast_slice;

use super::rules::{PACKET, PILE_ROOM, PILES, REDEALS, RESERVES, STOCK_ROOM};
use super::{Tournament, features};
use crate::board_map::{Actions, BoardMap, Cards, Foundations, Pick, Stacks};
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

const STOCK_PACKETS: usize = STOCK_ROOM / PACKET;

const BOARD: ObservationSpec = ObservationSpec {
    name: "tournament/board",
    version: 1,
    position: Board::FIELDS,
    per_move: &[],
    actions: Tournament::ACTIONS,
};

#[inline(always)]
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

    const BOARD_MAP: Option<BoardMap> = Some(BoardMap {
        packs: 2,
        cards: Cards::ByPlace,
        // The stock lies in packets, each of which reaches a pile with its last card on top.
        stacks: &[
            Stacks { count: PILES, room: PILE_ROOM },
            Stacks { count: STOCK_PACKETS, room: PACKET },
            Stacks { count: RESERVES, room: 1 },
        ],
        foundations: &[
            Foundations::Up(offset_of!(Board, ace_foundations)),
            Foundations::Down(offset_of!(Board, king_foundations)),
        ],
        counters: &[offset_of!(Board, redeals_left)],
        actions: &[
            // Builds, moves to a reserve, the deal, builds on a king's foundation, and transfers.
            Actions::moving(PILES, Pick::Top(0)),
            Actions::moving(RESERVES, Pick::Top(PILES + STOCK_PACKETS)),
            Actions::moving(PILES, Pick::Top(0)),
            Actions::moving(1, Pick::Nothing),
            Actions::moving(PILES, Pick::Top(0)),
            Actions::moving(RESERVES, Pick::Top(PILES + STOCK_PACKETS)),
            Actions::moving(4, Pick::NextToBuild),
            Actions::moving(4, Pick::NextToBuild),
        ],
    });
}
