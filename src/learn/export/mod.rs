//! Trained models and their files.

mod container;
mod model;
mod onnx;
mod onnx_format;
mod pretrained;

pub(super) use container::Container;
pub use model::{Model, ModelInfo, Weights};
