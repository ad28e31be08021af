//! The backend's side of the seam.

use std::sync::Arc;

use gpu_core::backend::{
    Artifact, Callback, Compiler, CopyRoute, Device, Faults, HostMemory, Interface, Memory, Module, Order, SealedCode,
    Timer,
};
use gpu_core::{Backend, Cache, DeviceInfo, Error, MemoryInfo, Result};

use super::code::Translator;
use super::context::Context;
use super::memory::Allocation;
use super::module::WgslModule;
use super::{Options, adapter, platform};

/// More than any NVIDIA GPU offers. What a workgroup cannot hold goes into a buffer.
pub(super) const SHARED_BYTES: u32 = 256 << 10;

pub(super) struct WgslDevice {
    pub(super) context: Arc<Context>,
    translator: Translator,
    info: DeviceInfo,
}

impl WgslDevice {
    pub(super) async fn open(adapter: &wgpu::Adapter, ordinal: usize, options: &Options) -> Result<Self> {
        let (device, queue) = adapter::open(adapter, options.baseline).await?;
        let about = adapter.get_info();
        let capabilities = adapter::capabilities(&device, &about);
        let context = Context::new(device, queue, options)?;
        #[cfg(not(target_family = "wasm"))]
        let capabilities = {
            super::probe::check_loops(&context, &about)?;
            crate::Capabilities { warps: super::probe::has_subgroups_of(&context, &about, 32), ..capabilities }
        };
        let name = if about.name.trim().is_empty() { "WebGPU adapter".to_owned() } else { about.name };
        let mut info = DeviceInfo::new(Backend::Wgsl, ordinal, name, about.backend.to_string(), 0);
        info.limits.shared_bytes = SHARED_BYTES;
        let features = [
            ("i16", capabilities.i16),
            ("f64", capabilities.f64 && capabilities.i64),
            ("i64", capabilities.i64),
            ("i64-atomics", capabilities.i64_atomics),
            ("float-atomics", capabilities.float_atomics),
            ("warps", capabilities.warps),
        ];
        info.features = features.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect();
        Ok(Self { context, translator: Translator(capabilities), info })
    }
}

#[cfg(not(target_family = "wasm"))]
impl Drop for WgslDevice {
    fn drop(&mut self) {
        platform::stop_before_exit();
    }
}

impl Device for WgslDevice {
    fn info(&self) -> DeviceInfo {
        self.info.clone()
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Err(Error::System("WebGPU does not say how much memory a device has".to_owned()))
    }

    fn compiler(&self, _: &Cache) -> Result<&dyn Compiler> {
        Ok(&self.translator)
    }

    unsafe fn load(&self, artifact: &Artifact, _: &Cache) -> Result<Box<dyn Module>> {
        Ok(Box::new(WgslModule::load(&self.context, self.translator.0, &artifact.code)?))
    }

    unsafe fn load_binary(&self, _: &[u8]) -> Result<(Box<dyn Module>, Interface)> {
        Err(Error::InvalidInput("PTX and cubins run only on the cuda backend, and this is the wgsl backend".to_owned()))
    }

    fn rank_sealed(&self, _: &str) -> Option<u32> {
        None
    }

    fn load_sealed(&self, _: SealedCode, _: &Interface) -> Result<Box<dyn Module>> {
        Err(Error::InvalidInput("no sealed code is for WebGPU".to_owned()))
    }

    fn allocate(&self, bytes: usize, _: bool) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::zeroed(&self.context, bytes)?))
    }

    fn allocate_host(&self, _: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    unsafe fn write(&self, destination: u64, source: &[u8], order: Order) -> Result<()> {
        self.context.write(destination, source, order)
    }

    unsafe fn read(&self, destination: *mut u8, source: u64, bytes: usize, _: Order) -> Result<()> {
        // SAFETY: the caller vouches for the destination until the wait is over.
        unsafe { self.context.download(destination, source, bytes) }?;
        self.wait()
    }

    unsafe fn copy(&self, route: CopyRoute, bytes: usize) -> Result<()> {
        let context = &self.context;
        match route {
            CopyRoute::Upload { to, from } => {
                // SAFETY: the caller vouches for the host's end.
                context.write(to, unsafe { std::slice::from_raw_parts(from, bytes) }, Order::AfterQueue)
            }
            // SAFETY: the caller keeps the host's end valid until the copy is done.
            CopyRoute::Download { to, from } => unsafe { context.download(to, from, bytes) },
            CopyRoute::Within { to, from } => {
                let (from, to) = (context.range_at(from, bytes)?, context.range_at(to, bytes)?);
                context.record(|recorder| recorder.copy(&from, &to))
            }
        }
    }

    unsafe fn fill(&self, destination: u64, pattern: &[u8], count: usize) -> Result<()> {
        let to = self.context.range_at(destination, pattern.len() * count)?;
        let word = u32::from_le_bytes(std::array::from_fn(|index| pattern[index % pattern.len()]));
        self.context.record(|recorder| recorder.fill(&to, word))
    }

    fn wait(&self) -> Result<()> {
        platform::wait(&self.context)
    }

    fn when_done(&self, callback: Callback) {
        self.context.when_done(callback);
    }

    fn faults(&self) -> Arc<Faults> {
        self.context.faults.clone()
    }

    fn start_timer(&self) -> Result<Box<dyn Timer>> {
        #[cfg(target_family = "wasm")]
        return Err(Error::System("a browser cannot wait for a timer".to_owned()));
        #[cfg(not(target_family = "wasm"))]
        Ok(Box::new(super::timer::QueueTimer::start(&self.context)?))
    }
}
