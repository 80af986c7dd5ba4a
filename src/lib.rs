#![doc = include_str!("../README.md")]
#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod advice;
pub mod agents;
#[cfg(feature = "cli")]
pub mod cli;
pub mod env;
pub mod eval;
mod game;
pub mod games;
#[cfg(feature = "learn")]
pub mod learn;
pub mod record;
#[cfg(feature = "learn")]
pub mod report;
pub mod solver;
mod support;

pub use game::{action, board_map, card, deal, description, encoding, hints, layout};
use support::error;
pub use support::{files, interrupt, parallel, stats};

pub use action::{Action, ActionSet};
pub use encoding::{Encoder, Encoding, ObservationSpec};
pub use env::{BatchEnv, Env, EnvConfig};
pub use error::{Error, Result};
pub use game::{Assist, Encode, Game, Heuristic, Notation, Outcome, Role, Solitaire};
pub use games::{GameSpec, TenAcross, Tournament};
pub use ndarray;
pub use support::random::Random;

#[cfg(feature = "learn")]
pub use burn;

#[cfg(doctest)]
#[doc = include_str!("../docs/environment.md")]
struct EnvironmentPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/encodings.md")]
struct EncodingsPage;

#[cfg(all(doctest, feature = "learn"))]
#[doc = include_str!("../docs/tutorial.md")]
struct TutorialPage;
