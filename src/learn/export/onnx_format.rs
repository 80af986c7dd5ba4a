//! The part of ONNX's protobuf schema that an export needs, and a builder of graphs in it.

use prost::Message;

/// `TensorProto.DataType`.
#[derive(Clone, Copy)]
pub enum DataType {
    Float = 1,
    Uint8 = 2,
    Int8 = 3,
    Int64 = 7,
}

const IR_VERSION: i64 = 8;
const OPSET_VERSION: i64 = 17;
/// `AttributeProto.AttributeType.INT`.
const INTEGER_ATTRIBUTE: i32 = 2;

#[derive(Message)]
struct ModelProto {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(message, required, tag = "7")]
    graph: Graph,
    #[prost(message, repeated, tag = "8")]
    opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    metadata_props: Vec<Entry>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// A `GraphProto`. Its values are known by their names.
#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    node: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    output: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    output: Vec<String>,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attribute: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, required, tag = "3")]
    i: i64,
    #[prost(int32, tag = "20")]
    r#type: i32,
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    float_data: Vec<f32>,
    #[prost(int64, repeated, tag = "7")]
    int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    r#type: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    dim_param: Option<String>,
}

impl ValueInfo {
    /// A value with any number of rows, each of this shape.
    fn batched(name: &str, element: DataType, row: &[usize]) -> Self {
        let batch = Dimension { dim_value: None, dim_param: Some("batch".into()) };
        let rest = row.iter().map(|&size| Dimension { dim_value: Some(size as i64), dim_param: None });
        let shape = Shape { dim: std::iter::once(batch).chain(rest).collect() };
        Self {
            name: name.into(),
            r#type: Type { tensor_type: TensorType { elem_type: element as i32, shape } },
        }
    }
}

impl Graph {
    /// Declares an input with a dynamic batch.
    pub fn input(&mut self, name: &str, element: DataType, row: &[usize]) -> String {
        self.input.push(ValueInfo::batched(name, element, row));
        name.into()
    }

    /// Declares `value` as a float output with a dynamic batch.
    pub fn output(&mut self, name: &str, value: &str, row: &[usize]) {
        self.node.push(Node {
            input: vec![value.into()],
            output: vec![name.into()],
            op_type: "Identity".into(),
            attribute: Vec::new(),
        });
        self.output.push(ValueInfo::batched(name, DataType::Float, row));
    }

    pub fn floats(&mut self, name: &str, shape: &[usize], values: &[f32]) -> String {
        let dims = shape.iter().map(|&size| size as i64).collect();
        let data_type = DataType::Float as i32;
        self.initializer.push(Tensor {
            dims,
            data_type,
            float_data: values.into(),
            name: name.into(),
            ..Tensor::default()
        });
        name.into()
    }

    /// A constant list of integers.
    pub fn integers(&mut self, values: impl IntoIterator<Item = i64>) -> String {
        let (name, int64_data) = (format!("constant_{}", self.initializer.len()), Vec::from_iter(values));
        let (dims, data_type) = (vec![int64_data.len() as i64], DataType::Int64 as i32);
        self.initializer.push(Tensor {
            dims,
            data_type,
            int64_data,
            name: name.clone(),
            ..Tensor::default()
        });
        name
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, &[])
    }

    /// Adds an operator with integer attributes, and returns its output.
    pub fn apply_with(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let output = format!("{}_{}", operator.to_lowercase(), self.node.len());
        self.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![output.clone()],
            op_type: operator.into(),
            attribute: attributes
                .iter()
                .map(|&(name, i)| Attribute { name: name.into(), i, r#type: INTEGER_ATTRIBUTE })
                .collect(),
        });
        output
    }

    /// The bytes of an ONNX file.
    pub fn into_model(self, name: &str, metadata: impl IntoIterator<Item = (String, String)>) -> Vec<u8> {
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "solitaire-gym".into(),
            graph: Self { name: name.into(), ..self },
            opset_import: vec![OperatorSet { version: OPSET_VERSION }],
            metadata_props: metadata.into_iter().map(|(key, value)| Entry { key, value }).collect(),
        };
        model.encode_to_vec()
    }
}
