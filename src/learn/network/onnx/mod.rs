//! Describing a network as an ONNX graph, operator by operator; see [`Network::onnx`].
//!
//! Burn's own exporter cannot keep the batch dynamic through the operations that these networks use.

mod format;

pub use format::{Attribute, DataType};

use std::cell::{Cell, RefCell};
use std::ops::Range;

use burn::nn::Linear;
use burn::tensor::Tensor;

use super::{MASKED_LOGIT, Network, TableLayout, numbers};
use crate::{Error, ObservationSpec, Result};

/// A tensor in a [`Graph`]: an input, a constant or an operator's result.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

/// The names of the first two values.
const INPUTS: [&str; 2] = ["observation", "action_mask"];

impl Value {
    fn name(self) -> String {
        INPUTS.get(self.0).map_or_else(|| format!("value_{}", self.0), |&input| input.to_owned())
    }
}

/// What a network's graph computes.
pub struct Output {
    /// A logit for each position and action, in any shape. The export masks them.
    pub logits: Value,
    /// A value for each position, in any shape.
    pub values: Value,
}

/// An ONNX graph of opset 17 that is being written. Its inputs have a dynamic batch.
pub struct Graph {
    proto: RefCell<format::Graph>,
    spec: ObservationSpec,
    values: Cell<usize>,
}

/// The bytes of a network's ONNX file.
pub(in crate::learn) fn encode(
    network: &impl Network,
    spec: ObservationSpec,
    metadata: impl IntoIterator<Item = (String, String)>,
) -> Result<Vec<u8>> {
    let graph = Graph { proto: RefCell::default(), spec, values: INPUTS.len().into() };
    graph.proto.borrow_mut().add_input(INPUTS[0], DataType::Uint8, &[spec.size()]);
    graph.proto.borrow_mut().add_input(INPUTS[1], DataType::Int8, &[spec.actions]);
    let Output { logits, values } = network.onnx(&graph).ok_or_else(|| {
        let name = &network.architecture()["name"];
        Error::Invalid(format!("the network {name} has no ONNX form: it does not implement Network::onnx"))
    })?;
    let is_legal = graph.cast(graph.mask(), DataType::Bool);
    let (logits, masked) =
        (graph.reshape(logits, &[-1, spec.actions as i64]), graph.floats(&[], &[MASKED_LOGIT]));
    let (logits, values) = (graph.apply("Where", &[is_legal, logits, masked]), graph.reshape(values, &[-1]));
    graph.proto.borrow_mut().add_output("logits", logits.name(), &[spec.actions]);
    graph.proto.borrow_mut().add_output("value", values.name(), &[]);
    Ok(graph.proto.into_inner().into_model(metadata))
}

impl Graph {
    /// The layout of the observations.
    pub fn spec(&self) -> ObservationSpec {
        self.spec
    }

    /// The input `observation`: `uint8 [batch, size]`.
    pub fn observation(&self) -> Value {
        Value(0)
    }

    /// The input `action_mask`: `int8 [batch, actions]`.
    pub fn mask(&self) -> Value {
        Value(1)
    }

    /// The counterpart of [`Batch::scaled_observations`](super::Batch::scaled_observations).
    pub fn scaled_observations(&self) -> Value {
        let highs: Vec<f32> = self.spec.highs().into_iter().map(f32::from).collect();
        let operands = [self.cast(self.observation(), DataType::Float), self.floats(&[highs.len()], &highs)];
        self.apply("Div", &operands)
    }

    /// The counterpart of [`Batch::scaled_positions`](super::Batch::scaled_positions), as
    /// `[batch, 1, position_len]`, which broadcasts over the actions.
    pub fn scaled_positions(&self) -> Value {
        let (all, length) = (self.scaled_observations(), self.spec.position_len());
        let positions = self.slice(all, 1, 0..length);
        self.reshape(positions, &[-1, 1, length as i64])
    }

    /// The counterpart of [`Batch::scaled_moves`](super::Batch::scaled_moves), as `[batch, actions, move_len]`.
    pub fn scaled_moves(&self) -> Value {
        let (all, spec) = (self.scaled_observations(), self.spec);
        let moves = self.slice(all, 1, spec.position_len()..spec.size());
        let by_field = self.reshape(moves, &[-1, spec.move_len() as i64, spec.actions as i64]);
        self.transpose(by_field, &[0, 2, 1])
    }

    fn next_value(&self) -> Value {
        Value(self.values.replace(self.values.get() + 1))
    }

    /// A constant of floats.
    pub fn floats(&self, shape: &[usize], numbers: &[f32]) -> Value {
        let value = self.next_value();
        self.proto.borrow_mut().add_floats(value.name(), shape, numbers.into());
        value
    }

    /// A constant with a tensor's numbers.
    pub fn weights<const D: usize>(&self, tensor: Tensor<D>) -> Value {
        self.floats(&tensor.dims(), &numbers(tensor).expect("a float tensor reads as f32"))
    }

    /// A constant list of 64-bit integers.
    pub fn integers(&self, numbers: impl IntoIterator<Item = i64>) -> Value {
        let (value, numbers) = (self.next_value(), Vec::from_iter(numbers));
        self.proto.borrow_mut().add_integers(value.name(), &[numbers.len()], numbers);
        value
    }

    /// Any ONNX operator with one result, such as `Add` or `Tanh`.
    pub fn apply(&self, operator: &str, inputs: &[Value]) -> Value {
        self.apply_with(operator, inputs, &[])
    }

    /// [`Graph::apply`] with attributes.
    pub fn apply_with(&self, operator: &str, inputs: &[Value], attributes: &[(&str, Attribute)]) -> Value {
        let value = self.next_value();
        self.proto.borrow_mut().add_node(
            operator,
            inputs.iter().map(|input| input.name()).collect(),
            attributes,
            value.name(),
        );
        value
    }

    /// A linear layer, over the last axis.
    pub fn linear(&self, layer: &Linear, input: Value) -> Value {
        let weight = self.weights(layer.weight.val());
        let product = self.apply("MatMul", &[input, weight]);
        let bias = layer.bias.as_ref().map(|bias| self.weights(bias.val()));
        bias.map_or(product, |bias| self.apply("Add", &[product, bias]))
    }

    /// The rectifier.
    pub fn relu(&self, input: Value) -> Value {
        self.apply("Relu", &[input])
    }

    /// The same numbers in another type.
    pub fn cast(&self, input: Value, to: DataType) -> Value {
        self.apply_with("Cast", &[input], &[("to", Attribute::Integer(to as i64))])
    }

    /// The same numbers in another shape, in which -1 stands for what is left.
    pub fn reshape(&self, input: Value, shape: &[i64]) -> Value {
        let shape = self.integers(shape.iter().copied());
        self.apply("Reshape", &[input, shape])
    }

    /// The axes in another order.
    pub fn transpose(&self, input: Value, axes: &[i64]) -> Value {
        self.apply_with("Transpose", &[input], &[("perm", Attribute::Integers(axes))])
    }

    /// A range along one axis.
    pub fn slice(&self, input: Value, axis: usize, range: Range<usize>) -> Value {
        let [starts, ends, axes] =
            [range.start, range.end, axis].map(|number| self.integers([number as i64]));
        self.apply("Slice", &[input, starts, ends, axes])
    }

    /// Values end to end along one axis.
    pub fn concat(&self, inputs: &[Value], axis: i64) -> Value {
        self.apply_with("Concat", inputs, &[("axis", Attribute::Integer(axis))])
    }

    /// The sum along one axis, which is dropped.
    pub fn sum(&self, input: Value, axis: i64) -> Value {
        let axes = self.integers([axis]);
        self.apply_with("ReduceSum", &[input, axes], &[("keepdims", Attribute::Integer(0))])
    }

    /// A constant of one float, which broadcasts to any shape.
    pub fn scalar(&self, number: f32) -> Value {
        self.floats(&[], &[number])
    }

    /// `left + right`. This and the next ones broadcast as NumPy does.
    pub fn add(&self, left: Value, right: Value) -> Value {
        self.apply("Add", &[left, right])
    }

    /// `left - right`.
    pub fn sub(&self, left: Value, right: Value) -> Value {
        self.apply("Sub", &[left, right])
    }

    /// `left * right`, number by number.
    pub fn mul(&self, left: Value, right: Value) -> Value {
        self.apply("Mul", &[left, right])
    }

    /// The matrix product over the last two axes.
    pub fn matmul(&self, left: Value, right: Value) -> Value {
        self.apply("MatMul", &[left, right])
    }

    /// 1.0 where the two are equal, and 0.0 elsewhere.
    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.cast(self.apply("Equal", &[left, right]), DataType::Float)
    }

    /// 1.0 where `left` is less than `right`, and 0.0 elsewhere.
    pub fn less(&self, left: Value, right: Value) -> Value {
        self.cast(self.apply("Less", &[left, right]), DataType::Float)
    }

    /// The highest number along one axis, which keeps a length of 1.
    pub fn max(&self, input: Value, axis: i64) -> Value {
        self.apply_with("ReduceMax", &[input], &[("axes", Attribute::Integers(&[axis]))])
    }

    /// The sum of the embeddings of the bytes along the last axis, as with [`TableLayout::lookups`].
    pub fn embed(&self, table: Tensor<2>, layout: &TableLayout, bytes: Value) -> Value {
        let highs = self.integers(layout.highs().iter().map(|&high| high.into()));
        let first_rows = self.integers(layout.first_rows().iter().map(|&row| row.into()));
        let rows = self.add(self.apply("Min", &[self.cast(bytes, DataType::Int64), highs]), first_rows);
        self.sum(self.apply("Gather", &[self.weights(table), rows]), -2)
    }
}
