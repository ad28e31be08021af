//! What a plan knows of a stage's inputs: a key that has to be the same, and lengths that are its variables.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::ir::{Builder, Op, Size, Value};
use crate::{DataType, Dimension, Port, Tensor};

/// A list of integers that decides shapes is variables if it is no longer than this.
const MOST_VARIABLES: usize = 16;

/// Where the size of an axis comes from. It is a hint: a plan that relies on it requires it to be right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Fixed,
    /// Axes with the same label are expected to have the same size.
    Labelled(u64),
    Unknown,
}

/// An input of a stage in one run.
#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    /// It is from a branch that was not taken.
    Absent,
    Sequence,
    /// The origins may be fewer than the axes.
    Shaped {
        data_type: DataType,
        shape: &'a [usize],
        origins: &'a [Origin],
    },
    /// Its values decide shapes or branches.
    Known(&'a Tensor),
}

/// What has to be the same in an input for a plan to serve.
#[derive(PartialEq)]
pub(crate) enum Key {
    Absent,
    Sequence,
    Shaped {
        data_type: DataType,
        rank: usize,
    },
    /// Its values are variables.
    List {
        data_type: DataType,
        shape: Vec<usize>,
    },
    Exactly(Tensor),
}

/// Makes a trace's variables, in the order that [`Given::add_variables`] lists their values.
#[derive(Default)]
pub(super) struct Variables {
    labelled: HashMap<(u64, usize), Size>,
}

impl Origin {
    pub(crate) fn labelled(label: impl Hash) -> Self {
        Self::Labelled(BuildHasherDefault::<DefaultHasher>::default().hash_one(label))
    }

    /// Of the axes of a stage's output.
    pub(crate) fn of_results(shape: &[Size], stage: usize) -> Vec<Self> {
        let origin =
            |size: &Size| size.formula_number().map_or(Self::Fixed, |formula| Self::labelled((stage, formula)));
        shape.iter().map(origin).collect()
    }

    pub(crate) fn of_port(port: &Port) -> Vec<Self> {
        port.shape.iter().flatten().map(Self::of).collect()
    }

    fn of(dimension: &Dimension) -> Self {
        match dimension {
            Dimension::Fixed(_) => Self::Fixed,
            Dimension::Named(name) => Self::labelled(name),
            Dimension::Any => Self::Unknown,
        }
    }
}

fn is_list(tensor: &Tensor) -> bool {
    matches!(tensor.data_type(), DataType::I64 | DataType::I32) && tensor.len() <= MOST_VARIABLES
}

impl Given<'_> {
    pub(crate) fn key(&self) -> Key {
        match *self {
            Self::Absent => Key::Absent,
            Self::Sequence => Key::Sequence,
            Self::Shaped { data_type, shape, .. } => Key::Shaped { data_type, rank: shape.len() },
            Self::Known(list) if is_list(list) => {
                Key::List { data_type: list.data_type(), shape: list.shape().to_vec() }
            }
            Self::Known(tensor) => Key::Exactly(tensor.clone()),
        }
    }

    pub(crate) fn add_variables(&self, variables: &mut Vec<i64>) {
        match *self {
            Self::Shaped { shape, .. } => variables.extend(shape.iter().map(|&size| size as i64)),
            Self::Known(list) if is_list(list) => {
                variables.extend((0..list.len()).map(|index| list.get(index).integer()))
            }
            _ => {}
        }
    }
}

impl Variables {
    /// The node of the input with this index.
    pub(super) fn input(&mut self, builder: &mut Builder, index: usize, given: Given<'_>) -> Option<Value> {
        Some(match given {
            Given::Absent => return None,
            Given::Sequence => builder.push(Op::Sequence(index), &[], DataType::Bool, &[]),
            Given::Shaped { data_type, shape, origins } => {
                let origins = origins.iter().copied().chain(std::iter::repeat(Origin::Unknown));
                let shape = Vec::from_iter(shape.iter().zip(origins).map(|(&size, origin)| self.size(size, origin)));
                builder.push(Op::Input(index), &[], data_type, &shape)
            }
            Given::Known(list) if is_list(list) => {
                let sizes = Vec::from_iter((0..list.len()).map(|index| Size::variable(list.get(index).integer())));
                let table = builder.table(list.data_type(), &crate::tensor::fixed(list.shape()), sizes);
                table.expect("the list has been made once already")
            }
            Given::Known(tensor) => builder.tensor(tensor.clone()),
        })
    }

    fn size(&mut self, value: usize, origin: Origin) -> Size {
        let variable = Size::variable(value as i64);
        let size = match origin {
            Origin::Fixed => value.into(),
            Origin::Labelled(label) => *self.labelled.entry((label, value)).or_insert(variable),
            Origin::Unknown => variable,
        };
        // The comparison makes the plan require it.
        _ = variable == size;
        size
    }
}
