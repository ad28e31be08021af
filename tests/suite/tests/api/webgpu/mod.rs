//! What only the wgsl backend has to work at.

pub mod handwritten;
pub mod launches;

const WGSL: &[gpu::Backend] = &[gpu::Backend::Wgsl];
