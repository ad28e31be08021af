//! A loaded kernel, and its launch.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::allocation::Allocation;
use crate::args::Value;
use crate::backend::{Function, FunctionTraits};
use crate::stream::Submission;
use crate::{Error, GpuModule, KernelArg, Kind, Launch, Result, Signature, check};

/// A launch with more arguments than this allocates.
const INLINE_ARGUMENTS: usize = 128;

/// A kernel that is ready to launch. Clones are the same kernel.
#[derive(Clone)]
pub struct GpuKernel {
    pub(crate) module: GpuModule,
    pub(crate) entry: Arc<Entry>,
}

pub(crate) struct Entry {
    pub(crate) name: String,
    function: Box<dyn Function>,
    traits: FunctionTraits,
    /// Whether a parameter points at pointers, through which any allocation may be reached.
    follows_pointers: bool,
}

impl Entry {
    pub(crate) fn new(name: String, function: Box<dyn Function>) -> Self {
        let traits = function.traits();
        let mut pointees = traits.signature.iter().flat_map(Signature::params).filter_map(|param| param.pointee);
        let follows_pointers = pointees.any(|pointee| pointee.kind == Kind::Pointer);
        Self { name, function, traits, follows_pointers }
    }
}

impl GpuKernel {
    /// Its C++ name.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// The module that holds it and its variables.
    pub fn module(&self) -> &GpuModule {
        &self.module
    }

    /// Its parameters. This fails only for PTX or a cubin under a driver older than CUDA 12.4.
    #[inline]
    pub fn signature(&self) -> Result<&Signature> {
        self.entry.traits.signature.as_ref().ok_or_else(|| {
            self.invalid(
                "a driver older than CUDA 12.4 cannot describe a binary's parameters; use launch_raw".to_owned(),
            )
        })
    }

    /// The most threads that one of its blocks may have.
    pub fn max_threads(&self) -> u32 {
        self.entry.traits.max_threads
    }

    /// Checks the shape and the arguments, and queues the kernel. Build `args` with [`args!`](crate::args).
    ///
    /// Success means scheduled, not done: a fault of the kernel is returned by the next wait.
    ///
    /// # Safety
    /// With these arguments the kernel stays inside its buffers and is free of data races. It reaches
    /// other buffers only through pointers to pointers, or addresses from
    /// [`GpuBuffer::address`](crate::GpuBuffer::address).
    pub unsafe fn launch(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        let gpu = self.module.gpu();
        let signature = self.signature()?;
        if args.len() != signature.params().len() {
            return Err(Error::ArgumentCount {
                kernel: self.name().to_owned(),
                signature: signature.to_string(),
                expected: signature.params().len(),
                given: args.len(),
            });
        }
        let mut cells = SmallVec::<[u64; INLINE_ARGUMENTS]>::new();
        let mut pointers = SmallVec::<[*mut c_void; INLINE_ARGUMENTS]>::new();
        let mut used = SmallVec::<[&Allocation; INLINE_ARGUMENTS]>::new();
        cells.resize(args.len(), 0);
        let mut reaches_all = self.entry.follows_pointers;

        let mut submission = gpu.stream().begin()?;
        for ((param, arg), cell) in signature.params().iter().zip(args).zip(&mut cells) {
            let value = arg.describe().0;
            check::argument(param, &value, gpu).map_err(|problem| Error::Argument {
                kernel: self.name().to_owned(),
                param: param.name.clone(),
                problem,
            })?;
            *cell = match value {
                Value::Bytes { bytes, .. } if bytes.len() > size_of::<u64>() => {
                    pointers.push(bytes.as_ptr().cast_mut().cast());
                    continue;
                }
                Value::Bytes { bytes, .. } => bytes.iter().rev().fold(0, |cell, &byte| cell << 8 | u64::from(byte)),
                Value::Address(address) => {
                    reaches_all |= address != 0;
                    address
                }
                Value::Buffer { allocation, address, .. } => {
                    reaches_all |= allocation.is_unowned();
                    used.push(allocation);
                    address
                }
            };
            pointers.push(std::ptr::from_mut(cell).cast());
        }
        // SAFETY: there is one cell of the right size per parameter; the caller vouches for the rest.
        let ticket = unsafe { self.submit(&mut submission, &launch, pointers.as_ptr(), reaches_all) }?;
        if let Some(ticket) = ticket {
            used.iter().for_each(|allocation| allocation.stamp(ticket));
        }
        Ok(())
    }

    /// Queues the kernel on the `void**` that `cuLaunchKernel` takes, on any backend.
    ///
    /// Only the shape is checked, and the launch counts as using every allocation of the device.
    ///
    /// # Safety
    /// `args` points at one pointer per parameter, each to that parameter's bytes, and may be null
    /// if there are none. Every address among them is of live memory of this device. Otherwise as
    /// for [`GpuKernel::launch`].
    pub unsafe fn launch_raw(&self, launch: Launch, args: *const *mut c_void) -> Result<()> {
        if args.is_null() && self.signature().is_ok_and(|signature| !signature.params().is_empty()) {
            return Err(self.invalid("the argument array is null".to_owned()));
        }
        let mut submission = self.module.gpu().stream().begin()?;
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { self.submit(&mut submission, &launch, args, true) }.map(drop)
    }

    /// Returns the launch's ticket, or `None` if the grid is empty.
    ///
    /// # Safety
    /// As for [`GpuKernel::launch_raw`].
    #[inline]
    unsafe fn submit(
        &self,
        submission: &mut Submission<'_>,
        launch: &Launch,
        args: *const *mut c_void,
        reaches_all: bool,
    ) -> Result<Option<u64>> {
        self.module.loaded.check_live()?;
        check::shape(launch, &self.module.gpu().info().limits, &self.entry.traits)
            .map_err(|problem| self.invalid(problem))?;
        if launch.grid.volume() == 0 {
            return Ok(None);
        }
        // SAFETY: the module is live while the submission is held, and the shape was just checked.
        match unsafe { self.entry.function.launch(launch, args) } {
            Err(fault @ Error::Fault { sticky: false, .. }) => submission.defer_fault(fault),
            result => result?,
        }
        let ticket = submission.ticket();
        if reaches_all {
            submission.uses_every_allocation(ticket);
        }
        Ok(Some(ticket))
    }

    #[cold]
    fn invalid(&self, problem: String) -> Error {
        Error::InvalidLaunch { kernel: self.name().to_owned(), problem }
    }
}

impl fmt::Debug for GpuKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuKernel({})", self.name())
    }
}
