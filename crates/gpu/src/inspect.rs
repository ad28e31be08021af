//! What a source holds and what it compiles to. None of this needs a device.

use std::path::PathBuf;

use gpu_core::backend::{Includes, Interface, canonical_name};
use gpu_core::{Dim3, Result, Signature, Source};
use gpu_lang::{Arena, Dialect, Doubles, Target, Unit};
pub use gpu_lang::{Member, Parts, TypeLayout};

const GPU: Target =
    Target { is_gpu: true, fused_fma: true, doubles: Doubles::Native, threads_run_free: false, matrix_units: false };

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

/// The files on disk that a source includes, or would under other macros.
pub fn headers(source: &Source) -> Result<Vec<PathBuf>> {
    let mut includes = Includes::new(source);
    gpu_lang::read_every_include(&mut includes)?;
    // This finds those that a macro names. A real compiler may accept a source that it stops in.
    let _ = Unit::new(&Arena::default(), &mut includes, &Dialect::Portable, &[]);
    Ok(includes.files_read().map(PathBuf::from).collect())
}

/// For each of a kernel's parameters, the members of what it points at, or its own if it is no pointer.
///
/// An array counts as its elements. `None` stands for a type that is beyond our own front end. The kernel's body
/// is not looked at, so it may be one that only the host's compiler or NVRTC takes.
pub fn param_layouts(source: &Source, entry: &str) -> Result<Vec<Option<TypeLayout>>> {
    gpu_lang::param_layouts(&mut Includes::new(source), &canonical_name(entry), GPU)
}

/// The same for a `__device__` or `__constant__` variable in the module of the kernel `entry`.
pub fn variable_layout(source: &Source, entry: &str, variable: &str) -> Result<TypeLayout> {
    gpu_lang::variable_layout(&mut Includes::new(source), &canonical_name(entry), &canonical_name(variable), GPU)
}

/// A kernel's parameters, according to our own front end or, for C++ that is beyond it, to the
/// host's compiler or NVRTC.
///
/// # Safety
/// The source is trusted: loading it may run its initialisers.
pub unsafe fn signature(source: &Source, entry: &str) -> Result<Signature> {
    let of = |interface: Interface| {
        let entry = &interface.entries[0];
        entry.signature()
    };
    let error = match lower(source, entry) {
        Ok((_, interface)) => return Ok(of(interface)),
        Err(error) => error,
    };
    #[cfg(not(target_family = "wasm"))]
    // SAFETY: the caller vouches for the source.
    let error = match crate::open_on(crate::Backend::Cpu, 0).and_then(|gpu| unsafe { gpu.compile(source, entry) }) {
        Ok(kernel) => return kernel.signature().cloned(),
        Err(gpu_core::Error::Unavailable { .. }) => error,
        Err(on_host) => on_host,
    };
    #[cfg(feature = "cuda")]
    if let Ok(artifact) = compile_with_nvrtc(source, entry, "compute_80") {
        return Ok(of(artifact.interface));
    }
    Err(error)
}

fn lower(source: &Source, entry: &str) -> Result<(gpu_lang::ir::Module, Interface)> {
    gpu_lang::lower(&mut Includes::new(source), &[canonical_name(entry)], GPU)
}

/// A kernel's optimised intermediate representation for a GPU, for blocks of one shape or of any.
/// The text is for reading, and its form may change.
pub fn ir(source: &Source, entry: &str, block: Option<Dim3>) -> Result<String> {
    let (mut module, _) = lower(source, entry)?;
    let kernel = gpu_lang::passes::optimise(&module, 0, block.map(Into::into), &Default::default())?;
    module.functions = Default::default();
    module.kernels[0].function = module.functions.push(kernel);
    Ok(module.to_string())
}

/// What a shader may rely on.
#[cfg(feature = "wgsl")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// WebGPU's default limits and no optional feature. Every browser reads such a shader.
    Baseline,
    /// The limits and features of a recent NVIDIA GPU under wgpu, doubles and warps among them.
    Full,
}

/// The WGSL that runs a kernel in the shape of `launch`, when no two of its pointers share a buffer.
///
/// For WGSL that was registered by hand, this checks it against its parameter list, and returns it
/// with its declarations.
#[cfg(feature = "wgsl")]
pub fn wgsl(source: &Source, entry: &str, launch: crate::Launch, profile: Profile) -> Result<String> {
    let capabilities = match profile {
        Profile::Baseline => gpu_wgsl::Capabilities::BASELINE,
        Profile::Full => gpu_wgsl::Capabilities::FULL,
    };
    gpu_wgsl::runtime::translate(source, entry, &launch, &capabilities)
}

/// Checks what [`wgsl`] returned with naga, as wgpu does at a launch. This is a step of its own since
/// naga's time grows with the square of a function's length.
#[cfg(feature = "wgsl")]
pub fn validate_wgsl(shader: &str) -> Result<()> {
    gpu_wgsl::runtime::check(shader)
}

/// The C++ that the CPU backend compiles for a kernel in blocks of one shape, on a processor like this one.
#[cfg(feature = "cpu")]
pub fn cpp(source: &Source, entry: &str, block: Dim3) -> Result<String> {
    gpu_cpu::inspect::cpp(source, &canonical_name(entry), block)
}

/// Lines that say which route a kernel takes on the CPU, and why, and which of its lines stay slow there.
#[cfg(feature = "cpu")]
pub fn cpu_remarks(source: &Source, entry: &str, block: Dim3) -> Result<Vec<String>> {
    gpu_cpu::inspect::remarks(source, &canonical_name(entry), block)
}

/// Compiles a kernel with NVRTC, for [`Gpu::load_binary`](crate::Gpu::load_binary): to PTX for a
/// `target` such as `compute_80`, and to a cubin for one such as `sm_90` or `sm_90a`.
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
