//! Games as JSON Lines: writing them, reading them and replaying them.

mod reader;
mod recorder;
mod replay;
mod splitter;
mod steps;
mod unseen;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

pub use reader::{RecordLine, lines, read_positions};
pub use recorder::{KeptRecords, Recorder};
pub use replay::Replay;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use self::splitter::Place;
use crate::env::Start;
use crate::error::nearest;
use crate::files::{FormatVersion, run_folder};
use crate::games::RuleOptions;
use crate::{Action, Error, GameSpec, Outcome, Result, Solitaire};

/// How a record says that its game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Verdict {
    Won,
    Lost,
    Truncated,
    Playing,
    /// The solver proved that no moves win.
    Unwinnable,
    /// The solver ran out of its budget.
    Unknown,
}

impl From<Outcome> for Verdict {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Playing => Self::Playing,
            Outcome::Won => Self::Won,
            Outcome::Lost => Self::Lost,
            Outcome::Truncated => Self::Truncated,
        }
    }
}

/// One game. Only `game` and one of `start` and `deal` are needed on input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "a record such as {\"game\": \"tournament\", \"deal\": 17}")]
pub struct Record {
    /// The version of this format.
    #[serde(default)]
    pub version: FormatVersion<1>,
    /// The game's name.
    pub game: String,
    /// Rule options; those left out are the named game's.
    #[serde(default)]
    pub rules: RuleOptions,
    /// Who played.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The deal number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deal: Option<u64>,
    /// The position before any move, assisted or not. It counts before `deal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<serde_json::Value>,
    /// The moves of the rules.
    #[serde(default)]
    pub moves: Vec<String>,
    /// How the game ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Verdict>,
    /// How many positions the solver looked at, which is a measure of difficulty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positions_searched: Option<u64>,
}

/// The keys whose misspelling is an error.
const KEYS: &[&str] = &["version", "game", "rules", "agent", "deal", "start", "moves", "outcome"];

impl Record {
    /// The record of a game in which these legal `actions` were taken, with or without `assist`.
    pub fn of_actions<G: Solitaire>(
        start: &Start<G>,
        assist: bool,
        actions: impl IntoIterator<Item = Action>,
        outcome: impl Into<Verdict>,
    ) -> Self {
        let (mut game, mut moves) = (start.game, Vec::new());
        let mut note = |game: &G, action| moves.push(game.move_for(action));
        if assist {
            game.settle(&mut note);
        }
        for action in actions {
            game.apply_with(assist, action, &mut note);
        }
        Self::of_moves(start, moves, outcome)
    }

    /// The record of a game in which these legal moves of the rules were made.
    pub fn of_moves<G: Solitaire>(
        start: &Start<G>,
        moves: impl IntoIterator<Item = G::Move>,
        outcome: impl Into<Verdict>,
    ) -> Self {
        let spec = GameSpec::of::<G>(start.game.rules());
        Self {
            version: FormatVersion,
            game: spec.name().to_owned(),
            rules: spec.options().clone(),
            agent: None,
            deal: start.deal,
            start: Some(serde_json::to_value(start.game.position()).expect("a position is plain data")),
            moves: moves.into_iter().map(|played| played.to_string()).collect(),
            outcome: Some(outcome.into()),
            positions_searched: None,
        }
    }

    /// Reads a JSON object. Keys of the user's own are ignored, unless they look like a misspelt one of ours.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_at(text, Place::START)
    }

    /// [`Record::parse`] for text that starts at this place in a file.
    fn parse_at(text: &str, start: Place) -> Result<Self> {
        let describe = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            let place = match line {
                0 | 1 => format!(" at column {}", start.indent + column),
                _ => format!(" at line {} column {column}", start.line + line - 1),
            };
            error.to_string().replace(&format!(" at line {line} column {column}"), &place)
        };
        let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(text).map_err(|error| {
            Error::Invalid(format!("{}; a record must be one whole JSON object", describe(error)))
        })?;
        let is_misspelt = |key: &&String| nearest(key, KEYS).is_some_and(|near| !keys.contains_key(near));
        match keys.keys().filter(|key| !KEYS.contains(&key.as_str())).find(is_misspelt) {
            Some(key) => Err(Error::unknown("key", key, KEYS)),
            None => serde_json::from_str(text).map_err(|error| Error::Invalid(describe(error))),
        }
    }

    /// The record as a line of JSON, with its line end.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a record is plain data") + "\n"
    }

    /// Adds the record to the end of a file of records, which is created if need be. Any other file is
    /// refused, and so are those of a [run folder](run_folder).
    pub fn append_to(&self, path: &Path) -> Result<()> {
        run_folder::check_outside(path)?;
        reader::check_appendable(path)?;
        let append = || {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            let (length, mut last) = (file.metadata()?.len(), [b'\n']);
            if length > 0 {
                file.seek(SeekFrom::End(-1))?;
                file.read_exact(&mut last)?;
            }
            let line = if last == [b'\n'] { self.to_line() } else { format!("\n{}", self.to_line()) };
            // Half a line would spoil the file. On Windows, a handle that appends may not shorten it.
            let undo = || File::options().write(true).open(path)?.set_len(length);
            file.write_all(line.as_bytes()).inspect_err(|_| drop(undo()))
        };
        append().map_err(Error::file(path))
    }

    /// The game and its rules.
    pub fn spec(&self) -> Result<GameSpec> {
        self.game.parse::<GameSpec>()?.with_options(&self.rules)
    }

    /// Where the game starts, under these rules.
    pub fn start<G: Solitaire>(&self, rules: G::Rules) -> Result<Start<G>> {
        match (&self.start, self.deal) {
            (Some(position), deal) => {
                let game = G::from_json(rules, position).map_err(|error| error.at("start"))?;
                Ok(Start { game, deal: deal.filter(|&number| G::deal(rules, number) == game) })
            }
            (None, Some(number)) => Ok(Start::deal(rules, number)),
            (None, None) => Err(Error::invalid("a record needs `start` or `deal`")),
        }
    }
}
