//! Arithmetic on indices, which the graph keeps as floats.

use crate::learn::network::onnx::{Attribute, DataType, Graph, Value};

/// Each row's entries at that row's `indices`.
pub fn take(g: &Graph, rows: Value, indices: Value) -> Value {
    let indices = g.cast(indices, DataType::Int64);
    g.apply_with("GatherElements", &[rows, indices], &[("axis", Attribute::Integer(1))])
}

/// The same columns of every row.
pub fn columns(g: &Graph, rows: Value, indices: impl Iterator<Item = usize>) -> Value {
    g.gather(rows, g.integers(indices.map(|index| index as i64)), 1)
}

/// The entries of a constant table at `indices`.
pub fn look_up(g: &Graph, table: Value, indices: Value) -> Value {
    g.gather(table, g.cast(indices, DataType::Int64), 0)
}

pub fn number(g: &Graph, number: usize) -> Value {
    g.scalar(number as f32)
}

pub fn clip(g: &Graph, input: Value, low: f32, high: f32) -> Value {
    g.apply("Clip", &[input, g.scalar(low), g.scalar(high)])
}

/// `then` where `condition` is 1, and `otherwise` where it is 0.
pub fn choose(g: &Graph, condition: Value, then: Value, otherwise: Value) -> Value {
    g.add(g.mul(condition, g.sub(then, otherwise)), otherwise)
}

/// A constant list of whole numbers, as floats.
pub fn list(g: &Graph, entries: impl IntoIterator<Item = usize>) -> Value {
    let entries: Vec<f32> = entries.into_iter().map(|entry| entry as f32).collect();
    g.floats(&[entries.len()], &entries)
}

pub fn flipped(g: &Graph, matrix: Value) -> Value {
    g.transpose(matrix, &[1, 0])
}

/// `indices * stride + offset` as integers, which can be larger than a float counts.
pub fn strided(g: &Graph, indices: Value, stride: Value, offset: Value) -> Value {
    g.add(g.mul(g.cast(indices, DataType::Int64), stride), offset)
}
