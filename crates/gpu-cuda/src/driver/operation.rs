//! Copies, fills and scalar arithmetic, and the runtime's own kernels. Those are PTX, so that they need no NVRTC.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUfunction, CUstream};
use gpu_core::backend::{Extent, Operation};
use gpu_core::{Error, Launch, Result, ScalarType};

use super::api::{Shareable, check};
use super::context::Context;
use super::module::{CudaModule, launch_kernel};

/// Each module is loaded when it is first needed.
pub(super) struct OwnKernels {
    pub(super) context: Arc<Context>,
    scalars: OnceLock<Result<CudaModule>>,
    control: OnceLock<Result<CudaModule>>,
}

/// A launch of one thread of one of them.
pub(super) struct OwnCall {
    pub(super) function: Shareable<CUfunction>,
    cells: [u64; 8],
}

impl OwnCall {
    fn new(module: &CudaModule, name: &std::ffi::CStr, given: &[u64]) -> Result<Self> {
        let cells = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        Ok(Self { function: module.own_kernel(name)?, cells })
    }

    pub(super) fn args(&self) -> [*mut c_void; 8] {
        self.cells.each_ref().map(|cell| std::ptr::from_ref(cell).cast_mut().cast())
    }
}

impl OwnKernels {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), scalars: OnceLock::new(), control: OnceLock::new() }
    }

    fn load<'a>(&self, slot: &'a OnceLock<Result<CudaModule>>, code: &str) -> Result<&'a CudaModule> {
        // SAFETY: the code is our own.
        slot.get_or_init(|| unsafe { CudaModule::load(&self.context, code.as_bytes()) }).as_ref().map_err(Error::clone)
    }

    /// The launch that does an `Operation::Calculate`.
    pub(super) fn calculation(&self, operation: &Operation<Extent>) -> Result<OwnCall> {
        let Operation::Calculate { operator, out, left, right, operand, result } = *operation else {
            return Err(Error::System("a copy or a fill is no calculation".to_owned()));
        };
        let cells =
            [out.address, left.address, right.address, operator as u64, type_code(operand)?, type_code(result)?];
        OwnCall::new(self.load(&self.scalars, include_str!("scalars.ptx"))?, c"calculate", &cells)
    }

    /// A kernel of `control.ptx`, which only a driver with conditional nodes can load.
    pub(super) fn control(&self, name: &std::ffi::CStr, cells: &[u64]) -> Result<OwnCall> {
        OwnCall::new(self.load(&self.control, include_str!("control.ptx"))?, name, cells)
    }

    /// # Safety
    /// As for `Device::operate`.
    pub(super) unsafe fn operate(&self, stream: CUstream, operation: &Operation<Extent>) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the caller vouches for the extents and their alignment.
        unsafe {
            match *operation {
                Operation::Copy { to, from } => {
                    check(sys::cuMemcpyDtoDAsync_v2(to.address, from.address, to.bytes, stream), "copy")
                }
                Operation::Fill { to: Extent { address, bytes }, pattern, width } => {
                    let status = match width {
                        4 => sys::cuMemsetD32Async(address, pattern, bytes / 4, stream),
                        2 => sys::cuMemsetD16Async(address, pattern as u16, bytes / 2, stream),
                        _ => sys::cuMemsetD8Async(address, pattern as u8, bytes, stream),
                    };
                    check(status, "fill memory")
                }
                Operation::Calculate { .. } => {
                    let call = self.calculation(operation)?;
                    launch_kernel(call.function.0, &Launch::new(1, 1), stream, call.args().as_ptr())
                }
            }
        }
    }
}

/// The number by which `scalars.ptx` knows a type.
fn type_code(ty: ScalarType) -> Result<u64> {
    match ty {
        ScalarType::U32 => Ok(0),
        ScalarType::I32 => Ok(1),
        ScalarType::U64 => Ok(2),
        ScalarType::I64 => Ok(3),
        ScalarType::F32 => Ok(4),
        ScalarType::F64 => Ok(5),
        _ => Err(Error::InvalidInput(format!("a stream cannot calculate with {ty}"))),
    }
}
