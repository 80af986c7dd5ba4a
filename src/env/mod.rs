//! Single and batched environments.

mod batch;
mod config;
mod dealer;
mod episode;
mod lane;
mod single;
mod transitions;

pub use batch::{Autoreset, BatchEnv, OnIllegal};
pub use config::{EnvConfig, MAX_STEPS_LIMIT, Reward};
pub use dealer::{Deals, Start};
pub use episode::{Episode, Step};
pub use single::Env;
pub use transitions::{Transitions, TransitionsMut};
