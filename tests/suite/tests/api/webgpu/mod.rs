//! What only the wgsl backend has to work at.

pub mod emulation;
pub mod handwritten;
pub mod launches;
pub mod threads;

const WGSL: &[gpu::Backend] = &[gpu::Backend::Wgsl];
