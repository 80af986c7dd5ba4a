//! The report of an evaluation: one web page that works offline. The page draws itself from the JSON in it.

use std::path::Path;

use crate::eval::{AgentResult, Comparison, PlayedGame};
use crate::layout::{Layout, Spot};
use crate::learn::{Metrics, Run};
use crate::record::Replay;
use crate::{GameSpec, Outcome, Result, Solitaire};
use serde_json::{Value, json};

/// Won games, and as many others, that are kept of each agent.
const GAMES_SHOWN: usize = 2;
/// The most points of a learning curve.
const CURVE_POINTS: usize = 150;

/// What the report keeps of one agent's games; its size does not grow with their number.
pub struct Observer<G: Solitaire> {
    /// By the number of cards built: the games that were not won.
    failures: Vec<u64>,
    shown: Vec<PlayedGame<G>>,
}

impl<G: Solitaire> Default for Observer<G> {
    fn default() -> Self {
        Self { failures: vec![0; G::CARDS as usize], shown: Vec::new() }
    }
}

impl<G: Solitaire> Observer<G> {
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
    let agent = |(result, observer): (&AgentResult, &Observer<G>)| {
        let games = observer.shown.iter().map(frames).collect::<Result<Vec<_>>>()?;
        Ok(
            json!({"result": result, "failures": observer.failures, "games": games, "curve": curve(&result.agent, &warn)}),
        )
    };
    let agents = comparison.results().iter().zip(observers).map(agent).collect::<Result<Vec<_>>>()?;
    let data = json!({"game": game.to_string(), "caption": comparison.caption(), "table": comparison.cells(), "agents": agents});
    // Without `<`, nothing in a name can end the element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");
    let page = include_str!("page.html").replace("/*SCRIPT*/", include_str!("page.js"));
    Ok(page.replace("/*DATA*/", &data))
}

/// A game as its first table, and then each move with the spots that it changes.
fn frames<G: Solitaire>(game: &PlayedGame<G>) -> Result<Value> {
    fn spots(layout: &Layout) -> impl Iterator<Item = &Spot> {
        layout.shelves.iter().flatten().chain(&layout.piles)
    }
    let replay = Replay::<G>::new(&game.record())?;
    let layouts: Vec<Layout> = replay.positions.iter().map(G::layout).collect();
    let change = |(pair, (played, _)): (&[Layout], &(G::Move, _))| {
        let changed: Vec<&Spot> = spots(&pair[0])
            .zip(spots(&pair[1]))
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

/// The win rates of the run that made an agent, if it is a run folder.
fn curve(agent: &str, warn: impl Fn(String)) -> Option<Value> {
    let folder = Path::new(agent);
    let metrics = Run::exists(folder).then(|| Run::metrics(folder))?;
    let metrics = metrics.inspect_err(|error| warn(format!("no learning curve: {error}"))).ok()?;
    let pooled = |batches: &[Metrics]| {
        let games: u64 = batches.iter().map(|batch| batch.games).sum();
        let wins: f64 = batches.iter().map(|batch| batch.win_rate.unwrap_or(0.0) * batch.games as f64).sum();
        (games > 0).then(|| (batches[batches.len() - 1].steps, wins / games as f64))
    };
    let training: Vec<_> =
        metrics.chunks(metrics.len().div_ceil(CURVE_POINTS).max(1)).filter_map(pooled).collect();
    let validation: Vec<_> =
        metrics.iter().filter_map(|batch| Some((batch.steps, batch.validation_win_rate?))).collect();
    let validation: Vec<_> =
        validation.iter().rev().step_by(validation.len().div_ceil(CURVE_POINTS).max(1)).rev().collect();
    Some(json!({"training": training, "validation": validation}))
}
