//! A game and an environment config, checked once.

use pyo3::prelude::*;
use serde_json::json;
use solitaire_gym::env::Start;
use solitaire_gym::solver::Budget;
use solitaire_gym::{Encode, EnvConfig, Error, Game, GameSpec, Notation, Solitaire, with_game};

use crate::Fallible;

#[pyfunction]
pub fn game_names() -> Vec<&'static str> {
    GameSpec::names()
}

#[pyclass(frozen, module = "solitaire_gym._native")]
pub struct Settings {
    pub game: GameSpec,
    pub env: EnvConfig,
}

#[pymethods]
impl Settings {
    #[new]
    fn new(game: &str, rules: &str, env: &str) -> Fallible<Self> {
        let rules = parse("rules", rules)?;
        let settings =
            Self { game: game.parse::<GameSpec>()?.with_options(&rules)?, env: parse("settings", env)? };
        settings.env.check()?;
        Ok(settings)
    }

    fn __getnewargs__(&self) -> (&'static str, String, String) {
        self.arguments()
    }

    /// What makes an equal one.
    fn arguments(&self) -> (&'static str, String, String) {
        (self.game.name(), json!(self.game.options()).to_string(), json!(self.env).to_string())
    }

    fn step_limit(&self) -> u32 {
        self.env.step_limit()
    }

    fn spec(&self) -> String {
        json!(with_game!(self.game, G => G::spec(self.env.observation))).to_string()
    }

    fn highs(&self) -> Vec<u8> {
        with_game!(self.game, G => G::spec(self.env.observation).highs())
    }

    fn action_names(&self) -> Vec<String> {
        with_game!(self.game, G => (0..G::ACTIONS).map(G::action_name).collect())
    }
}

/// Reads JSON that Python wrote, whose line and column would mean nothing to the user.
pub fn parse<T: serde::de::DeserializeOwned>(name: &str, json: &str) -> Result<T, Error> {
    serde_json::from_str(json)
        .and_then(serde_json::from_value)
        .map_err(|error| Error::invalid(error).at(name))
}

/// The start that a reset's options name, if any.
pub fn chosen_start<G: Solitaire>(
    rules: G::Rules,
    deal: Option<u64>,
    position: Option<&str>,
) -> Result<Option<Start<G>>, Error> {
    let Some(position) = position else { return Ok(deal.map(|number| Start::deal(rules, number))) };
    parse_position("position", rules, position).map(Some)
}

/// A position from JSON; an error starts with its `name`.
pub fn parse_position<G: Solitaire>(name: &str, rules: G::Rules, json: &str) -> Result<Start<G>, Error> {
    G::from_json(rules, &parse(name, json)?).map(Start::position).map_err(|error| error.at(name))
}

/// Raises if `name` looks like a misspelling of a `known` one.
#[pyfunction]
pub fn check_spelling(kind: &str, name: &str, known: Vec<String>) -> Fallible<()> {
    let known: Vec<&str> = known.iter().map(String::as_str).collect();
    Ok(Error::misspelt(kind, name, &known).map_or(Ok(()), Err)?)
}

pub fn budget(nodes: Option<u64>, memory_mb: Option<u64>) -> Result<Budget, Error> {
    let default = Budget::default();
    let budget =
        Budget { nodes: nodes.unwrap_or(default.nodes), memory_mb: memory_mb.unwrap_or(default.memory_mb) };
    budget.check().map(|()| budget)
}
