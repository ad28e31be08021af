//! A loaded model, which needs no device.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_core::{Backend, Manifest};

use crate::ir::{Builder, Constant, Function, Value};
use crate::ops::{Arguments, Operator};
use crate::plan::{Program, Tuning};
use crate::tensor::checked_len;
use crate::{DataType, Error, Result, Tensor, load};

/// An ONNX model whose operators can all be run. Clones share the weights.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Network>);

/// An input or an output of a model. It displays as `ids: int64[batch, 128]`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// Its name in the model.
    pub name: String,
    /// The type of its elements.
    pub data_type: DataType,
    /// Its axes, if the model declares them.
    pub shape: Option<Vec<Dimension>>,
}

/// The size of an axis of a [`Port`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dimension {
    /// Only this size.
    Fixed(usize),
    /// Any size, under a name such as `batch`.
    Named(String),
    /// Any size.
    Any,
}

/// The index of a named tensor.
pub(crate) type Slot = usize;

#[derive(Default)]
pub(crate) struct Network {
    /// For each slot, its value if that is the same in every run.
    pub(crate) constants: Vec<Option<Constant>>,
    pub(crate) calls: Vec<Call>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) input_slots: Vec<Slot>,
    /// Whether an input's values, and not only its shape, decide other shapes.
    pub(crate) is_host_input: Vec<bool>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) output_slots: Vec<Slot>,
    pub(crate) data_files: Vec<PathBuf>,
}

/// A node of the model.
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) op_type: String,
    pub(crate) operator: Operator,
    pub(crate) inputs: Vec<Option<Slot>>,
    pub(crate) outputs: Vec<Option<Slot>>,
}

impl Model {
    /// Reads an `.onnx` file, and any external data, which has to be in its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| gpu_core::Error::io(path, cause))?;
        Ok(Self(Arc::new(load::network(bytes, Some(path))?)))
    }

    /// Reads a model that has no external data.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Ok(Self(Arc::new(load::network(bytes.into(), None)?)))
    }

    /// What a run takes.
    pub fn inputs(&self) -> &[Port] {
        &self.0.inputs
    }

    /// What a run gives, in this order.
    pub fn outputs(&self) -> &[Port] {
        &self.0.outputs
    }

    /// The files that its external data was read from.
    pub fn data_files(&self) -> &[PathBuf] {
        &self.0.data_files
    }

    /// Adds the kernels that a run with these inputs takes on a backend, for `gpu_static::Seal::manifest`.
    ///
    /// This needs no device. The inputs may be [zeros](Tensor::zeros) unless their values decide a shape, and
    /// the same kernels serve inputs of other sizes.
    pub fn list_kernels(&self, backend: Backend, inputs: &[(&str, &Tensor)], manifest: &mut Manifest) -> Result<()> {
        for step in self.0.plan(&self.0.arrange(inputs)?, Tuning::of(backend))?.steps {
            manifest.add(step.kernel.source(), &[step.kernel.entry]);
            manifest.add_block(step.kernel.entry, step.launch.block);
        }
        Ok(())
    }
}

impl Network {
    /// Checks inputs, and puts them in the model's order.
    pub(crate) fn arrange<'a>(&self, given: &[(&str, &'a Tensor)]) -> Result<Vec<&'a Tensor>> {
        let refuse = |problem: String| {
            let ports: Vec<_> = self.inputs.iter().map(Port::to_string).collect();
            Error::Input(format!("{problem}; the model takes ({})", ports.join(", ")))
        };
        if let Some((name, _)) = given.iter().find(|(name, _)| self.inputs.iter().all(|port| port.name != *name)) {
            return Err(refuse(format!("there is no input {name:?}")));
        }
        let find = |port: &Port| {
            let (name, mut matches) = (&port.name, given.iter().filter(|(name, _)| *name == port.name));
            match (matches.next(), matches.next()) {
                (None, _) => Err(refuse(format!("the input {name:?} is missing"))),
                (_, Some(_)) => Err(refuse(format!("the input {name:?} is given twice"))),
                (Some(&(_, tensor)), None) if port.accepts(tensor) => Ok(tensor),
                (Some((_, tensor)), None) => {
                    Err(refuse(format!("the input {name:?} is {}{:?}", tensor.data_type(), tensor.shape())))
                }
            }
        };
        self.inputs.iter().map(find).collect()
    }

    /// Runs the nodes that depend on no input, as far as the host can, and forgets what nothing needs.
    pub(crate) fn fold_constants(&mut self) -> Result<()> {
        let mut left = Vec::new();
        for call in std::mem::take(&mut self.calls) {
            if call.inputs.iter().flatten().all(|&slot| self.constants[slot].is_some()) {
                let mut builder = Builder::for_load();
                let results = call.lower(&mut builder, |builder, slot| self.constant(builder, slot))?;
                let known = results.iter().map(|&(slot, value)| Some((slot, builder.constant_of(value)?.clone())));
                if let Some(known) = known.collect::<Option<Vec<_>>>() {
                    known.into_iter().for_each(|(slot, constant)| self.constants[slot] = Some(constant));
                    continue;
                }
            }
            left.push(call);
        }
        let mut is_used = vec![false; self.constants.len()];
        self.output_slots.iter().for_each(|&slot| is_used[slot] = true);
        for call in left.into_iter().rev() {
            if call.outputs.iter().flatten().any(|&slot| is_used[slot]) {
                call.inputs.iter().flatten().for_each(|&slot| is_used[slot] = true);
                self.calls.push(call);
            }
        }
        self.calls.reverse();
        self.constants.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used).for_each(|(unused, _)| *unused = None);
        Ok(())
    }

    fn constant(&self, builder: &mut Builder, slot: Slot) -> Option<Value> {
        self.constants[slot].clone().map(|constant| builder.constant(constant))
    }

    pub(crate) fn plan(&self, inputs: &[&Tensor], tuning: &'static Tuning) -> Result<Program> {
        let (mut builder, mut values) = (Builder::for_device(tuning), vec![None; self.constants.len()]);
        for (index, (&slot, &tensor)) in self.input_slots.iter().zip(inputs).enumerate() {
            values[slot] = Some(match self.is_host_input[index] {
                true => builder.tensor(tensor.clone()),
                false => builder.input(index, tensor.data_type(), tensor.shape()),
            });
        }
        for (index, call) in self.calls.iter().enumerate() {
            builder.call = Some(index);
            let find = |builder: &mut Builder, slot: Slot| values[slot].or_else(|| self.constant(builder, slot));
            call.lower(&mut builder, find)?.into_iter().for_each(|(slot, value)| values[slot] = Some(value));
        }
        builder.call = None;
        let mut outputs = Vec::new();
        for (port, &slot) in self.outputs.iter().zip(&self.output_slots) {
            let value = values[slot].or_else(|| self.constant(&mut builder, slot));
            let value = value.filter(|&value| builder.data_type(value) == port.data_type);
            let value = value.ok_or_else(|| Error::Malformed(format!("its nodes do not make the output {port}")))?;
            // A copy is in row-major order and has memory of its own. It is fused with what makes the value.
            outputs.push(builder.map(Function::Copy, &[value]).map_err(Error::Malformed)?);
        }
        Program::new(&builder.nodes, &outputs, tuning).map_err(|(call, problem)| match call {
            Some(call) => self.calls[call].error(problem),
            None => Error::Malformed(problem),
        })
    }
}

impl Call {
    pub(crate) fn error(&self, problem: String) -> Error {
        Error::Node { node: format!("the {} node {:?}", self.op_type, self.name), problem }
    }

    fn lower(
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

impl Port {
    fn accepts(&self, tensor: &Tensor) -> bool {
        let fits = |(axis, &size): (&Dimension, &usize)| !matches!(*axis, Dimension::Fixed(fixed) if fixed != size);
        let all_fit =
            |axes: &Vec<Dimension>| axes.len() == tensor.shape().len() && axes.iter().zip(tensor.shape()).all(fits);
        tensor.data_type() == self.data_type && self.shape.as_ref().is_none_or(all_fit)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |axis: &Dimension| match axis {
            Dimension::Fixed(size) => size.to_string(),
            Dimension::Named(name) => name.escape_debug().to_string(),
            Dimension::Any => "?".to_owned(),
        };
        write!(f, "{}: {}", self.name.escape_debug(), self.data_type)?;
        self.shape.iter().try_for_each(|axes| write!(f, "[{}]", axes.iter().map(size).collect::<Vec<_>>().join(", ")))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("inputs", &self.inputs()).field("outputs", &self.outputs()).finish()
    }
}
