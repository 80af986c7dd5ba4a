#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod action;
pub mod agents;
pub mod bench;
pub mod card;
pub mod deal;
pub mod encoding;
pub mod env;
mod error;
pub mod eval;
pub mod files;
mod game;
pub mod games;
pub mod hints;
pub mod layout;
#[cfg(feature = "learn")]
pub mod learn;
pub mod parallel;
pub mod record;
pub mod solver;
pub mod stats;

pub use action::{Action, ActionSet};
pub use deal::Random;
pub use encoding::{Encoding, ObservationSpec};
pub use env::{BatchEnv, Env, EnvConfig};
pub use error::{Error, Result};
pub use game::{Assist, Encode, Game, Heuristic, Notation, Outcome, Role, Solitaire};
pub use games::{GameSpec, TenAcross, Tournament};
pub use ndarray;

#[cfg(feature = "learn")]
pub use burn;

#[cfg(doctest)]
#[doc = include_str!("../docs/environment.md")]
struct EnvironmentPage;
