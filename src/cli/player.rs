//! The arguments that say how agents play.

use clap::Args;

use crate::agents::{BuiltIn, DEFAULT_LOOKAHEAD_BUDGET};
use crate::cli::arguments::count;
use crate::cli::output::note;
use crate::learn::{AgentOptions, NamedAgent, Processor, open_agent};
use crate::{EnvConfig, GameSpec, Result, Solitaire};

#[derive(Args)]
pub struct PlayerArguments {
    /// Seeds the agents' random choices
    #[arg(long, value_name = "N", default_value = "0", value_parser = count)]
    pub seed: u64,
    /// The most positions that `search` looks at in one search
    #[arg(long, value_name = "NODES", default_value_t = BuiltIn::DEFAULT_NODES, value_parser = count)]
    budget: u64,
    /// The most positions that `NETWORK+lookahead` rates in its search for a win; while cards are unseen, a move gets up to a tenth of it, or a 400th with a network that reads the board
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LOOKAHEAD_BUDGET, value_parser = count)]
    lookahead_budget: u64,
    /// A network draws its action instead of playing the most probable
    #[arg(long)]
    sample: bool,
    /// A network may return to an earlier position
    #[arg(long)]
    allow_repeats: bool,
    /// Make every move of the rules an action of its own [default: as a model was trained]
    #[arg(long)]
    no_assist: bool,
    /// Make the moves that need no decision, even for a model that was trained without that
    #[arg(long, conflicts_with = "no_assist")]
    assist: bool,
    /// Where networks run: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
}

impl PlayerArguments {
    pub fn agent<G: Solitaire>(&self, name: &str, game: &GameSpec) -> Result<NamedAgent<G>> {
        let Self { budget, lookahead_budget, sample, allow_repeats, device: processor, .. } = *self;
        let agent = open_agent(
            name,
            game,
            &AgentOptions { budget, lookahead_budget, sample, allow_repeats, processor },
        )?;
        if sample && agent.agent.is_lookahead() {
            note(format_args!(
                "note: --sample does not apply to {name}, which plays the best move that it finds"
            ));
        }
        if agent.onnx.is_some() && processor != Processor::Cpu {
            note(format_args!("note: {name} runs on the CPU, as every ONNX model does"));
        }
        if let Some(info) = agent.info() {
            if info.game.options() != game.options() {
                note(format_args!("note: {name} was trained on other rules: {}", info.game));
            }
            if self.settings(info.env).assist != info.env.assist {
                note(format_args!(
                    "note: {name} was trained {} assist",
                    if info.env.assist { "with" } else { "without" }
                ));
            }
        }
        Ok(agent)
    }

    /// An agent's own settings, less what the flags override.
    pub fn settings(&self, own: EnvConfig) -> EnvConfig {
        EnvConfig { assist: self.assist || (own.assist && !self.no_assist), ..own }
    }
}
