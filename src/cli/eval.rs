//! `eval`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use solitaire_gym::agents::{Agent, BuiltIn, PolicyAgent};
use solitaire_gym::burn::tensor::Device;
use solitaire_gym::env::Deals;
use solitaire_gym::eval::{Difference, EvalConfig, PlayedGame, Summary, Tally, evaluate_watching};
use solitaire_gym::learn::{Model, MoveScorer, NetworkPolicy};
use solitaire_gym::record::Record;
use solitaire_gym::{EnvConfig, Error, GameSpec, Result, Solitaire, with_game};

use crate::arguments::{CommonArguments, DealArguments, GameArguments, count};
use crate::output::{self, note, print};
use crate::recorder::Recorder;
use crate::table;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    game: GameArguments,
    /// random, greedy, a run folder or a model file; several are compared with the first
    #[arg(long = "agent", value_name = "AGENT", num_args = 1.., required = true)]
    agents: Vec<String>,
    #[command(flatten)]
    deals: DealArguments,
    /// Seeds the agents' random choices
    #[arg(long, value_name = "N", default_value = "0", value_parser = count)]
    seed: u64,
    /// Write every game to this file as JSON Lines, one agent after another
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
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
    no_assist: bool,
    /// Truncate a game after this many actions [default: 500, or 2000 with --no-assist]
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    #[command(flatten)]
    common: CommonArguments,
}

enum Player {
    BuiltIn(BuiltIn),
    Network(Box<PolicyAgent<NetworkPolicy<MoveScorer>>>),
}

#[derive(Serialize)]
struct ResultLine<'a> {
    agent: &'a str,
    #[serde(flatten)]
    summary: Summary,
    /// From the first agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<Difference>,
}

impl Arguments {
    fn player<G: Solitaire>(&self, name: &str, game: &GameSpec) -> Result<Player> {
        match name.parse() {
            Ok(agent) => return BuiltIn::with_budget(agent, self.budget).map(Player::BuiltIn),
            Err(unknown) if !Path::new(name).exists() => {
                return Err(Error::Invalid(format!("{unknown}, and no such run folder or model file")));
            }
            Err(_) => {}
        }
        let model = Model::load(Path::new(name))?;
        let policy = model.policy::<G>(&Device::flex()).map_err(|error| error.at(name))?;
        if model.info.game.options() != game.options() {
            note(format_args!("note: {name} was trained on other rules: {}", model.info.game));
        }
        if model.info.env.assist == self.no_assist {
            let (trained, flag) = if self.no_assist { ("with", "drop") } else { ("without", "add") };
            note(format_args!("note: {name} was trained {trained} assist; {flag} --no-assist to play it that way"));
        }
        let agent = PolicyAgent { sample: self.sample, allow_repeats: self.allow_repeats, ..PolicyAgent::new(policy) };
        Ok(Player::Network(Box::new(agent)))
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.spec()?;
    let tallies = with_game!(game, G => play_all::<G>(arguments, &game))?;
    let results: Vec<(&str, &Tally)> = arguments.agents.iter().map(String::as_str).zip(&tallies).collect();
    if !arguments.common.json {
        return print(format_args!("{game}, {} deals:\n\n{}", tallies[0].summary().deals, table::comparison(&results)));
    }
    results.iter().enumerate().try_for_each(|(index, (agent, tally))| {
        let difference = (index > 0).then(|| tally.difference_from(&tallies[0]));
        print(serde_json::to_string(&ResultLine { agent, summary: tally.summary(), difference }).map_err(Error::invalid)?)
    })
}

fn play_all<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<Vec<Tally>> {
    let players = arguments.agents.iter().map(|name| arguments.player::<G>(name, game)).collect::<Result<Vec<_>>>()?;
    let env = EnvConfig { assist: !arguments.no_assist, max_steps: arguments.max_steps, ..EnvConfig::default() };
    let deals = arguments.deals.deals::<G>(game)?;
    let inputs = arguments.agents.iter().map(Path::new).chain(arguments.deals.positions.as_deref());
    let mut session = Session {
        deals,
        config: EvalConfig { env, seed: arguments.seed, threads: arguments.common.threads(), ..EvalConfig::default() },
        recorder: Recorder::new(arguments.record.as_deref(), inputs)?,
    };
    let play = |(name, player): (&String, &Player)| match player {
        Player::BuiltIn(agent) => session.play(name, agent),
        Player::Network(agent) => session.play(name, agent.as_ref()),
    };
    let tallies = arguments.agents.iter().zip(&players).map(play).collect();
    session.recorder.finish(tallies)
}

/// What all the agents' evaluations share.
struct Session<'a, G: Solitaire> {
    deals: Deals<G>,
    config: EvalConfig,
    recorder: Recorder<'a>,
}

impl<G: Solitaire> Session<'_, G> {
    fn play(&mut self, name: &str, agent: &impl Agent<G>) -> Result<Tally> {
        let bar = output::progress_bar(self.deals.count()).with_message(name.to_owned());
        let is_recording = self.recorder.is_recording();
        let line = |game: &PlayedGame<G>| is_recording.then(|| Record { agent: Some(name.to_owned()), ..game.record() }.to_line());
        evaluate_watching(agent, &self.deals, &self.config, line, |line| self.recorder.note_game(line, &bar))
    }
}
