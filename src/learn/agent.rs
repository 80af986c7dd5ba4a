//! The one place where a name becomes an agent.

use std::path::Path;

use super::{Model, ModelInfo, Processor};
use crate::agents::{AnyAgent, BuiltIn, DEFAULT_LOOKAHEAD_BUDGET, Lookahead, PolicyAgent};
use crate::{EnvConfig, Error, GameSpec, Result, Solitaire};

/// How a named agent plays. Each option concerns only the agents that it names.
#[derive(Clone, Copy, Debug)]
pub struct AgentOptions {
    /// The most positions that `search` looks at in one search.
    pub budget: u64,
    /// The budget of a network with `+lookahead`; see [`Lookahead::new`].
    pub lookahead_budget: u64,
    /// A network draws its action instead of playing the most probable.
    pub sample: bool,
    /// A network may return to an earlier position.
    pub allow_repeats: bool,
    /// Where a network runs.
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
    /// The model that it plays, if it is a network.
    pub model: Option<Model>,
}

impl<G: Solitaire> NamedAgent<G> {
    /// What the model says of itself, if the agent is a network.
    pub fn info(&self) -> Option<&ModelInfo> {
        self.model.as_ref().map(|model| &model.info)
    }
}

/// Whether a name is that of a built-in agent or model, and so no path.
pub(super) fn is_built_in(name: &str) -> bool {
    let name = name.strip_suffix("+lookahead").unwrap_or(name);
    name.parse::<BuiltIn>().is_ok() || Model::means_pretrained(Path::new(name))
}

/// The agent called `name` for `game`: `random`, `greedy`, `search`, `pretrained`, `pretrained-board`,
/// a run folder or a model file.
///
/// # Errors
/// If the name is none of these, or the model does not open or is for another family of games.
pub fn open_agent<G: Solitaire>(
    name: &str,
    game: &GameSpec,
    options: &AgentOptions,
) -> Result<NamedAgent<G>> {
    let AgentOptions { budget, lookahead_budget, sample, allow_repeats, processor } = *options;
    let (name, looks_ahead) = name.strip_suffix("+lookahead").map_or((name, false), |name| (name, true));
    let (device, path) = (processor.device()?, Path::new(name));
    if let Ok(agent) = name.parse::<BuiltIn>() {
        return Ok(NamedAgent { agent: Box::new(agent.with_budget(budget)?), model: None });
    }
    if !is_built_in(name) && !path.exists() {
        let unknown = Error::unknown("agent", name, &[BuiltIn::NAMES, &Model::BUILT_IN].concat());
        return Err(Error::Invalid(format!("{unknown}, and no such run folder or model file")));
    }
    let model = Model::open(path, game)?;
    let policy = model.policy::<G>(&device).map_err(|error| error.at(name))?;
    if looks_ahead {
        let agent = Lookahead::new::<G>(policy, game.rules::<G>()?, model.info.env, lookahead_budget)?;
        eprintln!("{:?}", agent.reward());
        return Ok(NamedAgent { agent: Box::new(agent), model: Some(model) });
    }
    let agent = PolicyAgent { policy, sample, allow_repeats, batch_size: processor.batch_size() };
    Ok(NamedAgent { agent: Box::new(agent), model: Some(model) })
}

/// The settings under which each of some agents plays unless told otherwise. A model keeps those that
/// it was trained in. The other agents take the models' if those all agree, and else the defaults.
pub fn own_settings<G: Solitaire>(agents: &[NamedAgent<G>]) -> Vec<EnvConfig> {
    let own = |agent: &NamedAgent<G>| {
        agent.info().map(|info| EnvConfig {
            assist: info.env.assist,
            max_steps: info.env.max_steps,
            ..EnvConfig::default()
        })
    };
    let agree = |a: &EnvConfig, b: &EnvConfig| (a.assist, a.step_limit()) == (b.assist, b.step_limit());
    let shared = agents
        .iter()
        .find_map(own)
        .filter(|first| agents.iter().filter_map(own).all(|env| agree(&env, first)));
    agents.iter().map(|agent| own(agent).or(shared).unwrap_or_default()).collect()
}
