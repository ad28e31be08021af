//! The headers that ship with the runtime.
//!
//! `libc/` stands in for the C and C++ libraries on every route. `prelude/` is CUDA's own library,
//! written over the intrinsics that `prelude/builtin.h` lists, for the routes that lack NVIDIA's.
//! `predefined/` and `host/` hold only macros: those that nvcc starts with, and those of headers
//! whose declarations are for the host. `nvrtc/` wraps the few of NVIDIA's headers that need it.

mod host;

pub(crate) use self::host::{HostHeader, host_header};
use crate::Dialect;

/// One embedded header.
#[derive(Debug, Clone, Copy)]
pub struct Header {
    /// Its path within the library.
    pub path: &'static str,
    /// Its contents.
    pub text: &'static str,
    names: &'static [&'static str],
}

macro_rules! headers {
    ($($path:literal => [$($name:literal),*],)*) => {
        &[$(Header { path: $path, text: include_str!(concat!("../../include/", $path)), names: &[$($name),*] }),*]
    };
}

const STAND_INS: &[Header] = headers! {
    "libc/algorithm" => ["algorithm"],
    "libc/array" => ["array"],
    "libc/assert.h" => ["assert.h", "cassert"],
    "libc/cuda_runtime.h" => [
        "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h",
        "device_atomic_functions.h", "math_functions.h", "vector_types.h", "vector_functions.h", "builtin_types.h",
        "host_defines.h", "initializer_list", "new", "stdbool.h", "cstdbool"
    ],
    "libc/float.h" => ["float.h", "cfloat"],
    "libc/functional" => ["functional"],
    "libc/integer_types.h" => ["gpu/integer_types.h"],
    "libc/inttypes.h" => ["inttypes.h", "cinttypes"],
    "libc/limits" => ["limits"],
    "libc/limits.h" => ["limits.h", "climits"],
    "libc/math.h" => ["math.h", "cmath"],
    "libc/min_max.h" => ["gpu/min_max.h"],
    "libc/numeric" => ["numeric"],
    "libc/stddef.h" => ["stddef.h", "cstddef"],
    "libc/stdint.h" => ["stdint.h", "cstdint"],
    "libc/stdlib.h" => ["stdlib.h", "cstdlib", "stdio.h", "cstdio", "string.h", "cstring", "sys/types.h"],
    "libc/type_traits" => ["type_traits"],
    "libc/utility" => ["utility"],
};

/// Read only by NVRTC, in place of NVIDIA's headers of these names.
const WRAPPERS: &[Header] = headers! {
    "nvrtc/cstdint" => ["cuda/std/cstdint"],
    "nvrtc/cuda_awbarrier_helpers.h" => ["cuda_awbarrier_helpers.h"],
    "nvrtc/cuda_pipeline_helpers.h" => ["cuda_pipeline_helpers.h"],
};

/// Read only by our own preprocessor, in either dialect.
const INTERNAL: &[Header] = headers! {
    "host_types.h" => ["gpu/host_types.h"],
    "implicit.h" => ["gpu/implicit.h"],
    "fallbacks.h" => ["gpu/fallbacks.h"],
    "host/cuda.h" => ["gpu/cuda.h"],
    "host/cuda_bf16.h" => ["gpu/cuda_bf16.h"],
    "host/cuda_fp16.h" => ["gpu/cuda_fp16.h"],
    "host/errno.h" => ["gpu/errno.h"],
    "host/fcntl.h" => ["gpu/fcntl.h"],
    "host/fenv.h" => ["gpu/fenv.h"],
    "host/param.h" => ["gpu/param.h"],
    "host/signal.h" => ["gpu/signal.h"],
    "host/unistd.h" => ["gpu/unistd.h"],
    "host/version" => ["gpu/version"],
    "predefined/library.h" => ["gpu/library.h"],
    "predefined/compiler.h" => ["gpu/compiler.h"],
    "predefined/language.h" => ["gpu/language.h"],
    "libc/cufft.h" => ["cufft.h", "cufftXt.h"],
    "libc/cublas.h" => ["cublas_v2.h", "cublasLt.h", "cublas_api.h", "cusparse.h", "nccl.h"],
};

const PRELUDE: &[Header] = headers! {
    "prelude/atomics.h" => ["gpu/atomics.h"],
    "prelude/builtin.h" => ["gpu/builtin.h"],
    "prelude/conversions.h" => ["gpu/conversions.h"],
    "prelude/cooperative_groups.h" => [
        "cooperative_groups.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h",
        "cooperative_groups/memcpy_async.h"
    ],
    "prelude/cuComplex.h" => ["cuComplex.h"],
    "prelude/curand_kernel.h" => ["curand_kernel.h"],
    "prelude/cuda_barrier.h" => ["cuda/barrier"],
    "prelude/cuda_bf16.h" => ["cuda_bf16.h"],
    "prelude/cuda_fp16.h" => ["cuda_fp16.h"],
    "prelude/directed.h" => ["gpu/directed.h"],
    "prelude/cuda_pipeline.h" => ["cuda/pipeline", "cuda_pipeline.h", "cuda_pipeline_primitives.h"],
    "prelude/float16_pair.h" => ["gpu/float16_pair.h"],
    "prelude/float16_scalar.h" => ["gpu/float16_scalar.h"],
    "prelude/host_special.h" => ["gpu/host_special.h"],
    "prelude/integer.h" => ["gpu/integer.h"],
    "prelude/libm/error_function.h" => ["gpu/libm/error_function.h"],
    "prelude/libm/exact.h" => ["gpu/libm/exact.h"],
    "prelude/libm/exponential.h" => ["gpu/libm/exponential.h"],
    "prelude/libm/gamma.h" => ["gpu/libm/gamma.h"],
    "prelude/libm/logarithm.h" => ["gpu/libm/logarithm.h"],
    "prelude/libm/native.h" => ["gpu/libm/native.h"],
    "prelude/libm/nearest.h" => ["gpu/libm/nearest.h"],
    "prelude/libm/polynomials.h" => ["gpu/libm/polynomials.h"],
    "prelude/libm/roots.h" => ["gpu/libm/roots.h"],
    "prelude/libm/trigonometry.h" => ["gpu/libm/trigonometry.h"],
    "prelude/libm/wide.h" => ["gpu/libm/wide.h"],
    "prelude/lowered.h" => ["gpu/lowered.h"],
    "prelude/math_constants.h" => ["math_constants.h"],
    "prelude/math_functions.h" => ["gpu/math_functions.h"],
    "prelude/mma.h" => ["mma.h"],
    "prelude/number_formats.h" => ["gpu/number_formats.h"],
    "prelude/special_functions.h" => ["gpu/special_functions.h"],
    "prelude/vector_types.h" => ["gpu/vector_types.h"],
    "prelude/warp.h" => ["gpu/warp.h"],
};

/// Each include name that NVRTC is given from memory, and its text.
pub fn stand_ins() -> impl Iterator<Item = (&'static str, &'static str)> {
    STAND_INS.iter().chain(WRAPPERS).flat_map(|header| header.names.iter().map(|name| (*name, header.text)))
}

pub(crate) fn find(name: &str, dialect: &Dialect) -> Option<Header> {
    let (name, prelude) = match dialect {
        Dialect::Portable | Dialect::Lowered(_) if name == "cuda.h" => ("cuda_runtime.h", PRELUDE),
        Dialect::Portable | Dialect::Lowered(_) => (name.strip_prefix("cuda/std/").unwrap_or(name), PRELUDE),
        Dialect::Nvrtc { .. } => (name, &[][..]),
    };
    [STAND_INS, INTERNAL, prelude].into_iter().flatten().find(|header| header.names.contains(&name)).copied()
}

/// Whether NVIDIA's header of this name is for device code. The toolkit's folder also holds host
/// APIs that NVRTC cannot read, and may be shared with all the system's other headers.
pub(crate) fn is_vendor_device_header(name: &str) -> bool {
    #[rustfmt::skip]
    let device = [
        "cooperative_groups", "crt/", "cub/", "cuComplex.h", "cuda.h", "cuda/", "cuda_awbarrier", "cuda_bf16", "cuda_fp",
        "cuda_pipeline", "curand_kernel.h", "driver_types.h", "library_types.h", "math_constants.h", "mma.h", "nv/",
        "nvfunctional", "thrust/complex.h", "thrust/functional.h", "thrust/pair.h", "thrust/tuple.h",
    ];
    device.iter().any(|prefix| name.starts_with(prefix))
}
