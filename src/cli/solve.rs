//! `solve`.

use std::path::PathBuf;

use crate::solver::{Budget, SolvedGame, Winnability, survey};
use crate::{Error, GameSpec, Result, Solitaire, with_game};
use clap::Args;

use crate::cli::arguments::{CommonArguments, DealArguments, GameArguments, count};
use crate::cli::output::{self, print};
use crate::cli::recorder::Recorder;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    game: GameArguments,
    #[command(flatten)]
    deals: DealArguments,
    /// The most positions to look at in one deal
    #[arg(long, value_name = "NODES", default_value_t = Budget::default().nodes, value_parser = count)]
    budget: u64,
    /// The most memory for one deal, and so for each thread
    #[arg(long, value_name = "MB", default_value_t = Budget::default().memory_mb, value_parser = count)]
    memory: u64,
    /// Write each deal's verdict, with the winning moves, to this file as JSON Lines
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    common: CommonArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.spec()?;
    let found = output::interruptible(|| with_game!(game, G => solve_all::<G>(arguments, &game)))?;
    if arguments.common.json {
        return print(serde_json::to_string(&found).map_err(Error::invalid)?);
    }
    print(format_args!("{game}, {} deals in {:.1} s:\n{}", found.deals, found.seconds, describe(&found)))
}

pub fn describe(found: &Winnability) -> String {
    let Winnability { winnable, unwinnable, unknown, .. } = found;
    let [low, high] = found.ci95.map(|bound| 100.0 * bound);
    format!(
        "{winnable} winnable, {unwinnable} unwinnable, {unknown} unknown; {low:.3}% to {high:.3}% can be won (95% interval)"
    )
}

fn solve_all<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<Winnability> {
    let deals = arguments.deals.deals::<G>(game)?;
    let budget = Budget { nodes: arguments.budget, memory_mb: arguments.memory };
    let mut recorder = Recorder::new(arguments.record.as_deref(), arguments.deals.positions.as_deref())?;
    let (bar, is_recording) = (output::progress_bar(deals.count()), recorder.is_recording());
    let line = |game: &SolvedGame<G>| is_recording.then(|| game.record().to_line());
    let found =
        survey(&deals, budget, arguments.common.threads(), line, |line| recorder.note_game(line, &bar));
    drop(bar);
    recorder.finish(found)
}
