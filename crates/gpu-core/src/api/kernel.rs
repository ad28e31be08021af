//! The handle to a kernel.

use std::ffi::c_void;
use std::fmt;

use gpu_source::{Launch, Result, Signature};

use super::GpuModule;
use crate::graph::Sink;
use crate::launch::{Kernel, KernelArg};

/// A kernel that is ready to launch. Clones are the same kernel.
#[derive(Clone)]
pub struct GpuKernel {
    pub(crate) module: GpuModule,
    pub(crate) kernel: Kernel,
}

impl GpuKernel {
    /// Its C++ name.
    pub fn name(&self) -> &str {
        self.kernel.name()
    }

    /// Its parameters. This fails only for PTX or a cubin under a driver older than CUDA 12.4.
    #[inline]
    pub fn signature(&self) -> Result<&Signature> {
        self.kernel.signature()
    }

    /// The module that holds it and its variables.
    pub fn module(&self) -> &GpuModule {
        &self.module
    }

    /// The most threads that one of its blocks may have.
    pub fn max_threads(&self) -> u32 {
        self.kernel.entry.traits.max_threads
    }

    /// The bytes of shared memory that each of its blocks has, beside those that a launch asks for.
    pub fn shared_bytes(&self) -> u32 {
        self.kernel.entry.traits.static_shared
    }

    /// Checks the shape and the arguments, and queues the kernel on the default stream. Build `args` with [`args!`](crate::args).
    ///
    /// Success means scheduled, not done: a fault of the kernel is returned by the next wait.
    ///
    /// # Safety
    /// With these arguments the kernel stays inside its buffers and is free of data races. It reaches
    /// other buffers only through pointers to pointers, or addresses from
    /// [`GpuBuffer::address`](crate::GpuBuffer::address). With several streams or in a graph, it writes through a
    /// pointer to `const` only if that is declared with [`Writes`](crate::Writes), and never through
    /// [`Reads`](crate::Reads).
    pub unsafe fn launch(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { Sink::of(self.module.gpu().engine(), 0)?.launch(&self.kernel, &launch, args) }
    }

    /// Does all that [`GpuKernel::launch`] would, short of running the kernel.
    ///
    /// Code that is specialised on the block's shape, or on which buffers overlap, is otherwise
    /// compiled by the first launch that needs it.
    pub fn prepare(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        self.kernel.prepare(&launch, args)
    }

    /// Queues the kernel on the `void**` that `cuLaunchKernel` takes, on any backend.
    ///
    /// Only the shape is checked, and the launch counts as using every allocation of the device.
    ///
    /// # Safety
    /// `args` points at one pointer per parameter, each to that parameter's bytes, and may be null
    /// if there are none. Every address among them is of live memory of this device. Otherwise as
    /// for [`GpuKernel::launch`].
    pub unsafe fn launch_raw(&self, launch: Launch, args: *const *mut c_void) -> Result<()> {
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { Sink::of(self.module.gpu().engine(), 0)?.launch_raw(&self.kernel, &launch, args) }
    }
}

impl fmt::Debug for GpuKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuKernel({})", self.name())
    }
}
