//! The Rust tests, in one program so that Burn is linked once.

mod accessors;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "learn")]
mod config;
mod conformance;
mod custom_encodings;
mod custom_game;
mod encodings;
mod env;
mod evaluation;
#[cfg(feature = "learn")]
mod ppo;
mod records;
mod reference;
mod search;
mod support;
mod trained_on;
#[cfg(feature = "learn")]
mod training;
