//! Rewrites the two things that PyTorch's exports do and that RTen would get wrong.
//!
//! RTen keeps booleans as integers, and casts to them as to integers: 0.5 would be false, and 7 would
//! stay 7. It also has no comparisons of 8-bit numbers, such as `mask == 0`.
//!
//! In our own exports, it shortens the lists of [`Graph::needed`](crate::learn::network::onnx::Graph::needed).

use std::collections::HashSet;

use crate::learn::network::onnx::format::{Graph, Node};
use crate::learn::network::onnx::{Attribute, DataType, NEEDED};

const COMPARISONS: [&str; 5] = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"];

/// Rewrites a graph and those within it.
pub fn adapt(graph: &mut Graph) {
    Adapter::default().rewrite(graph);
}

#[derive(Default)]
struct Adapter {
    /// The values that are known to have 8 bits. Both sides of a comparison have one type, so one side will do.
    bytes: HashSet<String>,
    added_values: usize,
}

fn is_byte(element: i64) -> bool {
    element == DataType::Uint8 as i64 || element == DataType::Int8 as i64
}

impl Adapter {
    fn rewrite(&mut self, graph: &mut Graph) {
        let inputs = graph.input.iter().filter_map(|input| Some((&input.name, input.element()? as i64)));
        let constants = graph.initializer.iter().map(|tensor| (&tensor.name, tensor.data_type.into()));
        self.bytes.extend(
            inputs.chain(constants).filter(|&(_, element)| is_byte(element)).map(|(name, _)| name.clone()),
        );

        for mut node in std::mem::take(&mut graph.node) {
            node.attribute
                .iter_mut()
                .flat_map(|attribute| &mut attribute.g)
                .for_each(|inner| self.rewrite(inner));
            let attribute = |name: &str| node.attribute.iter().find(|attribute| attribute.name == name);
            let element = match node.op_type.as_str() {
                "Cast" => attribute("to").and_then(|to| to.i),
                "Constant" => attribute("value").and_then(|value| Some(value.t.as_ref()?.data_type.into())),
                _ => None,
            };
            if element.is_some_and(is_byte) {
                self.bytes.extend(node.output.clone());
            }
            let nodes = &mut graph.node;
            // A tool that fixes the batch may have removed the flags.
            let is_computed =
                |name: &&str| nodes.iter().flat_map(|node| &node.output).any(|output| output == name);
            if let Some(flags) = node.name.strip_prefix(NEEDED).filter(is_computed) {
                let indices = self.add(nodes, "NonZero", vec![flags.into()], &[]);
                let flat = self.add(nodes, "Constant", vec![], &[("value_ints", Attribute::Integers(&[-1]))]);
                node = Node::new("Reshape", vec![indices, flat], &[], node.output);
            } else if node.op_type == "Cast" && element == Some(DataType::Bool as i64) {
                let number = self.cast(nodes, node.input, DataType::Float);
                let zero = self.add(nodes, "Constant", vec![], &[("value_float", Attribute::Float(0.0))]);
                let is_zero = self.add(nodes, "Equal", vec![number, zero], &[]);
                node = Node::new("Not", vec![is_zero], &[], node.output);
            } else if COMPARISONS.contains(&node.op_type.as_str())
                && node.input.iter().any(|input| self.bytes.contains(input))
            {
                node.input = node
                    .input
                    .into_iter()
                    .map(|input| self.cast(nodes, vec![input], DataType::Int32))
                    .collect();
            }
            nodes.push(node);
        }
    }

    fn cast(&mut self, nodes: &mut Vec<Node>, input: Vec<String>, to: DataType) -> String {
        self.add(nodes, "Cast", input, &[("to", Attribute::Integer(to as i64))])
    }

    /// Adds an operator, and returns the name of its result.
    fn add(
        &mut self,
        nodes: &mut Vec<Node>,
        operator: &str,
        inputs: Vec<String>,
        attributes: &[(&str, Attribute)],
    ) -> String {
        self.added_values += 1;
        let output = format!("solitaire-gym/adapted/{}", self.added_values);
        nodes.push(Node::new(operator, inputs, attributes, vec![output.clone()]));
        output
    }
}
