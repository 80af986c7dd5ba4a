//! Which row of an embedding table each value of each byte has.

use fearless_simd::dispatch;

use super::RowLists;
use crate::encoding::{Field, highs_of};
use crate::support::simd::level;

/// So many groups are looked up at a time, so that the loop is long and fills its last vector.
const GROUPS: usize = 32;

/// Gives each field's values rows of their own; the bytes of an unordered field share theirs.
#[derive(Clone, Debug)]
pub struct TableLayout {
    /// This and `highs` are by byte, for [`GROUPS`] groups of fields in a row.
    first_rows: Vec<u32>,
    highs: Vec<u8>,
    rows: usize,
}

impl TableLayout {
    /// The layout for a group of fields.
    pub fn new(fields: &[Field]) -> Self {
        let mut layout = Self { first_rows: Vec::new(), highs: highs_of(fields, 1), rows: 0 };
        for field in fields {
            let values = usize::from(field.max) + 1;
            let stride = if field.unordered { 0 } else { values };
            layout.first_rows.extend((0..field.len).map(|byte| (layout.rows + byte * stride) as u32));
            layout.rows += values + stride * (field.len - 1);
        }
        Self { first_rows: layout.first_rows.repeat(GROUPS), highs: layout.highs.repeat(GROUPS), ..layout }
    }

    /// The number of rows that the table needs.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// By byte: the row of the value 0.
    pub fn first_rows(&self) -> &[u32] {
        &self.first_rows[..self.first_rows.len() / GROUPS]
    }

    /// By byte: the highest value; any above it counts as this one.
    pub fn highs(&self) -> &[u8] {
        &self.highs[..self.highs.len() / GROUPS]
    }

    /// A list of rows for each group of fields in `bytes`.
    pub fn lookups(&self, bytes: &[u8]) -> RowLists {
        let mut lists = RowLists::default();
        dispatch!(level(), _simd => self.look_up(bytes, &mut lists));
        lists
    }

    /// [`TableLayout::lookups`] into lists whose memory is used again.
    #[inline(always)]
    pub(in crate::learn::network) fn look_up(&self, bytes: &[u8], RowLists { rows, bounds }: &mut RowLists) {
        let len = self.highs().len();
        rows.resize(bytes.len(), 0);
        for (rows, bytes) in rows.chunks_mut(GROUPS * len).zip(bytes.chunks(GROUPS * len)) {
            for (((row, byte), first), high) in
                rows.iter_mut().zip(bytes).zip(&self.first_rows).zip(&self.highs)
            {
                *row = first + u32::from(*byte.min(high));
            }
        }
        bounds.clear();
        bounds.extend((0..=bytes.len() / len).map(|list| (list * len) as u32));
    }
}
