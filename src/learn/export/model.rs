//! A network's weights with all that is needed to use them.

use std::collections::BTreeMap;
use std::path::Path;

use burn::module::{ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor, TensorData};
use safetensors::Dtype;
use serde_json::json;

use super::{Container, onnx};
use crate::error::ensure;
use crate::learn::network::numbers;
use crate::learn::{MoveScorer, Network, NetworkConfig, NetworkPolicy, Run};
use crate::{Encode, EnvConfig, Error, GameSpec, ObservationSpec, Result, files, with_game};

const KIND: &str = "model";

/// One parameter of a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    /// Its shape.
    pub shape: Vec<usize>,
    /// Its numbers, row after row.
    pub values: Vec<f32>,
}

/// What a model file says of its network.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelInfo {
    /// The game and rules that it was trained on.
    pub game: GameSpec,
    /// The environment that it was trained in, with its encoding.
    pub env: EnvConfig,
    /// See [`Network::architecture`].
    pub architecture: serde_json::Value,
    /// The steps of the run that made it.
    pub steps: u64,
}

impl ModelInfo {
    /// The layout of the observations that the network reads.
    pub fn spec(&self) -> ObservationSpec {
        with_game!(self.game, G => G::spec(self.env.observation))
    }

    /// The metadata of both file formats.
    pub(super) fn metadata(&self) -> BTreeMap<String, String> {
        let entries = [
            ("game", self.game.name().to_owned()),
            ("rules", json!(self.game.options()).to_string()),
            ("encoding", self.spec().name.to_owned()),
            ("encoding_version", self.spec().version.to_string()),
            ("env", json!(self.env).to_string()),
            ("architecture", self.architecture.to_string()),
            ("steps", self.steps.to_string()),
        ];
        entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// A trained network, apart from any device.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it is.
    pub info: ModelInfo,
    /// Its parameters by their paths in the module, such as `value.weight`.
    pub weights: BTreeMap<String, Weights>,
}

impl Model {
    /// Copies a network's weights; it is an error if any is not finite.
    pub fn new(network: &impl Network, game: GameSpec, env: EnvConfig, steps: u64) -> Result<Self> {
        let mut copier = Copier::default();
        network.visit(&mut copier);
        let weights = copier.weights.into_iter().collect::<Result<_>>()?;
        Self { info: ModelInfo { game, env, architecture: network.architecture(), steps }, weights }.finite()
    }

    fn finite(self) -> Result<Self> {
        for (name, weights) in &self.weights {
            ensure!(
                weights.values.iter().all(|value| value.is_finite()),
                "the weights `{name}` are not finite"
            );
        }
        Ok(self)
    }

    /// Opens a safetensors file, or the model in a run folder.
    pub fn load(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { &path.join(Run::MODEL) } else { path };
        ensure!(
            !has_extension(path, "onnx"),
            "{}: an ONNX file is for other runtimes; give the run folder or a .safetensors export",
            path.display()
        );
        Self::from_safetensors(&Container::read(path, KIND)?).map_err(|error| error.at(path.display()))
    }

    /// Writes ONNX or safetensors, as the extension says.
    pub fn save(&self, path: &Path) -> Result<()> {
        let is_onnx = has_extension(path, "onnx");
        ensure!(
            is_onnx || has_extension(path, "safetensors"),
            "{}: the name must end in .onnx or .safetensors",
            path.display()
        );
        files::write_atomically(path, &if is_onnx { self.to_onnx()? } else { self.to_safetensors()? })
    }

    /// Reads the bytes of a safetensors file.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        let file = Container::parse(bytes, KIND)?;
        let info = ModelInfo {
            game: file.get("game")?.parse::<GameSpec>()?.with_options(&file.get_json("rules")?)?,
            env: file.get_json("env")?,
            architecture: file.get_json("architecture")?,
            steps: file.get_json("steps")?,
        };
        let (encoding, version, ours) = (file.get("encoding")?, file.get("encoding_version")?, info.spec());
        ensure!(
            encoding == ours.name && version == ours.version.to_string(),
            "the model reads the encoding {encoding}, version {version}, but this release has {}, version {}",
            ours.name,
            ours.version
        );
        file.verify()?;
        let weights = file.tensors.into_iter().map(|(name, (dtype, shape, bytes))| {
            ensure!(dtype == Dtype::F32, "the weights `{name}` are {dtype}, not F32");
            Ok((
                name,
                Weights {
                    shape,
                    values: bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
                },
            ))
        });
        Self { info, weights: weights.collect::<Result<_>>()? }.finite()
    }

    /// The bytes of a safetensors file.
    pub fn to_safetensors(&self) -> Result<Vec<u8>> {
        let tensors = self.weights.iter().map(|(name, Weights { shape, values })| {
            (
                name.clone(),
                (Dtype::F32, shape.clone(), values.iter().flat_map(|value| value.to_le_bytes()).collect()),
            )
        });
        Container { metadata: self.info.metadata(), tensors: tensors.collect() }.into_bytes(KIND)
    }

    /// The bytes of an ONNX file; only for the built-in network.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        with_game!(self.info.game, G => self.move_scorer::<G>(&Device::flex()))?;
        Ok(onnx::encode(self))
    }

    /// The sizes of the built-in network; an error for any other.
    pub fn network_config(&self) -> Result<NetworkConfig> {
        let mut sizes = self.info.architecture.clone();
        let name = sizes.as_object_mut().and_then(|sizes| sizes.remove("name")).unwrap_or_default();
        ensure!(
            name == MoveScorer::NAME,
            "its network, {name}, is not built in; open it with Model::load_into in the program that defines it"
        );
        let config: NetworkConfig =
            serde_json::from_value(sizes).map_err(|error| Error::invalid(error).at("architecture"))?;
        config.check().map(|()| config)
    }

    /// The built-in network with these weights, to play the game `G`.
    pub fn move_scorer<G: Encode>(&self, device: &Device) -> Result<MoveScorer> {
        let (ours, theirs) = (self.info.spec(), G::spec(self.info.env.observation));
        ensure!(
            ours == theirs,
            "the model reads the encoding {}, but this game's is {}",
            ours.name,
            theirs.name
        );
        self.load_into(MoveScorer::lazy(&ours, self.network_config()?, device))
    }

    /// [`Model::move_scorer`], ready to play.
    pub fn policy<G: Encode>(&self, device: &Device) -> Result<NetworkPolicy<MoveScorer>> {
        Ok(NetworkPolicy::new::<G>(&self.move_scorer::<G>(device)?, self.info.env.observation))
    }

    /// Gives these weights to a network with the same parameters.
    pub fn load_into<N: Network>(&self, network: N) -> Result<N> {
        let mut loader = Loader { path: Vec::new(), unused: self.weights.iter().collect(), fault: None };
        let network = network.map(&mut loader);
        let extra = loader
            .unused
            .keys()
            .next()
            .map(|name| format!("the network has no place for the weights `{name}`"));
        loader.fault.or(extra).map_or(Ok(network), |fault| Err(Error::Invalid(fault)))
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

#[derive(Default)]
struct Copier {
    path: Vec<String>,
    weights: Vec<Result<(String, Weights)>>,
}

impl ModuleVisitor for Copier {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let shape = param.val().dims().to_vec();
        self.weights
            .push(numbers(param.val()).map(|values| (self.path.join("."), Weights { shape, values })));
    }
}

struct Loader<'a> {
    path: Vec<String>,
    unused: BTreeMap<&'a String, &'a Weights>,
    fault: Option<String>,
}

impl ModuleMapper for Loader<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (name, shape) = (self.path.join("."), param.lazy_shape().dims::<D>());
        match self.unused.remove(&name) {
            Some(weights) if weights.shape == shape => {
                let tensor =
                    Tensor::from_data(TensorData::new(weights.values.clone(), shape), &param.lazy_device());
                let id = param.id;
                param.transform_for_load(tensor, id)
            }
            _ => {
                self.fault = Some(format!("the model has no weights `{name}` of shape {shape:?}"));
                param
            }
        }
    }
}
