//! Plans a stage.

use std::collections::HashMap;

use gpu_algo::strided::{Target, Trace};

use super::Network;
use super::inputs::{Given, Variables};
use crate::graph::{Slot, is_true};
use crate::ir::{Builder, Size, Value};
use crate::plan::{Destination, Program, Wanted};
use crate::{Error, Result, Tensor};

/// A stage's program, for all the lengths that its trace accepts.
///
/// The trace's variables are those of the inputs, the number of the run, and the capacity of each cache.
pub(crate) struct Planned {
    pub(crate) trace: Trace,
    pub(crate) program: Program,
    /// The slot of each of the program's outputs.
    pub(crate) output_slots: Vec<Slot>,
}

impl Network {
    /// There is an input for each of the stage's.
    pub(crate) fn plan(&self, stage: usize, inputs: &[Given<'_>], destination: Destination) -> Result<Planned> {
        let (planned, trace) = Trace::record(|| {
            let must_fold = |slot| self.needed.contains(&slot) && !self.kernel_results.contains(&slot);
            let (mut builder, values) = self.lower(stage, inputs, destination, must_fold)?;
            let made = self.stages[stage].outputs.iter().filter(|slot| values.contains_key(slot));
            let output_slots = Vec::from_iter(made.copied());
            let wanted = |slot: &Slot| Wanted { value: values[slot], may_grow: self.graph.outputs.contains(slot) };
            let outputs = Vec::from_iter(output_slots.iter().map(wanted));
            let program = Program::new(&mut builder, &outputs, destination).map_err(|(call, problem)| match call {
                Some(call) => self.graph.calls[call].error(problem),
                None => Error::Malformed(problem),
            })?;
            Ok::<_, Error>((program, output_slots))
        });
        planned.map(|(program, output_slots)| Planned { trace, program, output_slots })
    }

    /// Computes on the host, if it can, an output of a stage that a kernel would compute in a run.
    pub(crate) fn evaluate(&self, stage: usize, inputs: &[Given<'_>], slot: Slot, target: Target) -> Option<Tensor> {
        let mut sources = std::collections::HashSet::from([slot]);
        for call in self.graph.calls[self.stages[stage].calls.clone()].iter().rev() {
            if call.writes().any(|slot| sources.contains(&slot)) {
                sources.extend(super::operands(call).into_iter().flatten());
            }
        }
        let destination = Destination { target, machine: Default::default(), is_sealed: true };
        let evaluate = || {
            let must_fold = |slot| sources.contains(&slot) || self.needed.contains(&slot);
            let (builder, values) = self.lower(stage, inputs, destination, must_fold).ok()?;
            builder.constant_of(*values.get(&slot)?)?.to_tensor().ok()
        };
        Trace::record(evaluate).0
    }

    fn lower(
        &self,
        stage: usize,
        inputs: &[Given<'_>],
        destination: Destination,
        must_fold: impl Fn(Slot) -> bool,
    ) -> Result<(Builder, HashMap<Slot, Value>)> {
        let graph = &self.graph;
        let stage = &self.stages[stage];
        let mut builder = Builder::for_device(destination);
        let mut variables = Variables::default();
        let mut values = HashMap::new();
        for (index, (&slot, &given)) in stage.inputs.iter().zip(inputs).enumerate() {
            values.extend(variables.input(&mut builder, index, given).map(|value| (slot, value)));
        }
        builder.run_number = Some(Size::variable(0));

        for index in stage.calls.clone() {
            let call = &graph.calls[index];
            let is_open = |guard| values.get(&guard).and_then(|&guard| builder.constant_of(guard)).is_some_and(is_true);
            if !call.guard.is_none_or(is_open) {
                continue;
            }
            builder.call = Some(index);
            builder.must_fold = call.writes().any(&must_fold);
            let find =
                |builder: &mut Builder, slot| values.get(&slot).copied().or_else(|| graph.constant(builder, slot));
            let results = call.lower(&mut builder, find)?;
            values.extend(results);
        }
        builder.call = None;
        builder.must_fold = false;
        Ok((builder, values))
    }
}
