//! `eval`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{CommonArguments, DealArguments, GameArguments};
use crate::cli::output::{self, note, print};
use crate::cli::player::PlayerArguments;
use crate::cli::recorder::Recorder;
use crate::cli::solve;
use crate::env::{Deals, TrainedOn};
use crate::eval::{Ceiling, Comparison, EvalConfig, PlayedGame, Tally, evaluate_watching};
use crate::files::{AtomicFile, check_distinct};
use crate::learn::{NamedAgent, own_settings};
use crate::record::Record;
use crate::report::{self, Observer};
use crate::solver::Budget;
use crate::{EnvConfig, Error, GameSpec, Result, Solitaire, with_game};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    game: GameArguments,
    /// random, greedy, search, or a network: pretrained, pretrained-board, a run folder, a .safetensors or an .onnx file, each also with +lookahead. Several are compared with the first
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
    /// Truncate a game after this many actions [default: a model's own limit; else 500, or 2000 without assist]
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    #[command(flatten)]
    players: PlayerArguments,
    #[command(flatten)]
    common: CommonArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.spec()?;
    output::interruptible(|| with_game!(game, G => run_on::<G>(arguments, &game)))
}

fn run_on<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<()> {
    let Arguments { agents, players, .. } = arguments;
    let opened = agents.iter().map(|name| players.agent::<G>(name, game)).collect::<Result<Vec<_>>>()?;
    let trained_on = opened
        .iter()
        .filter_map(NamedAgent::info)
        .fold(TrainedOn::default(), |all, info| all.union(&info.trained_on));
    let (deals, threads) =
        (arguments.deals.deals_outside::<G>(&trained_on, game)?, arguments.common.threads());
    let inputs = || {
        opened.iter().flat_map(|named| &named.files).chain(&arguments.deals.positions).map(PathBuf::as_path)
    };
    let create_report = |path: &PathBuf| {
        check_distinct(path, inputs().chain(arguments.record.as_deref()))
            .and_then(|()| AtomicFile::create(path))
    };
    let report_file = arguments.report.as_ref().map(create_report).transpose()?;
    let mut recorder = Recorder::new(arguments.record.as_deref(), inputs())?;

    let play = |((name, named), own): ((&String, &NamedAgent<G>), EnvConfig)| {
        let env = EnvConfig { max_steps: arguments.max_steps.or(own.max_steps), ..players.settings(own) };
        let config = EvalConfig { env, seed: players.seed, threads, ..EvalConfig::default() };
        play(name, named, &deals, &config, &mut recorder)
    };
    let played =
        agents.iter().zip(&opened).zip(own_settings(&opened)).map(play).collect::<Result<(Vec<_>, Vec<_>)>>();
    let (tallies, observers) = recorder.finish(played)?;
    let ceiling = arguments.ceiling.then(|| {
        let bar = output::progress_bar(deals.count()).with_message("solving");
        Ceiling::find(&deals, Budget::default(), threads, || output::advance(&bar))
    });
    let ceiling = ceiling.transpose()?;

    let named: Vec<_> = agents.iter().map(String::as_str).zip(&tallies).collect();
    let comparison = Comparison::new(&named, ceiling.as_ref())?;
    let reported = report_file.map_or(Ok(()), |mut file| {
        let warn = |message| note(format_args!("warning: {message}"));
        file.write(report::page(game, &comparison, &observers, warn)?.as_bytes())?;
        file.commit()
    });
    let printed = print_results(arguments, game, &comparison, ceiling.as_ref());
    reported.and(printed)
}

fn play<G: Solitaire>(
    name: &str,
    named: &NamedAgent<G>,
    deals: &Deals<G>,
    config: &EvalConfig,
    recorder: &mut Recorder,
) -> Result<(Tally, Observer<G>)> {
    let bar = output::progress_bar(deals.count()).with_message(name.to_owned());
    let (is_recording, mut observer) = (recorder.is_recording(), Observer::of_run(named.run.clone()));
    let digest = |game: &PlayedGame<G>| {
        is_recording.then(|| Record { agent: Some(name.to_owned()), ..game.record() }.to_line())
    };
    let tally = evaluate_watching(named.agent.as_ref(), deals, config, digest, |game, line| {
        observer.note(game);
        recorder.note_game(line, &bar)
    })?;
    Ok((tally, observer))
}

fn print_results(
    arguments: &Arguments,
    game: &GameSpec,
    comparison: &Comparison,
    ceiling: Option<&Ceiling>,
) -> Result<()> {
    if arguments.common.json {
        return comparison
            .results()
            .iter()
            .try_for_each(|result| print(serde_json::to_string(result).map_err(Error::invalid)?));
    }
    print(format_args!("{game}, {}:\n\n{}", comparison.caption(), report::table(&comparison.cells())))?;
    let Some(ceiling) = ceiling else { return Ok(()) };
    print(format_args!("\nSeeing every card: {}.", solve::describe(&ceiling.winnability)))?;
    if ceiling.is_upper_bound {
        print("Cards are hidden in this game, so that is an upper bound on what a player can win.")
    } else {
        Ok(())
    }
}
