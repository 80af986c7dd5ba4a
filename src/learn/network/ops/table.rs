//! Which row of an embedding table each value of each byte has.

use super::RowLists;
use crate::encoding::{Field, highs_of};

/// Gives each field's values rows of their own; the bytes of an unordered field share theirs.
#[derive(Clone, Debug)]
pub struct TableLayout {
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
        layout
    }

    /// The number of rows that the table needs.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// By byte: the row of the value 0.
    pub fn first_rows(&self) -> &[u32] {
        &self.first_rows
    }

    /// By byte: the highest value; any above it counts as this one.
    pub fn highs(&self) -> &[u8] {
        &self.highs
    }

    /// A list of rows for each group of fields in `bytes`.
    pub fn lookups(&self, bytes: &[u8]) -> RowLists {
        let len = self.highs.len();
        let mut rows = vec![0; bytes.len()];
        for (rows, bytes) in rows.chunks_exact_mut(len).zip(bytes.chunks_exact(len)) {
            for (((row, byte), first), high) in
                rows.iter_mut().zip(bytes).zip(&self.first_rows).zip(&self.highs)
            {
                *row = first + u32::from(*byte.min(high));
            }
        }
        RowLists::of_equal_length(rows, len)
    }
}
