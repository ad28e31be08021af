//! One run of a plan: its buffers, its launches and its results.

use gpu_algo::strided::{Fault, Values};
use gpu_core::{ByValue, Gpu, GpuBuffer, KernelArg, Stream};

use super::Held;
use super::plan::{Launched, Plan};
use crate::network::{Network, Origin};
use crate::plan::{Output, Program, Role, Step, Storage, Work};
use crate::value::padded;
use crate::{DeviceTensor, Error, Result, Value};

/// Each step's flags start at a multiple of this many, where WebGPU can bind them as they are.
const FLAG_ALIGNMENT: usize = 64;

pub(super) struct Pass<'a> {
    pub(super) network: &'a Network,
    /// One for each of the stage's.
    pub(super) inputs: Vec<Option<&'a Held>>,
    pub(super) values: Values,
    /// For each storage, while it is needed.
    pub(super) buffers: Vec<Option<GpuBuffer>>,
    /// For each of the program's caches.
    pub(super) caches: Vec<DeviceTensor>,
    /// A flag for each fault that a step can find, if there are any.
    pub(super) flags: Option<GpuBuffer<u32>>,
}

pub(super) fn overflow() -> Error {
    Error::Input("the model's sizes overflow at these lengths".to_owned())
}

/// The flags that a step takes up.
fn flag_count(step: &Step) -> usize {
    if step.is_spare { 0 } else { step.fault_calls.len().next_multiple_of(FLAG_ALIGNMENT) }
}

/// Room for the flags of a program that can find a fault.
pub(super) fn new_flags(gpu: &Gpu, program: &Program) -> Result<Option<GpuBuffer<u32>>> {
    let count = program.steps.iter().map(flag_count).sum();
    Ok((count > 0).then(|| gpu.scratch(count)).transpose()?)
}

impl Pass<'_> {
    /// The bytes of each storage in this run.
    pub(super) fn sizes(&self, program: &Program) -> Vec<usize> {
        let size = |storage: &Storage| (self.values.get(storage.len) as usize).saturating_mul(storage.data_type.size());
        program.storages.iter().map(size).collect()
    }

    /// What a storage starts with, if that is this run's to give.
    pub(super) fn given_value(&self, storage: &Storage) -> Result<Option<Value>> {
        Ok(match &storage.role {
            _ if !storage.is_used => None,
            Role::Input(input) => Some(self.inputs[*input].ok_or_else(overflow)?.value.clone()),
            Role::Varying(data) => Some(data.in_run(&self.values)?.into()),
            _ => None,
        })
    }

    /// Queues all the steps, each through `around`. A storage that has no buffer gets one of its size in `sizes`.
    pub(super) fn queue(
        &mut self,
        stream: &Stream,
        plan: &Plan,
        sizes: &[usize],
        mut around: impl FnMut(&Step, &dyn Fn() -> gpu_core::Result<()>) -> gpu_core::Result<()>,
    ) -> Result<()> {
        if let Some(flags) = &self.flags {
            stream.fill(flags, 0)?;
        }
        let mut first_flag = 0;
        for (step, launched) in plan.planned.program.steps.iter().zip(&plan.launches).filter(|(step, _)| !step.is_spare)
        {
            for &storage in step.work.buffers() {
                if self.buffers[storage].is_none() {
                    self.buffers[storage] = Some(stream.scratch(padded(sizes[storage]))?);
                }
            }
            if !launched.bound.as_ref().is_some_and(|bound| bound.is_idle) {
                let own = first_flag..first_flag + step.fault_calls.len();
                let flags =
                    self.flags.as_ref().filter(|_| !own.is_empty()).map(|flags| flags.slice(own)).transpose()?;
                around(step, &|| launch(stream, step, launched, &self.buffers, flags.as_ref()))?;
            }
            first_flag += flag_count(step);
            for &storage in &step.frees {
                self.buffers[storage] = None;
            }
        }
        Ok(())
    }

    /// Reports the first fault whose flag is set.
    pub(super) fn check_faults(&self, program: &Program, mut flags: &[u32]) -> Result<()> {
        for step in &program.steps {
            let (own, later) = flags.split_at(flag_count(step));
            flags = later;
            let (Work::Library(library), Some(index)) = (&step.work, own.iter().position(|&flag| flag != 0)) else {
                continue;
            };
            let fault = match library.faults[index] {
                Fault::Index { size } => Fault::Index { size: self.values.get(size).into() },
                other => other,
            };
            return Err(self.error(step.fault_calls[index].as_ref(), fault.to_string()));
        }
        Ok(())
    }

    pub(super) fn error(&self, call: Option<&usize>, problem: String) -> Error {
        match call {
            Some(&call) => self.network.graph.calls[call].error(problem),
            None => Error::Input(problem),
        }
    }

    pub(super) fn outputs(&self, program: &Program, stage: usize) -> Result<Vec<Held>> {
        let output = |output: &Output| match output {
            Output::Input(input) => self.inputs[*input].cloned().ok_or_else(overflow),
            Output::Known(known) => {
                let tensor = known.in_run(&self.values)?;
                Ok(Held { origins: vec![Origin::Fixed; tensor.shape().len()], value: tensor.into() })
            }
            Output::Stored { storage, shape } => {
                let tensor = match program.caches.iter().position(|cache| cache.storage == *storage) {
                    Some(cache) => self.caches[cache].clone(),
                    None => {
                        let buffer = self.buffers[*storage].clone().ok_or_else(overflow)?;
                        let sizes = shape.iter().map(|&size| self.values.get(size) as usize).collect();
                        DeviceTensor::dense(buffer, program.storages[*storage].data_type, sizes)
                    }
                };
                Ok(Held { value: tensor.into(), origins: Origin::of_results(shape, stage) })
            }
        };
        program.outputs.iter().map(output).collect()
    }
}

fn launch(
    stream: &Stream,
    step: &Step,
    launched: &Launched,
    buffers: &[Option<GpuBuffer>],
    flags: Option<&GpuBuffer<u32>>,
) -> gpu_core::Result<()> {
    let kernel = launched.kernel.as_ref().expect("a step is compiled before it is launched");
    let buffers = step.work.buffers().iter().filter_map(|&storage| buffers[storage].as_ref());
    match (&step.work, &launched.bound) {
        (Work::Custom { planned, .. }, _) => {
            let values = Vec::from_iter(planned.invocation.arguments.iter().map(|bytes| ByValue(bytes)));
            let mut arguments = Vec::from_iter(buffers.map(|buffer| buffer as &dyn KernelArg));
            arguments.extend(values.iter().map(|value| value as &dyn KernelArg));
            // SAFETY: the buffers hold what the operator's rule was told and asked for, and its maker vouches for the rest.
            unsafe { stream.launch(kernel, planned.invocation.launch, &arguments) }
        }
        (Work::Library(_), bound) => {
            let bound = bound.as_ref().expect("a step is bound before it is launched");
            // SAFETY: each storage has the elements that its operand was bound with.
            bound.with_arguments(buffers, flags, |arguments| unsafe { stream.launch(kernel, bound.launch, arguments) })
        }
    }
}
