//! Tables in plain text.

use comfy_table::{CellAlignment, Table, presets};

/// Lays out headings and rows, such as [`Comparison::cells`](crate::eval::Comparison::cells) gives.
pub fn table(cells: &[Vec<String>]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(cells);
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_text = |cell: &String| cell.starts_with(char::is_alphabetic) || cell.contains(':');
        let has_text = index == 0 || cells.iter().skip(1).filter_map(|row| row.get(index)).any(is_text);
        column.set_padding((0, 2)).set_cell_alignment(if has_text {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
