//! onnx_agents.
