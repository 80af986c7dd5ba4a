//! Tournament as bytes.

use std::array::from_fn;

use super::rules::{PILE_ROOM, PILES, REDEALS, RESERVES, STOCK_ROOM};
use super::{Tournament, features};
use crate::card::{Card, KING};
use crate::encoding::{Field, FieldWriter, ObservationSpec};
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

impl Encode for Tournament {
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
        actions: Self::ACTIONS,
    };

    const FEATURES: ObservationSpec = ObservationSpec {
        name: "tournament/features",
        version: 1,
        position: features::POSITION,
        per_move: features::PER_MOVE,
        actions: Self::ACTIONS,
    };

    #[inline(always)]
    fn write_board(&self, out: &mut [u8]) {
        FieldWriter(out)
            .put(self.piles.as_flattened())
            .put(&self.seen_stock())
            .put(self.reserves())
            .put(&self.up)
            .put(&self.down)
            .put(&[self.redeals_left]);
    }

    #[inline(never)]
    fn write_features(&self, actions: ActionSet, out: &mut [u8]) {
        features::write(self, actions, out);
    }
}
