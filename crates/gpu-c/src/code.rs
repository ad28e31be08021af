//! Modules, kernels and launches.

use std::ffi::{c_char, c_void};

use gpu::{GpuKernel, GpuModule, Launch, Source};

use crate::boundary::{Status, bytes_of, create, free, guarded, list_of, required, text_of};
use crate::device::{Device, Stream};
use crate::memory::Buffer;

/// Kernels that were compiled together, and the variables that they share.
pub struct Module(GpuModule);

/// A kernel that is ready to launch.
pub struct Kernel(GpuKernel);

/// The sizes of a grid or a block. None is left out: an unused one is 1.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "they are CUDA's")]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// Compiles some kernels of a source in CUDA C++, which is trusted like any native code. The result is cached.
///
/// `entries` are names such as "saxpy" or "reduce<float, 256>". `options` are NVRTC's, such as "-DTILE=32", and may be
/// null. Each list ends with a null pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_module_compile(
    device: Option<&Device>,
    source: *const c_char,
    entries: *const *const c_char,
    options: *const *const c_char,
    out: Option<&mut *mut Module>,
) -> Status {
    // SAFETY: the caller vouches for the strings, and for the source that one of them is.
    create(out, || unsafe {
        let source = Source::new(bytes_of(source, "source")?).with_options(list_of(options, "options")?)?;
        Ok(Module(required(device, "device")?.gpu.compile_module(source, &list_of(entries, "entries")?)?))
    })
}

/// One of the kernels that a module was compiled for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_module_kernel(
    module: Option<&Module>,
    name: *const c_char,
    out: Option<&mut *mut Kernel>,
) -> Status {
    // SAFETY: the caller vouches for the string.
    create(out, || Ok(Kernel(required(module, "module")?.0.kernel(unsafe { text_of(name, "name") }?)?)))
}

/// A view of a `__device__` or `__constant__` variable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_module_variable(
    module: Option<&Module>,
    name: *const c_char,
    out: Option<&mut *mut Buffer>,
) -> Status {
    // SAFETY: the caller vouches for the string.
    create(out, || Ok(Buffer(required(module, "module")?.0.symbol(unsafe { text_of(name, "name") }?)?)))
}

/// Frees a handle. The module's kernels and variables stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_module_free(module: Option<Box<Module>>) {
    free(module);
}

/// Queues a kernel on a stream, or on the default one if that is null. A fault is reported by the next wait.
///
/// `args` is what `cuLaunchKernel` takes: a pointer to each argument. Nothing but the shape is checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_kernel_launch(
    kernel: Option<&Kernel>,
    grid: Dim3,
    block: Dim3,
    shared_bytes: u32,
    stream: Option<&Stream>,
    args: *mut *mut c_void,
) -> Status {
    guarded(|| {
        let Kernel(kernel) = required(kernel, "kernel")?;
        let [grid, block] = [grid, block].map(|Dim3 { x, y, z }| [x, y, z]);
        let launch = Launch::new(grid, block).shared(shared_bytes);
        // SAFETY: the caller vouches for the arguments and the kernel, as under `cuLaunchKernel`.
        let queued = unsafe {
            match stream {
                Some(Stream(stream)) => stream.launch_raw(kernel, launch, args),
                None => kernel.launch_raw(launch, args),
            }
        };
        Ok(queued?)
    })
}

/// Frees a kernel. Its launches still run.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_kernel_free(kernel: Option<Box<Kernel>>) {
    free(kernel);
}
