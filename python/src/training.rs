//! The trainer.

use std::ops::ControlFlow;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::learn::experiment::{self, TrainEvent, TrainOptions};
use solitaire_gym::learn::{ConfigBuilder, RunResult};
use solitaire_gym::{Error, Result};

use crate::Fallible;
use crate::settings::parse;
use crate::stop::{Stop, note};

/// A game or a config file, and what to lay over it, as `--set` does.
#[derive(Deserialize)]
pub struct Config {
    source: String,
    settings: Vec<(String, String)>,
}

impl Config {
    pub fn builder(&self) -> Result<ConfigBuilder> {
        let source = ConfigBuilder::game_or_file(&self.source)?;
        Ok(self.settings.iter().fold(source, |config, (key, value)| config.set(key, value)))
    }
}

#[derive(Deserialize)]
struct Request {
    config: Config,
    out: Option<PathBuf>,
    resume: bool,
    threads: Option<usize>,
    device: String,
}

/// Trains, and returns the result as JSON. `callback` takes a batch's metrics as JSON and the share of the
/// run that is done, and says whether to go on.
#[pyfunction]
pub fn train(py: Python, request: &str, callback: Option<Py<PyAny>>) -> Fallible<String> {
    let Request { config, out, resume, threads, device } = parse("train", request)?;
    let (config, options) = (config.builder()?, TrainOptions { threads, processor: device.parse()?, resume });
    let game = config.game_spec()?;
    let folder = out.unwrap_or_else(|| experiment::default_folder(game.name(), resume));

    let (stop, mut started, mut seconds, mut stopped) = (Stop::default(), None, 0.0, None);
    let watch = |event: TrainEvent| {
        match event {
            TrainEvent::Started { config, .. } => started = Some(config.clone()),
            TrainEvent::Batch { metrics, fraction_done } => {
                seconds = metrics.seconds;
                let Some(callback) = &callback else { return ControlFlow::Continue(()) };
                let arguments = (json!(metrics).to_string(), fraction_done);
                let goes_on = Python::attach(|py| callback.bind(py).call1(arguments)?.is_truthy());
                // After the last batch there is nothing left to stop.
                if !goes_on
                    .map_err(|raised| stop.raise(raised))
                    .is_ok_and(|asked| asked || fraction_done >= 1.0)
                {
                    return ControlFlow::Break(());
                }
            }
            TrainEvent::Stopped { steps, choice } => {
                stopped = Some((steps, choice.map_or(steps, |choice| choice.steps)));
            }
        }
        ControlFlow::Continue(())
    };
    let result = stop.run(py, || match experiment::train(&config, &folder, &options, watch) {
        Err(Error::Interrupted) => Ok(None),
        result => result.map(Some),
    });
    if let Some((steps, _)) = stopped.filter(|_| stop.is_ctrl_c(py)) {
        let folder = folder.display();
        note(py, format_args!("Saved a checkpoint at step {steps} in {folder}. Pass resume=True to go on."));
    }

    let answer = match (result?, stopped.zip(started)) {
        (Some(result), _) => {
            let RunResult { network, random, greedy, start, .. } = &result.evaluation;
            json!({
                "run": result.run,
                "steps": result.steps,
                "model_steps": result.model_steps,
                "seconds": result.seconds,
                "tallies": {"evaluation": network, "random": random, "greedy": greedy, "start": start},
            })
        }
        (None, Some(((steps, model_steps), config))) => {
            let game = config.spec()?;
            json!({
                "run": folder.display().to_string(),
                "steps": steps,
                "model_steps": model_steps,
                "seconds": seconds,
                "to_evaluate": {"game": game.name(), "rules": game.options(), "deals": config.report.evaluation_deals},
            })
        }
        (None, None) => return Err(Error::Interrupted.into()),
    };
    Ok(answer.to_string())
}
