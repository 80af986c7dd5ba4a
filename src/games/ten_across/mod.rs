//! Ten Across: one pack in ten piles and two cells, built down in suit.

mod assist;
mod deadlock;
mod encoding;
mod features;
mod heuristic;
mod hints;
mod instructions;
mod lone_suit;
mod notation;
mod rules;
mod view;

pub use notation::Position;
pub use rules::{Move, Place, Rules, TenAcross};
pub use view::Pile;

super::serde_as_position!(TenAcross);
