//! Plain descriptions of backends and devices.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A way of running kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An NVIDIA GPU, through NVRTC and the driver.
    Cuda,
    /// The host's cores, through the system C++ compiler.
    Cpu,
    /// The host's cores, running only kernels that were sealed into the program.
    Static,
    /// A WebGPU device: Vulkan, Metal or DX12, or the browser's.
    Wgsl,
    /// A slow interpreter that looks for bugs in every launch. It is never chosen unasked.
    Check,
}

impl Backend {
    /// Every backend but the checker.
    pub const ALL: &[Self] = &[Self::Cuda, Self::Cpu, Self::Static, Self::Wgsl];

    /// The name that `GPU_BACKEND` and the command line use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Static => "static",
            Self::Wgsl => "wgsl",
            Self::Check => "check",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = || Self::ALL.iter().chain([&Self::Check]);
        let found = known().find(|backend| backend.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let known: Vec<_> = known().map(|backend| backend.name()).collect();
            Error::InvalidInput(format!("there is no backend `{name}`; the backends are: {}", known.join(", ")))
        })
    }
}

/// What a device is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The backend that drives it.
    pub backend: Backend,
    /// Its index within that backend.
    pub ordinal: usize,
    /// The maker's name for it.
    pub name: String,
    /// Its instruction set, such as `sm_90` or `x86_64`; on WebGPU, the API beneath.
    pub architecture: String,
    /// Multiprocessors on a GPU, worker threads on a CPU, and 0 on WebGPU, which does not say.
    pub compute_units: u32,
    /// What a launch may ask of it.
    pub limits: Limits,
    /// What its kernels can do.
    pub capabilities: Capabilities,
    /// For people to read: the optional features of WebGPU that kernels use on it, such as `f64` and `warps`.
    pub features: Vec<&'static str>,
}

/// What a device's kernels can do, and what they are fast at. A library picks its kernels by these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Capabilities {
    /// Whether the hardware calculates with `double`. If not, kernels do so in software, and far more slowly.
    pub doubles: bool,
    /// Whether the hardware has warps of 32 threads. Elsewhere shuffles and votes are emulated.
    pub native_warps: bool,
    /// Whether each thread makes progress by itself, so that one may spin until another has written.
    pub independent_threads: bool,
    /// Whether a block runs on one core of the host, with its threads in SIMD lanes.
    pub runs_on_host: bool,
    /// Whether kernels become WebGPU shaders, which cannot follow a stored pointer or recurse.
    pub runs_shaders: bool,
    /// Whether `mma.sync` runs on matrix units, as from NVIDIA's compute capability 8.0 on. In a shader only its form
    /// `m16n8k16` on halves does.
    pub matrix_units: bool,
}

impl Capabilities {
    /// What every device of a backend has.
    pub fn of(backend: Backend) -> Self {
        Self {
            doubles: backend != Backend::Wgsl,
            native_warps: backend == Backend::Cuda,
            independent_threads: matches!(backend, Backend::Cuda | Backend::Check),
            runs_on_host: matches!(backend, Backend::Cpu | Backend::Static),
            runs_shaders: backend == Backend::Wgsl,
            matrix_units: false,
        }
    }
}

/// The largest launch that a device takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Threads in one block. A kernel's own limit may be lower.
    pub threads_per_block: u32,
    /// Threads along x, y and z of a block.
    pub block: [u32; 3],
    /// Blocks along x, y and z of a grid.
    pub grid: [u32; 3],
    /// Shared memory for one block, in bytes.
    pub shared_bytes: u32,
    /// Past this many bytes it is slow, since WebGPU keeps the rest in a buffer. Elsewhere this is `u32::MAX`.
    pub fast_shared_bytes: u32,
}

/// A device's memory at one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// Bytes that could still be allocated.
    pub free: u64,
    /// Bytes in all.
    pub total: u64,
}

/// A device with CUDA's limits, and the capabilities that all of its backend have.
pub fn device_info(
    backend: Backend,
    ordinal: usize,
    name: String,
    architecture: String,
    compute_units: u32,
) -> DeviceInfo {
    let limits = Limits {
        threads_per_block: 1024,
        block: [1024, 1024, 64],
        grid: [i32::MAX as u32, 65535, 65535],
        shared_bytes: 48 << 10,
        fast_shared_bytes: u32::MAX,
    };
    let capabilities = Capabilities::of(backend);
    DeviceInfo { backend, ordinal, name, architecture, compute_units, limits, capabilities, features: Vec::new() }
}

/// A device's free and total bytes.
pub fn memory_info(free: u64, total: u64) -> MemoryInfo {
    MemoryInfo { free, total }
}
