//! What a source holds and what it compiles to. None of this needs a device.

use gpu_core::backend::{Includes, canonical_name};
use gpu_core::{Result, Signature, Source};
use gpu_lang::{Arena, Dialect, Unit};

/// A `__global__` function, as it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its qualified name, followed for a template by the parameters to fill in.
    pub name: String,
    /// Its parameter list.
    pub params: String,
}

/// The kernels that a source defines, in order.
pub fn entries(source: &Source) -> Result<Vec<Entry>> {
    let arena = Arena::default();
    let kernels = Unit::new(&arena, &mut Includes::new(source), &Dialect::Portable, &[])?.kernels();
    Ok(kernels.into_iter().map(|kernel| Entry { name: kernel.pattern(), params: kernel.params }).collect())
}

/// A kernel's parameters, according to the host's C++ compiler or, where that cannot say, to NVRTC.
///
/// # Safety
/// The source is trusted: loading it may run its initialisers.
pub unsafe fn signature(source: &Source, entry: &str) -> Result<Signature> {
    // SAFETY: the caller vouches for the source.
    let on_host = crate::open_on(crate::Backend::Cpu, 0)
        .and_then(|gpu| unsafe { gpu.compile(source, entry) }?.signature().cloned());
    #[cfg(feature = "cuda")]
    if let Err(host_error) = on_host {
        return match compile_with_nvrtc(source, entry, "compute_80") {
            Ok(artifact) => {
                let entry = &artifact.interface.entries[0];
                Ok(Signature::from_codes(&entry.param_names, entry.type_codes.as_deref().unwrap_or_default()))
            }
            Err(error @ gpu_core::Error::Compile { .. })
                if matches!(host_error, gpu_core::Error::Unavailable { .. }) =>
            {
                Err(error)
            }
            Err(_) => Err(host_error),
        };
    }
    on_host
}

/// The C++ that the CPU and static backends compile for a kernel.
#[cfg(feature = "cpu")]
pub fn cpp(source: &Source, entry: &str) -> Result<String> {
    Ok(gpu_cpu::codegen::generate(&mut Includes::new(source), &[canonical_name(entry)], |cpp| Ok(cpp.to_owned()))?.1)
}

/// Compiles a kernel with NVRTC, for [`Gpu::load_binary`](crate::Gpu::load_binary): to PTX for a
/// `target` such as `compute_80`, and to a cubin for one such as `sm_90`.
#[cfg(feature = "cuda")]
pub fn cuda_binary(source: &Source, entry: &str, target: &str) -> Result<Vec<u8>> {
    let mut code = compile_with_nvrtc(source, entry, target)?.code;
    code.pop_if(|last| *last == 0 && target.starts_with("compute_"));
    Ok(code)
}

#[cfg(feature = "cuda")]
fn compile_with_nvrtc(source: &Source, entry: &str, target: &str) -> Result<gpu_core::backend::Artifact> {
    use gpu_core::backend::Compiler;
    gpu_cuda::Nvrtc::new(target.parse()?)?.compile(
        &mut Includes::new(source),
        &[canonical_name(entry)],
        &crate::Cache::off(),
    )
}
