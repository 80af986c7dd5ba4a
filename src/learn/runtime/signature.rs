//! A model's inputs, checked against the contract of a policy.

use std::collections::BTreeMap;

use crate::error::ensure;
use crate::learn::network::onnx::DataType;
use crate::learn::network::onnx::format::{Graph, ValueInfo};
use crate::{Encode, Error, ObservationSpec, Result, encoding};

/// The most rows in a fixed batch. A shorter batch is filled up to that size.
const MAX_FIXED_BATCH: usize = 65_536;

pub struct Input {
    pub name: String,
    pub element: DataType,
    /// The rows, and the numbers in each; `None` where the model takes any.
    shape: [Option<usize>; 2],
}

pub struct Signature {
    pub observation: Input,
    pub mask: Option<Input>,
    /// The layout of the observations.
    pub spec: ObservationSpec,
    /// The only number of rows that the model takes, if there is just one.
    pub fixed_batch: Option<usize>,
}

impl Input {
    fn of(value: &ValueInfo, role: &str, columns: &str) -> Result<Self> {
        let name = value.name.clone();
        let element = value.element().ok_or_else(|| {
            Error::Invalid(format!("the input `{name}`, which is the {role}, is no tensor of numbers"))
        })?;
        let shape =
            value.shape().unwrap_or(vec![None; 2]).try_into().map_err(|shape: Vec<Option<usize>>| {
                let axes: Vec<_> =
                    shape.iter().map(|axis| axis.map_or("any".into(), |axis| axis.to_string())).collect();
                Error::Invalid(format!(
                    "the input `{name}`, which is the {role}, has the shape [{}], not [batch, {columns}]",
                    axes.join(", ")
                ))
            })?;
        Ok(Self { name, element, shape })
    }
}

impl Signature {
    pub fn of<G: Encode>(graph: &Graph, metadata: &BTreeMap<String, String>) -> Result<Self> {
        // Older files list their weights among the inputs.
        let is_input = |input: &&ValueInfo| graph.initializer.iter().all(|tensor| tensor.name != input.name);
        let inputs: Vec<_> = graph.input.iter().filter(is_input).collect();
        ensure!(
            (1..=2).contains(&inputs.len()),
            "a policy takes the observation and perhaps the mask, but this model has {} inputs: {:?}",
            inputs.len(),
            inputs.iter().map(|input| &input.name).collect::<Vec<_>>()
        );
        let observation = Input::of(inputs[0], "observation", "size")?;
        let mask = inputs.get(1).map(|mask| Input::of(mask, "mask", "actions")).transpose()?;
        let spec = match (metadata.get("encoding"), metadata.get("encoding_version")) {
            (Some(name), Some(version)) => spec_by_name::<G>(name, version)?,
            _ => spec_by_size::<G>(&observation)?,
        };

        let mut fixed_batch = None;
        for (input, length) in [(Some(&observation), spec.size()), (mask.as_ref(), spec.actions)] {
            let Some(Input { name, shape: [rows, columns], .. }) = input else { continue };
            let columns = columns.unwrap_or(length);
            ensure!(
                columns == length,
                "the input `{name}` has rows of {columns}, but {} needs rows of {length}",
                spec.name
            );
            ensure!(
                rows.zip(fixed_batch).is_none_or(|(mask, observation)| mask == observation),
                "the observation and the mask have fixed batches of different sizes"
            );
            fixed_batch = fixed_batch.or(*rows);
        }
        if let Some(rows) = fixed_batch {
            ensure!(
                rows <= MAX_FIXED_BATCH,
                "its fixed batch of {rows} is above the limit of {MAX_FIXED_BATCH}"
            );
        }
        Ok(Self { observation, mask, spec, fixed_batch })
    }
}

fn spec_by_name<G: Encode>(name: &str, version: &str) -> Result<ObservationSpec> {
    let specs = encoding::specs::<G>();
    let is_meant = |spec: &&ObservationSpec| spec.name == name && spec.version.to_string() == version;
    specs.iter().find(is_meant).copied().ok_or_else(|| {
        let choices: Vec<_> =
            specs.iter().map(|spec| format!("{}, version {}", spec.name, spec.version)).collect();
        Error::Invalid(format!(
            "the model reads the encoding {name}, version {version}, not {}",
            choices.join(" or ")
        ))
    })
}

fn spec_by_size<G: Encode>(observation: &Input) -> Result<ObservationSpec> {
    let Input { name, shape: [_, size], .. } = observation;
    let specs = encoding::specs::<G>().into_iter();
    let choices: Vec<_> = specs.clone().map(|spec| format!("{} for {}", spec.size(), spec.name)).collect();
    let (choices, fitting) =
        (choices.join(", "), specs.filter(|spec| size.is_none_or(|size| size == spec.size())));
    match fitting.collect::<Vec<_>>()[..] {
        [spec] => Ok(spec),
        [] => Err(Error::Invalid(format!(
            "the input `{name}`, which is the observation, has rows of {}, and no encoding of this game has that size ({choices})",
            size.unwrap_or_default()
        ))),
        _ => Err(Error::Invalid(format!(
            "the shape of the input `{name}` does not tell its encoding ({choices}): fix the length of its rows, or add the metadata `encoding` and `encoding_version`"
        ))),
    }
}
