//! Loads the driver without letting cudarc panic, and turns its status codes into errors.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUcontext, CUfunction, CUgraph, CUgraphNode, CUmodule, CUresult};
use gpu_core::{Error, Result};

use crate::target::Version;
use crate::unavailable;

const OLDEST_DRIVER: Version = (12, 0);

/// cudarc panics on a symbol that is missing, so every one that this crate calls is looked for first.
#[rustfmt::skip]
const SYMBOLS: &[&str] = &[
    "cuCtxGetCurrent", "cuCtxSetCurrent", "cuDeviceGet", "cuDeviceGetAttribute", "cuDeviceGetCount", "cuDeviceGetName",
    "cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRetain", "cuEventCreate", "cuEventDestroy_v2",
    "cuEventElapsedTime", "cuEventQuery", "cuEventRecord", "cuEventSynchronize", "cuFuncGetAttribute",
    "cuFuncSetAttribute", "cuGetErrorName", "cuGetErrorString", "cuGraphAddDependencies", "cuGraphAddKernelNode_v2",
    "cuGraphAddMemcpyNode", "cuGraphAddMemsetNode", "cuGraphCreate", "cuGraphDestroy", "cuGraphExecDestroy",
    "cuGraphExecKernelNodeSetParams_v2", "cuGraphExecMemcpyNodeSetParams", "cuGraphExecMemsetNodeSetParams",
    "cuGraphInstantiateWithFlags", "cuGraphLaunch", "cuGraphUpload", "cuInit", "cuLaunchKernel", "cuMemAllocAsync",
    "cuMemAlloc_v2", "cuMemFreeAsync", "cuMemFreeHost", "cuMemFree_v2", "cuMemGetInfo_v2", "cuMemHostAlloc",
    "cuMemHostRegister_v2", "cuMemHostUnregister", "cuMemHostGetFlags", "cuMemcpyPeerAsync", "cuDeviceCanAccessPeer",
    "cuCtxEnablePeerAccess", "cuDeviceGetMemPool", "cuMemPoolSetAccess",
    "cuMemcpyDtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyHtoDAsync_v2", "cuMemsetD16Async", "cuMemsetD32Async",
    "cuMemsetD8Async", "cuModuleGetFunction", "cuModuleGetGlobal_v2", "cuModuleLoadDataEx", "cuModuleUnload",
    "cuStreamCreate", "cuStreamDestroy_v2", "cuStreamQuery", "cuStreamSynchronize", "cuStreamWaitEvent",
    "cuArray3DCreate_v2", "cuArrayDestroy", "cuLaunchCooperativeKernel", "cuMemcpy3DAsync_v2", "cuSurfObjectCreate",
    "cuSurfObjectDestroy", "cuTexObjectCreate", "cuTexObjectDestroy",
];

pub(super) const SUCCESS: u32 = 0;
pub(super) const OUT_OF_MEMORY: u32 = 2;
pub(super) const NOT_FOUND: u32 = 500;
pub(super) const NOT_READY: u32 = 600;
pub(super) const COOPERATIVE_LAUNCH_TOO_LARGE: u32 = 720;
const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;

/// The driver, initialised.
pub(super) struct Driver {
    pub(super) version: Version,
    pub(super) device_count: usize,
    /// Present from CUDA 12.4 on.
    pub(super) reflection: Option<Reflection>,
    /// Present from CUDA 12.4 on, which also lets a kernel change a later node's grid.
    pub(super) conditionals: Option<Conditionals>,
    /// Present from CUDA 13.0 on.
    pub(super) copy_batch: Option<CopyBatch>,
}

/// Takes the destinations, sources and sizes with their count, then attributes with where each starts and their count.
pub(super) type CopyBatch = unsafe extern "C" fn(
    *const u64,
    *const u64,
    *const usize,
    usize,
    *const [u32; 6],
    *const usize,
    usize,
    sys::CUstream,
) -> CUresult;

pub(super) struct Conditionals {
    pub(super) create_handle: unsafe extern "C" fn(*mut u64, CUgraph, CUcontext, c_uint, c_uint) -> CUresult,
    pub(super) add_node:
        unsafe extern "C" fn(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *mut c_void) -> CUresult,
}

#[derive(Clone, Copy)]
pub(super) struct Shareable<Handle>(pub(super) Handle);

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl<Handle> Send for Shareable<Handle> {}
// SAFETY: as above.
unsafe impl<Handle> Sync for Shareable<Handle> {}

impl<Handle> Shareable<Handle> {
    /// A closure that named the field would capture the bare handle.
    pub(super) fn get(self) -> Handle {
        self.0
    }
}

pub(super) struct Reflection {
    pub(super) param_info: unsafe extern "C" fn(CUfunction, usize, *mut usize, *mut usize) -> u32,
    pub(super) function_name: unsafe extern "C" fn(*mut *const c_char, CUfunction) -> u32,
    pub(super) function_count: unsafe extern "C" fn(*mut c_uint, CUmodule) -> u32,
    pub(super) functions: unsafe extern "C" fn(*mut CUfunction, c_uint, CUmodule) -> u32,
}

/// Why there is no driver to use.
struct Failure {
    reason: String,
    /// Whether a real driver is installed, and did not say that it has no GPU.
    has_gpu: bool,
}

impl Failure {
    fn absent(reason: String) -> Self {
        Self { reason, has_gpu: false }
    }

    fn unusable(reason: String) -> Self {
        Self { reason, has_gpu: true }
    }
}

fn loaded() -> &'static Result<Driver, Failure> {
    static DRIVER: OnceLock<Result<Driver, Failure>> = OnceLock::new();
    // SAFETY: the library that the system has under the driver's name is trusted to be it.
    DRIVER.get_or_init(|| unsafe { load() })
}

pub(super) fn driver() -> Result<&'static Driver> {
    loaded().as_ref().map_err(|failure| unavailable(&failure.reason))
}

/// Whether the driver sees a GPU, or is installed for one and fails.
pub(super) fn driver_has_gpu() -> bool {
    loaded().as_ref().err().is_none_or(|failure| failure.has_gpu)
}

/// # Safety
/// Whatever is found under the driver's name has the driver's interface.
unsafe fn load() -> Result<Driver, Failure> {
    const UPDATE: &str = "install NVIDIA driver 525 or later";
    let stub = || {
        Failure::absent(format!(
            "libcuda is a stub for linking, not the driver; take its folder off LD_LIBRARY_PATH, or {UPDATE}"
        ))
    };
    let no_gpu = || Failure::absent("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES".to_owned());
    // SAFETY: each function is called only once its symbol has been found, with valid out-pointers.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Failure::absent(format!(
                "there is no NVIDIA driver (libcuda); on a host with an NVIDIA GPU, {UPDATE}"
            )));
        }
        let library = sys::culib();
        let has = |name: &str| library.get::<unsafe extern "C" fn()>(name).is_ok();
        let mut number = 0;
        if !has("cuDriverGetVersion") || sys::cuDriverGetVersion(&mut number) as u32 != SUCCESS || number <= 0 {
            return Err(stub());
        }
        // Asked first, since the age of a driver with no GPU does not matter.
        let mut status = if has("cuInit") { sys::cuInit(0) as u32 } else { NOT_FOUND };
        match status {
            NO_DEVICE => return Err(no_gpu()),
            STUB_LIBRARY => return Err(stub()),
            _ => {}
        }
        let version = (number as u32 / 1000, number as u32 % 1000 / 10);
        if version < OLDEST_DRIVER {
            return Err(Failure::unusable(format!(
                "the driver supports only CUDA {}.{}, and 12.0 is needed; {UPDATE}",
                version.0, version.1
            )));
        }
        if let Some(missing) = SYMBOLS.iter().find(|name| !has(name)) {
            return Err(Failure::unusable(format!("the driver lacks {missing}; {UPDATE}")));
        }
        let mut count = 0;
        if status == SUCCESS {
            status = sys::cuDeviceGetCount(&mut count) as u32;
        }
        match status {
            SUCCESS if count > 0 => {}
            SUCCESS | NO_DEVICE => return Err(no_gpu()),
            failure => {
                let cause = describe(failure);
                return Err(Failure::unusable(format!("the driver did not start: {cause}; check nvidia-smi")));
            }
        }
        let reflection = || {
            Some(Reflection {
                param_info: *library.get("cuFuncGetParamInfo").ok()?,
                function_name: *library.get("cuFuncGetName").ok()?,
                function_count: *library.get("cuModuleGetFunctionCount").ok()?,
                functions: *library.get("cuModuleEnumerateFunctions").ok()?,
            })
        };
        let conditionals = || {
            let create_handle = *library.get("cuGraphConditionalHandleCreate").ok().filter(|_| version >= (12, 4))?;
            Some(Conditionals { create_handle, add_node: *library.get("cuGraphAddNode").ok()? })
        };
        let copy_batch = library.get("cuMemcpyBatchAsync_v2").ok().map(|symbol| *symbol);
        Ok(Driver {
            copy_batch,
            version,
            device_count: count as usize,
            reflection: reflection(),
            conditionals: conditionals(),
        })
    }
}

/// Takes the status as a number, since a newer driver has codes that cudarc's enumeration lacks.
pub(super) fn describe(status: u32) -> String {
    let text = |symbol: &str| {
        let mut text = ptr::null();
        // SAFETY: both functions have this type, and give a static string or leave the pointer null.
        unsafe {
            sys::culib().get::<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>(symbol).ok()?(status, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        }
    };
    match (text("cuGetErrorString"), text("cuGetErrorName")) {
        (Some(meaning), Some(name)) => format!("{meaning} ({name})"),
        _ => format!("error {status}"),
    }
}

/// `what` completes "CUDA could not ...".
#[inline]
pub(super) fn check(status: CUresult, what: &str) -> Result<()> {
    match status as u32 {
        SUCCESS => Ok(()),
        failure => Err(error(failure, what)),
    }
}

#[cold]
pub(super) fn error(status: u32, what: &str) -> Error {
    // The codes after which cuda.h says that the context can no longer be used.
    if matches!(status, 214 | 220 | 226 | 700 | 702 | 710 | 714..=719 | 721) {
        return Error::Fault { message: describe(status), sticky: true };
    }
    Error::System(format!("CUDA could not {what}: {}", describe(status)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_driver_function_in_use_is_looked_for_first() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/driver")).unwrap();
        let paths = files.map(|file| file.unwrap().path()).filter(|path| !path.ends_with("api.rs"));
        let sources: Vec<_> = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        let calls = sources.iter().flat_map(|source| source.split("sys::cu").skip(1));
        let names: Vec<_> = calls
            .filter_map(|rest| Some(format!("cu{}", rest.split_once('(')?.0)))
            .filter(|name| name != "culib")
            .collect();
        assert!(names.len() > 50);
        for name in names {
            assert!(super::SYMBOLS.contains(&name.as_str()), "{name}");
        }
    }
}
