//! Playing by an ONNX file, whoever wrote it. [RTen](rten) runs the graph.

mod adapt;
mod file;
mod signature;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2, ArrayView2, Axis};
use prost::Message;
use rten::{ModelOptions, NodeId, RunOptions, Value};
use xxhash_rust::xxh3::xxh3_64;

use self::signature::{Input, Signature};
use self::threads::Threads;
use super::ModelInfo;
use super::network::onnx::DataType;
use super::network::{MASKED_LOGIT, check_inputs};
use crate::agents::Policy;
use crate::env::TrainedOn;
use crate::error::ensure;
use crate::interrupt::{self, Interrupt};
use crate::{Encoding, Env, EnvConfig, Error, GameSpec, ObservationSpec, Result, Solitaire};

/// A model with a dynamic batch gets at most this many rows, so that its tensors stay near a core's cache.
const MOST_ROWS: usize = 32;
/// It gets a multiple of this many, so that its arithmetic is the same however many were asked for.
const ROW_STEP: usize = 4;

/// What is known of an ONNX file.
#[derive(Clone, Debug, PartialEq)]
pub struct OnnxInfo {
    /// Its description, if it is one of our exports.
    pub model: Option<ModelInfo>,
    /// A hash of its graph and weights.
    pub digest: u64,
    /// The file itself, and any that hold its weights.
    pub files: Vec<PathBuf>,
}

/// An ONNX model as a [`Policy`], on the CPU.
///
/// The first input is the observation, and a second one is the mask. The first output is a score for each
/// action, and a second one is the value. `docs/onnx.md` has the details.
///
/// ```
/// use solitaire_gym::Tournament;
/// use solitaire_gym::agents::PolicyAgent;
/// use solitaire_gym::learn::{Model, OnnxPolicy};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.onnx");
/// let game = "tournament".parse()?;
/// Model::pretrained(&game)?.save(&path)?;
/// let agent = PolicyAgent::new(OnnxPolicy::open::<Tournament>(&path, &game)?);
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
pub struct OnnxPolicy {
    path: PathBuf,
    model: rten::Model,
    signature: Signature,
    info: OnnxInfo,
    threads: Threads,
}

/// Logits, and perhaps values.
type Answer = (Array2<f32>, Option<Array1<f32>>);

impl OnnxPolicy {
    /// Opens a file, and tries it on one position of `game`.
    ///
    /// # Errors
    /// If the file is missing, damaged or too large, has an operator that the runtime lacks, or has
    /// inputs or outputs that do not fit the game.
    pub fn open<G: Solitaire>(path: &Path, game: &GameSpec) -> Result<Self> {
        let ((mut file, files), located) = (file::read(path)?, |error: Error| error.at(path.display()));
        let metadata = file.metadata_props.drain(..).map(|entry| (entry.key, entry.value)).collect();
        let signature = Signature::of::<G>(&file.graph, &metadata).map_err(located)?;
        let description = ModelInfo::of_export(metadata).map_err(located)?;
        adapt::adapt(&mut file.graph);
        let bytes = { file }.encode_to_vec();
        let info =
            OnnxInfo { model: description, digest: xxh3_64(&bytes), files: files.into_iter().collect() };
        // The optimiser would start a thread for each core, and wait for those in vain in a forked child.
        let load = || ModelOptions::with_all_ops().enable_optimization(false).load(bytes);
        let model = guarded(load).map_err(|error| located(error.at("the ONNX runtime cannot load it")))?;
        let policy = Self { path: path.into(), model, signature, info, threads: Threads::default() };

        let config = EnvConfig { observation: policy.encoding(), ..EnvConfig::default() };
        let env = Env::<G>::new(game.rules::<G>()?, config)?;
        policy.assess(
            env.observation().insert_axis(Axis(0)).view(),
            env.action_mask().insert_axis(Axis(0)).view(),
        )?;
        Ok(policy)
    }

    /// What is known of the file.
    pub fn info(&self) -> &OnnxInfo {
        &self.info
    }

    /// The layout of the observations that it reads.
    pub fn spec(&self) -> ObservationSpec {
        self.signature.spec
    }

    /// The first `outputs` outputs, as far as the model has them. Masked actions get [`MASKED_LOGIT`].
    fn predict(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>, outputs: usize) -> Result<Answer> {
        check_inputs(&self.spec(), observations, masks)?;
        let outputs = &self.model.output_ids()[..outputs.min(self.model.output_ids().len())];
        let (count, at_once) = (masks.nrows(), self.signature.fixed_batch.unwrap_or(MOST_ROWS));
        let interrupt = Interrupt::current();
        let parts = self.threads.run(|options| {
            let run = |first: usize| {
                interrupt.watch(interrupt::check)?;
                // Copies of the last row fill the last part.
                let size = self
                    .signature
                    .fixed_batch
                    .unwrap_or(at_once.min(count - first).next_multiple_of(ROW_STEP));
                let rows: Vec<usize> = (first..first + size).map(|row| row.min(count - 1)).collect();
                let answer = self.run(
                    &observations.select(Axis(0), &rows),
                    &masks.select(Axis(0), &rows),
                    outputs,
                    options,
                );
                answer.map_err(|error| error.at(self.path.display()))
            };
            (0..count).step_by(at_once).map(run).collect::<Result<Vec<_>>>()
        })?;

        let mut logits = Array2::from_elem(masks.dim(), MASKED_LOGIT);
        for ((logit, &mask), &score) in
            logits.iter_mut().zip(&masks).zip(parts.iter().flat_map(|part| &part[0]))
        {
            if mask != 0 {
                ensure!(!score.is_nan(), "{}: the model gave NaN for a legal action", self.path.display());
                *logit = score.clamp(f32::MIN, f32::MAX);
            }
        }
        let values = (outputs.len() > 1)
            .then(|| parts.iter().flat_map(|part| &part[1]).copied().take(count).collect::<Array1<f32>>());
        if let Some(value) = values.iter().flatten().find(|value| !value.is_finite()) {
            return Err(Error::Invalid(format!("{}: the model gave the value {value}", self.path.display())));
        }
        Ok((logits, values))
    }

    /// One run of the graph. It gives each output's numbers, row after row.
    fn run(
        &self,
        observations: &Array2<u8>,
        masks: &Array2<i8>,
        outputs: &[NodeId],
        options: &RunOptions,
    ) -> Result<Vec<Vec<f32>>> {
        let (rows, actions) = masks.dim();
        let Signature { observation, mask, .. } = &self.signature;
        let mut inputs = vec![(observation, tensor(observation, observations, |byte| byte)?)];
        if let Some(mask) = mask {
            inputs.push((mask, tensor(mask, masks, |is_legal| u8::from(is_legal != 0))?));
        }
        let feed = |(input, value): (&Input, Value)| {
            Ok((self.model.node_id(&input.name).map_err(Error::invalid)?, value.into()))
        };
        let inputs = inputs.into_iter().map(feed).collect::<Result<Vec<_>>>()?;
        let results = guarded(|| self.model.run(inputs, outputs, Some(options.clone())))
            .map_err(|error| error.at(format_args!("the ONNX runtime cannot run it on a batch of {rows}")))?;

        let expected = [
            ("a score for each action", vec![vec![rows, actions]]),
            ("the value", vec![vec![rows], vec![rows, 1]]),
        ];
        let check = |(index, result): (usize, Value)| {
            let (id, (role, shapes)) = (outputs[index], &expected[index]);
            let (shape, numbers) = floats(result);
            ensure!(
                shapes.contains(&shape),
                "the output `{}` must be {role}: for a batch of {rows} that has the shape {:?}, not {shape:?}",
                self.model.node_info(id).and_then(|info| info.name()).unwrap_or_default(),
                shapes[0]
            );
            Ok(numbers)
        };
        results.into_iter().enumerate().map(check).collect()
    }
}

impl Policy for OnnxPolicy {
    fn encoding(&self) -> Encoding {
        self.spec().encoding()
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(self.predict(observations, masks, 1)?.0)
    }

    fn assess(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Answer> {
        self.predict(observations, masks, 2)
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        self.info.model.as_ref().map(|info| &info.trained_on)
    }
}

/// A matrix in the type in which RTen takes this input. It widens or narrows all others to these four.
fn tensor<T: Copy>(input: &Input, matrix: &Array2<T>, byte: impl Fn(T) -> u8) -> Result<Value> {
    use DataType::{Bfloat16, Double, Float, Float16, Int8, Uint8};
    let (shape, matrix) = (matrix.shape(), matrix.as_standard_layout());
    let bytes = matrix.as_slice().expect("the layout is standard").iter().map(|&number| byte(number));
    match input.element {
        Uint8 => Value::from_shape(shape, bytes.collect::<Vec<_>>()).map_err(Error::invalid),
        Int8 => {
            Value::from_shape(shape, bytes.map(u8::cast_signed).collect::<Vec<_>>()).map_err(Error::invalid)
        }
        Float | Float16 | Bfloat16 | Double => {
            Value::from_shape(shape, bytes.map(f32::from).collect::<Vec<_>>()).map_err(Error::invalid)
        }
        _ => Value::from_shape(shape, bytes.map(i32::from).collect::<Vec<_>>()).map_err(Error::invalid),
    }
}

/// A result's shape and numbers. One that is no tensor has neither.
fn floats(result: Value) -> (Vec<usize>, Vec<f32>) {
    use rten_tensor::prelude::{AsView, Layout};
    match result {
        Value::FloatTensor(tensor) => (tensor.shape().into(), tensor.into_data()),
        Value::Int32Tensor(tensor) => {
            (tensor.shape().into(), tensor.iter().map(|&number| number as f32).collect())
        }
        Value::Int8Tensor(tensor) => {
            (tensor.shape().into(), tensor.iter().map(|&number| number.into()).collect())
        }
        Value::UInt8Tensor(tensor) => {
            (tensor.shape().into(), tensor.iter().map(|&number| number.into()).collect())
        }
        _ => Default::default(),
    }
}

/// Calls RTen, which panics on some graphs that make no sense.
fn guarded<T, E: std::fmt::Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let result =
        catch_unwind(AssertUnwindSafe(call)).map_err(|_| Error::invalid("the graph is not valid"))?;
    result.map_err(Error::invalid)
}
