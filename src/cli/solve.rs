//! `solve`.

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{HumanCount, ProgressBar};
use serde::Serialize;

use crate::advice::NamedMove;
use crate::cli::arguments::{CommonArguments, DealArguments, GameArguments, count};
use crate::cli::output::{self, print};
use crate::cli::recorder::Recorder;
use crate::cli::replay::heading;
use crate::env::{Deals, Start};
use crate::error::ensure;
use crate::record::{self, Record, RecordLine, Replay, Verdict};
use crate::solver::{Budget, Solution, SolvedGame, Winnability, survey};
use crate::support::words::counted;
use crate::{Error, GameSpec, Result, Solitaire, interrupt, parallel, with_game};

#[derive(Args)]
#[command(mut_arg("game", |game| game.required(false).required_unless_present("from")))]
pub struct Arguments {
    #[command(flatten)]
    game: Option<GameArguments>,
    /// Solve only this deal, and print the winning moves
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "DealArguments")]
    deal: Option<u64>,
    /// Solve the position after the moves of each record in this file, under the record's own rules
    #[arg(long, value_name = "FILE", conflicts_with_all = ["deal", "DealArguments"])]
    from: Option<PathBuf>,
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

/// The answer for one position.
#[derive(Serialize)]
struct AnswerLine<Context> {
    #[serde(flatten)]
    context: Context,
    outcome: Verdict,
    moves: Vec<String>,
    positions_searched: u64,
}

#[derive(Serialize)]
struct RecordContext {
    line: usize,
    game: &'static str,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.as_ref().map(GameArguments::spec).transpose()?;
    let budget = Budget { nodes: arguments.budget, memory_mb: arguments.memory };
    budget.check()?;
    output::interruptible(|| match (&arguments.from, &game) {
        (Some(path), game) => solve_records(arguments, path, game.as_ref(), budget),
        (None, Some(game)) => with_game!(game, G => solve_deals::<G>(arguments, game, budget)),
        (None, None) => unreachable!("the arguments need a game or a file"),
    })
}

pub fn describe(found: &Winnability) -> String {
    let Winnability { winnable, unwinnable, unknown, .. } = found;
    let [low, high] = found.ci95.map(|bound| 100.0 * bound);
    format!(
        "{winnable} winnable, {unwinnable} unwinnable, {unknown} unknown; {low:.3}% to {high:.3}% can be won (95% interval)"
    )
}

fn solve_deals<G: Solitaire>(arguments: &Arguments, game: &GameSpec, budget: Budget) -> Result<()> {
    let deals = match arguments.deal {
        Some(first) => Deals::Numbered { rules: game.rules::<G>()?, first, count: 1 },
        None => arguments.deals.deals::<G>(game)?,
    };
    let mut recorder = Recorder::new(arguments.record.as_deref(), arguments.deals.positions.as_deref())?;
    let (bar, is_recording, mut only) = (output::progress_bar(deals.count()), recorder.is_recording(), None);
    let digest = |solved: &SolvedGame<G>| {
        (
            is_recording.then(|| solved.record().to_line()),
            (deals.count() == 1).then(|| Box::new(solved.clone())),
        )
    };
    let found = survey(&deals, budget, arguments.common.threads(), digest, |(line, solved)| {
        only = solved;
        recorder.note_game(line, &bar)
    });
    drop(bar);
    let found = recorder.finish(found)?;
    print(match only {
        Some(solved) => {
            let name =
                solved.start.deal.map_or("the record's start".to_owned(), |number| format!("deal {number}"));
            answer(arguments, &format!("{game}, {name}"), found, &solved)?
        }
        None if arguments.common.json => serde_json::to_string(&found).map_err(Error::invalid)?,
        None => format!("{game}, {} deals in {:.1} s:\n{}", found.deals, found.seconds, describe(&found)),
    })
}

fn solve_records(arguments: &Arguments, path: &Path, asked: Option<&GameSpec>, budget: Budget) -> Result<()> {
    let lines = record::lines(path)?;
    let mut recorder = Recorder::new(arguments.record.as_deref(), [path])?;
    let solve = |line: Result<RecordLine>| {
        let line = line?;
        let answers = line.with_record(|record| {
            let game = record.spec()?;
            if let Some(asked) = asked {
                ensure!(asked.covers(&game), "this is a game of {game}, not of {asked}");
            }
            with_game!(game, G => solve_record::<G>(arguments, line.number(), &game, &record, budget))
        })?;
        interrupt::check().map(|()| answers)
    };
    let hidden = ProgressBar::hidden();
    let result = parallel::in_order(arguments.common.threads(), lines, solve, |(text, record)| {
        recorder.note_game(Some(record.to_line()), &hidden).and_then(|()| print(text))
    });
    recorder.finish(result)
}

/// The answer, and the whole game as a record.
fn solve_record<G: Solitaire>(
    arguments: &Arguments,
    line: usize,
    game: &GameSpec,
    record: &Record,
    budget: Budget,
) -> Result<(String, Record)> {
    let replay = Replay::<G>::new(record)?;
    let solved = SolvedGame::new(Start::position(*replay.end()), budget);
    let name = format!("{}, after {}", heading(line, game, record), counted(replay.moves.len(), "move"));
    let text = answer(arguments, &name, RecordContext { line, game: game.name() }, &solved)?;
    let earlier = replay.moves.iter().map(|(played, _)| *played);
    Ok((text, solved.record_after(&record.start(replay.end().rules())?, earlier)))
}

/// What the solver found for the position called `name`: in words, or as JSON that starts with `context`.
fn answer<G: Solitaire>(
    arguments: &Arguments,
    name: &str,
    context: impl Serialize,
    solved: &SolvedGame<G>,
) -> Result<String> {
    let (moves, positions_searched) = (solved.moves(), solved.positions_searched);
    if arguments.common.json {
        let moves = moves.iter().map(|(_, played)| played.to_string()).collect();
        let line = AnswerLine { context, outcome: solved.verdict(), moves, positions_searched };
        return serde_json::to_string(&line).map_err(Error::invalid);
    }
    let verdict = match solved.solution {
        Solution::Won(_) if moves.is_empty() => return Ok(format!("{name}: it is already won.")),
        Solution::Won(_) => format!("it can be won, in {}", counted(moves.len(), "move")),
        Solution::Unwinnable => "it cannot be won".to_owned(),
        Solution::Unknown => "it is undecided; a larger --budget and --memory may decide it".to_owned(),
    };
    let mut text = format!("{name}: {verdict}.\nPositions searched: {}.", HumanCount(positions_searched));
    if let unseen @ 1.. = solved.start.game.unseen_cards() {
        text += &format!(" The solver saw {} that a player has not.", counted(unseen as usize, "card"));
    }
    for (number, (game, played)) in (1..).zip(moves) {
        text += &format!("\n{number:>4}  {}", NamedMove::new(&game, played));
    }
    Ok(text)
}
