//! The handle to an open device.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_source::{DeviceInfo, Error, Manifest, MemoryInfo, Result, Source, canonical_name};

use super::{GpuBuffer, GpuKernel, GpuModule, Graph, GraphBuilder, HostBuffer, Stream};
use crate::backend::{Device, Extent, Memory, Order, Queue};
use crate::cache::Cache;
use crate::code::{Origin, Registry};
use crate::graph::Sink;
use crate::memory::{Allocation, Engine, Handles, Owner, Pool, Span, Stats};
use crate::order::Timeline;
use crate::support::{byte_len, in_background};

/// An open device: the source of kernels, buffers, streams and graphs.
///
/// Clones are the same device. It closes when the last clone, buffer and kernel are gone.
#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

struct Shared {
    registry: Registry,
    engine: Arc<Engine>,
}

impl Gpu {
    /// # Safety
    /// `device` keeps the promises of [`Device`], on which the safe API rests.
    pub(crate) unsafe fn new(device: Box<dyn Device>) -> Result<Self> {
        let engine = Engine::new(device)?;
        let registry = Registry::from_env(&engine)?;
        Ok(Self(Arc::new(Shared { registry, engine })))
    }

    #[inline]
    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    /// `action` completes "a graph cannot ...".
    fn refuse_in_capture(&self, action: &str) -> Result<()> {
        self.default_stream().queue(action).map(drop)
    }

    /// The device's backend, name and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.engine.info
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
        let (loaded, origin) = unsafe { self.registry().module(&source.into(), entries) }?;
        Ok(GpuModule::new(self, loaded, origin))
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
        let gpu = self.clone();
        let source = source.into();
        let entries: Vec<_> = entries.iter().map(|&entry| entry.to_owned()).collect();
        // SAFETY: the caller vouches for the source.
        let (loaded, origin) = in_background(move || unsafe { gpu.registry().module(&source, &entries) }).await?;
        Ok(GpuModule::new(self, loaded, origin))
    }

    /// The kernel sealed into this program under `name`. It needs no source and no compiler.
    pub fn kernel(&self, name: &str) -> Result<GpuKernel> {
        let (loaded, entry) = self.registry().sealed_kernel(&canonical_name(name))?;
        GpuModule::new(self, loaded, Origin::Sealed).kernel(entry)
    }

    /// Loads PTX or a cubin, which needs the CUDA driver but not NVRTC.
    ///
    /// A binary records no types, so launches are checked for the count and sizes of arguments only.
    ///
    /// # Safety
    /// `code` is trusted, and is what a CUDA compiler produced.
    pub unsafe fn load_binary(&self, code: &[u8]) -> Result<GpuModule> {
        // SAFETY: the caller vouches for the code.
        let (loaded, origin) = unsafe { self.registry().binary(code) }?;
        Ok(GpuModule::new(self, loaded, origin))
    }

    /// Starts a fresh record of the kernels that this device is asked for.
    pub fn start_recording(&self) {
        self.registry().recorder.start();
    }

    /// Ends the record and returns it, to be sealed or checked against a [`Bundle`](crate::Bundle).
    pub fn finish_recording(&self) -> Manifest {
        self.registry().recorder.finish()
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
        &self.0.engine.timeline
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.engine.pool
    }

    #[inline]
    pub(crate) fn handles(&self) -> &Handles {
        &self.0.engine.handles
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.0.registry
    }
}

/// # Buffers
impl Gpu {
    /// Allocates `len` elements, all zero. `zeros::<u8>` is the untyped buffer.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        self.default_stream().zeros(len)
    }

    /// Allocates `len` elements that hold whatever the pool's memory last held. This queues no work.
    pub fn scratch<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        self.default_stream().scratch(len)
    }

    /// Allocates a buffer that holds a copy of `data`. It does not wait for other work.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<GpuBuffer<T>> {
        let buffer = self.upload_now(data)?;
        self.as_captured(buffer)
    }

    /// Uploads many tensors in one streamed pass, each to a buffer of its own. For tensors of several
    /// types, upload their bytes and [`cast`](GpuBuffer::cast) the results.
    pub fn upload_batch<T: Pod>(&self, tensors: &[&[T]]) -> Result<Vec<GpuBuffer<T>>> {
        let buffers =
            tensors.iter().map(|tensor| Ok(self.allocate(tensor.len(), None)?.0)).collect::<Result<Vec<_>>>()?;
        let runs = buffers.iter().zip(tensors).map(|(to, from)| (to.extent().address, bytemuck::cast_slice(from)));
        // SAFETY: each buffer is as long as its tensor, and is new and idle.
        unsafe { self.engine().write_runs(&runs.filter(|run| !run.1.is_empty()).collect::<Vec<_>>(), Order::Anytime) }?;
        buffers.into_iter().map(|buffer| self.as_captured(buffer)).collect()
    }

    /// Allocates a zeroed staging buffer on the host, pinned on CUDA.
    pub fn host_buffer<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        HostBuffer::allocate(self, len)
    }

    pub(crate) fn upload_now<T: Pod>(&self, data: &[T]) -> Result<GpuBuffer<T>> {
        let (buffer, _) = self.allocate(data.len(), None)?;
        if !data.is_empty() {
            // SAFETY: the buffer is that long, and is new and idle.
            unsafe {
                self.engine().write_runs(&[(buffer.extent().address, bytemuck::cast_slice(data))], Order::Anytime)
            }?;
        }
        Ok(buffer)
    }

    /// Captured code may change what it uploads, so each replay starts from a copy.
    fn as_captured<T: Pod>(&self, uploaded: GpuBuffer<T>) -> Result<GpuBuffer<T>> {
        let Ok(Sink::Graph(recording)) = Sink::of(self.engine(), 0) else { return Ok(uploaded) };
        let copy = GpuBuffer::new(self, recording.allocate_copy(&uploaded.span)?);
        copy.copy_from(&uploaded).map(|()| copy)
    }

    /// Also says whether the buffer is known to be zero.
    pub(crate) fn allocate<T: Pod>(&self, len: usize, queue: Option<Queue>) -> Result<(GpuBuffer<T>, bool)> {
        let (span, is_zero) = Span::allocate(self.engine(), byte_len::<T>(len)?, queue)?;
        Ok((GpuBuffer::new(self, span), is_zero))
    }
}

/// # The pool
impl Gpu {
    /// Sets the most dropped memory that the device keeps for reuse. With 0 it keeps none.
    ///
    /// The default is a quarter of the memory on CUDA, 2 GiB on a discrete WebGPU adapter, and 256 MiB elsewhere.
    pub fn set_pool_limit(&self, bytes: usize) {
        self.pool().set_idle_limit(self.timeline(), bytes);
    }

    /// Sets the most memory, live and pooled together, that the device may take. Past it, a new
    /// allocation is [`Error::OutOfMemory`]. The default is `usize::MAX`.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.pool().set_limit(self.timeline(), bytes);
    }

    /// Frees the pooled memory, each block as soon as the work on it is done. Does not wait.
    pub fn trim(&self) {
        self.pool().trim(self.timeline());
    }
}

/// # Statistics
impl Gpu {
    /// The memory and the handles that the device holds now.
    pub fn stats(&self) -> Stats {
        let Handles { pinned_buffers, modules, streams, events, graphs, .. } = self.handles();
        Stats {
            pinned_buffers: pinned_buffers.get(),
            modules: modules.get(),
            streams: streams.get(),
            events: events.get(),
            graphs: graphs.get(),
            ..self.pool().stats()
        }
    }
}

/// # Streams
impl Gpu {
    /// Makes a stream. Past 63 at once, new ones share hardware queues with the old.
    pub fn new_stream(&self) -> Result<Stream> {
        // SAFETY: nothing is borrowed.
        unsafe { Stream::lease(self, None) }
    }

    /// The stream that a call goes to if it names none, as [`GpuKernel::launch`] does.
    pub fn default_stream(&self) -> Stream {
        Stream::default_of(self)
    }
}

/// # Graphs
impl Gpu {
    /// Starts a graph.
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder::new(self)
    }

    /// Makes a graph of all that `work` gives this device's streams, the default one included.
    ///
    /// # Safety
    /// As for [`GraphBuilder::capture`].
    pub unsafe fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let builder = self.graph();
        // SAFETY: the caller vouches for the work.
        unsafe { builder.capture(work) }?;
        builder.finish()
    }
}

/// # Other libraries
impl Gpu {
    /// Views `len` elements at a device address that something else owns.
    ///
    /// # Safety
    /// The memory belongs to this device, is initialised, and stays allocated until the work on
    /// every clone and view of the result is done. Nothing outside this device's streams touches it
    /// while such work is in flight.
    pub unsafe fn view_address<T: Pod>(&self, address: u64, len: usize) -> Result<GpuBuffer<T>> {
        let bytes = foreign_bytes::<T>(address, len)?;
        GpuBuffer::<u8>::new(self, Span::new(Allocation::unowned(self.engine(), Owner::Nobody), address, bytes)).cast()
    }

    /// Does what [`Gpu::view_address`] does, for memory that lives as long as `owner`. The checker takes the host's.
    ///
    /// `owner` is dropped once the last view is gone and the work on it is done. That may be on any thread and under the
    /// device's lock, so its drop must not use the device.
    ///
    /// # Safety
    /// The memory belongs to this device, is initialised, and stays allocated until `owner` is dropped. Nothing outside
    /// this device's streams touches it while work on it is in flight.
    pub unsafe fn adopt_address<T: Pod>(
        &self,
        address: u64,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<GpuBuffer<T>> {
        let bytes = foreign_bytes::<T>(address, len)?;
        // SAFETY: the owner keeps the memory for as long as the mapping lives.
        let map = || unsafe { self.timeline().device.map_foreign(Extent { address, bytes }) };
        let mapping = (bytes > 0).then(map).transpose()?.flatten();
        let memory = Box::new(Kept { mapping, address, _owner: owner });
        // SAFETY: the caller vouches for the memory.
        unsafe { crate::internal::adopt_memory(self, memory, bytes) }.cast()
    }

    /// Makes a stream of another library's `CUstream`. Work on it keeps its order with that library's.
    ///
    /// # Safety
    /// The stream is of this device's primary context, is not being captured by the driver, and outlives
    /// every clone of the result.
    pub unsafe fn borrow_stream(&self, stream: u64) -> Result<Stream> {
        if self.timeline().device.queues().is_none() {
            return Err(Error::InvalidInput(format!(
                "the {} backend cannot borrow a CUDA stream",
                self.info().backend
            )));
        }
        // SAFETY: the caller vouches for the stream.
        unsafe { Stream::lease(self, Some(stream)) }
    }
}

/// Another library's memory, with what keeps it.
struct Kept<O> {
    mapping: Option<Box<dyn Memory>>,
    address: u64,
    _owner: O,
}

impl<O: Send + Sync> Memory for Kept<O> {
    fn address(&self) -> u64 {
        self.mapping.as_ref().map_or(self.address, |mapping| mapping.address())
    }
}

fn foreign_bytes<T: Pod>(address: u64, len: usize) -> Result<usize> {
    let bytes = byte_len::<T>(len)?;
    if bytes > 0 && (address == 0 || address.checked_add(bytes as u64).is_none()) {
        return Err(Error::InvalidView(format!("{bytes} bytes at {address:#x} are not a valid range")));
    }
    Ok(bytes)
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
