//! `eval`.

use std::path::{Path, PathBuf};

use crate::agents::Agent;
use crate::env::Deals;
use crate::eval::{Ceiling, Difference, EvalConfig, PlayedGame, Summary, Tally, evaluate_watching};
use crate::files::{AtomicFile, check_distinct};
use crate::record::Record;
use crate::solver::Budget;
use crate::{EnvConfig, Error, GameSpec, Result, Solitaire, with_game};
use clap::Args;
use serde::Serialize;

use crate::cli::arguments::{CommonArguments, DealArguments, GameArguments};
use crate::cli::output::{self, print};
use crate::cli::player::{Player, PlayerArguments};
use crate::cli::recorder::Recorder;
use crate::cli::report::{self, Observer};
use crate::cli::{solve, table};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    game: GameArguments,
    /// random, greedy, pretrained, search, a run folder or a model file; several are compared with the first
    #[arg(long = "agent", value_name = "AGENT", num_args = 1.., required = true)]
    agents: Vec<String>,
    #[command(flatten)]
    deals: DealArguments,
    /// Write every game to this file as JSON Lines, one agent after another
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write a self-contained web page of the results
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also solve the deals, and give the share of the winnable ones that each agent won
    #[arg(long)]
    ceiling: bool,
    /// Truncate a game after this many actions [default: 500, or 2000 with --no-assist]
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    #[command(flatten)]
    players: PlayerArguments,
    #[command(flatten)]
    common: CommonArguments,
}

/// A line of `--json`.
#[derive(Serialize)]
pub struct AgentResult<'a> {
    pub agent: &'a str,
    #[serde(flatten)]
    pub summary: Summary,
    /// From the first agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<CeilingResult>,
}

#[derive(Serialize)]
pub struct CeilingResult {
    pub winnable: u64,
    pub unknown: u64,
    pub share_won: Option<f64>,
    /// The solver saw cards that the agent could not, so `winnable` may be more than any player can win.
    pub is_upper_bound: bool,
}

/// Compares agents that played the same deals.
pub fn compare<'a>(agents: &[(&'a str, &Tally)], ceiling: Option<&Ceiling>) -> Result<Vec<AgentResult<'a>>> {
    let result = |(index, &(agent, tally)): (usize, &(&'a str, &Tally))| {
        Ok(AgentResult {
            agent,
            summary: tally.summary(),
            difference: (index > 0).then(|| tally.try_difference_from(agents[0].1)).transpose()?,
            ceiling: ceiling
                .map(|ceiling| {
                    ceiling.share_won(tally).map(|share_won| CeilingResult {
                        winnable: ceiling.winnability.winnable,
                        unknown: ceiling.winnability.unknown,
                        share_won,
                        is_upper_bound: ceiling.is_upper_bound,
                    })
                })
                .transpose()?,
        })
    };
    agents.iter().enumerate().map(result).collect()
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.spec()?;
    output::interruptible(|| with_game!(game, G => run_on::<G>(arguments, &game)))
}

fn run_on<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<()> {
    let Arguments { agents, players, .. } = arguments;
    let loaded = agents.iter().map(|name| players.player::<G>(name, game)).collect::<Result<Vec<_>>>()?;
    let deals = arguments.deals.deals::<G>(game)?;
    let env =
        EnvConfig { assist: !players.no_assist, max_steps: arguments.max_steps, ..EnvConfig::default() };
    let config =
        EvalConfig { env, seed: players.seed, threads: arguments.common.threads(), ..EvalConfig::default() };
    let inputs = || agents.iter().map(Path::new).chain(arguments.deals.positions.as_deref());
    let create_report = |path: &PathBuf| {
        check_distinct(path, inputs().chain(arguments.record.as_deref()))
            .and_then(|()| AtomicFile::create(path))
    };
    let report_file = arguments.report.as_ref().map(create_report).transpose()?;
    let mut recorder = Recorder::new(arguments.record.as_deref(), inputs())?;

    let play = |(name, player): (&String, &Player)| match player {
        Player::BuiltIn(agent) => play(name, agent, &deals, &config, &mut recorder),
        Player::Network(agent) => play(name, agent.as_ref(), &deals, &config, &mut recorder),
    };
    let played = agents.iter().zip(&loaded).map(play).collect::<Result<(Vec<_>, Vec<_>)>>();
    let (tallies, observers) = recorder.finish(played)?;
    let ceiling = arguments.ceiling.then(|| {
        let bar = output::progress_bar(deals.count()).with_message("solving");
        Ceiling::find(&deals, Budget::default(), config.threads, || output::advance(&bar))
    });
    let ceiling = ceiling.transpose()?;

    let results =
        compare(&agents.iter().map(String::as_str).zip(&tallies).collect::<Vec<_>>(), ceiling.as_ref())?;
    let reported = report_file.map_or(Ok(()), |mut file| {
        file.write(report::page(game, &results, &observers)?.as_bytes())?;
        file.commit()
    });
    let printed = print_results(arguments, game, &results, ceiling.as_ref());
    reported.and(printed)
}

fn play<G: Solitaire>(
    name: &str,
    agent: &impl Agent<G>,
    deals: &Deals<G>,
    config: &EvalConfig,
    recorder: &mut Recorder,
) -> Result<(Tally, Observer<G>)> {
    let bar = output::progress_bar(deals.count()).with_message(name.to_owned());
    let (is_recording, mut observer) = (recorder.is_recording(), Observer::new());
    let digest = |game: &PlayedGame<G>| {
        is_recording.then(|| Record { agent: Some(name.to_owned()), ..game.record() }.to_line())
    };
    let tally = evaluate_watching(agent, deals, config, digest, |game, line| {
        observer.note(game);
        recorder.note_game(line, &bar)
    })?;
    Ok((tally, observer))
}

fn print_results(
    arguments: &Arguments,
    game: &GameSpec,
    results: &[AgentResult],
    ceiling: Option<&Ceiling>,
) -> Result<()> {
    if arguments.common.json {
        return results
            .iter()
            .try_for_each(|result| print(serde_json::to_string(result).map_err(Error::invalid)?));
    }
    print(format_args!("{game}, {} deals:\n\n{}", results[0].summary.deals, table::comparison(results)))?;
    let Some(ceiling) = ceiling else { return Ok(()) };
    print(format_args!("\nSeeing every card: {}.", solve::describe(&ceiling.winnability)))?;
    if ceiling.is_upper_bound {
        print("Cards are hidden in this game, so that is an upper bound on what a player can win.")
    } else {
        Ok(())
    }
}
