//! The file from which a run goes on.

use std::path::Path;

use safetensors::Dtype;
use serde::Serialize;
use serde_json::json;

use super::Algorithm;
use super::keeper::Keeper;
use crate::error::ensure;
use crate::learn::model::Container;
use crate::learn::parts::Clock;
use crate::learn::{Model, Network, TrainConfig};
use crate::{Error, Result, Solitaire, files};

const KIND: &str = "checkpoint";

/// The learner's clock and the algorithm's state, as one JSON object.
#[derive(Serialize)]
struct Progress<State> {
    #[serde(flatten)]
    clock: Clock,
    #[serde(flatten)]
    state: State,
}

pub fn write<G: Solitaire, N: Network>(
    path: &Path,
    config: &TrainConfig,
    algorithm: &impl Algorithm<G, N>,
    keeper: &Keeper,
    log_lengths: [u64; 2],
) -> Result<()> {
    let learner = algorithm.learner();
    let (clock, [network, optimizer]) = learner.snapshot()?;
    let progress =
        serde_json::to_vec(&Progress { clock, state: algorithm.snapshot() }).map_err(Error::invalid)?;
    let mut metadata = vec![
        ("config", json!(config)),
        ("log_lengths", json!(log_lengths)),
        ("threads", json!(learner.threads())),
    ];
    let mut parts = vec![
        ("network", network),
        ("optimizer", optimizer),
        ("progress", progress),
        ("start", learner.start().to_safetensors()?),
    ];
    if let Some((model, validation)) = &keeper.best {
        metadata.push(("best", json!(validation)));
        parts.push(("best", model.to_safetensors()?));
    }
    let file = Container {
        metadata: metadata.into_iter().map(|(key, value)| (key.to_owned(), value.to_string())).collect(),
        tensors: parts
            .into_iter()
            .map(|(part, bytes)| (part.to_owned(), (Dtype::U8, vec![bytes.len()], bytes)))
            .collect(),
    };
    files::write_run_file(path, &file.into_bytes(KIND)?)
}

/// A checkpoint that has been read and verified.
pub struct Checkpoint(Container);

impl Checkpoint {
    pub fn read(path: &Path) -> Result<Self> {
        let file = Container::parse(&Container::read(path, KIND)?, KIND);
        file.and_then(|file| file.verify().map(|()| Self(file))).map_err(|error| error.at(path.display()))
    }

    /// The number of threads that the run last had.
    pub fn threads(&self) -> Option<usize> {
        // A checkpoint without the entry has a worker for each.
        let workers = || {
            serde_json::from_slice::<serde_json::Value>(self.part("progress")?).ok()?["workers"]
                .as_array()
                .map(Vec::len)
        };
        self.0.get_json("threads").ok().or_else(workers)
    }

    fn part(&self, name: &str) -> Option<&[u8]> {
        self.0.tensors.get(name).map(|(.., bytes)| bytes.as_slice())
    }

    /// Brings a new algorithm to where this one stood; returns the keeper and the lengths of the logs.
    pub fn restore<G: Solitaire, N: Network>(
        &self,
        config: &TrainConfig,
        algorithm: &mut impl Algorithm<G, N>,
    ) -> Result<(Keeper, [u64; 2])> {
        check_unchanged(&self.0.get_json("config")?, config)?;
        let [network, optimizer, progress] =
            ["network", "optimizer", "progress"].map(|name| self.part(name).unwrap_or_default());
        let model = |name| self.part(name).map(Model::from_safetensors).transpose();
        // A checkpoint that does not hold its start leaves that to the config's model, if it is still there.
        let init = || {
            let start = Model::open(config.init.as_ref()?, &config.spec().ok()?).ok()?;
            start.load_into(algorithm.learner().network().clone()).is_ok().then_some(start)
        };
        let start = model("start")?.or_else(init);
        let state = serde_json::from_slice(progress)
            .map_err(|error| Error::invalid(error).at("another algorithm wrote it"))?;
        let clock = serde_json::from_slice(progress).map_err(Error::invalid)?;
        algorithm.restore(state)?.restore(clock, [network.into(), optimizer.into()], start)?;
        let best = model("best")?
            .map(|model| self.0.get_json("best").map(|validation| (model, validation)))
            .transpose()?;
        Ok((Keeper { best }, self.0.get_json("log_lengths")?))
    }
}

pub fn check_unchanged(started: &TrainConfig, asked: &TrainConfig) -> Result<()> {
    let changes = started
        .differences(asked)?
        .into_iter()
        .map(|(key, [old, new])| format!("{key} was {old}, and is now {new}"));
    let changes: Vec<String> = changes.collect();
    ensure!(
        changes.is_empty(),
        "cannot resume with a changed config: {}. To go on with other settings, start a new run from this one's model",
        changes.join("; ")
    );
    Ok(())
}
