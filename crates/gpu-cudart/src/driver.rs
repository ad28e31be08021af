//! What NVIDIA's driver knows or does, and the other backends have no word for. Off CUDA each gives `None`.

use gpu::Gpu;

#[cfg(feature = "cuda")]
mod calls {
    use std::ffi::c_void;

    use cudarc::driver::sys::{self, CUresult};

    use super::Gpu;

    /// Makes the device's context this thread's, if it is a GPU under CUDA.
    fn enter(gpu: &Gpu) -> Option<()> {
        let mut context = std::ptr::null_mut();
        let device = (gpu.info().backend == gpu::Backend::Cuda).then_some(gpu.info().ordinal as i32)?;
        // SAFETY: the out-pointer is valid, and the open device keeps its context retained.
        unsafe {
            succeeded(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
            sys::cuDevicePrimaryCtxRelease_v2(device);
            succeeded(sys::cuCtxSetCurrent(context))
        }
    }

    fn succeeded(status: CUresult) -> Option<()> {
        (status as u32 == 0).then_some(())
    }

    pub(crate) fn attribute(gpu: &Gpu, number: i32) -> Option<i32> {
        /// The driver numbers attributes as the runtime does, and has some that the bindings lack.
        type GetAttribute = unsafe extern "C" fn(*mut i32, i32, i32) -> u32;
        enter(gpu)?;
        let mut value = 0;
        // SAFETY: that is the function's type, and the out-pointer is valid.
        let status = unsafe {
            let get = sys::culib().get::<GetAttribute>(b"cuDeviceGetAttribute").ok()?;
            get(&mut value, number, gpu.info().ordinal as i32)
        };
        (status == 0).then_some(value)
    }

    pub(crate) fn set_limit(gpu: &Gpu, limit: u32, value: usize) -> Option<()> {
        /// A program may give any number, which the bindings' enum could not hold.
        type SetLimit = unsafe extern "C" fn(u32, usize) -> u32;
        enter(gpu)?;
        // SAFETY: that is the function's type, and the driver checks both numbers.
        let status = unsafe { sys::culib().get::<SetLimit>(b"cuCtxSetLimit").ok()?(limit, value) };
        (status == 0).then_some(())
    }

    pub(super) fn allocate_managed(gpu: &Gpu, bytes: usize) -> Option<u64> {
        const ATTACH_GLOBAL: u32 = 1;
        enter(gpu)?;
        let mut address = 0;
        // SAFETY: the out-pointer is valid.
        succeeded(unsafe { sys::cuMemAllocManaged(&mut address, bytes, ATTACH_GLOBAL) }).map(|()| address)
    }

    pub(super) fn pin(gpu: &Gpu, address: u64, bytes: usize) -> Option<()> {
        const PORTABLE_AND_MAPPED: u32 = 3;
        enter(gpu)?;
        // SAFETY: the driver checks the range.
        succeeded(unsafe { sys::cuMemHostRegister_v2(address as *mut c_void, bytes, PORTABLE_AND_MAPPED) })
    }

    pub(super) fn release(gpu: &Gpu, address: u64, is_managed: bool) -> Option<()> {
        enter(gpu)?;
        // SAFETY: the memory came from the matching call above, and no work uses it.
        succeeded(unsafe {
            if is_managed { sys::cuMemFree_v2(address) } else { sys::cuMemHostUnregister(address as *mut c_void) }
        })
    }
}

#[cfg(not(feature = "cuda"))]
mod calls {
    use super::Gpu;

    pub(crate) fn attribute(_: &Gpu, _: i32) -> Option<i32> {
        None
    }
    pub(crate) fn set_limit(_: &Gpu, _: u32, _: usize) -> Option<()> {
        None
    }
    pub(super) fn allocate_managed(_: &Gpu, _: usize) -> Option<u64> {
        None
    }
    pub(super) fn pin(_: &Gpu, _: u64, _: usize) -> Option<()> {
        None
    }
    pub(super) fn release(_: &Gpu, _: u64, _: bool) -> Option<()> {
        None
    }
}

pub(crate) use calls::{attribute, set_limit};

/// Memory that both the host and a GPU reach through the driver, until this is dropped.
pub(crate) struct Shared {
    gpu: Gpu,
    pub(crate) address: u64,
    is_managed: bool,
}

impl Shared {
    pub(crate) fn managed(gpu: &Gpu, bytes: usize) -> Option<Self> {
        calls::allocate_managed(gpu, bytes).map(|address| Self { gpu: gpu.clone(), address, is_managed: true })
    }

    pub(crate) fn pinned(gpu: &Gpu, address: u64, bytes: usize) -> Option<Self> {
        calls::pin(gpu, address, bytes).map(|()| Self { gpu: gpu.clone(), address, is_managed: false })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        calls::release(&self.gpu, self.address, self.is_managed);
    }
}
