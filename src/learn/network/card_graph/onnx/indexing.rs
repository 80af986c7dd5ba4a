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

/// The entries of some flags that [need working out](Graph::needed), after a blank one that stands for all others.
pub struct Selection {
    /// The integer index of each among the flattened flags. The blank one has 0.
    pub indices: Value,
    /// `[selected, 1]`: 0, 1, 2 and so on.
    pub numbers: Value,
}

impl Selection {
    pub fn new(g: &Graph, flags: Value) -> Self {
        let indices = g.concat(&[g.integers([0]), g.needed(flags)], 0);
        Self { indices, numbers: g.reshape(g.cast(g.indices(indices), DataType::Float), &[-1, 1]) }
    }

    /// `[flags, 1]`: the number of the entry that `places` puts at each of `flags`, or 0 where that is not set.
    pub fn numbers_at(&self, g: &Graph, places: Value, flags: Value) -> Value {
        let rest = |rows| g.slice(rows, 0, 1..i64::MAX as usize);
        g.mul(g.spread(rest(self.numbers), 1, rest(places), flags), g.reshape(flags, &[-1, 1]))
    }
}
