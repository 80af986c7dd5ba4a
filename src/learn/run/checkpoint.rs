//! The file from which a run goes on.

use std::path::Path;

use safetensors::Dtype;
use serde::Serialize;
use serde_json::json;

use super::Algorithm;
use super::keeper::Keeper;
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
        ("extended_from", json!(keeper.extended_from)),
        ("log_lengths", json!(log_lengths)),
        ("threads", json!(learner.threads())),
    ];
    let mut parts = vec![
        ("network", network),
        ("optimizer", optimizer),
        ("progress", progress),
        ("start", learner.start().to_safetensors()?),
    ];
    for (name, kept) in [("best", &keeper.best), ("incumbent", &keeper.incumbent)] {
        if let Some((model, validation)) = kept {
            metadata.push((name, json!(validation)));
            parts.push((name, model.to_safetensors()?));
        }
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

    /// The config that the run had.
    pub fn config(&self) -> Result<TrainConfig> {
        self.0.get_json("config")
    }

    /// How far it had come.
    pub fn clock(&self) -> Result<Clock> {
        serde_json::from_slice(self.part("progress").unwrap_or_default()).map_err(Error::invalid)
    }

    /// Brings a new algorithm to where this one stood; returns the keeper and the length of the logged lines.
    pub fn restore<G: Solitaire, N: Network>(
        &self,
        config: &TrainConfig,
        algorithm: &mut impl Algorithm<G, N>,
    ) -> Result<(Keeper, u64)> {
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
        algorithm.restore(state)?.restore(self.clock()?, [network.into(), optimizer.into()], start)?;
        let kept =
            |name| model(name)?.map(|model| Ok::<_, Error>((model, self.0.get_json(name)?))).transpose();
        let extended_from = match self.0.metadata.contains_key("extended_from") {
            true => self.0.get_json("extended_from")?,
            false => Vec::new(),
        };
        let [lines, _events]: [u64; 2] = self.0.get_json("log_lengths")?;
        Ok((Keeper { best: kept("best")?, incumbent: kept("incumbent")?, extended_from }, lines))
    }
}
