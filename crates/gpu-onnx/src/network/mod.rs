//! Cuts a graph into stages, each of which can be planned before it runs.
//!
//! Planning needs the values that decide shapes and branches. The host computes those that follow from shapes,
//! constants and small inputs. Where a kernel has to compute one, a stage ends, and the next is planned once that
//! one has run. A loop, or a node that handles a sequence, is a stage of its own. Most models are one stage.

mod inputs;
mod lower;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::inputs::{Given, Key, Origin};
pub(crate) use self::lower::Planned;
use crate::control::Control;
use crate::graph::{Call, Graph, Slot};
use crate::ops::{Action, Hosting};
use crate::{Error, Result, Tensor};

/// A model for one choice of the optional inputs, or a loop's body.
pub(crate) struct Network {
    /// For each optional input, whether runs give it.
    pub(crate) is_overridden: Vec<bool>,
    pub(crate) graph: Graph,
    pub(crate) stages: Vec<Stage>,
    /// The slots whose values planning needs, and not only their shapes.
    pub(crate) needed: HashSet<Slot>,
    /// The slots whose values are left to a kernel even if planning needs them.
    kernel_results: HashSet<Slot>,
    /// The constants that are outputs, or that a control takes.
    pub(crate) tensors: HashMap<Slot, Tensor>,
}

pub(crate) struct Stage {
    pub(crate) calls: Range<usize>,
    /// The model's inputs and the results of earlier stages that it reads.
    pub(crate) inputs: Vec<Slot>,
    /// Its results that later stages or the caller read.
    pub(crate) outputs: Vec<Slot>,
    /// The inputs that nothing after it reads.
    pub(crate) last_reads: Vec<Slot>,
    /// If it is one call that the session carries out itself.
    pub(crate) control: Option<Control>,
    /// If that is a loop.
    pub(crate) body: Option<Arc<Network>>,
}

impl Network {
    pub(crate) fn new(mut graph: Graph, is_overridden: Vec<bool>) -> Result<Self> {
        graph.settle_defaults(&is_overridden);
        graph.fold_constants()?;
        graph.delay_weights();
        let kernel_results = find_kernel_results(&graph);
        let needed = find_needed(&graph, &kernel_results);
        let stages = connect(&graph, cut(&graph, &kernel_results))?;

        let controls = graph.calls.iter().filter(|call| control_of(call).is_some());
        let mut tensors = HashMap::new();
        for slot in controls.flat_map(|call| call.inputs.iter().flatten()).chain(&graph.outputs) {
            if let Some(constant) = graph.constants.get(slot) {
                tensors.insert(*slot, constant.to_tensor().map_err(Error::Malformed)?);
            }
        }
        Ok(Self { is_overridden, graph, stages, needed, kernel_results, tensors })
    }
}

fn control_of(call: &Call) -> Option<&Control> {
    if let Action::Control(control) = &call.operator.action { Some(control) } else { None }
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

fn find_kernel_results(graph: &Graph) -> HashSet<Slot> {
    let mut results = HashSet::from_iter(graph.bulky_inputs.iter().copied());
    for call in &graph.calls {
        if operands(call).is_none_or(|mut operands| operands.any(|slot| results.contains(&slot))) {
            results.extend(call.writes());
        }
    }
    results
}

/// Follows each value that planning needs back to the inputs and the kernels' results that the host makes it from.
fn find_needed(graph: &Graph, kernel_results: &HashSet<Slot>) -> HashSet<Slot> {
    let mut needed = HashSet::new();
    for call in graph.calls.iter().rev() {
        let is_hosted = call.writes().any(|slot| needed.contains(&slot) && !kernel_results.contains(&slot));
        needed.extend(operands(call).filter(|_| is_hosted).into_iter().flatten().chain(host_inputs(call)));
    }
    needed
}

/// The calls of each stage.
fn cut(graph: &Graph, kernel_results: &HashSet<Slot>) -> Vec<Range<usize>> {
    let mut stages = Vec::new();
    let mut start = 0;
    let mut pending = HashSet::new();
    for (index, call) in graph.calls.iter().enumerate() {
        let follows_control = index > 0 && control_of(&graph.calls[index - 1]).is_some();
        if follows_control || control_of(call).is_some() || host_inputs(call).any(|slot| pending.contains(&slot)) {
            stages.push(start..index);
            start = index;
            pending.clear();
        }
        pending.extend(call.writes().filter(|slot| kernel_results.contains(slot)));
    }
    stages.push(start..graph.calls.len());
    stages.retain(|calls| !calls.is_empty());
    stages
}

/// Finds what passes between stages.
fn connect(graph: &Graph, cuts: Vec<Range<usize>>) -> Result<Vec<Stage>> {
    let mut read_later: BTreeSet<_> = graph.outputs.iter().copied().collect();
    let mut stages = Vec::new();
    for calls in cuts.into_iter().rev() {
        let made: BTreeSet<_> = graph.calls[calls.clone()].iter().flat_map(Call::writes).collect();
        let read: BTreeSet<_> = graph.calls[calls.clone()].iter().flat_map(Call::reads).collect();
        let inputs: Vec<_> =
            read.difference(&made).copied().filter(|slot| !graph.constants.contains_key(slot)).collect();
        let outputs = made.intersection(&read_later).copied().collect();
        let last_reads = inputs.iter().copied().filter(|&slot| read_later.insert(slot)).collect();
        let first = &graph.calls[calls.start];
        let body = first.body.as_ref().map(|body| Network::new(body.graph(graph), Vec::new())).transpose()?;
        stages.push(Stage {
            calls,
            inputs,
            outputs,
            last_reads,
            control: control_of(first).cloned(),
            body: body.map(Arc::new),
        });
    }
    stages.reverse();
    Ok(stages)
}
