//! A model as one flat list of calls, with its functions inlined and its branches under guards.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::control::Declared;
use crate::ir::{Builder, Constant, Op, Value};
use crate::ops::{Action, Arguments, Operator};
use crate::tensor::checked_len;
use crate::{Error, Result};

/// The number of a tensor of the model.
pub(crate) type Slot = usize;

#[derive(Clone, Default)]
pub(crate) struct Graph {
    /// The values that are the same in every run.
    pub(crate) constants: HashMap<Slot, Constant>,
    /// Each comes after those that make its inputs.
    pub(crate) calls: Vec<Call>,
    pub(crate) inputs: Vec<Slot>,
    /// The inputs that are likely to be large, so that what follows from their values is best left to kernels.
    pub(crate) bulky_inputs: Vec<Slot>,
    /// The inputs that a run may leave out, with the values that they then have.
    pub(crate) defaults: Vec<(Slot, Constant)>,
    pub(crate) outputs: Vec<Slot>,
}

/// A node of the model.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) op_type: String,
    pub(crate) operator: Operator,
    pub(crate) inputs: Vec<Option<Slot>>,
    pub(crate) outputs: Vec<Option<Slot>>,
    /// For a call in a branch, a bool. The call runs only if that has been made, and is true.
    pub(crate) guard: Option<Slot>,
    /// For a loop.
    pub(crate) body: Option<Arc<Body>>,
}

/// What a loop repeats. Its constants are still among those of the graph around it.
pub(crate) struct Body {
    pub(crate) inputs: Vec<Slot>,
    pub(crate) calls: Vec<Call>,
    pub(crate) outputs: Vec<Slot>,
    pub(crate) declared: Vec<Declared>,
    /// What it reads from the graph around it.
    pub(crate) captured: Vec<Slot>,
}

impl Body {
    pub(crate) fn new(inputs: Vec<Slot>, calls: Vec<Call>, outputs: Vec<Slot>, declared: Vec<Declared>) -> Self {
        let own: BTreeSet<_> = calls.iter().flat_map(Call::writes).chain(inputs.iter().copied()).collect();
        let read: BTreeSet<_> = calls.iter().flat_map(Call::reads).chain(outputs.iter().copied()).collect();
        Self { captured: read.difference(&own).copied().collect(), inputs, calls, outputs, declared }
    }

    /// As a graph, which also takes what it captures from `outer`, but for constants.
    pub(crate) fn graph(&self, outer: &Graph) -> Graph {
        let mut graph = Graph { calls: self.calls.clone(), outputs: self.outputs.clone(), ..Graph::default() };
        graph.inputs.clone_from(&self.inputs);
        for &slot in &self.captured {
            match outer.constants.get(&slot) {
                Some(constant) => drop(graph.constants.insert(slot, constant.clone())),
                None => graph.inputs.push(slot),
            }
        }
        graph.bulky_inputs.clone_from(&graph.inputs);
        graph
    }
}

impl Graph {
    pub(crate) fn constant(&self, builder: &mut Builder, slot: Slot) -> Option<Value> {
        self.constants.get(&slot).map(|constant| builder.constant(constant.clone()))
    }

    /// Makes each optional input a required one if it is overridden, and else a constant.
    pub(crate) fn settle_defaults(&mut self, is_overridden: &[bool]) {
        for ((slot, default), &is_overridden) in std::mem::take(&mut self.defaults).into_iter().zip(is_overridden) {
            if is_overridden {
                self.inputs.push(slot);
            } else {
                self.constants.insert(slot, default);
            }
        }
    }

    /// Runs the calls that depend on no input, as far as the host can, and forgets what nothing needs.
    pub(crate) fn fold_constants(&mut self) -> Result<()> {
        for mut call in std::mem::take(&mut self.calls) {
            match call.guard.and_then(|guard| self.constants.get(&guard)) {
                Some(guard) if is_true(guard) => call.guard = None,
                Some(_) => continue,
                None => {}
            }
            match self.fold(&call) {
                Ok(true) => {}
                Err(error) if call.guard.is_none() => return Err(error),
                // What is wrong in a branch is an error only once a run takes that branch.
                Ok(false) | Err(_) => self.calls.push(call),
            }
        }
        self.remove_unused();
        Ok(())
    }

    /// Returns whether the call's outputs have become constants.
    fn fold(&mut self, call: &Call) -> Result<bool> {
        let is_known = call.inputs.iter().flatten().all(|slot| self.constants.contains_key(slot));
        if !is_known || !call.operator.is_foldable() {
            return Ok(false);
        }
        let mut builder = Builder::for_load();
        let results = call.lower(&mut builder, |builder, slot| self.constant(builder, slot))?;
        let constants = results.iter().map(|&(slot, value)| Some((slot, builder.constant_of(value)?.clone())));
        let Some(constants) = constants.collect::<Option<Vec<_>>>() else { return Ok(false) };
        self.constants.extend(constants);
        Ok(true)
    }

    fn remove_unused(&mut self) {
        let mut used = HashSet::<Slot>::from_iter(self.outputs.iter().copied());
        for call in std::mem::take(&mut self.calls).into_iter().rev() {
            if call.writes().any(|slot| used.contains(&slot)) {
                used.extend(call.reads());
                self.calls.push(call);
            }
        }
        self.calls.reverse();
        self.constants.retain(|slot, _| used.contains(slot));
    }

    /// Moves each call that only widens weights to just before its first use, so that both are in one stage.
    pub(crate) fn delay_weights(&mut self) {
        fn place(call: Call, waiting: &mut HashMap<Slot, Call>, calls: &mut Vec<Call>) {
            let mut pending = vec![call];
            while let Some(call) = pending.pop() {
                match call.reads().find_map(|slot| waiting.remove(&slot)) {
                    Some(earlier) => pending.extend([call, earlier]),
                    None => calls.push(call),
                }
            }
        }
        let mut waiting = HashMap::new();
        for call in std::mem::take(&mut self.calls) {
            let is_of_weights =
                call.reads().all(|slot| self.constants.contains_key(&slot) || waiting.contains_key(&slot));
            match call.outputs[..] {
                [Some(slot)] if is_of_weights && call.operator.is_foldable() => drop(waiting.insert(slot, call)),
                _ => place(call, &mut waiting, &mut self.calls),
            }
        }
        for slot in &self.outputs {
            if let Some(call) = waiting.remove(slot) {
                place(call, &mut waiting, &mut self.calls);
            }
        }
    }
}

pub(crate) fn is_true(guard: &Constant) -> bool {
    guard.scalar().is_some_and(|number| number.integer() == 1)
}

impl Call {
    pub(crate) fn reads(&self) -> impl Iterator<Item = Slot> + use<> {
        let captured = self.body.iter().flat_map(|body| &body.captured);
        Vec::from_iter(self.inputs.iter().flatten().chain(captured).copied().chain(self.guard)).into_iter()
    }

    pub(crate) fn writes(&self) -> impl Iterator<Item = Slot> {
        self.outputs.iter().flatten().copied()
    }

    pub(crate) fn error(&self, problem: String) -> Error {
        Error::Node { node: self.to_string(), problem }
    }

    /// For a call that is no control.
    pub(crate) fn lower(
        &self,
        builder: &mut Builder,
        find: impl Fn(&mut Builder, Slot) -> Option<Value>,
    ) -> Result<Vec<(Slot, Value)>> {
        let Action::Lower(lower) = &self.operator.action else { return Ok(Vec::new()) };
        let arguments = Arguments(self.inputs.iter().map(|slot| find(builder, (*slot)?)).collect());
        let is_sequence = |&value: &Value| matches!(builder.nodes[value].op, Op::Sequence(_));
        let lacks_input = (0..*self.operator.inputs.start()).any(|index| arguments.get(index).is_none());
        if lacks_input || (!self.operator.passes_sequences && arguments.all().iter().any(is_sequence)) {
            return Err(self.error("an input is no tensor".to_owned()));
        }
        let values = lower(builder, &arguments).map_err(|problem| self.error(problem))?;
        for &value in &values {
            checked_len(builder.shape(value)).map_err(|problem| self.error(problem))?;
        }
        if let Some(index) = self.outputs.iter().rposition(Option::is_some).filter(|&index| index >= values.len()) {
            return Err(self.error(format!("these inputs give it no output {index}")));
        }
        Ok(self.outputs.iter().zip(values).filter_map(|(slot, value)| Some(((*slot)?, value))).collect())
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} node {:?}", self.op_type, self.name)
    }
}
