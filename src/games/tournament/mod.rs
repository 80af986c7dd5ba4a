//! Tournament: two packs built up and down from six piles and eight reserves.

mod assist;
mod encoding;
mod features;
mod heuristic;
mod hints;
mod instructions;
mod notation;
mod rules;
mod view;

pub use notation::Position;
pub use rules::{Move, Place, Rules, Tournament};

super::serde_as_position!(Tournament);
