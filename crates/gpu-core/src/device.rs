//! The handle to an open device.

use std::fmt;
use std::sync::{Arc, Weak};

use crate::artifact::canonical_name;
use crate::backend::Device;
use crate::graph::Captures;
use crate::pool::Pool;
use crate::registry::Registry;
use crate::stats::Handles;
use crate::timeline::Timeline;
use crate::{Cache, DeviceInfo, Error, GpuKernel, GpuModule, Manifest, MemoryInfo, Result, Source};

/// An open device: the source of kernels, buffers, streams and graphs.
///
/// Clones are the same device. It closes when the last clone, buffer and kernel are gone.
#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

pub(crate) struct WeakGpu(Weak<Shared>);

impl WeakGpu {
    pub(crate) fn upgrade(&self) -> Option<Gpu> {
        self.0.upgrade().map(Gpu)
    }
}

struct Shared {
    info: DeviceInfo,
    registry: Registry,
    handles: Handles,
    captures: Captures,
    pool: Pool,
    timeline: Timeline,
}

impl Gpu {
    /// Wraps a backend's device. Applications call `gpu::open`.
    ///
    /// # Safety
    /// `device` keeps the promises of [`Device`], on which the safe API rests.
    #[doc(hidden)]
    pub unsafe fn new(device: Box<dyn Device>) -> Result<Self> {
        let (info, registry) = (device.info(), Registry::from_env()?);
        let timeline = Timeline::new(device, &info)?;
        let pool = Pool::new(timeline.traits.pool_bytes);
        Ok(Self(Arc::new(Shared {
            info,
            registry,
            handles: Handles::default(),
            captures: Captures::default(),
            pool,
            timeline,
        })))
    }

    /// The backend's device, if it is a `D`.
    #[doc(hidden)]
    pub fn device_as<D: Device>(&self) -> Option<&D> {
        (&*self.timeline().device as &dyn std::any::Any).downcast_ref()
    }

    /// The device's backend, name and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The device's free and total memory now. WebGPU does not say, so there this is an error.
    pub fn memory(&self) -> Result<MemoryInfo> {
        self.timeline().device.memory_info()
    }

    /// Succeeds if the device can compile source, and otherwise says why it cannot.
    pub fn check_compiler(&self) -> Result<()> {
        self.timeline().device.compiler(&self.registry().cache()).map(drop)
    }

    /// Replaces the kernel cache, which starts as [`Cache::from_env`].
    pub fn set_cache(&self, cache: Cache) {
        self.registry().set_cache(cache);
    }

    /// Compiles the kernel `entry`, a C++ name such as `vadd` or `ns::reduce<float, 256>`.
    ///
    /// Host code and other kernels in the source are ignored. A repeated request returns the module
    /// that is already loaded; one seen by an earlier process comes from the kernel cache.
    ///
    /// # Safety
    /// The source is trusted like any native code: loading it may run its initialisers.
    #[cfg(not(target_family = "wasm"))]
    pub unsafe fn compile(&self, source: impl Into<Source>, entry: &str) -> Result<GpuKernel> {
        // SAFETY: the caller vouches for the source.
        unsafe { self.compile_module(source, &[entry]) }?.kernel(entry)
    }

    /// Compiles several kernels of one source into one module, whose variables they share.
    ///
    /// # Safety
    /// As for [`Gpu::compile`].
    #[cfg(not(target_family = "wasm"))]
    pub unsafe fn compile_module(&self, source: impl Into<Source>, entries: &[&str]) -> Result<GpuModule> {
        // SAFETY: the caller vouches for the source.
        unsafe { self.registry().module(self, &source.into(), entries) }
    }

    /// Compiles one kernel without blocking the calling thread.
    ///
    /// # Safety
    /// The source is trusted like any native code: loading it may run its initialisers.
    pub async unsafe fn compile_async(&self, source: impl Into<Source>, entry: &str) -> Result<GpuKernel> {
        let entries = [entry];
        // SAFETY: the caller vouches for the source.
        unsafe { self.compile_module_async(source, &entries) }.await?.kernel(entry)
    }

    /// Compiles several kernels into one module without blocking the calling thread.
    ///
    /// # Safety
    /// As for [`Gpu::compile_async`].
    pub async unsafe fn compile_module_async(&self, source: impl Into<Source>, entries: &[&str]) -> Result<GpuModule> {
        let (gpu, source) = (self.clone(), source.into());
        let entries: Vec<_> = entries.iter().map(|&entry| entry.to_owned()).collect();
        // SAFETY: the caller vouches for the source.
        Self::in_background(move || unsafe { gpu.registry().module(&gpu, &source, &entries) }).await
    }

    /// Runs blocking work on a thread of its own, or in place where there are no threads.
    #[doc(hidden)]
    pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        if cfg!(target_family = "wasm") {
            return work();
        }
        let (sender, receiver) = futures_channel::oneshot::channel();
        let thread = std::thread::Builder::new().name("gpu-background".to_owned());
        let failed = |cause: &dyn fmt::Display| Error::System(format!("a background thread failed: {cause}"));
        thread.spawn(move || drop(sender.send(work()))).map_err(|cause| failed(&cause))?;
        receiver.await.map_err(|cause| failed(&cause))?
    }

    /// The kernel sealed into this program under `name`. It needs no source and no compiler.
    pub fn kernel(&self, name: &str) -> Result<GpuKernel> {
        self.registry().sealed_kernel(self, &canonical_name(name))
    }

    /// Loads PTX or a cubin, which needs the CUDA driver but not NVRTC.
    ///
    /// A binary records no types, so launches are checked for the count and sizes of arguments only.
    ///
    /// # Safety
    /// `code` is trusted, and is what a CUDA compiler produced.
    pub unsafe fn load_binary(&self, code: &[u8]) -> Result<GpuModule> {
        // SAFETY: the caller vouches for the code.
        unsafe { self.registry().binary(self, code) }
    }

    /// Starts a fresh record of the kernels that this device is asked for.
    pub fn start_recording(&self) {
        self.registry().replace_recording(Some(Manifest::new()));
    }

    /// Ends the record and returns it, to be sealed or checked against a [`Bundle`](crate::Bundle).
    pub fn finish_recording(&self) -> Manifest {
        self.registry().replace_recording(None).unwrap_or_default()
    }

    /// Blocks until the work of every stream is done, and reports a kernel's fault.
    #[cfg(not(target_family = "wasm"))]
    pub fn sync(&self) -> Result<()> {
        self.refuse_in_capture("wait for the device")?;
        self.timeline().wait_for(self.timeline().ends())
    }

    /// Completes when the work of every stream is done, and reports a kernel's fault.
    pub async fn sync_async(&self) -> Result<()> {
        self.refuse_in_capture("wait for the device")?;
        self.timeline().wait_for_async(self.timeline().ends().collect()).await
    }

    /// Times the work that `queue_work` puts on the default stream, and waits for it.
    ///
    /// This is device time on a GPU, and wall time on the CPU.
    #[cfg(not(target_family = "wasm"))]
    pub fn time(&self, queue_work: impl FnOnce() -> Result<()>) -> Result<std::time::Duration> {
        self.default_stream().time(queue_work)
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Timeline {
        &self.0.timeline
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    #[inline]
    pub(crate) fn handles(&self) -> &Handles {
        &self.0.handles
    }

    #[inline]
    pub(crate) fn captures(&self) -> &Captures {
        &self.0.captures
    }

    pub(crate) fn downgrade(&self) -> WeakGpu {
        WeakGpu(Arc::downgrade(&self.0))
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.0.registry
    }
}

/// Two handles are equal if they are the same open device.
impl PartialEq for Gpu {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Gpu {}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DeviceInfo { backend, ordinal, name, .. } = self.info();
        write!(f, "Gpu({backend}:{ordinal}, {name})")
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.pool.trim(&self.timeline);
        self.timeline.retire(self.timeline.tails(), (self.registry.take_modules(), self.timeline.alarms.take_pages()));
    }
}

pub(crate) fn byte_len<T>(count: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "a buffer's elements cannot be zero-sized") };
    let bytes = count.checked_mul(size_of::<T>()).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or(Error::SizeOverflow { count, element_size: size_of::<T>() })
}
