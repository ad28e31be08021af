//! The WebGPU backend of the `gpu` compute runtime.
