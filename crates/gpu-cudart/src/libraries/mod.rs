//! What the headers of cuBLAS, cuRAND, Thrust, CUB and NVTX call.

mod blas;
mod primitives;
mod random;
mod ranges;

use gpu::{Gpu, KernelArg, Launch, ScalarType, Source};

use crate::status::{Outcome, Status};

/// The type that a `cudaDataType` stands for.
fn scalar_type(code: i32) -> Outcome<ScalarType> {
    use ScalarType::*;
    let known = [(0, F32), (1, F64), (2, F16), (3, I8), (10, I32), (12, U32), (14, BF16), (24, I64), (26, U64)];
    let found = known.into_iter().find(|(own, _)| *own == code);
    Ok(found.ok_or_else(|| Status::NOT_SUPPORTED.because(format!("the libraries lack the cudaDataType {code}")))?.1)
}

/// Launches one of the libraries' own kernels, with a thread for each of `count` items.
///
/// # Safety
/// With these arguments the kernel stays inside its buffers.
unsafe fn launch(gpu: &Gpu, source: &Source, entry: &str, count: usize, args: &[&dyn KernelArg]) -> Outcome {
    // SAFETY: the source is our own, and the caller vouches for the arguments.
    Ok(unsafe { gpu.compile(source, entry)?.launch(Launch::linear(count, 256), args) }?)
}
