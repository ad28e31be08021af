//! The seam's `Device`.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys;
use cudarc::driver::sys::CUdevice_attribute::{self, *};
use gpu_core::backend::{
    Artifact, BinaryLoader, Callback, Compiler, CopyRoute, Device, DeviceTraits, EntryInterface, Extent, Faults,
    HostMemory, Interface, Mark, Memory, Module, Operation, Order, Queue, Queues, Replay, SealedCode, SealedLoader,
    Step, Timer,
};
use gpu_core::internal::{device_info, memory_info};
use gpu_core::{Backend, Cache, DeviceInfo, Error, MemoryInfo, Result};

use super::api::{check, driver};
use super::context::Context;
use super::event::{Clock, EventTimer};
use super::graph::CudaGraph;
use super::memory::{DeviceMemory, PinnedMemory};
use super::module::{CudaModule, check_binary};
use super::operation::OwnKernels;
use super::peers::Peers;
use super::staging::Staging;
use super::texture::CudaTexture;
use crate::target::Version;
use crate::{Nvrtc, Target};
use gpu_core::backend::{NativeTexture, TextureFormat, Textures};

pub(super) struct CudaDevice {
    context: Arc<Context>,
    info: DeviceInfo,
    capability: u32,
    driver_version: Version,
    has_pools: bool,
    total_bytes: u64,
    /// Looked for at first use, so that a program of sealed kernels never loads it.
    nvrtc: OnceLock<Result<Nvrtc>>,
    kernels: Arc<OwnKernels>,
    staging: Staging,
    peers: Peers,
    clock: Arc<Clock>,
}

impl CudaDevice {
    pub(super) fn open(ordinal: usize) -> Result<Self> {
        let mut device = 0;
        let mut name = [0u8; 256];
        // SAFETY: the out-pointers are valid, and the name keeps a NUL at its end.
        unsafe {
            check(sys::cuDeviceGet(&mut device, ordinal as i32), "find the device")?;
            check(sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device), "name the device")?;
        }
        let get = |attribute: CUdevice_attribute| {
            let mut value = 0;
            // SAFETY: the out-pointer is valid.
            check(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) }, "describe the device")
                .map(|()| value as u32)
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let capability = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let mut info = device_info(
            Backend::Cuda,
            ordinal,
            name,
            format!("sm_{capability}"),
            get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        );
        info.capabilities.matrix_units = capability >= 80;
        let limits = &mut info.limits;
        limits.threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        limits.block = [
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ];
        limits.grid = [
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ];
        limits.shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?);
        let has_pools = get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        let driver_version = driver()?.version;
        let context = Context::retain(device)?;
        let mut this = Self {
            kernels: Arc::new(OwnKernels::new(&context)),
            staging: Staging::new(&context),
            peers: Peers::default(),
            clock: Arc::default(),
            context,
            info,
            capability,
            driver_version,
            has_pools,
            total_bytes: 0,
            nvrtc: OnceLock::new(),
        };
        this.total_bytes = this.memory_info()?.total;
        Ok(this)
    }
}

impl Device for CudaDevice {
    fn info(&self) -> DeviceInfo {
        self.info.clone()
    }

    fn traits(&self) -> DeviceTraits {
        DeviceTraits { runs_at_once: false, zeroes_memory: false, pool_bytes: (self.total_bytes / 4) as usize }
    }

    fn queues(&self) -> Option<&dyn Queues> {
        Some(self)
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        let _bound = self.context.bind()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the out-pointers are valid.
        check(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }, "measure its memory")?;
        Ok(memory_info(free as u64, total as u64))
    }

    fn compiler(&self, cache: &Cache) -> Result<&dyn Compiler> {
        let nvrtc = self.nvrtc.get_or_init(|| Nvrtc::for_device(self.capability, self.driver_version, cache));
        Ok(nvrtc.as_ref().map_err(Error::clone)?)
    }

    unsafe fn load(&self, artifact: &Artifact, _: &Cache) -> Result<Box<dyn Module>> {
        // SAFETY: NVRTC made the code, and the caller vouches for its source.
        Ok(Box::new(unsafe { CudaModule::load(&self.context, &artifact.code) }?))
    }

    fn sealed_loader(&self) -> Option<&dyn SealedLoader> {
        Some(self)
    }

    fn textures(&self) -> Option<&dyn Textures> {
        Some(self)
    }

    fn binary_loader(&self) -> Option<&dyn BinaryLoader> {
        Some(self)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        // The driver calls an absurd size an invalid argument, after trying for a while.
        if bytes as u64 > self.total_bytes {
            return Err(Error::OutOfMemory { bytes });
        }
        Ok(Box::new(DeviceMemory::new(&self.context, bytes, self.has_pools)?))
    }

    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(Some(Box::new(PinnedMemory::new(&self.context, bytes)?)))
    }

    unsafe fn write(&self, runs: &[(u64, &[u8])], _: Order) -> Result<()> {
        // SAFETY: the caller vouches for the destinations, which no queued work uses.
        unsafe { self.staging.upload(runs) }
    }

    unsafe fn read(&self, to: *mut u8, from: Extent) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.staging.download(to, from) }
    }

    unsafe fn copy_from_peer(&self, to: u64, peer: &dyn Device, from: Extent) -> Option<Result<()>> {
        let peer: &Self = (peer as &dyn std::any::Any).downcast_ref()?;
        // SAFETY: the caller vouches for both ends.
        Some(unsafe { self.peers.copy(&self.context, to, &peer.context, from) })
    }

    unsafe fn transfer(&self, queue: Queue, route: CopyRoute, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.context.transfer(self.context.stream(queue), route, bytes) }
    }

    unsafe fn operate(&self, queue: Queue, operation: &Operation<Extent>) -> Result<()> {
        // SAFETY: the caller vouches for the extents.
        unsafe { self.kernels.operate(self.context.stream(queue), operation) }
    }

    unsafe fn instantiate(&self, steps: &[Step]) -> Result<Option<Box<dyn Replay>>> {
        // SAFETY: the caller vouches for the steps.
        Ok(unsafe { CudaGraph::new(&self.kernels, steps) }?.map(|graph| Box::new(graph) as _))
    }

    fn wait(&self, queue: Queue) -> Result<()> {
        self.context.wait(queue)
    }

    fn when_done(&self, queue: Queue, callback: Callback) {
        self.context.when_done(queue, callback);
    }

    fn faults(&self) -> Arc<Faults> {
        self.context.faults.clone()
    }

    fn start_timer(&self, queue: Queue) -> Result<Box<dyn Timer>> {
        Ok(Box::new(EventTimer::start(&self.context, &self.clock, queue)?))
    }
}

impl SealedLoader for CudaDevice {
    fn rank_sealed(&self, target: &str) -> Option<u32> {
        Target::rank_sealed(target, self.capability, self.driver_version)
    }

    unsafe fn load_sealed(&self, code: SealedCode, _: &Interface) -> Result<Box<dyn Module>> {
        let SealedCode::Bytes(code) = code else {
            return Err(Error::InvalidInput("the sealed code is not for a GPU".to_owned()));
        };
        // SAFETY: the caller vouches for the image.
        Ok(Box::new(unsafe { CudaModule::load(&self.context, code) }?))
    }
}

impl Textures for CudaDevice {
    fn create(&self, format: &TextureFormat) -> Result<Arc<dyn NativeTexture>> {
        Ok(Arc::new(CudaTexture::new(&self.context, format)?))
    }
}

impl BinaryLoader for CudaDevice {
    unsafe fn load_binary(&self, code: &[u8]) -> Result<(Box<dyn Module>, Interface)> {
        check_binary(code)?;
        // SAFETY: the caller vouches for the code.
        let module = unsafe { CudaModule::load(&self.context, code) }?;
        let entries = module.kernel_names()?.into_iter().map(|name| EntryInterface {
            symbol: name.clone(),
            name,
            ..Default::default()
        });
        let interface = Interface { route: "binary".to_owned(), entries: entries.collect(), ..Default::default() };
        Ok((Box::new(module), interface))
    }
}

impl Queues for CudaDevice {
    unsafe fn open(&self, queue: Queue, borrowed: Option<u64>) -> Result<()> {
        // SAFETY: the caller vouches for the stream.
        unsafe { self.context.open(queue, borrowed) }
    }

    fn handle(&self, queue: Queue) -> u64 {
        self.context.stream(queue).expose_provenance() as u64
    }

    fn mark(&self, queue: Queue) -> Result<Arc<dyn Mark>> {
        Ok(Arc::new(self.context.mark(queue, super::event::UNTIMED)?))
    }
}
