//! Vectors of 64 bytes, on which the `features` encodings are computed.
//!
//! A vector holds a byte for each card code or for each action, and [`LanesExt::at`] looks one up
//! by another. A feature is so computed for all cards or all moves at once, with no branch. Code
//! that uses these is `inline(always)`, so that it is compiled for the processor that `dispatch!` finds.

use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdInto, mask8x64, u8x64};

use crate::ActionSet;
use crate::card::Card;

/// A game whose `features` are computed on vectors. It is public so that tests can run every level.
pub trait Vectorised {
    /// Writes the observation with the instructions of `level`.
    fn write_features_at(&self, level: Level, actions: ActionSet, out: &mut [u8]);

    /// Writes the observation with the best instructions that the processor has.
    #[inline]
    fn write_features(&self, actions: ActionSet, out: &mut [u8]) {
        self.write_features_at(crate::support::simd::level(), actions, out);
    }
}

pub type Lanes<S> = u8x64<S>;
pub type Mask<S> = mask8x64<S>;

/// A constant `[u8; 64]` from a formula of the index.
macro_rules! table {
    (|$index:ident| $entry:expr) => {
        const {
            let (mut table, mut $index) = ([0_u8; 64], 0_u8);
            while $index < 64 {
                table[$index as usize] = $entry;
                $index += 1;
            }
            table
        }
    };
}
pub(super) use table;

/// By lane: its own index.
pub const INDEX: [u8; 64] = table!(|lane| lane);
/// By card code: the rank, or 0 for a code that is no card.
pub const RANK: [u8; 64] = table!(|code| Card::from_code(code).rank());
/// By card code: the suit, or 4 for a code that is no card.
pub const SUIT: [u8; 64] =
    table!(|code| if RANK[code as usize] > 0 { Card::from_code(code).suit() as u8 } else { 4 });
/// By card code: [`Card::lower`].
pub const LOWER: [u8; 64] = table!(|code| Card::from_code(code).lower().code());
/// By card code: [`Card::higher`].
pub const HIGHER: [u8; 64] = table!(|code| Card::from_code(code).higher().code());

/// Up to 64 bytes, followed by zeros.
#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8]) -> Lanes<S> {
    let mut padded = [0; 64];
    padded[..bytes.len()].copy_from_slice(bytes);
    Lanes::load_array(simd, padded)
}

/// The codes of up to 64 cards, followed by zeros.
#[inline(always)]
pub fn load_cards<S: Simd>(simd: S, cards: &[Card]) -> Lanes<S> {
    load(simd, bytemuck::cast_slice(cards))
}

/// In each lane, the entry of a table of up to 64 bytes at that lane of `indices`; 0 past its end.
#[inline(always)]
pub fn look_up<S: Simd>(table: &[u8], indices: Lanes<S>) -> Lanes<S> {
    const BLOCK: usize = 16;
    let simd = indices.simd;
    if table.len() > BLOCK {
        return load(simd, table).at(indices);
    }
    // Without AVX-512, a lookup within a block takes a tenth of the instructions.
    let mut block = [0; BLOCK];
    block[..table.len()].copy_from_slice(table);
    let found =
        Lanes::block_splat(block.simd_into(simd)).swizzle_dyn_within_blocks(indices.min(BLOCK as u8 - 1));
    if table.len() == BLOCK { found.only(indices.simd_lt(BLOCK as u8)) } else { found }
}

pub trait LanesExt<S: Simd> {
    /// In each lane, this table's entry at that lane of `indices`; 0 for an index past 63.
    fn at(self, indices: impl SimdInto<Lanes<S>, S>) -> Self;
    /// `value` where the mask is set, and unchanged elsewhere.
    fn set(self, mask: Mask<S>, value: impl SimdInto<Lanes<S>, S>) -> Self;
    /// Unchanged where the mask is set, and 0 elsewhere.
    fn only(self, mask: Mask<S>) -> Self;
    /// One more where the mask is set.
    fn count(self, mask: Mask<S>) -> Self;
}

impl<S: Simd> LanesExt<S> for Lanes<S> {
    #[inline(always)]
    fn at(self, indices: impl SimdInto<Lanes<S>, S>) -> Self {
        self.swizzle_dyn_precise(indices)
    }

    #[inline(always)]
    fn set(self, mask: Mask<S>, value: impl SimdInto<Lanes<S>, S>) -> Self {
        mask.select(value.simd_into(self.simd), self)
    }

    #[inline(always)]
    fn only(self, mask: Mask<S>) -> Self {
        self.set(!mask, 0)
    }

    #[inline(always)]
    fn count(self, mask: Mask<S>) -> Self {
        self.set(mask, self + 1)
    }
}

/// Writes the rows of per-move fields from vectors by action, with 0 for an action that is not legal.
pub struct RowWriter<S: Simd> {
    legal: Mask<S>,
}

impl<S: Simd> RowWriter<S> {
    #[inline(always)]
    pub fn new(simd: S, legal: ActionSet) -> Self {
        Self { legal: Mask::from_bitmask(simd, legal.0) }
    }

    #[inline(always)]
    pub fn write<const ACTIONS: usize>(&self, row: &mut [u8; ACTIONS], by_action: Lanes<S>) {
        row.copy_from_slice(&by_action.only(self.legal).to_array()[..ACTIONS]);
    }

    #[inline(always)]
    pub fn write_each<const ACTIONS: usize, const N: usize>(
        &self,
        rows: &mut [[u8; ACTIONS]; N],
        by_action: [Lanes<S>; N],
    ) {
        for (row, by_action) in rows.iter_mut().zip(by_action) {
            self.write(row, by_action);
        }
    }

    /// Fills each row with the entries of `table` at that row's `indices`.
    #[inline(always)]
    pub fn write_lookups<const ACTIONS: usize, const N: usize>(
        &self,
        rows: &mut [[u8; ACTIONS]; N],
        table: Lanes<S>,
        indices: &[[u8; 64]; N],
    ) {
        for (row, &indices) in rows.iter_mut().zip(indices) {
            self.write(row, table.at(indices));
        }
    }
}
