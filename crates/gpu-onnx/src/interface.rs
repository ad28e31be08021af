//! A model's inputs and outputs.

use std::fmt;
use std::path::PathBuf;

use crate::{DataType, Error, Result, Value};

#[derive(Default)]
pub(crate) struct Interface {
    pub(crate) inputs: Vec<Port>,
    pub(crate) optional_inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) data_files: Vec<PathBuf>,
}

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
    /// Whether it is a sequence of such tensors.
    pub is_sequence: bool,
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

impl Interface {
    /// Puts inputs in the model's order, with the optional ones last.
    pub(crate) fn arrange<'a>(&self, given: &[(&str, &'a Value)]) -> Result<Vec<Option<&'a Value>>> {
        let ports = || self.inputs.iter().chain(&self.optional_inputs);
        let mut arranged = vec![None; ports().count()];
        for &(name, tensor) in given {
            let Some((index, port)) = ports().enumerate().find(|(_, port)| port.name == name) else {
                return Err(self.refusal(format!("there is no input {name:?}")));
            };
            if arranged[index].replace(tensor).is_some() {
                return Err(self.refusal(format!("the input {name:?} is given twice")));
            }
            if !port.accepts(tensor) {
                let found = match tensor.tensor_type() {
                    Some((data_type, shape)) => format!("{data_type}{shape:?}"),
                    None => "a sequence that does not suit it".to_owned(),
                };
                return Err(self.refusal(format!("the input {name:?} is {found}")));
            }
        }
        match self.inputs.iter().zip(&arranged).find(|(_, tensor)| tensor.is_none()) {
            Some((port, _)) => Err(self.refusal(format!("the input {:?} is missing", port.name))),
            None => Ok(arranged),
        }
    }

    fn refusal(&self, problem: String) -> Error {
        // Some exporters list every weight as an optional input.
        const MOST_SHOWN: usize = 8;
        let mut ports: Vec<_> = self.inputs.iter().map(Port::to_string).collect();
        ports.extend(self.optional_inputs.iter().take(MOST_SHOWN).map(|port| format!("optional {port}")));
        if self.optional_inputs.len() > MOST_SHOWN {
            ports.push(format!("and {} more that are optional", self.optional_inputs.len() - MOST_SHOWN));
        }
        Error::Input(format!("{problem}; the model takes ({})", ports.join(", ")))
    }
}

impl Port {
    fn accepts(&self, value: &Value) -> bool {
        match value {
            Value::Sequence(tensors) => self.is_sequence && tensors.iter().all(|tensor| self.accepts_tensor(tensor)),
            tensor => !self.is_sequence && self.accepts_tensor(tensor),
        }
    }

    fn accepts_tensor(&self, tensor: &Value) -> bool {
        let Some((data_type, shape)) = tensor.tensor_type() else { return false };
        let fits = |(axis, &size): (&Dimension, &usize)| !matches!(*axis, Dimension::Fixed(fixed) if fixed != size);
        let all_fit = |axes: &Vec<Dimension>| axes.len() == shape.len() && axes.iter().zip(shape).all(fits);
        data_type == self.data_type && self.shape.as_ref().is_none_or(all_fit)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |axis: &Dimension| match axis {
            Dimension::Fixed(size) => size.to_string(),
            Dimension::Named(name) => name.escape_debug().to_string(),
            Dimension::Any => "?".to_owned(),
        };
        let kind = if self.is_sequence { "a sequence of " } else { "" };
        write!(f, "{}: {kind}{}", self.name.escape_debug(), self.data_type)?;
        self.shape.iter().try_for_each(|axes| write!(f, "[{}]", axes.iter().map(size).collect::<Vec<_>>().join(", ")))
    }
}
