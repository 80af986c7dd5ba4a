//! Advice on the position after each record's moves.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Value, json};
use solitaire_gym::record::{self, Record};
use solitaire_gym::{EnvConfig, Result, advice, with_game};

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
    let advise = |record: Record| {
        let game = record.spec()?;
        let settings = Settings { game: game.clone(), env: EnvConfig::default() };
        let agent = Python::attach(|py| Ok(open.bind(py).call1((settings,))?.cast_into::<Agent>()?.unbind()));
        let agent = agent.map_err(|raised| stop.raise(raised))?;
        let own = agent.get().origin.env.unwrap_or_default();
        let config = EnvConfig { assist: assist.unwrap_or(own.assist), ..own };
        with_game!(game, G => advice::hint(&record, agent.get().of::<G>(&stop).as_ref(), config, seed))
            .map(|advice| json!(advice))
    };
    let answers = stop.run(py, || {
        let in_file = path.as_deref().map(record::lines).transpose()?.into_iter().flatten();
        let given = record.iter().map(|text| Record::parse(text).and_then(advise));
        given.chain(in_file.map(|line| line?.with_record(advise))).collect::<Result<Vec<Value>>>()
    })?;
    Ok(json!(answers).to_string())
}
