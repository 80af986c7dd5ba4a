//! `hint`.

use std::path::PathBuf;
use std::sync::Mutex;

use clap::Args;
use serde::Serialize;

use crate::advice::{self, Advice, DEFAULT_AGENT, MoveKind, NamedMove, RankedMove};
use crate::cli::arguments::CommonArguments;
use crate::cli::output::print;
use crate::cli::player::PlayerArguments;
use crate::cli::replay::heading;
use crate::learn::own_settings;
use crate::record::{self, Record, RecordLine};
use crate::support::words::counted;
use crate::{Error, GameSpec, Outcome, Result, Solitaire, parallel, with_game};

#[derive(Args)]
pub struct Arguments {
    /// A file of records or typed positions, in which ?? is a card not yet seen
    file: PathBuf,
    /// The agent to ask: any that `eval` takes. A network also gives probabilities and a value
    #[arg(long, default_value = DEFAULT_AGENT)]
    agent: String,
    #[command(flatten)]
    players: PlayerArguments,
    #[command(flatten)]
    common: CommonArguments,
}

#[derive(Serialize)]
struct HintLine<'a> {
    line: usize,
    agent: &'a str,
    #[serde(flatten)]
    advice: &'a Advice,
}

/// The agent, opened for one game's rules. It lasts as long as the command.
type Oracle = &'static (dyn Fn(&Record) -> Result<Advice> + Sync);

pub fn run(arguments: &Arguments) -> Result<()> {
    let opened: Mutex<Vec<(GameSpec, Oracle)>> = Mutex::default();
    let oracle_for = |game: &GameSpec| {
        let mut opened = opened.lock().map_err(|_| Error::Interrupted)?;
        if let Some(&(_, oracle)) = opened.iter().find(|(known, _)| known == game) {
            return Ok(oracle);
        }
        let oracle = with_game!(game, G => open::<G>(arguments, game))?;
        opened.push((game.clone(), oracle));
        Ok::<_, Error>(oracle)
    };
    let answer = |line: Result<RecordLine>| {
        let line = line?;
        line.with_record(|record| {
            let (game, agent) = (record.spec()?, arguments.agent.as_str());
            let advice = oracle_for(&game)?(&record)?;
            if arguments.common.json {
                let line = HintLine { line: line.number(), agent, advice: &advice };
                return serde_json::to_string(&line).map_err(Error::invalid);
            }
            let (heading, moves) =
                (heading(line.number(), &game, &record), counted(record.moves.len(), "move"));
            Ok(format!("{heading}, after {moves}\n\n{}\n{}", advice.layout, describe(&advice, agent)))
        })
    };
    parallel::in_order(arguments.common.threads(), record::lines(&arguments.file)?, answer, print)
}

fn open<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<Oracle> {
    let named = arguments.players.agent::<G>(&arguments.agent, game)?;
    let config = arguments.players.settings(own_settings(std::slice::from_ref(&named))[0]);
    let seed = arguments.players.seed;
    Ok(Box::leak(Box::new(move |record: &Record| advice::hint(record, named.agent.as_ref(), config, seed))))
}

fn describe(advice: &Advice, agent: &str) -> String {
    if advice.outcome != Outcome::Playing {
        return format!("The game is {}.\n", advice.outcome);
    }
    let value = advice.value.map(|value| format!(" (value {value:.2})")).unwrap_or_default();
    let mut text = format!("The moves by {agent}, best first{value}:\n");
    let (useful, needless): (Vec<&RankedMove>, Vec<_>) =
        advice.moves.iter().partition(|ranked| ranked.kind != MoveKind::Needless);
    for (index, ranked) in useful.into_iter().enumerate() {
        let label = match ranked.probability {
            Some(probability) => format!("{:.0}%", 100.0 * probability),
            None => format!("{}.", index + 1),
        };
        let remark = match ranked.kind {
            MoveKind::Automatic => " (always safe)",
            MoveKind::Repeat => " (repeats a position)",
            MoveKind::Choice | MoveKind::Needless => "",
        };
        text += &format!("{label:>4}  {}{remark}\n", ranked.named);
        if index == 0 {
            ranked.then.iter().for_each(|named| text += &format!("then  {named}\n"));
        } else if !ranked.then.is_empty() {
            text += &format!("      then {}\n", notations(&ranked.then));
        }
    }
    if let Some(guesses) = advice.guesses {
        text += &format!(
            "The `??` have been face up before, so this is a vote over {guesses} guesses at their order.\n"
        );
    }
    if !needless.is_empty() {
        text += &format!(
            "Legal, but not needed now: {}\n",
            notations(needless.iter().map(|ranked| &ranked.named))
        );
    }
    text
}

fn notations<'a>(moves: impl IntoIterator<Item = &'a NamedMove>) -> String {
    moves.into_iter().map(|named| named.notation.as_str()).collect::<Vec<_>>().join(" ")
}
