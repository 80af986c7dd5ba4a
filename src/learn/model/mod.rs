//! A network's weights with all that is needed to use them.

mod container;
mod info;
mod lineage;
mod pretrained;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::store::{ModuleSnapshot, bridge};
use burn::tensor::{Device, TensorData};
pub(super) use container::{Container, MAX_FILE_MB};
pub use info::ModelInfo;
use safetensors::Dtype;

use super::network::{AnyNetwork, Network, NetworkConfig, NetworkPolicy, onnx};
use crate::error::ensure;
use crate::files::run_folder;
use crate::{Encode, Error, ObservationSpec, Result, files};

const KIND: &str = "model";

/// One parameter of a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    /// Its shape.
    pub shape: Vec<usize>,
    /// Its numbers, row after row.
    pub values: Vec<f32>,
}

/// A trained network, apart from any device.
///
/// ```
/// use solitaire_gym::agents::PolicyAgent;
/// use solitaire_gym::learn::{Model, Processor};
/// use solitaire_gym::Tournament;
///
/// let model = Model::pretrained(&"tournament".parse()?)?; // or Model::load(path)
/// let agent = PolicyAgent::new(model.policy::<Tournament>(&Processor::Cpu.device()?)?);
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it is.
    pub info: ModelInfo,
    /// Its parameters by their paths in the module, such as `value.weight`.
    pub weights: BTreeMap<String, Weights>,
}

impl Model {
    /// Copies a network's weights; it is an error if any is not finite.
    pub fn new(network: &impl Network, info: ModelInfo) -> Result<Self> {
        let floats = network.collect(None, None, false).into_iter().filter(|tensor| tensor.dtype.is_float());
        let weights = floats.map(|tensor| {
            let data = bridge::to_data(&tensor).map_err(Error::invalid)?;
            Ok((tensor.name, Weights { shape: tensor.shape.to_vec(), values: data.iter().collect() }))
        });
        Self { info, weights: weights.collect::<Result<_>>()? }.finite()
    }

    fn finite(self) -> Result<Self> {
        for (name, weights) in &self.weights {
            ensure!(
                weights.values.iter().all(|value| value.is_finite()),
                NotFinite,
                "the weights `{name}` are not finite"
            );
        }
        Ok(self)
    }

    /// Opens a safetensors file, or the model in a run folder.
    ///
    /// # Errors
    /// If the file is missing, damaged, of an unknown version, or reads an unknown encoding.
    pub fn load(path: &Path) -> Result<Self> {
        Self::load_with_ancestors(path, lineage::MAX_ANCESTORS)
    }

    fn load_with_ancestors(path: &Path, ancestors: usize) -> Result<Self> {
        let path = &file_of(path);
        ensure!(
            !is_onnx(path),
            "{}: an ONNX file can play and be imitated, but its weights do not load; give the run folder or a .safetensors export",
            path.display()
        );
        let located = |error: Error| error.at(path.display());
        let file = Container::parse(&Container::read(path, KIND)?, KIND).map_err(located)?;
        let has_lineage = file.metadata.contains_key(lineage::KEY);
        let mut model = Self::from_container(file).map_err(located)?;
        if !has_lineage {
            lineage::recover(&mut model.info, path, ancestors);
        }
        Ok(model)
    }

    /// Writes ONNX or safetensors, as the extension says.
    pub fn save(&self, path: &Path) -> Result<()> {
        let is_onnx = is_onnx(path);
        ensure!(
            is_onnx || has_extension(path, "safetensors"),
            "{}: the name must end in .onnx or .safetensors",
            path.display()
        );
        files::write_atomically(path, &if is_onnx { self.to_onnx()? } else { self.to_safetensors()? })
    }

    /// Reads the bytes of a safetensors file.
    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        Self::from_container(Container::parse(bytes, KIND)?)
    }

    fn from_container(file: Container) -> Result<Self> {
        let info = ModelInfo::read(&file)?;
        // Others may add entries of their own, which the checksum does not cover.
        let ours = info.metadata()?;
        file.verify_entries(|key| ours.contains_key(key))?;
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
        Container { metadata: self.info.metadata()?, tensors: tensors.collect() }.into_bytes(KIND)
    }

    /// The bytes of an ONNX file; an error unless the network implements [`Network::onnx`].
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        onnx::encode(&self.network(&Device::flex())?, self.info.spec()?, self.info.metadata()?)
    }

    /// The built-in or registered network with these weights.
    pub fn network(&self, device: &Device) -> Result<AnyNetwork> {
        self.load_into(NetworkConfig::of(&self.info.architecture)?.build(&self.info.spec()?, device)?)
    }

    /// Refuses a layout other than the one that the network reads.
    pub fn check_reads(&self, spec: &ObservationSpec) -> Result<()> {
        let ours = self.info.spec()?;
        let name = |spec: &ObservationSpec| format!("{}, version {}", spec.name, spec.version);
        ensure!(ours == *spec, "the model reads the encoding {}, not {}", name(&ours), name(spec));
        Ok(())
    }

    /// [`Model::network`], ready to play the game `G`.
    pub fn policy<G: Encode>(&self, device: &Device) -> Result<NetworkPolicy<AnyNetwork>> {
        let spec = G::encoder(self.info.env.observation)?.spec;
        self.check_reads(&spec)?;
        Ok(NetworkPolicy::new(&self.network(device)?, spec, self.info.trained_on.clone()))
    }

    /// Gives these weights to a network with the same parameters.
    pub fn load_into<N: Network>(&self, mut network: N) -> Result<N> {
        let tensors = self.weights.iter().map(|(name, Weights { shape, values })| {
            bridge::from_data(TensorData::new(values.clone(), shape.clone()), name.clone(), None)
        });
        let applied = network.apply(tensors.collect(), None, None, false);
        if let Some(error) = applied.errors.first() {
            return Err(Error::invalid(error).at("the model does not fit the network"));
        }
        if let Some(name) = applied.unused.first() {
            return Err(Error::Invalid(format!("the network has no place for the weights `{name}`")));
        }
        // A model holds only the float parameters.
        let is_float = |name: &str| {
            network
                .collect(None, None, false)
                .iter()
                .any(|tensor| tensor.name == name && tensor.dtype.is_float())
        };
        match applied.missing.iter().find(|(name, _)| is_float(name)) {
            Some((name, _)) => Err(Error::Invalid(format!("the model has no weights `{name}`"))),
            None => Ok(network),
        }
    }
}

/// The model file that a file or a run folder stands for.
pub(super) fn file_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(run_folder::MODEL) } else { path.to_owned() }
}

pub(super) fn is_onnx(path: &Path) -> bool {
    has_extension(path, "onnx")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
