//! The headers that ship with the runtime.
//!
//! `libc/` stands in for the C and C++ libraries on every route. `prelude/` is CUDA's own library,
//! written over the intrinsics that `prelude/builtin.h` lists, for the routes that lack NVIDIA's.
//! `predefined/` and `host/` hold only macros: those that nvcc starts with, and those of headers
//! whose declarations are for the host. `torch/` stands in for PyTorch's. `nvrtc/` wraps the few of NVIDIA's headers that need it.

mod headers;
mod host;
mod on_demand;

use self::headers::{INTERNAL, PRELUDE, STAND_INS, WRAPPERS};
pub(crate) use self::host::{HostHeader, host_header};
pub(crate) use self::on_demand::headers_wanted_by;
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

/// Each include name that NVRTC is given from memory, and its text.
pub fn stand_ins() -> impl Iterator<Item = (&'static str, &'static str)> {
    STAND_INS.iter().chain(WRAPPERS).flat_map(|header| header.names.iter().map(|name| (*name, header.text)))
}

/// Each include name of CUDA's own library as it is off CUDA, with its header. One that ends in `/` stands for a folder.
pub fn prelude() -> impl Iterator<Item = (&'static str, Header)> {
    PRELUDE.iter().chain(INTERNAL).flat_map(|header| header.names.iter().map(|name| (*name, *header)))
}

pub(crate) fn find(name: &str, dialect: &Dialect) -> Option<Header> {
    let prelude = if dialect.is_portable() { PRELUDE } else { &[] };
    let named = |name: &str| {
        let mut headers = [STAND_INS, INTERNAL, prelude].into_iter().flatten();
        headers.find(|header| header.names.iter().any(|listed| includes(listed, name))).copied()
    };
    named(name).or_else(|| match name {
        _ if !dialect.is_portable() => None,
        "cuda.h" => named("cuda_runtime.h"),
        _ => named(name.strip_prefix("cuda/std/")?),
    })
}

/// Whether a listed name is that of the header, or of a folder that holds it.
fn includes(listed: &str, header: &str) -> bool {
    header == listed || (listed.ends_with('/') && header.starts_with(listed))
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
