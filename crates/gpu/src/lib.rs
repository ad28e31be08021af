//! Write a CUDA kernel once, and run it unmodified on an NVIDIA GPU, on any CPU, on WebGPU or in a sealed binary.
//!
//! ```
//! use gpu::{Launch, args};
//!
//! const SOURCE: &str = "
//!     __global__ void vadd(const float* a, const float* b, float* c, int n) {
//!         int i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) c[i] = a[i] + b[i];
//!     }";
//!
//! let gpu = gpu::open(0)?;
//! // SAFETY: the source is our own.
//! let vadd = unsafe { gpu.compile(SOURCE, "vadd")? };
//! let (a, b) = (gpu.upload(&[1.0f32, 2.0, 3.0])?, gpu.upload(&[10.0f32, 20.0, 30.0])?);
//! let c = gpu.zeros::<f32>(3)?;
//! // SAFETY: each buffer has the three elements that the kernel touches.
//! unsafe { vadd.launch(Launch::linear(3, 256), args![&a, &b, &c, 3])? };
//! assert_eq!(c.to_vec()?, [11.0, 22.0, 33.0]);
//! # Ok::<(), gpu::Error>(())
//! ```
//!
//! Each backend is a cargo feature: `cuda`, `cpu`, `static` and `wgsl`. The checker and checked kernels
//! are `check`. All are on by default. For a browser, build with `wgsl` alone.

#[cfg(any(feature = "cuda", feature = "cpu", feature = "wgsl", feature = "check"))]
pub mod inspect;
mod select;

#[cfg(feature = "check")]
pub use gpu_check::{CheckOptions, CheckedKernel, CompileChecked};
#[cfg(not(target_family = "wasm"))]
pub use gpu_core::Timestamp;
pub use gpu_core::{
    Addressing, Arithmetic, Backend, Bundle, ByValue, Cache, Capabilities, Comparison, DeviceInfo, Diagnostic, Dim3,
    Error, Event, Finding, FindingKind, Gpu, GpuBuffer, GpuKernel, GpuModule, Graph, GraphBuilder, HasScalarType,
    HostBuffer, Input, KernelArg, Kind, Launch, Limits, Loan, Manifest, MemoryInfo, MemoryPlan, Null, Origin, Param,
    RawAddress, Reads, Rejected, Result, Scalar, ScalarType, Signature, Source, Standard, Stats, Stream, Surface,
    Texture, TextureLayout, TextureOptions, Transfer, Type, Writes, args,
};
#[cfg(not(target_family = "wasm"))]
pub use gpu_core::{Candidate, Choice, Tuned, Tuner};
#[cfg(feature = "wgsl")]
pub use gpu_wgsl::runtime::Options as WgslOptions;
#[cfg(feature = "wgsl")]
pub use gpu_wgsl::runtime::interop as webgpu;
pub use select::*;
pub use {bytemuck, half};

/// Links in the kernels that this crate's build script sealed with `gpu_static::Seal`.
///
/// Put it once, outside any function, in `main.rs` or `lib.rs`.
#[macro_export]
macro_rules! include_bundle {
    () => {
        #[allow(unused_imports)]
        mod __gpu_bundle {
            use $crate::__sealed::*;
            include!(concat!(env!("OUT_DIR"), "/gpu_bundle.rs"));
        }
    };
}

#[doc(hidden)]
#[cfg(not(target_family = "wasm"))]
pub mod __sealed {
    pub use gpu_core::backend::{SEALED, SealedCode, SealedImage, SealedModule, linkme};
}
