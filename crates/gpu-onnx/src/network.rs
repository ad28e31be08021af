//! Cuts a graph into stages, each of which can be planned before it runs.
//!
//! Planning needs the values that decide shapes and branches. The host computes those that follow from shapes,
//! constants and small inputs. Where a kernel has to compute one, a stage ends, and the next is planned once that
//! one has run. Most models are one stage.

use std::collections::BTreeSet;
use std::ops::Range;

use gpu_algo::strided::Target;

use crate::graph::{Call, Graph, Slot, is_true};
use crate::ir::{Builder, Function};
use crate::ops::Hosting;
use crate::plan::Program;
use crate::{Error, Result, Tensor};

/// A model, for one choice of the optional inputs.
pub(crate) struct Network {
    /// For each optional input, whether runs give it.
    pub(crate) is_overridden: Vec<bool>,
    pub(crate) graph: Graph,
    pub(crate) stages: Vec<Stage>,
    /// For each slot, whether planning needs its values, and not only its shape.
    pub(crate) is_needed: Vec<bool>,
}

pub(crate) struct Stage {
    pub(crate) calls: Range<usize>,
    /// The model's inputs and the results of earlier stages that it reads.
    pub(crate) inputs: Vec<Slot>,
    /// Its results that later stages or the caller read.
    outputs: Vec<Slot>,
}

/// A tensor for each input of a stage. One from a branch that was not taken is absent.
pub(crate) type StageInputs<'a> = [Option<&'a Tensor>];

impl Network {
    pub(crate) fn new(mut graph: Graph, is_overridden: Vec<bool>) -> Result<Self> {
        graph.settle_defaults(&is_overridden);
        graph.fold_constants()?;
        let needs_kernel = find_kernel_results(&graph);
        let is_needed = find_needed(&graph, &needs_kernel);
        let stages = connect(&graph, cut(&graph, &needs_kernel));
        Ok(Self { is_overridden, graph, stages, is_needed })
    }

    /// Returns a stage's program, and the slot of each of its outputs.
    pub(crate) fn plan(&self, stage: usize, inputs: &StageInputs, target: Target) -> Result<(Program, Vec<Slot>)> {
        let graph = &self.graph;
        let stage = &self.stages[stage];
        let mut builder = Builder::for_device(target);
        let mut values = vec![None; graph.constants.len()];
        for (index, (&slot, tensor)) in stage.inputs.iter().zip(inputs).enumerate() {
            values[slot] = tensor.map(|tensor| match self.is_needed[slot] {
                true => builder.tensor(tensor.clone()),
                false => builder.input(index, tensor.data_type(), tensor.shape()),
            });
        }
        for index in stage.calls.clone() {
            let call = &graph.calls[index];
            let is_open = |guard: Slot| values[guard].and_then(|guard| builder.constant_of(guard)).is_some_and(is_true);
            if !call.guard.is_none_or(is_open) {
                continue;
            }
            builder.call = Some(index);
            let find = |builder: &mut Builder, slot: Slot| values[slot].or_else(|| graph.constant(builder, slot));
            for (slot, value) in call.lower(&mut builder, find)? {
                values[slot] = Some(value);
            }
        }
        builder.call = None;
        let mut outputs = Vec::new();
        let mut slots = Vec::new();
        for &slot in &stage.outputs {
            let Some(value) = values[slot].or_else(|| graph.constant(&mut builder, slot)) else { continue };
            // A copy is in row-major order and has memory of its own. It is fused with what makes the value.
            outputs.push(builder.map(Function::Copy, &[value]).map_err(Error::Malformed)?);
            slots.push(slot);
        }
        let program = Program::new(&builder.nodes, &outputs, target).map_err(|(call, problem)| match call {
            Some(call) => graph.calls[call].error(problem),
            None => Error::Malformed(problem),
        })?;
        Ok((program, slots))
    }
}

/// The inputs whose values a call needs in order to be planned.
fn host_inputs(call: &Call) -> impl Iterator<Item = Slot> {
    call.operator.host_inputs.iter().filter_map(|&index| *call.inputs.get(index)?).chain(call.guard)
}

/// The other inputs that the host needs to compute the call's results, if it can.
fn operands(call: &Call) -> Option<impl Iterator<Item = Slot>> {
    let Hosting::FromFirst(count) = call.operator.hosting else { return None };
    let others =
        call.inputs.iter().take(count).enumerate().filter(|(index, _)| !call.operator.host_inputs.contains(index));
    Some(others.filter_map(|(_, slot)| *slot))
}

/// For each slot, whether its values are left to a kernel even if planning needs them.
fn find_kernel_results(graph: &Graph) -> Vec<bool> {
    let mut needs_kernel = vec![false; graph.constants.len()];
    for &slot in &graph.bulky_inputs {
        needs_kernel[slot] = true;
    }
    for call in &graph.calls {
        let is_on_device = operands(call).is_none_or(|mut operands| operands.any(|slot| needs_kernel[slot]));
        for slot in call.writes() {
            needs_kernel[slot] = is_on_device;
        }
    }
    needs_kernel
}

/// Follows each value that planning needs back to the inputs and the kernels' results that the host makes it from.
fn find_needed(graph: &Graph, needs_kernel: &[bool]) -> Vec<bool> {
    let mut is_needed = vec![false; graph.constants.len()];
    for call in graph.calls.iter().rev() {
        let is_hosted = call.writes().any(|slot| is_needed[slot] && !needs_kernel[slot]);
        for slot in operands(call).filter(|_| is_hosted).into_iter().flatten().chain(host_inputs(call)) {
            is_needed[slot] = true;
        }
    }
    is_needed
}

/// The calls of each stage.
fn cut(graph: &Graph, needs_kernel: &[bool]) -> Vec<Range<usize>> {
    let mut stages = Vec::new();
    let mut start = 0;
    let mut pending = BTreeSet::new();
    for (index, call) in graph.calls.iter().enumerate() {
        if host_inputs(call).any(|slot| pending.contains(&slot)) {
            stages.push(start..index);
            start = index;
            pending.clear();
        }
        pending.extend(call.writes().filter(|&slot| needs_kernel[slot]));
    }
    stages.push(start..graph.calls.len());
    stages
}

/// Finds what passes between stages.
fn connect(graph: &Graph, cuts: Vec<Range<usize>>) -> Vec<Stage> {
    let is_constant = |slot: &Slot| graph.constants[*slot].is_some();
    // The last stage also hands over the model's outputs that are constants.
    let mut outputs: Vec<_> = graph.outputs.iter().copied().filter(is_constant).collect();
    let mut read_later: BTreeSet<_> = graph.outputs.iter().copied().collect();
    let mut stages = Vec::new();
    for calls in cuts.into_iter().rev() {
        let made: BTreeSet<_> = graph.calls[calls.clone()].iter().flat_map(Call::writes).collect();
        let read: BTreeSet<_> = graph.calls[calls.clone()].iter().flat_map(Call::reads).collect();
        let inputs: Vec<_> = read.difference(&made).copied().filter(|slot| !is_constant(slot)).collect();
        outputs.extend(made.iter().filter(|slot| read_later.contains(slot)));
        read_later.extend(&inputs);
        stages.push(Stage { calls, inputs, outputs: std::mem::take(&mut outputs) });
    }
    stages.reverse();
    stages
}
