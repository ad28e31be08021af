//! A loaded kernel, and its launch.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use gpu_source::{DefaultFloatMode, Error, Launch, Param, Result, Signature};

use super::{KernelArg, Value, validate};
use crate::backend::{Access, Queue};
use crate::code::{Entry, Loaded};
use crate::memory::Lender;
use crate::order::{Reach, Submission};

#[derive(Clone, Copy)]
enum Purpose {
    Run(Queue),
    Prepare,
}

/// What a kernel does with the buffer that it is given for `param`.
#[inline]
pub(crate) fn access(param: &Param, declared: Option<Access>) -> Access {
    let is_const = param.pointee.is_some_and(|pointee| pointee.is_const);
    declared.unwrap_or(if is_const { Access::Read } else { Access::Write })
}

/// One kernel of a loaded module.
#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) loaded: Arc<Loaded>,
    pub(crate) entry: Arc<Entry>,
}

impl Kernel {
    /// Queues a launch.
    ///
    /// # Safety
    /// The caller vouches for the kernel, as [`GpuKernel::launch`](crate::GpuKernel::launch) describes.
    #[inline]
    pub(crate) unsafe fn launch(&self, queue: Queue, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.request(Purpose::Run(queue), launch, args) }
    }

    /// Queues a launch whose arguments are not looked at, and which may therefore use any memory.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and `args` points at a readable cell for each parameter.
    pub(crate) unsafe fn launch_raw(&self, queue: Queue, launch: &Launch, args: *const *mut c_void) -> Result<()> {
        let mut submission = self.loaded.engine.timeline.begin(queue)?;
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { self.submit(&mut submission, launch, args, &[], Reach::Everything) }
    }

    /// Compiles what that launch would have to. It does not lock the device, so other threads can compile and launch.
    pub(crate) fn prepare(&self, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        let _float_mode = DefaultFloatMode::enter();
        // SAFETY: nothing runs.
        unsafe { self.request(Purpose::Prepare, launch, args) }
    }

    /// Its C++ name.
    pub(crate) fn name(&self) -> &str {
        &self.entry.name
    }

    /// Its parameters. This fails only for PTX or a cubin under a driver older than CUDA 12.4.
    #[inline]
    pub(crate) fn signature(&self) -> Result<&Signature> {
        self.entry.traits.signature.as_ref().ok_or_else(|| {
            self.invalid(
                "a driver older than CUDA 12.4 cannot describe a binary's parameters; use launch_raw".to_owned(),
            )
        })
    }

    /// # Safety
    /// As for [`GpuKernel::launch`], if the purpose is to run.
    #[inline]
    unsafe fn request(&self, purpose: Purpose, launch: &Launch, args: &[&dyn KernelArg]) -> Result<()> {
        // SAFETY: the caller vouches for the kernel.
        let with = |cells: &mut [u64], pointers: &mut [*mut c_void], lengths: &mut [usize]| unsafe {
            self.request_with(purpose, launch, args, cells, pointers, &mut lengths[..args.len()])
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
        purpose: Purpose,
        launch: &Launch,
        args: &[&dyn KernelArg],
        cells: &mut [u64],
        pointers: &mut [*mut c_void],
        lengths: &mut [usize],
    ) -> Result<()> {
        let params = self.params_for(args)?;
        let mut submission = match purpose {
            Purpose::Run(queue) => Some(self.loaded.engine.timeline.begin(queue)?),
            Purpose::Prepare => None,
        };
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
                    if let Some(submission) = &mut submission {
                        allocation.touch(submission, access(param, declared))?;
                    }
                    allocation.base() + offset
                }
            };
            *pointer = std::ptr::from_mut(cell).cast();
        }
        let Some(mut submission) = submission else {
            if !self.check_launch(launch)? {
                return Ok(());
            }
            // SAFETY: there is one cell of the right size per parameter, and the shape was just checked.
            return unsafe { self.entry.function.prepare(launch, pointers.as_ptr(), lengths) };
        };
        // SAFETY: there is one cell of the right size per parameter; the caller vouches for the rest.
        unsafe { self.submit(&mut submission, launch, pointers.as_ptr(), lengths, reach) }?;
        if !self.loaded.engine.timeline.traits.runs_at_once {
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

    /// # Safety
    /// As for [`Kernel::launch_raw`].
    #[inline]
    unsafe fn submit(
        &self,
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
        let queue = submission.queue();
        submission.reach(reach)?;
        if let Some(variables) = &self.loaded.variables {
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
        let may_hide = self.entry.may_hide_addresses || self.loaded.variables.is_some();
        match self.entry.follows_pointers {
            true => Reach::Everything,
            false if may_hide && self.loaded.engine.handles.exposed.get() > 0 => Reach::Exposed,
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
            Err(validate::wrong_count(self.name(), signature, args.len()))
        }
    }

    #[inline]
    pub(crate) fn check_argument(&self, param: &Param, value: &Value<'_>) -> Result<()> {
        validate::argument(param, value, &self.loaded.engine)
            .map_err(|problem| problem.error(self.name(), param, value))
    }

    /// Checks the module and the shape, and says whether there is anything to run.
    #[inline]
    pub(crate) fn check_launch(&self, launch: &Launch) -> Result<bool> {
        let limits = &self.loaded.engine.info.limits;
        let traits = &self.entry.traits;
        if !self.loaded.is_live() {
            return Err(Error::Released("module"));
        }
        validate::shape(launch, limits, traits)
            .map_err(|problem| self.invalid(problem.describe(launch, limits, traits)))?;
        if launch.grid.volume() == 0 {
            return Ok(false);
        }
        if self.loaded.recorder.is_on() {
            self.loaded.recorder.add_launch(self.name(), launch.block)?;
        }
        Ok(true)
    }

    #[cold]
    pub(crate) fn invalid(&self, problem: String) -> Error {
        Error::InvalidLaunch { kernel: self.name().to_owned(), problem }
    }
}
