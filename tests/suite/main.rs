//! The Rust tests, in one program so that Burn is linked once.

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "learn")]
mod config;
mod conformance;
mod env;
mod evaluation;
mod files;
mod interruptions;
#[cfg(feature = "learn")]
mod ppo;
mod records;
mod reference;
mod search;
#[cfg(all(feature = "cli", unix))]
mod signals;
mod support;
#[cfg(feature = "learn")]
mod training;
