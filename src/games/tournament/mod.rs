//! Tournament: two packs built up and down from six piles and eight reserves.

mod assist;
mod encoding;
mod features;
mod heuristic;
mod notation;
mod rules;

pub use notation::Position;
pub use rules::{Move, Place, Rules, Tournament};

super::serde_as_position!(Tournament);
