//! A run for one set of input shapes, as a graph.

use gpu_core::{GpuBuffer, Graph, Stream};

use super::Session;
use super::compile::with_arguments;
use super::memory::{Held, allocate};
use crate::plan::{Output, Program, Role, Step};
use crate::{DataType, Error, Result, Tensor};

pub(super) struct Plan {
    graph: Graph,
    /// Each input's shape, and its values if they decide other shapes.
    key: Vec<(Vec<usize>, Option<Tensor>)>,
    inputs: Vec<(usize, GpuBuffer)>,
    outputs: Vec<Pending>,
    _weights: Held,
}

enum Pending {
    Known(Tensor),
    Stored(GpuBuffer, DataType, Vec<usize>),
}

impl Session {
    pub(super) fn queue(&self, stream: &Stream, step: &Step, buffers: &[GpuBuffer]) -> gpu_core::Result<()> {
        let faults = (!step.faults.is_empty()).then(|| stream.zeros(step.faults.len())).transpose()?;
        with_arguments(
            step,
            |storage| &buffers[storage],
            faults.as_ref(),
            |arguments| {
                // SAFETY: planning checked that each operand stays inside its storage, and a gather tests its indices.
                unsafe { stream.launch(self.kernels.of(step), step.launch, arguments) }
            },
        )?;
        for (index, (call, problem)) in step.faults.iter().enumerate() {
            let message =
                call.map_or(problem.clone(), |call| self.model.0.calls[call].error(problem.clone()).to_string());
            faults.iter().try_for_each(|faults| stream.fail_if(&faults.slice(index..=index)?, &message))?;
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

pub(super) fn write_inputs(buffers: &[(usize, GpuBuffer)], inputs: &[&Tensor]) -> Result<()> {
    buffers
        .iter()
        .try_for_each(|(index, buffer)| Ok(buffer.write(inputs[*index].as_stored().map_err(Error::Input)?.bytes())?))
}

impl Plan {
    pub(super) fn new(session: &Session, inputs: &[&Tensor], program: Program, weights: Held) -> Result<Self> {
        let builder = session.gpu.graph();
        let buffers = allocate(&builder, &program, &weights)?;
        program
            .steps
            .iter()
            .filter(|step| !step.is_idle)
            .try_for_each(|step| session.queue(&builder, step, &buffers))?;
        let key = |(input, is_read): (&&Tensor, &bool)| (input.shape().to_vec(), is_read.then(|| Tensor::clone(input)));
        let pending = |output| match output {
            Output::Known(tensor) => Ok(Pending::Known(tensor)),
            Output::Stored { storage, shape } => match &program.storages[storage] {
                stored if stored.len == 0 => Tensor::zeros(stored.data_type, &shape).map(Pending::Known),
                stored => Ok(Pending::Stored(buffers[storage].clone(), stored.data_type, shape)),
            },
        };
        Ok(Self {
            graph: builder.finish()?,
            key: inputs.iter().zip(&session.model.0.is_host_input).map(key).collect(),
            inputs: input_buffers(&program, &buffers),
            outputs: program.outputs.into_iter().map(pending).collect::<Result<_>>()?,
            _weights: weights,
        })
    }

    pub(super) fn suits(&self, inputs: &[&Tensor]) -> bool {
        let suits = |((shape, values), &input): (&(Vec<usize>, Option<Tensor>), &&Tensor)| {
            input.shape() == shape && values.as_ref().is_none_or(|values| values == input)
        };
        self.key.iter().zip(inputs).all(suits)
    }

    pub(super) fn start(&self, inputs: &[&Tensor]) -> Result<()> {
        // Nothing would wait for the work, so a fault in it would be left for the next run.
        if self.outputs.iter().all(|output| matches!(output, Pending::Known(_))) {
            return Ok(());
        }
        write_inputs(&self.inputs, inputs)?;
        Ok(self.graph.replay()?)
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn read_outputs(&self) -> Result<Vec<Tensor>> {
        let read = |output: &Pending| match output {
            Pending::Known(tensor) => Ok(tensor.clone()),
            Pending::Stored(buffer, data_type, shape) => {
                let mut tensor = Tensor::zeros(data_type.stored(), shape)?;
                buffer.read(tensor.bytes_mut())?;
                narrowed(tensor, *data_type)
            }
        };
        self.outputs.iter().map(read).collect()
    }

    pub(super) async fn read_outputs_async(&self) -> Result<Vec<Tensor>> {
        let mut outputs = Vec::new();
        for output in &self.outputs {
            outputs.push(match output {
                Pending::Known(tensor) => tensor.clone(),
                Pending::Stored(buffer, data_type, shape) => {
                    narrowed(Tensor::from_bytes(data_type.stored(), shape, &buffer.to_vec_async().await?)?, *data_type)?
                }
            });
        }
        Ok(outputs)
    }
}

fn narrowed(stored: Tensor, data_type: DataType) -> Result<Tensor> {
    if stored.data_type() == data_type { Ok(stored) } else { stored.cast(data_type).map_err(Error::Input) }
}
