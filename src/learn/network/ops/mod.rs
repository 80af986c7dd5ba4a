//! Tensor operations of this project's own. Each is fast on the CPU, and has a plain form for other devices.

pub mod products;
mod row_lists;
mod row_products;
mod row_sums;
mod table;

pub use row_lists::RowLists;
pub use row_products::dense;
pub use row_sums::sum_rows;
pub use table::TableLayout;
