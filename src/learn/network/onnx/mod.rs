//! Describing a network as an ONNX graph, operator by operator; see [`Network::onnx`].
//!
//! Burn's own exporter cannot keep the batch dynamic through the operations that these networks use.
//!
//! So that a file runs widely, its 8-bit inputs are cast before a network gets them, and no method here
//! makes a tensor whose shape depends on anything but the size of the batch.

pub(in crate::learn) mod format;

use std::cell::{Cell, RefCell};
use std::ops::Range;

use burn::nn::Linear;
use burn::tensor::Tensor;
pub use format::{Attribute, DataType};

use self::format::Node;
use super::{MASKED_LOGIT, Network, TableLayout, numbers};
use crate::{Error, ObservationSpec, Result};

/// The operator behind [`Graph::needed`] has this name, followed by that of its flags.
pub(in crate::learn) const NEEDED: &str = "needed_of/";

/// A tensor in a [`Graph`]: a constant or an operator's result.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

impl Value {
    const OBSERVATION: Self = Self(0);
    const MASK: Self = Self(1);
    /// By the number of each of those.
    const NAMES: [&str; 2] = ["observation_floats", "action_mask_floats"];

    fn name(self) -> String {
        Self::NAMES.get(self.0).map_or_else(|| format!("value_{}", self.0), |&name| name.to_owned())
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
    let graph = Graph::new(spec);
    let Output { logits, values } = network.onnx(&graph).ok_or_else(|| {
        let name = &network.architecture()["name"];
        Error::Invalid(format!("the network {name} has no ONNX form: it does not implement Network::onnx"))
    })?;
    let logits = graph.reshape(logits, &[-1, spec.actions as i64]);
    let logits = graph.if_equal(Value::MASK, graph.scalar(0.0), graph.scalar(MASKED_LOGIT), logits);
    let values = graph.reshape(values, &[-1]);
    let mut proto = graph.proto.into_inner();
    proto.add_output("logits", logits.name(), &[spec.actions]);
    proto.add_output("value", values.name(), &[]);
    Ok(proto.into_model(metadata))
}

impl Graph {
    fn new(spec: ObservationSpec) -> Self {
        let mut proto = format::Graph::default();
        for (name, element, length, floats) in [
            ("observation", DataType::Uint8, spec.size(), Value::OBSERVATION),
            ("action_mask", DataType::Int8, spec.actions, Value::MASK),
        ] {
            proto.add_input(name, element, &[length]);
            let to = [("to", Attribute::Integer(DataType::Float as i64))];
            proto.node.push(Node::new("Cast", vec![name.into()], &to, vec![floats.name()]));
        }
        Self { proto: proto.into(), spec, values: Value::NAMES.len().into() }
    }

    /// The layout of the observations.
    pub fn spec(&self) -> ObservationSpec {
        self.spec
    }

    /// The bytes of the observations as floats, `[batch, size]`.
    pub fn observation(&self) -> Value {
        Value::OBSERVATION
    }

    /// 1.0 for a legal action and 0.0 for any other, `[batch, actions]`.
    pub fn mask(&self) -> Value {
        self.less(self.scalar(0.0), self.apply("Abs", &[Value::MASK]))
    }

    /// The length of the first axis, as an integer with no axis.
    pub fn length(&self, input: Value) -> Value {
        self.gather(self.apply("Shape", &[input]), self.integer(0), 0)
    }

    /// The integers from 0 up, one for each entry along the first axis.
    pub fn indices(&self, input: Value) -> Value {
        self.apply("Range", &[self.integer(0), self.length(input), self.integer(1)])
    }

    /// The indices of the flattened `flags` that need working out: those that are not 0, or more.
    ///
    /// In the file these are all the indices, so that the shape is fixed. The runtime of this library
    /// leaves out those of the zeros. A graph that gives the same answer for either list is thus
    /// portable, and here also quick.
    pub fn needed(&self, flags: Value) -> Value {
        let flags = self.reshape(flags, &[-1]);
        let all = self.indices(flags);
        let mut proto = self.proto.borrow_mut();
        proto.node.last_mut().expect("an operator was just added").name = format!("{NEEDED}{}", flags.name());
        all
    }

    /// A matrix with a row for each number of `like`: `rows`, which have this `width`, at `indices`, and else zeros.
    pub fn spread(&self, rows: Value, width: usize, indices: Value, like: Value) -> Value {
        let count = self.apply("Shape", &[self.reshape(like, &[-1])]);
        let zeros = self
            .apply("Expand", &[self.scalar(0.0), self.concat(&[count, self.integers([width as i64])], 0)]);
        self.apply("ScatterND", &[zeros, self.reshape(indices, &[-1, 1]), rows])
    }

    /// The counterpart of [`Batch::scaled_observations`](super::Batch::scaled_observations).
    pub fn scaled_observations(&self) -> Value {
        let highs: Vec<f32> = self.spec.highs().into_iter().map(f32::from).collect();
        self.apply("Div", &[self.observation(), self.floats(&[highs.len()], &highs)])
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

    fn add_node(
        &self,
        operator: &str,
        inputs: &[Value],
        attributes: &[(&str, Attribute)],
        outputs: &[Value],
    ) {
        let names = |values: &[Value]| values.iter().map(|value| value.name()).collect();
        self.proto.borrow_mut().node.push(Node::new(operator, names(inputs), attributes, names(outputs)));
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

    /// A constant of one 64-bit integer, with no axis.
    pub fn integer(&self, number: i64) -> Value {
        let value = self.next_value();
        self.proto.borrow_mut().add_integers(value.name(), &[], vec![number]);
        value
    }

    /// Any ONNX operator with one result, such as `Add` or `Tanh`.
    pub fn apply(&self, operator: &str, inputs: &[Value]) -> Value {
        self.apply_with(operator, inputs, &[])
    }

    /// [`Graph::apply`] with attributes.
    pub fn apply_with(&self, operator: &str, inputs: &[Value], attributes: &[(&str, Attribute)]) -> Value {
        let value = self.next_value();
        self.add_node(operator, inputs, attributes, &[value]);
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

    /// Equal parts along the first axis, which each of them keeps.
    pub fn split(&self, input: Value, parts: usize) -> Vec<Value> {
        let outputs: Vec<Value> = (0..parts).map(|_| self.next_value()).collect();
        self.add_node("Split", &[input], &[], &outputs);
        outputs
    }

    /// The entries at some integer `indices` along one axis, which makes way for the axes of `indices`.
    pub fn gather(&self, input: Value, indices: Value, axis: i64) -> Value {
        self.apply_with("Gather", &[input, indices], &[("axis", Attribute::Integer(axis))])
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

    /// `then` where `left` equals `right`, and `otherwise` elsewhere.
    pub fn if_equal(&self, left: Value, right: Value, then: Value, otherwise: Value) -> Value {
        self.apply("Where", &[self.apply("Equal", &[left, right]), then, otherwise])
    }

    /// The lower of the two, number by number.
    pub fn min(&self, left: Value, right: Value) -> Value {
        self.apply("Min", &[left, right])
    }

    /// The highest number along one axis, which keeps a length of 1.
    pub fn max(&self, input: Value, axis: i64) -> Value {
        self.apply_with("ReduceMax", &[input], &[("axes", Attribute::Integers(&[axis]))])
    }

    /// The integer indices of the `count` lowest numbers along the last axis, lowest first.
    pub fn argsort(&self, input: Value, count: usize) -> Value {
        let (lowest, indices) = (self.next_value(), self.next_value());
        let inputs = [input, self.integers([count as i64])];
        self.add_node("TopK", &inputs, &[("largest", Attribute::Integer(0))], &[lowest, indices]);
        indices
    }

    /// For each row of `bytes`, the sum of their embeddings, as with [`TableLayout::lookups`].
    /// The bytes are floats, and are rounded down.
    pub fn embed(&self, table: Tensor<2>, layout: &TableLayout, bytes: Value) -> Value {
        /// The embeddings of all the bytes at once would take many times the memory.
        const BYTES_AT_ONCE: usize = 8;
        let list = |numbers: Vec<f32>| self.floats(&[numbers.len()], &numbers);
        let highs = list(layout.highs().iter().map(|&high| high.into()).collect());
        let first_rows = list(layout.first_rows().iter().map(|&row| row as f32).collect());
        let rows =
            self.transpose(self.cast(self.add(self.min(bytes, highs), first_rows), DataType::Int64), &[1, 0]);
        let ([_, width], table, length) = (table.dims(), self.weights(table), layout.highs().len());
        let sum_from = |first: usize| {
            let count = BYTES_AT_ONCE.min(length - first);
            let embeddings = self.gather(table, self.slice(rows, 0, first..first + count), 0);
            self.matmul(
                self.floats(&[1, count], &vec![1.0; count]),
                self.reshape(embeddings, &[count as i64, -1]),
            )
        };
        let sums = (BYTES_AT_ONCE..length)
            .step_by(BYTES_AT_ONCE)
            .fold(sum_from(0), |sum, first| self.add(sum, sum_from(first)));
        self.reshape(sums, &[-1, width as i64])
    }
}
