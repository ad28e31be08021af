//! A model as one flat list of calls, with its functions inlined and its branches under guards.

use crate::ir::{Builder, Constant, Value};
use crate::number::Number;
use crate::ops::{Arguments, Operator};
use crate::tensor::checked_len;
use crate::{Error, Result};

/// The index of a tensor of the model.
pub(crate) type Slot = usize;

#[derive(Clone, Default)]
pub(crate) struct Graph {
    /// For each slot, its value if that is the same in every run.
    pub(crate) constants: Vec<Option<Constant>>,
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
}

impl Graph {
    pub(crate) fn new_slot(&mut self, constant: Option<Constant>) -> Slot {
        self.constants.push(constant);
        self.constants.len() - 1
    }

    pub(crate) fn new_slots(&mut self, count: usize) -> Vec<Slot> {
        (0..count).map(|_| self.new_slot(None)).collect()
    }

    pub(crate) fn constant(&self, builder: &mut Builder, slot: Slot) -> Option<Value> {
        self.constants[slot].clone().map(|constant| builder.constant(constant))
    }

    /// Makes each optional input a required one if it is overridden, and else a constant.
    pub(crate) fn settle_defaults(&mut self, is_overridden: &[bool]) {
        for ((slot, default), &is_overridden) in std::mem::take(&mut self.defaults).into_iter().zip(is_overridden) {
            if is_overridden {
                self.inputs.push(slot);
            } else {
                self.constants[slot] = Some(default);
            }
        }
    }

    /// Runs the calls that depend on no input, as far as the host can, and forgets what nothing needs.
    pub(crate) fn fold_constants(&mut self) -> Result<()> {
        for mut call in std::mem::take(&mut self.calls) {
            match call.guard.and_then(|guard| self.constants[guard].as_ref()) {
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
        if call.inputs.iter().flatten().any(|&slot| self.constants[slot].is_none()) {
            return Ok(false);
        }
        let mut builder = Builder::for_load();
        let results = call.lower(&mut builder, |builder, slot| self.constant(builder, slot))?;
        let is_known = results.iter().all(|&(_, value)| builder.constant_of(value).is_some());
        if is_known {
            for (slot, value) in results {
                self.constants[slot] = builder.constant_of(value).cloned();
            }
        }
        Ok(is_known)
    }

    fn remove_unused(&mut self) {
        let mut is_used = vec![false; self.constants.len()];
        for &slot in &self.outputs {
            is_used[slot] = true;
        }
        for call in std::mem::take(&mut self.calls).into_iter().rev() {
            if call.writes().any(|slot| is_used[slot]) {
                for slot in call.reads() {
                    is_used[slot] = true;
                }
                self.calls.push(call);
            }
        }
        self.calls.reverse();
        for (constant, is_used) in self.constants.iter_mut().zip(is_used) {
            constant.take_if(|_| !is_used);
        }
    }
}

pub(crate) fn is_true(guard: &Constant) -> bool {
    guard.scalar() == Some(Number::Integer(1))
}

impl Call {
    pub(crate) fn reads(&self) -> impl Iterator<Item = Slot> {
        self.inputs.iter().flatten().copied().chain(self.guard)
    }

    pub(crate) fn writes(&self) -> impl Iterator<Item = Slot> {
        self.outputs.iter().flatten().copied()
    }

    pub(crate) fn error(&self, problem: String) -> Error {
        Error::Node { node: self.to_string(), problem }
    }

    pub(crate) fn lower(
        &self,
        builder: &mut Builder,
        find: impl Fn(&mut Builder, Slot) -> Option<Value>,
    ) -> Result<Vec<(Slot, Value)>> {
        let arguments = Arguments(self.inputs.iter().map(|slot| find(builder, (*slot)?)).collect());
        let values = (self.operator.lower)(builder, &arguments).map_err(|problem| self.error(problem))?;
        for &value in &values {
            checked_len(builder.shape(value)).map_err(|problem| self.error(problem))?;
        }
        Ok(self.outputs.iter().zip(values).filter_map(|(slot, value)| Some(((*slot)?, value))).collect())
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} node {:?}", self.op_type, self.name)
    }
}
