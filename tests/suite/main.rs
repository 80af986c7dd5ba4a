//! The Rust tests, in one program so that Burn is linked once.

mod accessors;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "learn")]
mod config;
mod conformance;
mod env;
mod evaluation;
#[cfg(feature = "cli")]
mod imitation;
#[cfg(feature = "learn")]
mod parts;
mod records;
mod reference;
#[cfg(feature = "cli")]
mod runs;
mod search;
mod support;
#[cfg(feature = "learn")]
mod training;
