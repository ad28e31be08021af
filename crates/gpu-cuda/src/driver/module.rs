//! Loaded cubins and PTX, and their kernels.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::CUfunction_attribute::{self, *};
use cudarc::driver::sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
use cudarc::driver::sys::{self, CUfunction, CUmodule};
use gpu_core::backend::{EntryInterface, Function, FunctionTraits, Module, Placement, Queue, VariableInterface};
use gpu_core::internal::signature_of_sizes;
use gpu_core::{Error, Launch, Result};

use super::api::COOPERATIVE_LAUNCH_TOO_LARGE;
use super::api::{NOT_FOUND, SUCCESS, Shareable, check, driver};
use super::context::Context;
use gpu_core::backend::GridSync;

pub(super) struct CudaModule {
    context: Arc<Context>,
    handle: Shareable<CUmodule>,
}

impl CudaModule {
    /// # Safety
    /// `code` is a whole cubin, fatbin or PTX text, which is trusted.
    pub(super) unsafe fn load(context: &Arc<Context>, code: &[u8]) -> Result<Self> {
        // The driver takes no length, so PTX has to end in a NUL. The copy also aligns a cubin.
        let image = [code, &[0]].concat();
        let mut log = vec![0u8; 8192];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
        let _bound = context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the caller vouches for the image, and the log is as long as the option says.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut handle, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        check(status, "load the code").map_err(|error| match (error, CStr::from_bytes_until_nul(&log)) {
            (Error::System(message), Ok(log)) if !log.is_empty() => {
                Error::System(format!("{message}\n{}", log.to_string_lossy().trim_end()))
            }
            (error, _) => error,
        })?;
        Ok(Self { context: context.clone(), handle: Shareable(handle) })
    }

    /// A kernel of the runtime's own, which the module is known to have.
    pub(super) fn own_kernel(&self, name: &CStr) -> Result<Shareable<CUfunction>> {
        let _bound = self.context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is live, and the out-pointer valid.
        check(unsafe { sys::cuModuleGetFunction(&mut handle, self.handle.0, name.as_ptr()) }, "load a kernel")?;
        Ok(Shareable(handle))
    }

    /// The kernels' symbols, if the driver can list them.
    pub(super) fn kernel_names(&self) -> Result<Vec<String>> {
        let Some(reflection) = &driver()?.reflection else { return Ok(Vec::new()) };
        let _bound = self.context.bind()?;
        let mut count = 0;
        // SAFETY: the module is live, the array has room for `count`, and a name lives as long as its module.
        unsafe {
            (reflection.function_count)(&mut count, self.handle.0);
            let mut functions = vec![ptr::null_mut(); count as usize];
            (reflection.functions)(functions.as_mut_ptr(), count, self.handle.0);
            let name_of = |function: CUfunction| {
                let mut name = ptr::null();
                (!function.is_null() && (reflection.function_name)(&mut name, function) == SUCCESS)
                    .then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
            };
            Ok(functions.into_iter().filter_map(name_of).collect())
        }
    }
}

/// The driver reads as far as a binary's own headers say, so those must stay inside it.
pub(super) fn check_binary(code: &[u8]) -> Result<()> {
    let field = |at: usize, bytes: usize| {
        Some(code.get(at..at + bytes)?.iter().rev().fold(0u128, |value, &byte| value << 8 | u128::from(byte)))
    };
    let needed = match code {
        [0x7f, b'E', b'L', b'F', ..] => {
            let table_end =
                |offset, entry_size, count| Some(field(offset, 8)? + field(entry_size, 2)? * field(count, 2)?);
            table_end(0x20, 0x36, 0x38)
                .zip(table_end(0x28, 0x3a, 0x3c))
                .map(|(programs, sections)| programs.max(sections))
        }
        [0x50, 0xed, 0x55, 0xba, ..] => field(6, 2).zip(field(8, 8)).map(|(header, body)| header + body),
        _ if code.windows(8).any(|window| window == b".version") => Some(0),
        _ => return Err(Error::InvalidInput("the code is not PTX, a cubin or a fatbin".to_owned())),
    };
    match needed {
        Some(needed) if needed <= code.len() as u128 => Ok(()),
        _ => Err(Error::InvalidInput(format!("the binary is truncated: it ends after {} bytes", code.len()))),
    }
}

impl Module for CudaModule {
    fn function(&self, entry: &EntryInterface) -> Result<Option<Box<dyn Function>>> {
        let Ok(symbol) = CString::new(&*entry.symbol) else { return Ok(None) };
        let _bound = self.context.bind()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is live, and the out-pointer valid.
        match unsafe { sys::cuModuleGetFunction(&mut handle, self.handle.0, symbol.as_ptr()) } {
            status if status as u32 == NOT_FOUND => return Ok(None),
            status => check(status, "load the kernel")?,
        }
        let attribute = |which: CUfunction_attribute| {
            let mut value = 0;
            // SAFETY: the function was just found, and the out-pointer is valid.
            check(unsafe { sys::cuFuncGetAttribute(&mut value, which, handle) }, "describe the kernel")
                .map(|()| value as u32)
        };
        let signature = match &entry.type_codes {
            Some(codes) => Some(entry.signature_with(codes)),
            None => driver()?.reflection.as_ref().map(|reflection| {
                let size_of = |index| {
                    let mut offset = 0;
                    let mut size = 0;
                    // SAFETY: the out-pointers are valid; an index past the last is refused.
                    (unsafe { (reflection.param_info)(handle, index, &mut offset, &mut size) } == SUCCESS)
                        .then_some(size)
                };
                signature_of_sizes(&(0..).map_while(size_of).collect::<Vec<_>>())
            }),
        };
        Ok(Some(Box::new(CudaFunction {
            context: self.context.clone(),
            handle: Shareable(handle),
            is_cooperative: entry.grid_sync == Some(GridSync::Resident),
            shared_limit: attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
            traits: FunctionTraits {
                signature,
                max_threads: attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                static_shared: attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            },
        })))
    }

    fn variable(&self, variable: &VariableInterface) -> Result<Option<Placement>> {
        let Ok(symbol) = CString::new(&*variable.symbol) else { return Ok(None) };
        let _bound = self.context.bind()?;
        let mut address = 0;
        let mut bytes = 0;
        // SAFETY: the module is live, and the out-pointers are valid.
        match unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, self.handle.0, symbol.as_ptr()) } {
            status if status as u32 == NOT_FOUND => Ok(None),
            status => check(status, "find the variable")
                .map(|()| Some(Placement { address, bytes, type_code: variable.type_code })),
        }
    }
}

impl Drop for CudaModule {
    fn drop(&mut self) {
        let handle = self.handle;
        // SAFETY: the runtime drops a module only once no work uses it.
        self.context.free_when_idle("unload a module", move || unsafe { sys::cuModuleUnload(handle.get()) });
    }
}

pub(super) struct CudaFunction {
    context: Arc<Context>,
    handle: Shareable<CUfunction>,
    /// The dynamic shared memory that the driver will allow it so far.
    shared_limit: AtomicU32,
    traits: FunctionTraits,
    is_cooperative: bool,
}

impl CudaFunction {
    /// Its handle, once the driver allows it that much dynamic shared memory. The context is bound.
    #[inline]
    pub(super) fn with_shared(&self, bytes: u32) -> Result<CUfunction> {
        if bytes > self.shared_limit.load(Ordering::Relaxed) {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the runtime uses a function only while its module is loaded.
            let status = unsafe { sys::cuFuncSetAttribute(self.handle.0, attribute, bytes as i32) };
            check(status, "reserve the shared memory")?;
            self.shared_limit.store(bytes, Ordering::Relaxed);
        }
        Ok(self.handle.0)
    }
}

impl Function for CudaFunction {
    fn traits(&self) -> FunctionTraits {
        self.traits.clone()
    }

    unsafe fn launch(&self, queue: Queue, launch: &Launch, args: *const *mut c_void, _: &[usize]) -> Result<()> {
        let _bound = self.context.bind()?;
        let function = self.with_shared(launch.shared_bytes)?;
        let start = if self.is_cooperative { launch_resident } else { launch_kernel };
        // SAFETY: the caller keeps the module loaded, and vouches for the cells.
        unsafe { start(function, launch, self.context.stream(queue), args) }
    }

    fn can_be_replayed(&self) -> bool {
        !self.is_cooperative
    }
}

/// Launches a grid whose blocks all run at once.
///
/// # Safety
/// As for [`launch_kernel`].
unsafe fn launch_resident(
    function: CUfunction,
    launch: &Launch,
    stream: sys::CUstream,
    args: *const *mut c_void,
) -> Result<()> {
    let Launch { grid, block, shared_bytes, .. } = *launch;
    let args = args.cast_mut();
    // SAFETY: the caller vouches for all of it.
    let status = unsafe {
        sys::cuLaunchCooperativeKernel(
            function,
            grid.x,
            grid.y,
            grid.z,
            block.x,
            block.y,
            block.z,
            shared_bytes,
            stream,
            args,
        )
    };
    if status as u32 == COOPERATIVE_LAUNCH_TOO_LARGE {
        let problem =
            format!("a grid-wide sync needs all blocks to run at once, and this GPU has no room for {grid} of them");
        return Err(Error::InvalidInput(problem));
    }
    check(status, "launch the kernel")
}

/// # Safety
/// The context is bound, and the rest is as for `Function::launch`.
#[inline]
pub(super) unsafe fn launch_kernel(
    function: CUfunction,
    launch: &Launch,
    stream: sys::CUstream,
    args: *const *mut c_void,
) -> Result<()> {
    let Launch { grid, block, shared_bytes, .. } = *launch;
    let args = args.cast_mut();
    let extra = ptr::null_mut();
    // SAFETY: the caller vouches for all of it.
    let status = unsafe {
        sys::cuLaunchKernel(
            function,
            grid.x,
            grid.y,
            grid.z,
            block.x,
            block.y,
            block.z,
            shared_bytes,
            stream,
            args,
            extra,
        )
    };
    check(status, "launch the kernel")
}

#[cfg(test)]
mod tests {
    use super::check_binary;

    #[test]
    fn binaries_that_point_past_their_end_are_refused() {
        let mut cubin = vec![0; 192];
        cubin[..4].copy_from_slice(b"\x7fELF");
        (cubin[0x28], cubin[0x3a], cubin[0x3c]) = (64, 64, 2);
        assert!(check_binary(&cubin).is_ok() && check_binary(b"// ptx\n.version 8.0").is_ok());
        for length in 0..cubin.len() {
            assert!(check_binary(&cubin[..length]).is_err(), "{length}");
        }
        assert!(check_binary(b"__global__ void k() {}").is_err());
    }
}
