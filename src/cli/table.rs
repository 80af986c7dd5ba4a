//! The comparison of agents as a table.

use comfy_table::{CellAlignment, Table, presets};

use crate::eval::Comparison;

pub fn draw(comparison: &Comparison) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(comparison.cells());
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2)).set_cell_alignment(if index == 0 {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
