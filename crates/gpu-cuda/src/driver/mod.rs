//! An NVIDIA GPU as a device, through the driver API.

mod api;
mod context;
mod device;
mod event;
mod graph;
mod memory;
mod module;
mod operation;
mod peers;
mod presence;
mod queue;
mod staging;
mod texture;
mod waiter;

use gpu_core::{Backend, Error, Gpu, Result};

pub use self::presence::host_has_gpu;

/// The number of GPUs, or why there are none.
pub fn device_count() -> Result<usize> {
    Ok(api::driver()?.device_count)
}

/// Opens a GPU on its primary context. It needs the driver, and NVRTC only to compile.
pub fn open(ordinal: usize) -> Result<Gpu> {
    let count = device_count()?;
    if ordinal >= count {
        return Err(Error::NoSuchDevice { backend: Backend::Cuda, ordinal, count });
    }
    // SAFETY: the device keeps the order of each queue on one stream, as the seam requires.
    unsafe { gpu_core::internal::open(Box::new(device::CudaDevice::open(ordinal)?)) }
}
