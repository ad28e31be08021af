//! A loaded kernel, and its launch.

use std::ffi::c_void;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Arc;

use crate::args::Value;
use crate::backend::{Function, FunctionTraits, Queue};
use crate::stream::Sink;
use crate::timeline::{Reach, Submission};
use crate::work::Access;
use crate::{Error, GpuModule, KernelArg, Kind, Launch, Param, Result, Signature, Type, check};

/// A kernel that is ready to launch. Clones are the same kernel.
#[derive(Clone)]
pub struct GpuKernel {
    pub(crate) module: GpuModule,
    pub(crate) entry: Arc<Entry>,
}

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) function: Arc<dyn Function>,
    traits: FunctionTraits,
    /// Whether a parameter points at pointers, through which any allocation may be reached.
    follows_pointers: bool,
    /// Whether a parameter, or what one points at, has room for an address.
    may_hide_addresses: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Run(Queue),
    Prepare,
}

impl Action {
    #[inline]
    fn queue(self) -> Queue {
        if let Self::Run(queue) = self { queue } else { 0 }
    }
}

impl Entry {
    pub(crate) fn new(name: String, function: Box<dyn Function>) -> Self {
        let traits = function.traits();
        let params = || traits.signature.iter().flat_map(Signature::params);
        let follows_pointers = params().any(|param| param.pointee.is_some_and(|pointee| pointee.kind == Kind::Pointer));
        let has_room = |ty: Type| ty.kind == Kind::Void || (ty.size >= 8 && ty.kind != Kind::Float);
        let may_hide_addresses = params().any(|param| has_room(param.pointee.unwrap_or(param.ty)));
        Self { name, function: function.into(), traits, follows_pointers, may_hide_addresses }
    }
}

/// What a kernel does with the buffer that it is given for `param`.
#[inline]
pub(crate) fn access(param: &Param, declared: Option<Access>) -> Access {
    let is_const = param.pointee.is_some_and(|pointee| pointee.is_const);
    declared.unwrap_or(if is_const { Access::Read } else { Access::Write })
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

    /// Checks the shape and the arguments, and queues the kernel on the default stream. Build `args` with [`args!`](crate::args).
    ///
    /// Success means scheduled, not done: a fault of the kernel is returned by the next wait.
    ///
    /// # Safety
    /// With these arguments the kernel stays inside its buffers and is free of data races. It reaches
    /// other buffers only through pointers to pointers, or addresses from
    /// [`GpuBuffer::address`](crate::GpuBuffer::address). With several streams or in a graph, it writes through a
    /// pointer to `const` only if that is declared with [`Writes`](crate::Writes), and never through
    /// [`Reads`](crate::Reads).
    pub unsafe fn launch(&self, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.launch_into(self.module.gpu().sink(0)?, &launch, args) }
    }

    /// # Safety
    /// As for [`GpuKernel::launch`].
    #[inline]
    pub(crate) unsafe fn launch_into(&self, sink: Sink, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        match sink {
            // SAFETY: the caller vouches for the kernel.
            Sink::Queue(queue) => unsafe { self.request(Action::Run(queue), launch, args) },
            Sink::Graph(recording) => recording.launch(self, launch, None, args),
        }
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
        let params = self.params_for(args)?;
        let mut submission = self.module.gpu().timeline().begin(action.queue())?;
        let mut reach = self.reach();
        let slots = cells.iter_mut().zip(&mut *pointers).zip(&mut *lengths);
        for ((param, arg), ((cell, pointer), length)) in params.iter().zip(args).zip(slots) {
            let value = arg.describe().0;
            self.check_argument(param, &value)?;
            *cell = match value {
                Value::Bytes { bytes, .. } if bytes.len() > size_of::<u64>() => {
                    *pointer = bytes.as_ptr().cast_mut().cast();
                    continue;
                }
                Value::Bytes { bytes, .. } => bytes.iter().rev().fold(0, |cell, &byte| cell << 8 | u64::from(byte)),
                Value::Address(address) => {
                    reach = if address == 0 { reach } else { Reach::Everything };
                    address
                }
                Value::Buffer { allocation, offset, bytes, declared, .. } => {
                    allocation.check_live()?;
                    *length = bytes;
                    if action != Action::Prepare {
                        submission.touch(allocation, access(param, declared))?;
                    }
                    allocation.base() + offset
                }
            };
            *pointer = std::ptr::from_mut(cell).cast();
        }
        // SAFETY: there is one cell of the right size per parameter; the caller vouches for the rest.
        unsafe { self.submit(action, &mut submission, launch, pointers.as_ptr(), lengths, reach) }?;
        if action == Action::Prepare || !self.module.gpu().timeline().traits.runs_at_once {
            return Ok(());
        }
        for (param, arg) in params.iter().zip(args) {
            if let Value::Buffer { allocation, declared, .. } = arg.describe().0
                && access(param, declared) != Access::Read
            {
                let culprit = || format!("`{}` wrote outside `{}`", self.name(), param.name);
                // SAFETY: the submission has touched the allocation.
                submission.defer_fault(unsafe { allocation.check_overrun(culprit) })?;
            }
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
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { self.launch_raw_into(self.module.gpu().sink(0)?, &launch, args) }
    }

    /// # Safety
    /// As for [`GpuKernel::launch_raw`].
    pub(crate) unsafe fn launch_raw_into(&self, sink: Sink, launch: &Launch, args: *const *mut c_void) -> Result<()> {
        if args.is_null() && self.signature().is_ok_and(|signature| !signature.params().is_empty()) {
            return Err(self.invalid("the argument array is null".to_owned()));
        }
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe {
            match sink {
                Sink::Queue(queue) => {
                    let mut submission = self.module.gpu().timeline().begin(queue)?;
                    self.submit(Action::Run(queue), &mut submission, launch, args, &[], Reach::Everything)
                }
                Sink::Graph(recording) => recording.launch_raw(self, launch, args),
            }
        }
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
        reach: Reach,
    ) -> Result<()> {
        if !self.check_launch(launch)? {
            return Ok(());
        }
        let function = &self.entry.function;
        let Action::Run(queue) = action else {
            // SAFETY: as for the launch below.
            return unsafe { function.prepare(launch, args, lengths) };
        };
        submission.reach(reach)?;
        if let Some(variables) = &self.module.loaded.variables {
            submission.order(variables, Access::Write)?;
        }
        let _span = tracing::trace_span!("launch", kernel = self.name(), queue).entered();
        // SAFETY: the module is live while the submission is held, and the shape was just checked.
        let launched =
            submission.traced("kernel", self.name(), || unsafe { function.launch(queue, launch, args, lengths) });
        submission.defer_fault(launched)
    }

    /// What it may reach beyond the buffers that it is given.
    #[inline]
    pub(crate) fn reach(&self) -> Reach {
        let may_hide = self.entry.may_hide_addresses || self.module.loaded.variables.is_some();
        match self.entry.follows_pointers {
            true => Reach::Everything,
            false if may_hide && self.module.gpu().handles().exposed.get() > 0 => Reach::Exposed,
            false => Reach::Named,
        }
    }

    /// Its parameters, if there is one for each of `args`.
    #[inline]
    pub(crate) fn params_for(&self, args: &[&dyn KernelArg]) -> Result<&[Param]> {
        let signature = self.signature()?;
        let params = signature.params();
        if args.len() == params.len() {
            Ok(params)
        } else {
            Err(check::wrong_count(self.name(), signature, args.len()))
        }
    }

    #[inline]
    pub(crate) fn check_argument(&self, param: &Param, value: &Value<'_>) -> Result<()> {
        check::argument(param, value, self.module.gpu()).map_err(|problem| problem.error(self.name(), param, value))
    }

    /// Checks the module and the shape, and says whether there is anything to run.
    #[inline]
    pub(crate) fn check_launch(&self, launch: &Launch) -> Result<bool> {
        let (limits, traits) = (&self.module.gpu().info().limits, &self.entry.traits);
        if !self.module.loaded.is_live() {
            return Err(Error::Released("module"));
        }
        check::shape(launch, limits, traits)
            .map_err(|problem| self.invalid(problem.describe(launch, limits, traits)))?;
        if launch.grid.volume() == 0 {
            return Ok(false);
        }
        let registry = self.module.gpu().registry();
        if registry.records() {
            registry.record_launch(self.name(), launch.block)?;
        }
        Ok(true)
    }

    #[cold]
    pub(crate) fn invalid(&self, problem: String) -> Error {
        Error::InvalidLaunch { kernel: self.name().to_owned(), problem }
    }
}

impl fmt::Debug for GpuKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GpuKernel({})", self.name())
    }
}
