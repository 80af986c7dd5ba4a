//! What a model says of itself, in the metadata of either file format.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Container, lineage};
use crate::env::TrainedOn;
use crate::{Encode, EnvConfig, Error, GameSpec, ObservationSpec, Result, with_game};

/// What a model file says of its network.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    /// The game and rules that it was trained on.
    pub game: GameSpec,
    /// The environment that it was trained in, with its encoding.
    pub env: EnvConfig,
    /// See [`Network::architecture`].
    pub architecture: serde_json::Value,
    /// The steps of training behind it: its own run's, and those of every model that it went on from.
    pub steps: u64,
    /// The deals that it met in those runs, and those that its teachers had met.
    pub trained_on: TrainedOn,
}

impl ModelInfo {
    /// The layout of the observations that the network reads.
    pub fn spec(&self) -> Result<ObservationSpec> {
        with_game!(self.game, G => Ok(G::encoder(self.env.observation)?.spec))
    }

    /// Whether it has learnt anything. One that was trained elsewhere may not know its steps.
    pub(in crate::learn) fn is_trained(&self) -> bool {
        self.steps > 0 || self.trained_on != TrainedOn::default()
    }

    /// The metadata of both file formats.
    pub(super) fn metadata(&self) -> Result<BTreeMap<String, String>> {
        let entries = [
            ("game", self.game.name().to_owned()),
            ("rules", json!(self.game.options()).to_string()),
            ("encoding", self.spec()?.name.to_owned()),
            ("encoding_version", self.env.observation.version.to_string()),
            ("env", json!(self.env).to_string()),
            ("architecture", self.architecture.to_string()),
            ("steps", self.steps.to_string()),
            (lineage::KEY, json!(self.trained_on).to_string()),
        ];
        Ok(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// The description in an ONNX file's metadata, if the file is one of our exports.
    pub(in crate::learn) fn of_export(metadata: BTreeMap<String, String>) -> Result<Option<Self>> {
        let is_ours =
            ["encoding_version", "env", "architecture"].iter().all(|&key| metadata.contains_key(key));
        is_ours.then(|| Self::read(&Container { metadata, ..Container::default() })).transpose()
    }

    pub(super) fn read(file: &Container) -> Result<Self> {
        let game = file.get("game")?.parse::<GameSpec>()?.with_options(&file.get_json("rules")?)?;
        let (encoding, version) = (file.get("encoding")?, file.get("encoding_version")?);
        let unknown = || {
            Error::Invalid(format!(
                "the model reads the encoding {encoding}, version {version}, which this program neither has nor registers"
            ))
        };
        let (_, name) = encoding.split_once('/').ok_or_else(unknown)?;
        let observation = format!("{name}@{version}").parse().map_err(|_| unknown())?;
        let info = Self {
            env: EnvConfig { observation, ..file.get_json("env")? },
            architecture: file.get_json("architecture")?,
            steps: file.get_json("steps")?,
            trained_on: match file.metadata.contains_key(lineage::KEY) {
                true => file.get_json(lineage::KEY)?,
                false => lineage::training_deals(&game)?,
            },
            game,
        };
        if info.spec().is_ok_and(|spec| spec.name == encoding) { Ok(info) } else { Err(unknown()) }
    }
}
