//! The seam's `Device`, on one stream.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::driver::sys::{self, CUstream};
use gpu_core::backend::{
    Artifact, Callback, Compiler, CopyRoute, Device, EntryInterface, HostMemory, Interface, Memory, Module, Order,
    SealedCode, Timer,
};
use gpu_core::{Backend, Cache, DeviceInfo, Error, MemoryInfo, Result};

use super::api::{check, driver};
use super::context::{Context, Event};
use super::memory::{DeviceMemory, PinnedMemory};
use super::module::{CudaModule, check_binary};
use crate::target::Version;
use crate::{Nvrtc, Target};

pub(super) struct CudaDevice {
    context: Arc<Context>,
    info: DeviceInfo,
    capability: u32,
    driver_version: Version,
    has_pools: bool,
    total_bytes: u64,
    /// Looked for at first use, so that a program of sealed kernels never loads it.
    nvrtc: OnceLock<Result<Nvrtc>>,
}

impl CudaDevice {
    pub(super) fn open(ordinal: usize) -> Result<Self> {
        let (mut device, mut name) = (0, [0u8; 256]);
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
        let mut info = DeviceInfo::new(
            Backend::Cuda,
            ordinal,
            name,
            format!("sm_{capability}"),
            get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        );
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
        let (has_pools, driver_version) = (get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0, driver()?.version);
        let mut this = Self {
            context: Context::retain(device)?,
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

    /// # Safety
    /// As for `Device::copy`.
    unsafe fn copy_on(&self, stream: CUstream, route: CopyRoute, bytes: usize) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the caller vouches for both ends.
        let status = unsafe {
            match route {
                CopyRoute::Upload { to, from } => sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream),
                CopyRoute::Download { to, from } => sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream),
                CopyRoute::Within { to, from } => sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
            }
        };
        check(status, "copy")
    }

    /// # Safety
    /// Both ends are valid for the length of the call.
    unsafe fn copy_now(&self, route: CopyRoute, bytes: usize, order: Order) -> Result<()> {
        let stream = if order == Order::AfterQueue { self.context.stream } else { self.context.side_stream };
        // SAFETY: the wait that follows ends the copy within the call.
        unsafe { self.copy_on(stream, route, bytes) }?;
        self.context.synchronize(stream)
    }
}

impl Device for CudaDevice {
    fn info(&self) -> DeviceInfo {
        self.info.clone()
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        let (_bound, mut free, mut total) = (self.context.bind()?, 0, 0);
        // SAFETY: the out-pointers are valid.
        check(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }, "measure its memory")?;
        Ok(MemoryInfo::new(free as u64, total as u64))
    }

    fn compiler(&self, cache: &Cache) -> Result<&dyn Compiler> {
        let nvrtc = self.nvrtc.get_or_init(|| Nvrtc::for_device(self.capability, self.driver_version, cache));
        Ok(nvrtc.as_ref().map_err(Error::clone)?)
    }

    unsafe fn load(&self, artifact: &Artifact, _: &Cache) -> Result<Box<dyn Module>> {
        // SAFETY: NVRTC made the code, and the caller vouches for its source.
        Ok(Box::new(unsafe { CudaModule::load(&self.context, &artifact.code) }?))
    }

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

    fn rank_sealed(&self, target: &str) -> Option<u32> {
        Target::rank_sealed(target, self.capability, self.driver_version)
    }

    fn load_sealed(&self, code: SealedCode, _: &Interface) -> Result<Box<dyn Module>> {
        let SealedCode::Bytes(code) = code else {
            return Err(Error::InvalidInput("the sealed code is not for a GPU".to_owned()));
        };
        // SAFETY: a `SealedModule` vouches for its images.
        Ok(Box::new(unsafe { CudaModule::load(&self.context, code) }?))
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Box<dyn Memory>> {
        // The driver calls an absurd size an invalid argument, after trying for a while.
        if bytes as u64 > self.total_bytes {
            return Err(Error::OutOfMemory { bytes });
        }
        Ok(Box::new(DeviceMemory::new(&self.context, bytes, zeroed, self.has_pools)?))
    }

    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>> {
        Ok(Some(Box::new(PinnedMemory::new(&self.context, bytes)?)))
    }

    unsafe fn write(&self, to: u64, source: &[u8], order: Order) -> Result<()> {
        // SAFETY: the caller vouches for the destination.
        unsafe { self.copy_now(CopyRoute::Upload { to, from: source.as_ptr() }, source.len(), order) }
    }

    unsafe fn read(&self, to: *mut u8, from: u64, bytes: usize, order: Order) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.copy_now(CopyRoute::Download { to, from }, bytes, order) }
    }

    unsafe fn copy(&self, route: CopyRoute, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.copy_on(self.context.stream, route, bytes) }
    }

    unsafe fn fill(&self, to: u64, pattern: &[u8], count: usize) -> Result<()> {
        let (_bound, stream) = (self.context.bind()?, self.context.stream);
        // SAFETY: the caller vouches for the range and its alignment.
        let status = unsafe {
            match *pattern {
                [a, b, c, d] => sys::cuMemsetD32Async(to, u32::from_le_bytes([a, b, c, d]), count, stream),
                [a, b] => sys::cuMemsetD16Async(to, u16::from_le_bytes([a, b]), count, stream),
                _ => sys::cuMemsetD8Async(to, pattern[0], count, stream),
            }
        };
        check(status, "fill memory")
    }

    fn wait(&self) -> Result<()> {
        self.context.synchronize(self.context.stream)
    }

    fn when_done(&self, callback: Callback) {
        self.context.when_done(callback);
    }

    fn start_timer(&self) -> Result<Box<dyn Timer>> {
        let timer = Box::new(EventTimer { start: Event::new(&self.context, 0)?, end: Event::new(&self.context, 0)? });
        timer.start.record()?;
        Ok(timer)
    }
}

struct EventTimer {
    start: Event,
    end: Event,
}

impl Timer for EventTimer {
    fn stop(self: Box<Self>) -> Result<Duration> {
        self.end.record()?;
        self.end.wait()?;
        Ok(Duration::try_from_secs_f64(f64::from(self.end.milliseconds_since(&self.start)?) / 1e3).unwrap_or_default())
    }
}
