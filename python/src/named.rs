//! The agent that a name stands for. The light build knows only those that need no network.

use std::path::PathBuf;

use solitaire_gym::agents::BuiltIn;
use solitaire_gym::{EnvConfig, GameSpec, Result, Solitaire};

use crate::agent::{Options, Shared};

/// Where an agent comes from.
#[derive(Clone, Default)]
pub struct Origin {
    /// The same in any process: a built-in agent with its budget, or a hash of a model.
    pub identity: String,
    /// The environment that its model was trained in.
    pub env: Option<EnvConfig>,
    /// The game that its model was trained on.
    pub game: Option<GameSpec>,
    pub files: Vec<PathBuf>,
    /// The run folder that its name is, whose learning curve a report shows.
    #[cfg(feature = "learn")]
    pub run: Option<PathBuf>,
}

fn built_in(name: &str, options: &Options) -> Result<BuiltIn> {
    name.parse::<BuiltIn>()?.with_budget(options.budget.unwrap_or(BuiltIn::DEFAULT_NODES))
}

#[cfg(feature = "learn")]
pub fn open<G: Solitaire>(name: &str, game: &GameSpec, options: &Options) -> Result<(Shared<G>, Origin)> {
    use solitaire_gym::learn::{AgentOptions, Model, open_agent};

    fn digest(model: &Model) -> u64 {
        let values = model.weights.values().flat_map(|weights| &weights.values);
        xxhash_rust::xxh3::xxh3_64(&values.flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>())
    }

    let default = AgentOptions::default();
    let asked = AgentOptions {
        budget: options.budget.unwrap_or(default.budget),
        lookahead_budget: options.lookahead_budget.unwrap_or(default.lookahead_budget),
        sample: options.sample,
        allow_repeats: options.allow_repeats,
        processor: options.device.parse()?,
    };
    let named = open_agent::<G>(name, game, &asked)?;
    let identity = match named.model.as_ref().map(digest).or(named.onnx.as_ref().map(|onnx| onnx.digest)) {
        Some(digest) => format!("{digest:016x}"),
        None => format!("{:?}", built_in(name, options)?),
    };
    let (env, game) = named.info().map(|info| (info.env, info.game.clone())).unzip();
    Ok((named.agent.into(), Origin { identity, env, game, files: named.files, run: named.run }))
}

#[cfg(not(feature = "learn"))]
pub fn open<G: Solitaire>(name: &str, _: &GameSpec, options: &Options) -> Result<(Shared<G>, Origin)> {
    use solitaire_gym::Error;

    if let Err(unknown) = name.parse::<BuiltIn>() {
        return Err(Error::Invalid(format!("{unknown}. {}", crate::missing("A network"))));
    }
    if !options.device.trim().eq_ignore_ascii_case("cpu") {
        return Err(Error::Invalid(crate::missing("Choosing a device")));
    }
    let agent = built_in(name, options)?;
    Ok((std::sync::Arc::new(agent), Origin { identity: format!("{agent:?}"), ..Origin::default() }))
}
