//! What the planner makes: launches, and the buffers between them.

use std::sync::Arc;

use gpu_algo::strided::{self, Values};
use gpu_core::Manifest;

use super::Weights;
use crate::custom;
use crate::ir::{Constant, Data, Size};
use crate::{DataType, Result, Tensor};

/// A stage, for all the lengths that its trace accepts.
#[derive(Default)]
pub(crate) struct Program {
    pub(crate) storages: Vec<Storage>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) caches: Vec<Cache>,
}

pub(crate) struct Storage {
    pub(crate) role: Role,
    pub(crate) data_type: DataType,
    pub(crate) is_nibbles: bool,
    pub(crate) len: Size,
    /// Whether a step that is launched uses it.
    pub(crate) is_used: bool,
}

pub(crate) enum Role {
    Input(usize),
    Weights(Weights),
    /// A list with elements that change from run to run.
    Varying(Arc<Data>),
    Temporary,
    Output,
}

/// An output that is an input with more along one axis, as a decoder's keys and values are.
///
/// The program writes only what is added. The session brings a buffer that has the rest, and room for `capacity`.
pub(crate) struct Cache {
    pub(crate) storage: usize,
    pub(crate) input: usize,
    pub(crate) axis: usize,
    pub(crate) shape: Vec<Size>,
}

pub(crate) enum Output {
    /// An input as it is.
    Input(usize),
    Known(Known),
    /// It is in row-major order, but for the room that a cache has.
    Stored {
        storage: usize,
        shape: Vec<Size>,
    },
}

/// A tensor that the host has, in row-major order and with a fixed shape.
pub(crate) struct Known(pub(super) Constant);

pub(crate) struct Step {
    pub(crate) work: Work,
    /// Whether it is only planned so that its kernel is known, since these lengths take another way.
    pub(crate) is_spare: bool,
    /// The storages that nothing needs after it.
    pub(crate) frees: Vec<usize>,
    /// The model's node for each of its faults.
    pub(crate) fault_calls: Vec<Option<usize>>,
    /// The model's nodes that it runs.
    pub(crate) calls: Vec<usize>,
}

/// A launch, whose buffers are numbered as the program's storages are.
pub(crate) enum Work {
    Library(strided::Step),
    /// The inputs' buffers come before the outputs'.
    Custom {
        planned: Arc<custom::Planned>,
        buffers: Vec<usize>,
    },
}

impl Known {
    pub(crate) fn in_run(&self, values: &Values) -> Result<Tensor> {
        let shape = self.0.shape.iter().map(|&size| values.get(size) as usize).collect();
        Ok(self.0.data.in_run(values)?.with_shape(shape))
    }
}

impl Work {
    pub(crate) fn buffers(&self) -> &[usize] {
        match self {
            Self::Library(step) => &step.buffers,
            Self::Custom { buffers, .. } => buffers,
        }
    }

    fn written(&self) -> &[usize] {
        match self {
            Self::Library(step) => &step.buffers[..1],
            Self::Custom { planned, buffers } => &buffers[buffers.len() - planned.invocation.outputs.len()..],
        }
    }

    /// Lists its kernels for sealing.
    pub(crate) fn add_to(&self, manifest: &mut Manifest) {
        match self {
            Self::Library(step) => {
                for kernel in &step.kernels {
                    kernel.add_to(manifest);
                }
            }
            Self::Custom { planned, .. } => {
                let custom::Definition { source, entry, .. } = &*planned.definition;
                manifest.add(source.clone(), &[entry]);
                manifest.add_block(entry, planned.invocation.launch.block);
            }
        }
    }
}

impl Program {
    /// Finds the steps that the outputs need, and the last step that uses each storage.
    pub(super) fn find_lifetimes(&mut self) {
        let is_output = |storage: &Storage| matches!(storage.role, Role::Output);
        for storage in &mut self.storages {
            storage.is_used = is_output(storage);
        }
        for step in self.steps.iter_mut().rev() {
            step.is_spare = !step.work.written().iter().any(|&storage| self.storages[storage].is_used);
            for &storage in step.work.buffers().iter().filter(|_| !step.is_spare) {
                if !std::mem::replace(&mut self.storages[storage].is_used, true) {
                    step.frees.push(storage);
                }
            }
        }
    }
}
