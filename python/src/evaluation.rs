//! The evaluation harness, for built-in agents and Python callables, and the solver's survey.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::agents::{Agent, Policy, PolicyAgent};
use solitaire_gym::env::{Deals, TrainedOn};
use solitaire_gym::eval::{EvalConfig, PlayedGame, Tally, evaluate_watching};
use solitaire_gym::ndarray::{Array2, ArrayView2};
use solitaire_gym::record::Recorder;
use solitaire_gym::solver::{SolvedGame, survey};
use solitaire_gym::{Encoding, Random, Result, Solitaire, interrupt, parallel, record, with_game};

use crate::Fallible;
use crate::settings::{Settings, budget, built_in, parse};
use crate::stop::Stop;

/// Which deals to work on, and how.
#[derive(Deserialize)]
struct Job {
    deals: u64,
    /// By default the first that starts `deals` unseen ones.
    first_deal: Option<u64>,
    positions: Option<PathBuf>,
    shard: (u64, u64),
    threads: Option<usize>,
    record: Option<PathBuf>,
    /// The file that the policy came from.
    model: Option<PathBuf>,
}

impl Job {
    /// The deals of all shards.
    fn deals<G: Solitaire>(&self, settings: &Settings, trained_on: Option<&TrainedOn>) -> Result<Deals<G>> {
        let rules = settings.game.rules::<G>()?;
        let unseen = || trained_on.map_or(0, |trained_on| trained_on.first_unseen(0, self.deals));
        match &self.positions {
            Some(path) => record::read_positions(path, rules),
            None => Ok(Deals::Numbered {
                rules,
                first: self.first_deal.unwrap_or_else(unseen),
                count: self.deals,
            }),
        }
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::all_cores)
    }

    fn recorder(&self) -> Result<Recorder> {
        Recorder::new(
            self.record.as_deref(),
            self.positions.as_deref().into_iter().chain(self.model.as_deref()),
        )
    }
}

#[derive(Deserialize)]
struct Play {
    seed: u64,
    sample: bool,
    allow_repeats: bool,
    batch_size: usize,
    budget: Option<u64>,
    /// As an export's metadata has it.
    trained_on: Option<String>,
    /// What the shards of one job have in common; see [`Tally::label`].
    labels: BTreeMap<String, String>,
}

/// A Python function from observations and masks to logits, as a new float32 array.
struct Callable {
    function: Py<PyAny>,
    encoding: Encoding,
    trained_on: Option<TrainedOn>,
    stop: Stop,
}

impl Policy for Callable {
    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        let logits = Python::attach(|py| {
            let logits = self.function.bind(py).call1((observations.to_pyarray(py), masks.to_pyarray(py)))?;
            Ok(logits.extract::<PyReadonlyArray2<f32>>()?.as_array().to_owned())
        });
        logits.map_err(|raised| self.stop.raise(raised))
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        self.trained_on.as_ref()
    }
}

/// Returns the tally as JSON. `policy` is a built-in agent's name or a callable.
#[pyfunction]
pub fn evaluate(py: Python, settings: &Settings, policy: Py<PyAny>, options: &str) -> Fallible<String> {
    let (job, play): (Job, Play) = (parse("evaluate", options)?, parse("evaluate", options)?);
    let built_in = policy.extract::<String>(py).ok().map(|name| built_in(&name, play.budget)).transpose()?;
    let Play { seed, sample, allow_repeats, batch_size, .. } = play;
    let stop = Stop::default();
    let policy = Callable {
        function: policy,
        encoding: settings.env.observation,
        trained_on: play
            .trained_on
            .as_deref()
            .map(|json| parse("the model's trained_on", json))
            .transpose()?,
        stop: stop.clone(),
    };
    let callable = PolicyAgent { policy, sample, allow_repeats, batch_size };
    let mut tally = stop.record(py, job.recorder()?, |recorder| {
        with_game!(settings.game, G => match &built_in {
            Some(agent) => run::<G>(agent, settings, &job, seed, recorder),
            None => run::<G>(&callable, settings, &job, seed, recorder),
        })
    })?;
    play.labels.iter().for_each(|(key, value)| tally.label(key, value));
    if let Some(agent) = built_in {
        tally.label("policy", format_args!("{agent:?}"));
    }
    Ok(json!(tally).to_string())
}

fn run<G: Solitaire>(
    agent: &impl Agent<G>,
    settings: &Settings,
    job: &Job,
    seed: u64,
    recorder: &mut Recorder,
) -> Result<Tally> {
    let all = job.deals::<G>(settings, agent.policy().and_then(Policy::trained_on))?;
    let (deals, first_index) = all.shard(job.shard.0, job.shard.1)?;
    let config = EvalConfig { env: settings.env, seed, first_index, threads: job.threads() };
    let is_recording = recorder.is_recording();
    let line = |game: &PlayedGame<G>| is_recording.then(|| game.record().to_line());
    let mut tally = evaluate_watching(agent, &deals, &config, line, |_, line| recorder.add(line))?;
    if let (Deals::Listed(starts), 2..) = (&all, job.shard.1) {
        let digest = starts.iter().try_fold(0, |digest, start| {
            interrupt::check().map(|()| Random::stream(digest, start.digest()).word())
        })?;
        tally.label("the digest of positions", format_args!("{digest:016x}"));
    }
    Ok(tally)
}

/// Returns the counts as JSON.
#[pyfunction]
pub fn solve(
    py: Python,
    settings: &Settings,
    options: &str,
    nodes: Option<u64>,
    memory_mb: Option<u64>,
) -> Fallible<String> {
    let (job, budget): (Job, _) = (parse("solve", options)?, budget(nodes, memory_mb)?);
    let found = Stop::default().record(py, job.recorder()?, |recorder| {
        let is_recording = recorder.is_recording();
        with_game!(settings.game, G => {
            let line = |game: &SolvedGame<G>| is_recording.then(|| game.record().to_line());
            survey(&job.deals::<G>(settings, None)?, budget, job.threads(), line, |line| recorder.add(line))
        })
    })?;
    Ok(json!(found).to_string())
}
