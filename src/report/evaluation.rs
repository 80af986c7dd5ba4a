//! The page of an evaluation.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::curves;
use crate::eval::{AgentResult, Comparison, PlayedGame};
use crate::layout::{Layout, Spot};
use crate::learn::Run;
use crate::learn::experiment::groups::{self, Group, StoredRun, assignments};
use crate::record::Replay;
use crate::{GameSpec, Outcome, Result, Solitaire};

/// Won games, and as many others, that are kept of each agent.
const GAMES_SHOWN: usize = 2;

/// What the report keeps of one agent's games; its size does not grow with their number.
pub struct Observer<G: Solitaire> {
    /// By the number of cards built: the games that were not won.
    failures: Vec<u64>,
    shown: Vec<PlayedGame<G>>,
    run: Option<PathBuf>,
}

impl<G: Solitaire> Observer<G> {
    /// For an agent whose learning curve is that of `run`.
    pub fn of_run(run: Option<PathBuf>) -> Self {
        Self { failures: vec![0; G::CARDS as usize], shown: Vec::new(), run }
    }

    /// Takes the agent's next game.
    pub fn note(&mut self, game: &PlayedGame<G>) {
        let is_won = |game: &PlayedGame<G>| game.outcome == Outcome::Won;
        if !is_won(game) {
            self.failures[game.cards_built as usize] += 1;
        }
        if self.shown.iter().filter(|shown| is_won(shown) == is_won(game)).count() < GAMES_SHOWN {
            self.shown.push(game.clone());
        }
    }
}

/// The page, for an observer of each compared agent. `warn` hears of what had to be left out.
pub fn page<G: Solitaire>(
    game: &GameSpec,
    comparison: &Comparison,
    observers: &[Observer<G>],
    warn: impl Fn(String),
) -> Result<String> {
    let results = comparison.results();
    let folders: Vec<&Path> = (results.iter().zip(observers))
        .map(|(result, observer)| observer.run.as_deref().unwrap_or(Path::new(&result.agent)))
        .collect();
    let runs = observers.iter().filter_map(|observer| observer.run.as_deref()).filter(|run| Run::exists(run));
    let open = |folder| {
        StoredRun::open(folder).inspect_err(|error| warn(format!("no learning curve: {error}"))).ok()
    };
    let (groups, _) = groups::group(runs.filter_map(open).collect())?;
    // The seeds of a config have one colour, which is that of their curve.
    let colour = |folder: &Path| {
        let group = groups.iter().find(|group| group.runs.iter().any(|run| run.folder == folder));
        let is_alike = |&other: &&Path| match group {
            Some(group) => group.runs.iter().any(|run| run.folder == other),
            None => other == folder,
        };
        folders.iter().position(is_alike)
    };
    let agent = |((result, observer), folder): ((&AgentResult, &Observer<G>), &&Path)| {
        let games = observer.shown.iter().map(frames).collect::<Result<Vec<_>>>()?;
        Ok(json!({"result": result, "colour": colour(folder), "failures": observer.failures, "games": games}))
    };
    let series = |group: &Group| {
        let (first, settings) =
            (group.runs[0].folder.display().to_string(), assignments(&group.settings).join(" "));
        let name = if group.runs.len() == 1 || settings.is_empty() {
            format!("{first} {settings}")
        } else {
            settings
        };
        curves::series(name.trim_end(), colour(&group.runs[0].folder).unwrap_or_default(), group, &warn)
    };
    let data = json!({
        "game": game.to_string(),
        "caption": comparison.caption(),
        "table": comparison.cells(),
        "agents": results.iter().zip(observers).zip(&folders).map(agent).collect::<Result<Vec<_>>>()?,
        "series": groups.iter().map(series).collect::<Vec<_>>(),
    });
    Ok(super::assemble(include_str!("web/evaluation.html"), include_str!("web/evaluation.js"), &data))
}

/// A game as its first table, and then each move with the spots that it changes.
fn frames<G: Solitaire>(game: &PlayedGame<G>) -> Result<Value> {
    let replay = Replay::<G>::new(&game.record())?;
    let layouts: Vec<Layout> = replay.positions.iter().map(G::layout).collect();
    let change = |(pair, (played, _)): (&[Layout], &(G::Move, _))| {
        let changed: Vec<&Spot> = pair[0]
            .spots()
            .zip(pair[1].spots())
            .filter(|(old, new)| old != new)
            .map(|(_, new)| new)
            .collect();
        json!({"move": played.to_string(), "spots": changed, "caption": pair[1].caption})
    };
    let name = game
        .start
        .deal
        .map_or_else(|| format!("position {}", game.index + 1), |number| format!("deal {number}"));
    let changes: Vec<Value> = layouts.windows(2).zip(&replay.moves).map(change).collect();
    Ok(json!({"name": name, "outcome": game.outcome, "start": layouts[0], "changes": changes}))
}
