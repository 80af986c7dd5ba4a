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

/// Finds rows in tables that go by entry, then by position, then by group.
pub struct Rows<'a> {
    graph: &'a Graph,
    positions: Value,
    count: Value,
}

impl<'a> Rows<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, positions: graph.batch_indices(), count: graph.batch_size() }
    }

    /// The integer row of each of `entries`, which are `[n, batch]` or `[n, 1]`, in a table with this many `groups`.
    pub fn of(&self, entries: Value, groups: usize, group: Value) -> Value {
        let g = self.graph;
        let [entries, group] = [entries, group].map(|floats| g.cast(floats, DataType::Int64));
        g.add(g.mul(g.add(g.mul(entries, self.count), self.positions), g.integer(groups as i64)), group)
    }
}
