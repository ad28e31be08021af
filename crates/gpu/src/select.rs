//! Chooses a backend and opens its devices.

use gpu_core::internal::{runs_linked_bundle, setting};
use gpu_core::{Backend, Error, Gpu, Result};

/// Opens device `ordinal` of the backend that `GPU_BACKEND` names or, if that is unset or `auto`, of
/// the first that can run kernels: CUDA, then the CPU, then sealed kernels.
///
/// CUDA counts if it has NVRTC, or if every sealed kernel has code for the GPU. WebGPU is opened only
/// when it is named. If the host has an NVIDIA GPU that cannot be used, the first call says why on standard error.
#[cfg(not(target_family = "wasm"))]
pub fn open(ordinal: usize) -> Result<Gpu> {
    open_default(ordinal)
}

/// Does what `open` does, without blocking the calling thread. In a browser it opens WebGPU.
pub async fn open_async(ordinal: usize) -> Result<Gpu> {
    if cfg!(target_family = "wasm") {
        return open_on_async(Backend::Wgsl, ordinal).await;
    }
    gpu_core::internal::in_background(move || open_default(ordinal)).await
}

/// Opens device `ordinal` of one backend. CUDA opens with the driver alone, to run binaries.
#[cfg(not(target_family = "wasm"))]
pub fn open_on(backend: Backend, ordinal: usize) -> Result<Gpu> {
    open_device(backend, ordinal)
}

/// Does what `open_on` does, without blocking the calling thread.
pub async fn open_on_async(backend: Backend, ordinal: usize) -> Result<Gpu> {
    #[cfg(feature = "wgsl")]
    if backend == Backend::Wgsl {
        return crate::WgslOptions::from_env()?.open_async(ordinal).await;
    }
    gpu_core::internal::in_background(move || open_device(backend, ordinal)).await
}

/// How many devices a backend has. For an absent backend the error says why, and how to get it.
#[cfg(not(target_family = "wasm"))]
pub fn device_count(backend: Backend) -> Result<usize> {
    match backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => gpu_cuda::device_count(),
        #[cfg(feature = "wgsl")]
        Backend::Wgsl => gpu_wgsl::runtime::device_count(),
        _ => open_device(backend, 0).map(|_| 1),
    }
}

fn open_default(ordinal: usize) -> Result<Gpu> {
    if let Some(name) = setting::<String>("GPU_BACKEND", "text")?.filter(|name| !name.eq_ignore_ascii_case("auto")) {
        let backend = name.parse().map_err(|error| Error::InvalidInput(format!("GPU_BACKEND: {error}")))?;
        return open_device(backend, ordinal);
    }
    let mut reasons = Vec::new();
    for backend in [Backend::Cuda, Backend::Cpu, Backend::Static] {
        let usable = |gpu: Gpu| if runs_linked_bundle(&gpu) { Ok(gpu) } else { gpu.check_compiler().map(|()| gpu) };
        match open_device(backend, ordinal).and_then(usable) {
            Err(error @ (Error::Unavailable { .. } | Error::System(_))) => reasons.push(error.to_string()),
            result => {
                #[cfg(feature = "cuda")]
                if let Some(cuda_reason) = reasons.first() {
                    warn_of_unused_gpu(backend, cuda_reason);
                }
                return result;
            }
        }
    }
    if cfg!(feature = "wgsl") {
        reasons.push("the wgsl backend is tried only when it is named, as by GPU_BACKEND=wgsl".to_owned());
    }
    Err(Error::System(format!("no backend can run kernels here:\n  {}", reasons.join("\n  "))))
}

/// Falling back to the CPU can cost a hundredfold in speed, which nobody should have to find by measuring.
#[cfg(feature = "cuda")]
fn warn_of_unused_gpu(chosen: Backend, reason: &str) {
    use std::io::Write;

    static WARNED: std::sync::Once = std::sync::Once::new();
    WARNED.call_once(|| {
        if gpu_cuda::host_has_gpu() {
            let _ = writeln!(
                std::io::stderr(),
                "warning: kernels will run on the {chosen} backend and not on this host's NVIDIA GPU: {reason}\n\
                note: GPU_BACKEND={chosen} chooses that backend without this warning"
            );
        }
    });
}

fn open_device(backend: Backend, ordinal: usize) -> Result<Gpu> {
    let only_device: Result<Gpu> = match backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => return gpu_cuda::open(ordinal),
        #[cfg(feature = "cpu")]
        Backend::Cpu => gpu_cpu::open(),
        #[cfg(feature = "check")]
        Backend::Check => crate::CheckOptions::default().open(),
        #[cfg(feature = "static")]
        Backend::Static => gpu_static::open(),
        #[cfg(all(feature = "wgsl", not(target_family = "wasm")))]
        Backend::Wgsl => return crate::WgslOptions::from_env()?.open(ordinal),
        _ => Err(Error::Unavailable {
            backend,
            reason: format!("this program was built without the `{backend}` feature of gpu-rt"),
        }),
    };
    only_device
        .and_then(|gpu| if ordinal == 0 { Ok(gpu) } else { Err(Error::NoSuchDevice { backend, ordinal, count: 1 }) })
}
