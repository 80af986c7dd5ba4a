//! The Rust tests, in one program so that Burn is linked once.

mod accessors;
#[cfg(feature = "learn")]
mod board_network;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod comparisons;
#[cfg(feature = "learn")]
mod config;
mod conformance;
mod custom_encodings;
mod custom_game;
#[cfg(feature = "cli")]
mod desk;
mod encodings;
mod env;
mod evaluation;
mod files;
#[cfg(feature = "cli")]
mod imitation;
mod interruptions;
mod lookahead;
#[cfg(feature = "cli")]
mod onnx_agents;
#[cfg(feature = "learn")]
mod parts;
#[cfg(feature = "cli")]
mod positions;
mod records;
mod reference;
#[cfg(feature = "cli")]
mod runs;
mod search;
#[cfg(all(feature = "cli", unix))]
mod signals;
mod support;
#[cfg(feature = "cli")]
mod sweeps;
mod trained_on;
#[cfg(feature = "learn")]
mod training;
