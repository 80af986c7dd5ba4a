//! The part of ONNX's protobuf schema that it takes to write a policy, and to read one and run it.
//!
//! Fields have the names and tags of `onnx.proto`. Decoding drops the others, such as documentation.

use prost::{Enumeration, Message};

/// The type of a value's elements, numbered as in `TensorProto.DataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[allow(missing_docs)]
pub enum DataType {
    Float = 1,
    Uint8 = 2,
    Int8 = 3,
    Uint16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    Bool = 9,
    Float16 = 10,
    Double = 11,
    Uint32 = 12,
    Uint64 = 13,
    Bfloat16 = 16,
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
pub struct ModelProto {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Entry>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, tag = "1")]
    domain: String,
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// A `GraphProto`. Its values are known by their names.
#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<AttributeProto>,
    #[prost(string, tag = "7")]
    domain: String,
}

#[derive(Message)]
pub struct AttributeProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub i: Option<i64>,
    #[prost(bytes = "vec", optional, tag = "4")]
    s: Option<Vec<u8>>,
    #[prost(message, optional, tag = "5")]
    pub t: Option<Tensor>,
    #[prost(message, optional, tag = "6")]
    pub g: Option<Graph>,
    #[prost(float, repeated, packed = "false", tag = "7")]
    floats: Vec<f32>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
    #[prost(bytes = "vec", repeated, tag = "9")]
    strings: Vec<Vec<u8>>,
    #[prost(int32, tag = "20")]
    r#type: i32,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(float, repeated, tag = "4")]
    float_data: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    int32_data: Vec<i32>,
    #[prost(int64, repeated, tag = "7")]
    int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", optional, tag = "9")]
    pub raw_data: Option<Vec<u8>>,
    #[prost(double, repeated, tag = "10")]
    double_data: Vec<f64>,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    /// 0 for data in this file, and 1 for data in another.
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub r#type: Option<Type>,
}

#[derive(Message)]
pub struct Type {
    #[prost(message, optional, tag = "1")]
    tensor_type: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, optional, tag = "2")]
    shape: Option<Shape>,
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
        let shape = Some(Shape { dim: std::iter::once(batch).chain(rest).collect() });
        let tensor_type = Some(TensorType { elem_type: element as i32, shape });
        Self { name: name.into(), r#type: Some(Type { tensor_type }) }
    }

    fn tensor_type(&self) -> Option<&TensorType> {
        self.r#type.as_ref()?.tensor_type.as_ref()
    }

    /// The type of its elements, if it is a tensor of numbers or booleans.
    pub fn element(&self) -> Option<DataType> {
        self.tensor_type()?.elem_type.try_into().ok()
    }

    /// Its shape, if it declares one. An axis of any length is `None`.
    pub fn shape(&self) -> Option<Vec<Option<usize>>> {
        let length = |axis: &Dimension| axis.dim_value?.try_into().ok().filter(|&length| length > 0);
        Some(self.tensor_type()?.shape.as_ref()?.dim.iter().map(length).collect())
    }
}

impl Graph {
    /// Declares an input with a dynamic batch.
    pub fn add_input(&mut self, name: &str, element: DataType, row: &[usize]) {
        self.input.push(ValueInfo::batched(name, element, row));
    }

    /// Declares `value` as a float output with a dynamic batch.
    pub fn add_output(&mut self, name: &str, value: String, row: &[usize]) {
        self.node.push(Node::new("Identity", vec![value], &[], vec![name.into()]));
        self.output.push(ValueInfo::batched(name, DataType::Float, row));
    }

    pub fn add_floats(&mut self, name: String, shape: &[usize], float_data: Vec<f32>) {
        self.initializer.push(Tensor { float_data, ..Tensor::empty(name, DataType::Float, shape) });
    }

    pub fn add_integers(&mut self, name: String, shape: &[usize], int64_data: Vec<i64>) {
        self.initializer.push(Tensor { int64_data, ..Tensor::empty(name, DataType::Int64, shape) });
    }

    /// The bytes of an ONNX file.
    pub fn into_model(self, metadata: impl IntoIterator<Item = (String, String)>) -> Vec<u8> {
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "solitaire-gym".into(),
            graph: Self { name: "policy".into(), ..self },
            opset_import: vec![OperatorSet { domain: String::new(), version: OPSET_VERSION }],
            metadata_props: metadata.into_iter().map(|(key, value)| Entry { key, value }).collect(),
        };
        model.encode_to_vec()
    }
}

impl Node {
    pub fn new(
        operator: &str,
        input: Vec<String>,
        attributes: &[(&str, Attribute)],
        output: Vec<String>,
    ) -> Self {
        let attribute =
            attributes.iter().map(|&(name, attribute)| AttributeProto::new(name, attribute)).collect();
        Self { input, output, op_type: operator.into(), attribute, ..Self::default() }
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
