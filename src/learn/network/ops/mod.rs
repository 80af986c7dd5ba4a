//! Tensor operations of this project's own. Each is fast on the CPU, and has a plain form for other devices.

pub mod kernel;
pub mod products;
mod row_lists;
mod row_products;
mod row_sums;
mod table;

pub use row_lists::RowLists;
pub use row_products::{dense, multiply_rows, with_bias};
pub use row_sums::{move_rows, sum_rows};
pub use table::TableLayout;
