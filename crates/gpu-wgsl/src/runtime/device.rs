//! The backend's side of the seam.

use std::sync::Arc;

use gpu_core::backend::{
    Artifact, Callback, Compiler, CopyRoute, Device, DeviceTraits, Extent, Faults, HostMemory, Memory, Module,
    Operation, Order, Queue, Replay, Step, Timer,
};
use gpu_core::internal::device_info;
use gpu_core::{Backend, Cache, DeviceInfo, Error, MemoryInfo, Result};

use super::code::Translator;
use super::context::Context;
use super::graph::WgslGraph;
use super::memory::Allocation;
use super::module::WgslModule;
use super::operation::Operator;
use super::{Options, adapter, platform, probe};
use crate::{Capabilities, Floats};

/// More than any NVIDIA GPU offers. What a workgroup cannot hold goes into a buffer.
pub(super) const SHARED_BYTES: u32 = 256 << 10;

pub(super) struct WgslDevice {
    pub(super) context: Arc<Context>,
    translator: Translator,
    operator: Operator,
    info: DeviceInfo,
}

impl WgslDevice {
    pub(super) async fn open(adapter: &wgpu::Adapter, ordinal: usize, options: &Options) -> Result<Self> {
        let (device, queue) = adapter::open(adapter, options.baseline).await?;
        let context = Context::new(device, queue, options)?;
        context.watch();
        let floats = if options.baseline { Floats::UNKNOWN } else { probe::floats(&context).await? };
        Self::new(context, floats, !options.baseline && adapter::has_matrices(adapter), ordinal)
    }

    #[cfg_attr(not(vulkan), allow(unused_variables, reason = "only Vulkan's matrices are used"))]
    pub(super) fn new(context: Arc<Context>, floats: Floats, has_matrices: bool, ordinal: usize) -> Result<Self> {
        let about = context.device.adapter_info();
        let capabilities = Capabilities { floats, ..adapter::capabilities(&context.device, &about) };
        #[cfg(not(target_family = "wasm"))]
        let capabilities = {
            probe::check_loops(&context, &about)?;
            Capabilities { warps: probe::has_subgroups_of(&context, &about, 32), ..capabilities }
        };
        #[cfg(vulkan)]
        let capabilities = Capabilities {
            matrix_units: has_matrices && capabilities.warps && probe::multiplies_matrices(&context),
            ..capabilities
        };
        let name = if about.name.trim().is_empty() { "WebGPU adapter".to_owned() } else { about.name };
        let mut info = device_info(Backend::Wgsl, ordinal, name, about.backend.to_string(), 0);
        info.limits.shared_bytes = SHARED_BYTES;
        info.limits.fast_shared_bytes = capabilities.workgroup_bytes;
        info.capabilities.matrix_units = capabilities.matrix_units;
        info.capabilities.doubles = capabilities.f64 && capabilities.i64;
        info.capabilities.native_warps = capabilities.warps;
        let features = [
            ("i16", capabilities.i16),
            ("f64", info.capabilities.doubles),
            ("i64", capabilities.i64),
            ("i64-atomics", capabilities.i64_atomics),
            ("float-atomics", capabilities.float_atomics),
            ("warps", capabilities.warps),
            ("matrix-units", capabilities.matrix_units),
            ("strict-floats", floats.strict),
            ("fma", floats.fused_fma),
            ("contraction", floats.contracts),
            ("subnormals", floats.keeps_subnormal_floats),
        ];
        info.features = features.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect();
        Ok(Self {
            operator: Operator::new(&context, capabilities),
            context,
            translator: Translator(capabilities),
            info,
        })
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

    fn traits(&self) -> DeviceTraits {
        // WebGPU does not say how much memory there is.
        let is_discrete = self.context.device.adapter_info().device_type == wgpu::DeviceType::DiscreteGpu;
        DeviceTraits {
            runs_at_once: false,
            zeroes_memory: true,
            pool_bytes: if is_discrete { 2 << 30 } else { 256 << 20 },
        }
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

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::zeroed(&self.context, bytes)?))
    }

    fn expose(&self, address: u64) {
        self.context.expose(address);
    }

    fn allocate_host(&self, _: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(None)
    }

    unsafe fn write(&self, runs: &[(u64, &[u8])], order: Order) -> Result<()> {
        runs.iter().try_for_each(|&(address, bytes)| self.context.write(address, bytes, order))
    }

    unsafe fn read(&self, destination: *mut u8, source: Extent) -> Result<()> {
        // SAFETY: the caller vouches for the destination until the wait is over.
        unsafe { self.context.download(destination, source.address, source.bytes) }?;
        platform::wait(&self.context)
    }

    unsafe fn transfer(&self, _: Queue, route: CopyRoute, bytes: usize) -> Result<()> {
        let context = &self.context;
        match route {
            CopyRoute::Upload { to, from } => {
                // SAFETY: the caller vouches for the host's end.
                context.write(to, unsafe { std::slice::from_raw_parts(from, bytes) }, Order::AfterQueue)
            }
            // SAFETY: the caller keeps the host's end valid until the copy is done.
            CopyRoute::Download { to, from } => unsafe { context.download(to, from, bytes) },
        }
    }

    unsafe fn operate(&self, _: Queue, operation: &Operation<Extent>) -> Result<()> {
        self.operator.prepare(operation)?;
        self.context.record(|recorder| self.operator.record(recorder, operation))
    }

    unsafe fn instantiate(&self, steps: &[Step]) -> Result<Option<Box<dyn Replay>>> {
        Ok(Some(Box::new(WgslGraph::new(&self.context, &self.operator, steps)?)))
    }

    fn wait(&self, _: Queue) -> Result<()> {
        platform::wait(&self.context)
    }

    fn when_done(&self, _: Queue, callback: Callback) {
        self.context.when_done(callback);
    }

    fn faults(&self) -> Arc<Faults> {
        self.context.faults.clone()
    }

    fn start_timer(&self, _: Queue) -> Result<Box<dyn Timer>> {
        #[cfg(target_family = "wasm")]
        return Err(Error::System("a browser cannot wait for a timer".to_owned()));
        #[cfg(not(target_family = "wasm"))]
        Ok(Box::new(super::timer::QueueTimer::start(&self.context)?))
    }
}
