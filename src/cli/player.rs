//! The agents that the command line can name.

use std::path::Path;

use crate::agents::{BuiltIn, Policy, PolicyAgent};
use crate::env::Episode;
use crate::learn::{Model, MoveScorer, NetworkPolicy, Processor};
use crate::ndarray::Axis;
use crate::{Error, GameSpec, Result, Solitaire};
use clap::Args;

use crate::cli::arguments::count;
use crate::cli::output::note;

pub type NetworkAgent = PolicyAgent<NetworkPolicy<MoveScorer>>;

pub enum Player {
    BuiltIn(BuiltIn),
    Network(Box<NetworkAgent>),
}

#[derive(Args)]
pub struct PlayerArguments {
    /// Seeds the agents' random choices
    #[arg(long, value_name = "N", default_value = "0", value_parser = count)]
    pub seed: u64,
    /// The most positions that `search` looks at in one search
    #[arg(long, value_name = "NODES", default_value_t = BuiltIn::DEFAULT_NODES, value_parser = count)]
    budget: u64,
    /// A network draws its action instead of playing the most probable
    #[arg(long)]
    sample: bool,
    /// A network may return to an earlier position
    #[arg(long)]
    allow_repeats: bool,
    /// Make every move of the rules an action of its own
    #[arg(long)]
    pub no_assist: bool,
    /// Where networks run: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
}

impl PlayerArguments {
    pub fn player<G: Solitaire>(&self, name: &str, game: &GameSpec) -> Result<Player> {
        let device = self.device.device()?;
        if let Ok(agent) = name.parse::<BuiltIn>() {
            return agent.with_budget(self.budget).map(Player::BuiltIn);
        }
        let path = Path::new(name);
        if !Model::means_pretrained(path) && !path.exists() {
            let unknown = Error::unknown("agent", name, &[BuiltIn::NAMES, &[Model::PRETRAINED]].concat());
            return Err(Error::Invalid(format!("{unknown}, and no such run folder or model file")));
        }
        let model = Model::open(path, game)?;
        let policy = model.policy::<G>(&device).map_err(|error| error.at(name))?;
        if model.info.game.options() != game.options() {
            note(format_args!("note: {name} was trained on other rules: {}", model.info.game));
        }
        if model.info.env.assist == self.no_assist {
            let (trained, flag) = if self.no_assist { ("with", "drop") } else { ("without", "add") };
            note(format_args!(
                "note: {name} was trained {trained} assist; {flag} --no-assist to play it that way"
            ));
        }
        let batch_size = self.device.batch_size();
        Ok(Player::Network(Box::new(PolicyAgent {
            policy,
            sample: self.sample,
            allow_repeats: self.allow_repeats,
            batch_size,
        })))
    }
}

/// What a network thinks of a position.
pub struct Opinion {
    /// By action.
    pub probabilities: Vec<f32>,
    pub value: f32,
}

impl Player {
    /// `None` for an agent without a network, and for a finished game.
    pub fn opinion<G: Solitaire>(&self, episode: &Episode<G>) -> Result<Option<Opinion>> {
        let (Self::Network(agent), false) = (self, episode.is_over()) else { return Ok(None) };
        let observation = episode.observation_in(agent.policy.encoding()).insert_axis(Axis(0));
        let (logits, values) =
            agent.policy.predict(observation.view(), episode.action_mask().insert_axis(Axis(0)).view())?;
        let weights = (&logits - logits.fold(f32::MIN, |highest, &logit| highest.max(logit))).exp();
        Ok(Some(Opinion {
            probabilities: (&weights / weights.sum()).into_iter().collect(),
            value: values[0],
        }))
    }
}
