//! A loaded kernel, and its launch.

use std::ffi::c_void;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;

use crate::args::Value;
use crate::backend::{Function, FunctionTraits};
use crate::check::BadArgument;
use crate::stream::Submission;
use crate::{Error, GpuModule, KernelArg, Kind, Launch, Param, Result, Signature, check};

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Run,
    Prepare,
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
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.request(Action::Run, &launch, args) }
    }

    /// Does all that [`GpuKernel::launch`] would, short of running the kernel.
    ///
    /// Code that is specialised on the block's shape, or on which buffers overlap, is otherwise
    /// compiled by the first launch that needs it.
    pub fn prepare(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: nothing runs.
        unsafe { self.request(Action::Prepare, &launch, args) }
    }

    /// # Safety
    /// As for [`GpuKernel::launch`], if the action is to run.
    #[inline]
    unsafe fn request(&self, action: Action, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        let with = |cells: &mut [u64], pointers: &mut [*mut c_void], lengths: &mut [usize]| unsafe {
            self.request_with(action, launch, args, cells, pointers, &mut lengths[..args.len()])
        };
        match args.len() {
            ..=16 => with(&mut [0; 16], &mut [null_mut(); 16], &mut [usize::MAX; 16]),
            17..=128 => with(&mut [0; 128], &mut [null_mut(); 128], &mut [usize::MAX; 128]),
            count => with(&mut vec![0; count], &mut vec![null_mut(); count], &mut vec![usize::MAX; count]),
        }
    }

    /// # Safety
    /// As for [`GpuKernel::request`]; the three arrays have room for every argument.
    unsafe fn request_with(
        &self,
        action: Action,
        launch: &Launch,
        args: &[&dyn KernelArg],
        cells: &mut [u64],
        pointers: &mut [*mut c_void],
        lengths: &mut [usize],
    ) -> Result<()> {
        let (gpu, signature) = (self.module.gpu(), self.signature()?);
        if args.len() != signature.params().len() {
            return Err(self.wrong_count(signature, args.len()));
        }
        let mut submission = gpu.stream().begin()?;
        let (ticket, mut reaches_all) = (submission.next_ticket(), self.entry.follows_pointers);
        let slots = cells.iter_mut().zip(&mut *pointers).zip(&mut *lengths);
        for ((param, arg), ((cell, pointer), length)) in signature.params().iter().zip(args).zip(slots) {
            let value = arg.describe().0;
            if let Err(problem) = check::argument(param, &value, gpu) {
                return Err(self.wrong_argument(param, &value, problem));
            }
            *cell = match value {
                Value::Bytes { bytes, .. } if bytes.len() > size_of::<u64>() => {
                    *pointer = bytes.as_ptr().cast_mut().cast();
                    continue;
                }
                Value::Bytes { bytes, .. } => bytes.iter().rev().fold(0, |cell, &byte| cell << 8 | u64::from(byte)),
                Value::Address(address) => {
                    reaches_all |= address != 0;
                    address
                }
                Value::Buffer { allocation, address, bytes, .. } => {
                    *length = bytes;
                    reaches_all |= allocation.is_unowned();
                    if action == Action::Run {
                        allocation.stamp(ticket);
                    }
                    address
                }
            };
            *pointer = std::ptr::from_mut(cell).cast();
        }
        // SAFETY: there is one cell of the right size per parameter; the caller vouches for the rest.
        unsafe { self.submit(action, &mut submission, launch, pointers.as_ptr(), lengths, reaches_all) }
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
        unsafe { self.submit(Action::Run, &mut submission, &launch, args, &[], true) }
    }

    /// # Safety
    /// As for [`GpuKernel::launch_raw`].
    #[inline]
    unsafe fn submit(
        &self,
        action: Action,
        submission: &mut Submission<'_>,
        launch: &Launch,
        args: *const *mut c_void,
        lengths: &[usize],
        reaches_all: bool,
    ) -> Result<()> {
        let (limits, traits) = (&self.module.gpu().info().limits, &self.entry.traits);
        if !self.module.loaded.is_live() {
            return Err(Error::Released("module"));
        }
        check::shape(launch, limits, traits)
            .map_err(|problem| self.invalid(problem.describe(launch, limits, traits)))?;
        if launch.grid.volume() == 0 {
            return Ok(());
        }
        let registry = self.module.gpu().registry();
        if registry.records() {
            registry.record_launch(self.name(), launch.block)?;
        }
        if action == Action::Prepare {
            // SAFETY: as for the launch below.
            return unsafe { self.entry.function.prepare(launch, args, lengths) };
        }
        // SAFETY: the module is live while the submission is held, and the shape was just checked.
        match unsafe { self.entry.function.launch(launch, args, lengths) } {
            Ok(()) => {}
            Err(fault @ Error::Fault { sticky: false, .. }) => {
                self.module.gpu().stream().faults.add(fault, std::thread::current().id())
            }
            Err(error) => return Err(error),
        }
        let ticket = submission.ticket();
        if reaches_all {
            submission.uses_every_allocation(ticket);
        }
        Ok(())
    }

    #[cold]
    fn wrong_count(&self, signature: &Signature, given: usize) -> Error {
        Error::ArgumentCount {
            kernel: self.name().to_owned(),
            signature: signature.to_string(),
            expected: signature.params().len(),
            given,
        }
    }

    #[cold]
    fn wrong_argument(&self, param: &Param, value: &Value<'_>, problem: BadArgument) -> Error {
        Error::Argument {
            kernel: self.name().to_owned(),
            param: param.name.clone(),
            problem: problem.describe(param, value),
        }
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
