//! Lists a model's kernels with no device, by planning its stages in turn.

use std::collections::HashMap;

use gpu_algo::strided::Target;
use gpu_core::Manifest;

use crate::graph::Slot;
use crate::network::{Given, Network, Origin};
use crate::plan::{Destination, Output, copy_rows};
use crate::{DataType, Error, Result, Tensor};

/// What is known of a tensor.
#[derive(Clone)]
pub(crate) struct Sketch {
    pub(crate) data_type: DataType,
    pub(crate) shape: Vec<usize>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) tensor: Option<Tensor>,
}

impl Sketch {
    pub(crate) fn of(tensor: Tensor, origins: Vec<Origin>) -> Self {
        Self { data_type: tensor.data_type(), shape: tensor.shape().to_vec(), origins, tensor: Some(tensor) }
    }

    fn given(&self, wants_values: bool) -> Given<'_> {
        match &self.tensor {
            Some(tensor) if wants_values => Given::Known(tensor),
            _ => Given::Shaped { data_type: self.data_type, shape: &self.shape, origins: &self.origins },
        }
    }
}

pub(crate) fn list_kernels(
    network: &Network,
    inputs: Vec<Sketch>,
    target: Target,
    manifest: &mut Manifest,
) -> Result<()> {
    let mut sketches: HashMap<Slot, Sketch> = network.graph.inputs.iter().copied().zip(inputs).collect();
    for (index, stage) in network.stages.iter().enumerate() {
        let is_unknown =
            |slot| network.needed.contains(slot) && sketches.get(slot).is_some_and(|known| known.tensor.is_none());
        if stage.control.is_some() || stage.inputs.iter().any(is_unknown) {
            let problem = "what it does depends on a kernel's result or on a sequence, so the model's kernels cannot \
                           be listed with no device; record a run instead";
            return Err(network.graph.calls[stage.calls.start].error(problem.to_owned()));
        }
        let given = |wants_all: bool| {
            let given = |slot| Some(sketches.get(slot)?.given(wants_all || network.needed.contains(slot)));
            Vec::from_iter(stage.inputs.iter().map(|slot| given(slot).unwrap_or(Given::Absent)))
        };
        let inputs = given(false);
        let planned =
            network.plan(index, &inputs, Destination { target, machine: Default::default(), is_sealed: true })?;
        for step in &planned.program.steps {
            step.work.add_to(manifest);
        }
        for cache in &planned.program.caches {
            copy_rows::kernel(target, planned.program.storages[cache.storage].data_type).add_to(manifest);
        }

        let mut variables = Vec::new();
        for input in &inputs {
            input.add_variables(&mut variables);
        }
        variables.resize(variables.len() + 1 + planned.program.caches.len(), 0);
        let values =
            planned.trace.evaluate(&variables).ok_or_else(|| Error::Malformed("its sizes overflow".to_owned()))?;
        let mut made = Vec::new();
        for (&slot, output) in planned.output_slots.iter().zip(&planned.program.outputs) {
            let mut sketch = match output {
                Output::Input(input) => sketches[&stage.inputs[*input]].clone(),
                Output::Known(known) => Sketch::of(known.in_run(&values)?, Vec::new()),
                Output::Stored { storage, shape } => Sketch {
                    data_type: planned.program.storages[*storage].data_type,
                    shape: shape.iter().map(|&size| values.get(size) as usize).collect(),
                    origins: Origin::of_results(shape, index),
                    tensor: None,
                },
            };
            if sketch.tensor.is_none() && network.needed.contains(&slot) {
                sketch.tensor = network.evaluate(index, &given(true), slot, target);
            }
            made.push((slot, sketch));
        }
        sketches.extend(made);
    }
    Ok(())
}
