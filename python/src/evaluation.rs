//! The evaluation harness, for built-in agents and Python callables, and the solver's survey.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use numpy::{PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::agents::{Agent, Policy, PolicyAgent};
use solitaire_gym::env::Deals;
use solitaire_gym::eval::{EvalConfig, PlayedGame, Tally, evaluate_watching};
use solitaire_gym::files::AtomicFile;
use solitaire_gym::ndarray::{Array2, ArrayView2};
use solitaire_gym::solver::survey;
use solitaire_gym::{Encoding, Error, Result, Solitaire, files, parallel, record, with_game};

use crate::Fallible;
use crate::settings::{Settings, budget, built_in, parse};

/// Which deals to work on, and how.
#[derive(Deserialize)]
struct Job {
    deals: u64,
    first_deal: u64,
    positions: Option<PathBuf>,
    shard: (u64, u64),
    threads: Option<usize>,
    record: Option<PathBuf>,
}

impl Job {
    /// The shard's deals, and the index of its first among all.
    fn deals<G: Solitaire>(&self, settings: &Settings) -> Result<(Deals<G>, u64)> {
        let rules = settings.game.rules::<G>()?;
        let all = match &self.positions {
            Some(path) => record::read_positions(path, rules)?,
            None => Deals::Numbered { rules, first: self.first_deal, count: self.deals },
        };
        all.shard(self.shard.0, self.shard.1)
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::all_cores)
    }

    /// Runs `work`, which is told whether to make records and is given a sink for each game's.
    /// Ctrl-C stops it, and keeps the records so far.
    fn recording<T>(
        &self,
        work: impl FnOnce(bool, &mut (dyn FnMut(Option<String>) -> Result<()> + Send)) -> Result<T>,
    ) -> Result<T> {
        let create = |path: &PathBuf| {
            files::check_distinct(path, self.positions.as_deref()).and_then(|()| AtomicFile::create(path))
        };
        let mut file = self.record.as_ref().map(create).transpose()?;
        let (caller, mut checked, mut interrupted) = (std::thread::current().id(), Instant::now(), false);
        let result = work(file.is_some(), &mut |line| {
            if let (Some(file), Some(line)) = (&mut file, line) {
                file.write(line.as_bytes())?;
            }
            if std::thread::current().id() == caller && checked.elapsed() > Duration::from_millis(100) {
                checked = Instant::now();
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| interrupted = true)
                    .map_err(|raised| Error::External(raised.into()))?;
            }
            Ok(())
        });
        if let Some(file) = file.filter(|_| result.is_ok() || interrupted) {
            file.commit()?;
        }
        result
    }
}

#[derive(Deserialize)]
struct Play {
    seed: u64,
    sample: bool,
    allow_repeats: bool,
    batch_size: usize,
    budget: Option<u64>,
}

/// A Python function from observations and masks to float32 logits.
struct Callable(Py<PyAny>, Encoding);

impl Policy for Callable {
    fn encoding(&self) -> Encoding {
        self.1
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        let logits = Python::attach(|py| {
            let logits = self.0.bind(py).call1((observations.to_pyarray(py), masks.to_pyarray(py)))?;
            Ok(logits.extract::<PyReadonlyArray2<f32>>()?.as_array().to_owned())
        });
        logits.map_err(|raised: PyErr| Error::External(raised.into()))
    }
}

/// Returns the tally as JSON. `policy` is a built-in agent's name or a callable.
#[pyfunction]
pub fn evaluate(py: Python, settings: &Settings, policy: Py<PyAny>, options: &str) -> Fallible<String> {
    let (job, play): (Job, Play) = (parse("evaluate", options)?, parse("evaluate", options)?);
    let built_in = policy.extract::<String>(py).ok().map(|name| built_in(&name, play.budget)).transpose()?;
    let Play { seed, sample, allow_repeats, batch_size, .. } = play;
    let callable =
        PolicyAgent { policy: Callable(policy, settings.env.observation), sample, allow_repeats, batch_size };
    let tally = py.detach(|| {
        with_game!(settings.game, G => match &built_in {
            Some(agent) => run::<G>(agent, settings, &job, seed),
            None => run::<G>(&callable, settings, &job, seed),
        })
    })?;
    Ok(json!(tally).to_string())
}

fn run<G: Solitaire>(agent: &impl Agent<G>, settings: &Settings, job: &Job, seed: u64) -> Result<Tally> {
    let (deals, first_index) = job.deals::<G>(settings)?;
    let config = EvalConfig { env: settings.env, seed, first_index, threads: job.threads() };
    job.recording(|is_recording, sink| {
        evaluate_watching(
            agent,
            &deals,
            &config,
            |game: &PlayedGame<G>| is_recording.then(|| game.record().to_line()),
            |_, line| sink(line),
        )
    })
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
    let found = py.detach(|| {
        with_game!(settings.game, G => {
            let (deals, _) = job.deals::<G>(settings)?;
            job.recording(|is_recording, sink| survey(&deals, budget, job.threads(), |game| is_recording.then(|| game.record().to_line()), sink))
        })
    })?;
    Ok(json!(found).to_string())
}

#[pyfunction]
pub fn summarise(tally: &str) -> Fallible<String> {
    Ok(json!(serde_json::from_str::<Tally>(tally)?.summary()).to_string())
}

#[pyfunction]
pub fn join_tallies(earlier: &str, later: &str) -> Fallible<String> {
    let mut tally: Tally = serde_json::from_str(earlier)?;
    tally.append(&serde_json::from_str(later)?);
    Ok(json!(tally).to_string())
}

#[pyfunction]
pub fn tally_difference(tally: &str, baseline: &str) -> Fallible<(f64, [f64; 2])> {
    let difference = serde_json::from_str::<Tally>(tally)?.difference_from(&serde_json::from_str(baseline)?);
    Ok((difference.win_rate, difference.ci95))
}
