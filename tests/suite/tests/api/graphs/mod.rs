//! Graphs, and the scalars that steer them.

pub mod capture;
pub mod control;
pub mod replay;
pub mod scalars;

use gpu::{Gpu, GpuBuffer, GpuKernel, KernelArg, Launch, Stream, args};

use crate::{compile, source, streams};

/// The kernel `out = a * 3 + b * 5 + salt`.
pub struct Mix(pub GpuKernel);

pub fn mix(gpu: &Gpu) -> gpu::Result<Mix> {
    compile(gpu, source("graphs.cu")?, "mix").map(Mix)
}

pub fn mixed(a: u32, b: u32, salt: u32) -> u32 {
    a.wrapping_mul(3).wrapping_add(b.wrapping_mul(5)).wrapping_add(salt)
}

impl Mix {
    /// The inputs are at least as long as `out`.
    pub fn queue(
        &self,
        stream: &Stream,
        out: &GpuBuffer<u32>,
        a: &GpuBuffer<u32>,
        b: &GpuBuffer<u32>,
        salt: &dyn KernelArg,
    ) -> gpu::Result<()> {
        let [out_arg, a, b] = [out as &dyn KernelArg, a, b];
        let len = args![out.len() as i32];
        streams::launch(stream, &self.0, Launch::linear(out.len(), 64), &[out_arg, a, b, salt, len[0]])
    }
}
