//! A stage for one set of input shapes, as a graph.

use gpu_algo::strided::in_memory;
use gpu_core::{GpuBuffer, Graph, KernelArg, Stream};

use super::Session;
use super::key::Key;
use super::memory::{Held, allocate};
use crate::graph::Slot;
use crate::network::{Network, StageInputs};
use crate::plan::{Output, Program, Role, Step};
use crate::{DataType, Error, Result, Tensor};

/// A plan whose kernels and buffers are yet to be made.
pub(super) struct Draft {
    pub(super) key: Key,
    pub(super) program: Program,
    pub(super) output_slots: Vec<Slot>,
}

pub(super) struct Plan {
    pub(super) key: Key,
    graph: Graph,
    inputs: Vec<(usize, GpuBuffer)>,
    outputs: Vec<Pending>,
    output_slots: Vec<Slot>,
    _weights: Held,
}

enum Pending {
    Known(Tensor),
    Stored(GpuBuffer, DataType, Vec<usize>),
}

impl Session {
    pub(super) fn queue(
        &self,
        stream: &Stream,
        step: &Step,
        buffers: &[GpuBuffer],
        network: &Network,
    ) -> gpu_core::Result<()> {
        let Step { launch, fault_calls, .. } = step;
        let flags = (!launch.faults.is_empty()).then(|| stream.zeros(launch.faults.len())).transpose()?;
        let kernel = &self.kernels.ready[&launch.kernel];
        // SAFETY: each storage has the elements that its operand was planned with.
        let queue = |arguments: &[&dyn KernelArg]| unsafe { stream.launch(kernel, launch.launch, arguments) };
        launch.with_arguments(|storage| &buffers[storage], flags.as_ref(), queue)?;
        let Some(flags) = flags else { return Ok(()) };
        for (index, (fault, call)) in launch.faults.iter().zip(fault_calls).enumerate() {
            let message = match call {
                Some(call) => network.graph.calls[*call].error(fault.to_string()).to_string(),
                None => fault.to_string(),
            };
            stream.fail_if(&flags.slice(index..=index)?, &message)?;
        }
        Ok(())
    }
}

/// The buffer of each input that a kernel reads and that has elements.
pub(super) fn input_buffers(program: &Program, buffers: &[GpuBuffer]) -> Vec<(usize, GpuBuffer)> {
    let filled = program.storages.iter().zip(buffers).filter(|(storage, _)| storage.len > 0);
    filled
        .filter_map(
            |(storage, buffer)| {
                if let Role::Input(index) = storage.role { Some((index, buffer.clone())) } else { None }
            },
        )
        .collect()
}

pub(super) fn write_inputs(buffers: &[(usize, GpuBuffer)], inputs: &StageInputs) -> Result<()> {
    for (index, buffer) in buffers {
        let input = inputs[*index].expect("only inputs that are present have buffers");
        buffer.write(input.as_stored().map_err(Error::Input)?.bytes())?;
    }
    Ok(())
}

impl Plan {
    pub(super) fn new(session: &Session, draft: Draft, weights: Held) -> Result<Self> {
        let Draft { key, program, output_slots } = draft;
        let builder = session.gpu.graph();
        let buffers = allocate(&builder, &program, &weights)?;
        for step in program.steps.iter().filter(|step| !step.launch.is_idle) {
            session.queue(&builder, step, &buffers, &key.network)?;
        }
        let pending = |output| match output {
            Output::Known(tensor) => Ok(Pending::Known(tensor)),
            Output::Stored { storage, shape } => match &program.storages[storage] {
                stored if stored.len == 0 => Tensor::zeros(stored.data_type, &shape).map(Pending::Known),
                stored => Ok(Pending::Stored(buffers[storage].clone(), stored.data_type, shape)),
            },
        };
        Ok(Self {
            graph: builder.finish()?,
            key,
            output_slots,
            inputs: input_buffers(&program, &buffers),
            outputs: program.outputs.into_iter().map(pending).collect::<Result<_>>()?,
            _weights: weights,
        })
    }

    pub(super) fn start(&self, inputs: &StageInputs) -> Result<()> {
        // Nothing would wait for the work, so a fault in it would be left for the next run.
        if self.outputs.iter().all(|output| matches!(output, Pending::Known(_))) {
            return Ok(());
        }
        write_inputs(&self.inputs, inputs)?;
        Ok(self.graph.replay()?)
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn read_outputs(&self) -> Result<Vec<(Slot, Tensor)>> {
        let read = |output: &Pending| match output {
            Pending::Known(tensor) => Ok(tensor.clone()),
            Pending::Stored(buffer, data_type, shape) => {
                let mut tensor = Tensor::zeros(in_memory(*data_type), shape)?;
                buffer.read(tensor.bytes_mut())?;
                narrowed(tensor, *data_type)
            }
        };
        self.output_slots.iter().zip(&self.outputs).map(|(&slot, output)| Ok((slot, read(output)?))).collect()
    }

    pub(super) async fn read_outputs_async(&self) -> Result<Vec<(Slot, Tensor)>> {
        let mut outputs = Vec::new();
        for output in &self.outputs {
            outputs.push(match output {
                Pending::Known(tensor) => tensor.clone(),
                Pending::Stored(buffer, data_type, shape) => narrowed(
                    Tensor::from_bytes(in_memory(*data_type), shape, &buffer.to_vec_async().await?)?,
                    *data_type,
                )?,
            });
        }
        Ok(self.output_slots.iter().copied().zip(outputs).collect())
    }
}

fn narrowed(stored: Tensor, data_type: DataType) -> Result<Tensor> {
    if stored.data_type() == data_type { Ok(stored) } else { stored.cast(data_type).map_err(Error::Input) }
}
