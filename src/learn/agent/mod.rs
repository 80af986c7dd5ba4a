//! The one place where a name becomes an agent.

mod name;

use std::path::{Path, PathBuf};

pub use name::AgentName;

use super::{Model, ModelInfo, OnnxInfo, OnnxPolicy, Processor, model};
use crate::agents::{AnyAgent, BuiltIn, DEFAULT_LOOKAHEAD_BUDGET, Lookahead, Policy, PolicyAgent};
use crate::error::ensure;
use crate::{EnvConfig, GameSpec, Result, Solitaire};

/// How a named agent plays. Each option concerns only the agents that it names.
#[derive(Clone, Copy, Debug)]
pub struct AgentOptions {
    /// The most positions that `search` looks at in one search.
    pub budget: u64,
    /// The budget of a network with `+lookahead`; see [`Lookahead::new`].
    pub lookahead_budget: u64,
    /// A network draws its action instead of playing the most probable. One with `+lookahead` never does.
    pub sample: bool,
    /// A network may return to an earlier position.
    pub allow_repeats: bool,
    /// Where a network runs. An ONNX model always runs on the CPU.
    pub processor: Processor,
}

impl Default for AgentOptions {
    fn default() -> Self {
        Self {
            budget: BuiltIn::DEFAULT_NODES,
            lookahead_budget: DEFAULT_LOOKAHEAD_BUDGET,
            sample: false,
            allow_repeats: false,
            processor: Processor::Cpu,
        }
    }
}

/// What [`open_agent`] found.
pub struct NamedAgent<G: Solitaire> {
    /// The agent.
    pub agent: Box<dyn AnyAgent<G> + Send>,
    /// The model that it plays, if it is a Burn network.
    pub model: Option<Model>,
    /// What is known of its file, if it is an ONNX model.
    pub onnx: Option<OnnxInfo>,
    /// The files that it was read from. No output of the same job should replace one.
    pub files: Vec<PathBuf>,
    /// The run folder that it stands for, if any.
    pub run: Option<PathBuf>,
}

impl<G: Solitaire> NamedAgent<G> {
    /// What the model says of itself, if the agent is a network that this library saved or exported.
    pub fn info(&self) -> Option<&ModelInfo> {
        self.model.as_ref().map(|model| &model.info).or_else(|| self.onnx.as_ref()?.model.as_ref())
    }
}

/// The agent called `name` for `game`: `random`, `greedy`, `search`, `pretrained`, `pretrained-board`,
/// a run folder, a model file or an `.onnx` file. Any network that has a value can be followed by `+lookahead`.
///
/// # Errors
/// If the name is none of these, or the model does not open or is for another family of games.
pub fn open_agent<G: Solitaire>(
    name: &str,
    game: &GameSpec,
    options: &AgentOptions,
) -> Result<NamedAgent<G>> {
    let (device, AgentName { base, looks_ahead }) = (options.processor.device()?, AgentName::find(name)?);
    let (path, located) = (Path::new(base), |error: crate::Error| error.at(name));
    if let Ok(agent) = base.parse::<BuiltIn>() {
        ensure!(
            !looks_ahead,
            "{name}: only a network can look ahead, and `{base}` is none; try `pretrained+lookahead` or `search`"
        );
        let agent = Box::new(agent.with_budget(options.budget)?);
        return Ok(NamedAgent { agent, model: None, onnx: None, files: Vec::new(), run: None });
    }
    if model::is_onnx(path) && !path.is_dir() {
        let policy = OnnxPolicy::open::<G>(path, game)?;
        let onnx = policy.info().clone();
        let env = onnx.model.as_ref().map(|info| info.env).unwrap_or_default();
        let options = AgentOptions { processor: Processor::Cpu, ..*options };
        let agent = playing_by(policy, looks_ahead, game, env, &options).map_err(located)?;
        return Ok(NamedAgent { agent, model: None, files: onnx.files.clone(), onnx: Some(onnx), run: None });
    }
    let model = Model::open(path, game)?;
    let policy = model.policy::<G>(&device).map_err(located)?;
    let agent = playing_by(policy, looks_ahead, game, model.info.env, options).map_err(located)?;
    let source = Some(path).filter(|path| !Model::means_pretrained(path));
    let (files, run) = (source.map(model::file_of), source.filter(|path| path.is_dir()).map(Path::to_owned));
    Ok(NamedAgent { agent, model: Some(model), onnx: None, files: Vec::from_iter(files), run })
}

/// The agent of a policy that was trained in `env`.
fn playing_by<G: Solitaire>(
    policy: impl Policy + Send + 'static,
    looks_ahead: bool,
    game: &GameSpec,
    env: EnvConfig,
    options: &AgentOptions,
) -> Result<Box<dyn AnyAgent<G> + Send>> {
    let AgentOptions { lookahead_budget, sample, allow_repeats, processor, .. } = *options;
    Ok(match looks_ahead {
        true => Box::new(Lookahead::new::<G>(policy, game.rules::<G>()?, env, lookahead_budget)?),
        false => Box::new(PolicyAgent { policy, sample, allow_repeats, batch_size: processor.batch_size() }),
    })
}

/// [`EnvConfig::for_agents`] for these agents.
pub fn own_settings<G: Solitaire>(agents: &[NamedAgent<G>]) -> Vec<EnvConfig> {
    EnvConfig::for_agents(&agents.iter().map(|agent| agent.info().map(|info| info.env)).collect::<Vec<_>>())
}
