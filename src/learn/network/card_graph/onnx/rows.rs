//! The seen cards of a batch as the rows of one matrix, in the order of their slots, as Burn has them.
//!
//! Row 0 is blank, and stands for no card. A runtime with fixed shapes has rows for the unseen cards too,
//! which nothing reads.

use super::facts::Table;
use super::indexing::{Selection, strided, take};
use crate::learn::network::onnx::{Graph, Value};

pub struct Rows<'a> {
    graph: &'a Graph,
    /// By row, as integers: its place in a flattened `[batch, nodes]`,
    places: Value,
    /// and its position.
    pub owners: Value,
    /// `[rows, 1]`: 0 for the blank row, and 1 for the others.
    pub is_card: Value,
    /// `[rows, 1]`: each row's number.
    pub numbers: Value,
    /// `[batch, nodes + 1]`: each node's row, which is the blank one for an unseen card and for no node.
    pub of_node: Value,
}

impl<'a> Rows<'a> {
    pub fn new(graph: &'a Graph, table: &Table) -> Self {
        let (g, nodes) = (graph, table.nodes as i64);
        let selection = Selection::new(g, take(g, table.is_seen, table.node));
        let Selection { indices: slots, numbers } = selection;
        let owners = g.apply("Div", &[slots, g.integer(nodes)]);
        let node = g.gather(g.reshape(table.node, &[-1]), slots, 0);
        let places = strided(g, node, g.integer(1), g.mul(owners, g.integer(nodes)));

        let of_node = g.reshape(selection.numbers_at(g, places, table.is_seen), &[-1, nodes]);
        let of_node = g.apply("Pad", &[of_node, g.integers([0, 0, 0, 1])]);
        Self { graph, places, owners, is_card: g.min(numbers, g.scalar(1.0)), numbers, of_node }
    }

    /// From `[batch * nodes, n]` to `[rows, n]`.
    pub fn select(&self, by_node: Value) -> Value {
        self.graph.gather(by_node, self.places, 0)
    }

    /// From `[batch, nodes]` to `[rows, 1]`, with 0 in the blank row.
    pub fn column(&self, by_node: Value) -> Value {
        let g = self.graph;
        g.mul(self.select(g.reshape(by_node, &[-1, 1])), self.is_card)
    }
}
