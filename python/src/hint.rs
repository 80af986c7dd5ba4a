//! Advice on the position after each record's moves.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Value, json};
use solitaire_gym::record::{self, Record};
use solitaire_gym::{EnvConfig, GameSpec, Result, advice, with_game};

use crate::Fallible;
use crate::agent::Agent;
use crate::settings::Settings;
use crate::stop::Stop;

/// Returns JSON: a list with the advice for the `record`, or for each record in the file at `path`.
/// `open` gives the agent for a game's settings.
#[pyfunction]
pub fn hint(
    py: Python,
    record: Option<String>,
    path: Option<PathBuf>,
    open: Py<PyAny>,
    assist: Option<bool>,
    seed: u64,
) -> Fallible<String> {
    let stop = Stop::default();
    let mut agents: Vec<(GameSpec, Py<Agent>)> = Vec::new();
    let mut advise = |record: Record| {
        let game = record.spec()?;
        let index = agents.iter().position(|(known, _)| *known == game).unwrap_or(agents.len());
        if index == agents.len() {
            let settings = Settings { game: game.clone(), env: EnvConfig::default() };
            let agent =
                Python::attach(|py| Ok(open.bind(py).call1((settings,))?.cast_into::<Agent>()?.unbind()));
            agents.push((game.clone(), agent.map_err(|raised| stop.raise(raised))?));
        }
        let (_, agent) = &agents[index];
        let own = agent.get().origin.env.unwrap_or_default();
        let config = EnvConfig { assist: assist.unwrap_or(own.assist), ..own };
        with_game!(game, G => advice::hint(&record, agent.get().of::<G>(&stop).as_ref(), config, seed))
            .map(|advice| json!(advice))
    };
    let answers = stop.run(py, || {
        let mut answers: Vec<Value> =
            record.iter().map(|text| advise(Record::parse(text)?)).collect::<Result<_>>()?;
        for line in path.as_deref().map(record::lines).transpose()?.into_iter().flatten() {
            answers.push(line?.with_record(&mut advise)?);
        }
        Ok(answers)
    })?;
    Ok(json!(answers).to_string())
}
