//! What the PyTorch networks take from the library: model files, and the card graph's reading of a batch.
//! A model crosses as the bytes of its file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use solitaire_gym::env::TrainedOn;
use solitaire_gym::learn::network::{CardGraphInputs, try_seeded};
use solitaire_gym::learn::{Batch, Model, ModelInfo, Network, NetworkConfig, Processor, Weights};
use solitaire_gym::{Encode, with_game};

use crate::settings::{Settings, parse};
use crate::{Fallible, deals};

/// By name: a parameter's shape and its numbers.
type Parameters<T> = BTreeMap<String, (Vec<usize>, T)>;
type Floats<'py> = Bound<'py, PyArray1<f32>>;

/// An untrained network, with the first weights that `train` gives it on this seed.
#[pyfunction]
pub fn new_model(settings: &Settings, architecture: &str, seed: u64) -> Fallible<Vec<u8>> {
    let (config, Settings { game, env }) = (parse::<NetworkConfig>("network", architecture)?, settings);
    let spec = with_game!(game, G => G::spec(env.observation));
    let network = try_seeded(seed, &Processor::Cpu.device()?, |device| config.build(&spec, device))?;
    let (architecture, trained_on) = (network.architecture(), TrainedOn::default());
    let info = ModelInfo { game: game.clone(), env: *env, architecture, steps: 0, trained_on };
    Ok(Model::new(&network, info)?.to_safetensors()?)
}

/// The model of this name, to be trained further on the game of `settings`.
#[pyfunction]
pub fn open_model(settings: &Settings, name: PathBuf) -> Fallible<Vec<u8>> {
    let mut model = Model::open(&name, &settings.game)?;
    let usable = with_game!(settings.game, G => model.policy::<G>(&Processor::Cpu.device()?).map(drop));
    usable.map_err(|error| error.at(name.display()))?;
    model.info.game = settings.game.clone();
    Ok(model.to_safetensors()?)
}

/// A model's settings, its architecture as JSON, and its parameters.
#[pyfunction]
pub fn read_model<'py>(
    py: Python<'py>,
    file: &[u8],
) -> Fallible<(Settings, String, Parameters<Floats<'py>>)> {
    let Model { info, weights } = Model::from_safetensors(file)?;
    let parameters =
        weights.into_iter().map(|(name, weights)| (name, (weights.shape, weights.values.into_pyarray(py))));
    Ok((Settings { game: info.game, env: info.env }, info.architecture.to_string(), parameters.collect()))
}

/// Writes the model with new parameters, which it got in `steps` more steps on the deals of `pool`.
#[pyfunction]
pub fn save_model(
    file: &[u8],
    parameters: Parameters<PyReadonlyArray1<f32>>,
    steps: u64,
    pool: Option<&str>,
    path: PathBuf,
) -> Fallible<()> {
    let Model { mut info, .. } = Model::from_safetensors(file)?;
    let deals = with_game!(info.game, G => TrainedOn::of(&deals::pool::<G>(&info.game, pool)?));
    (info.steps, info.trained_on) = (info.steps.saturating_add(steps), info.trained_on.union(&deals));
    let weights = (parameters.into_iter())
        .map(|(name, (shape, values))| (name, Weights { shape, values: values.as_array().to_vec() }));
    let edited = Model { info: info.clone(), weights: weights.collect() };
    // By way of a network, which refuses weights of other names or shapes.
    let checked = edited.network(&Processor::Cpu.device()?).and_then(|network| Model::new(&network, info));
    Ok(checked.map_err(|error| error.at(path.display()))?.save(&path)?)
}

/// The fields of [`CardGraphInputs`], with a list of rows as its rows and its bounds.
#[pyfunction]
pub fn card_graph_inputs<'py>(
    py: Python<'py>,
    settings: &Settings,
    observations: PyReadonlyArray2<u8>,
    masks: PyReadonlyArray2<i8>,
) -> Fallible<[Bound<'py, PyArray1<i64>>; 8]> {
    fn widened<T: Copy + Into<i64>>(numbers: &[T]) -> Vec<i64> {
        numbers.iter().map(|&number| number.into()).collect()
    }
    let spec = with_game!(settings.game, G => G::spec(settings.env.observation));
    let inputs = CardGraphInputs::of(&Batch::from_arrays(spec, observations.as_array(), masks.as_array())?)?;
    let arrays = [
        inputs.cards.iter().map(|card| card.code().into()).collect(),
        widened(&inputs.is_bottom),
        widened(&inputs.node_bounds),
        widened(inputs.card_rows.rows()),
        widened(inputs.position_rows.rows()),
        widened(inputs.move_cards.rows()),
        widened(inputs.move_cards.bounds()),
        widened(&inputs.move_kinds),
    ];
    Ok(arrays.map(|numbers| numbers.into_pyarray(py)))
}
