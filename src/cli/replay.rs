//! `replay`.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use solitaire_gym::record::{self, Line, Record, Replay, Verdict};
use solitaire_gym::{Error, GameSpec, Outcome, Result, Solitaire, parallel, with_game};

use crate::arguments::CommonArguments;
use crate::output::{note, print};

#[derive(Args)]
pub struct Arguments {
    /// A file of records, a game a line
    file: PathBuf,
    /// Show the table after every move, not only at the start and the end
    #[arg(long, conflicts_with_all = ["json", "check"])]
    boards: bool,
    /// Only check the records, and print each one's outcome
    #[arg(long, conflicts_with = "json")]
    check: bool,
    #[command(flatten)]
    common: CommonArguments,
}

#[derive(Serialize)]
struct ReplayLine<Position> {
    game: &'static str,
    outcome: Outcome,
    start: Position,
    steps: Vec<StepLine<Position>>,
    final_legal: Vec<String>,
}

#[derive(Serialize)]
struct StepLine<Position> {
    legal: Vec<String>,
    #[serde(rename = "move")]
    played: String,
    after: Position,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let show = |line: Result<Line>| {
        let line = line?;
        line.with_record(|record| {
            let game = record.spec()?;
            with_game!(game, G => describe::<G>(arguments, line.number(), &game, &record))
        })
    };
    parallel::in_order(arguments.common.threads(), record::lines(&arguments.file)?, show, print)
}

fn describe<G: Solitaire>(arguments: &Arguments, line: usize, game: &GameSpec, record: &Record) -> Result<String> {
    let replay = Replay::<G>::new(record)?;
    if matches!(record.outcome, Some(Verdict::Won | Verdict::Lost)) && record.outcome != Some(replay.outcome.into()) {
        let (file, outcome) = (arguments.file.display(), replay.outcome);
        note(format_args!("warning: {file}, line {line}: its outcome is wrong; after these moves the game is {outcome}"));
    }
    if arguments.common.json {
        return as_json(game, &replay);
    }
    let deal = record.deal.map(|number| format!(", deal {number}")).unwrap_or_default();
    let heading = format!("line {line}: {game}{deal}: {} after {} moves", replay.outcome, replay.moves.len());
    if arguments.check {
        return Ok(heading);
    }
    let mut text = format!("{heading}\n\n{}", replay.positions[0].layout());
    let moves: Vec<String> = replay.moves.iter().map(|(played, _)| played.to_string()).collect();
    let stride = if arguments.boards { 1 } else { moves.len().max(1) };
    for (moves, after) in moves.chunks(stride).zip(replay.positions.iter().step_by(stride).skip(1)) {
        let rows: Vec<String> = moves.chunks(8).map(|row| row.join(" ")).collect();
        text += &format!("\n{}\n\n{}", rows.join("\n"), after.layout());
    }
    Ok(text)
}

fn as_json<G: Solitaire>(game: &GameSpec, replay: &Replay<G>) -> Result<String> {
    let step = |(positions, (played, _)): (&[G], &(G::Move, _))| StepLine {
        legal: positions[0].legal_move_texts(),
        played: played.to_string(),
        after: positions[1].position(),
    };
    let line = ReplayLine {
        game: game.name(),
        outcome: replay.outcome,
        start: replay.positions[0].position(),
        steps: replay.positions.windows(2).zip(&replay.moves).map(step).collect(),
        final_legal: replay.end().legal_move_texts(),
    };
    serde_json::to_string(&line).map_err(Error::invalid)
}
