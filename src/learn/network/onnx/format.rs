//! The part of ONNX's protobuf schema that an export needs.

use prost::Message;

/// The type of a value's elements, numbered as in `TensorProto.DataType`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum DataType {
    Float = 1,
    Uint8 = 2,
    Int8 = 3,
    Int64 = 7,
    Bool = 9,
}

/// The value of an operator's attribute.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Attribute<'a> {
    Float(f32),
    Integer(i64),
    Integers(&'a [i64]),
}

const IR_VERSION: i64 = 8;
const OPSET_VERSION: i64 = 17;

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
    attribute: Vec<AttributeProto>,
}

#[derive(Message)]
struct AttributeProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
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
    pub fn add_input(&mut self, name: &str, element: DataType, row: &[usize]) {
        self.input.push(ValueInfo::batched(name, element, row));
    }

    /// Declares `value` as a float output with a dynamic batch.
    pub fn add_output(&mut self, name: &str, value: String, row: &[usize]) {
        self.add_node("Identity", vec![value], &[], name.into());
        self.output.push(ValueInfo::batched(name, DataType::Float, row));
    }

    pub fn add_floats(&mut self, name: String, shape: &[usize], float_data: Vec<f32>) {
        self.initializer.push(Tensor { float_data, ..Tensor::empty(name, DataType::Float, shape) });
    }

    pub fn add_integers(&mut self, name: String, shape: &[usize], int64_data: Vec<i64>) {
        self.initializer.push(Tensor { int64_data, ..Tensor::empty(name, DataType::Int64, shape) });
    }

    pub fn add_node(
        &mut self,
        operator: &str,
        input: Vec<String>,
        attributes: &[(&str, Attribute)],
        output: String,
    ) {
        let attribute =
            attributes.iter().map(|&(name, attribute)| AttributeProto::new(name, attribute)).collect();
        self.node.push(Node { input, output: vec![output], op_type: operator.into(), attribute });
    }

    /// The bytes of an ONNX file.
    pub fn into_model(self, metadata: impl IntoIterator<Item = (String, String)>) -> Vec<u8> {
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "solitaire-gym".into(),
            graph: Self { name: "policy".into(), ..self },
            opset_import: vec![OperatorSet { version: OPSET_VERSION }],
            metadata_props: metadata.into_iter().map(|(key, value)| Entry { key, value }).collect(),
        };
        model.encode_to_vec()
    }
}

impl Tensor {
    fn empty(name: String, element: DataType, shape: &[usize]) -> Self {
        let dims = shape.iter().map(|&size| size as i64).collect();
        Self { dims, data_type: element as i32, name, ..Self::default() }
    }
}

impl AttributeProto {
    fn new(name: &str, attribute: Attribute) -> Self {
        let named = Self { name: name.into(), ..Self::default() };
        // The types are those of `AttributeProto.AttributeType`.
        match attribute {
            Attribute::Float(number) => Self { f: Some(number), r#type: 1, ..named },
            Attribute::Integer(number) => Self { i: Some(number), r#type: 2, ..named },
            Attribute::Integers(numbers) => Self { ints: numbers.into(), r#type: 7, ..named },
        }
    }
}
