//! The few operations that every operator is lowered to, for one set of input shapes.

mod broadcast;
mod build;
mod constant;
mod fold;
mod patterns;
mod product;
mod split;

pub(crate) use gpu_algo::strided::{Coordinate, Fault, Function, Layout, Normalization, Reduction, View};

pub(crate) use self::broadcast::broadcast;
pub(crate) use self::build::Builder;
pub(crate) use self::constant::{Constant, Data};
pub(crate) use self::fold::extremes;
pub(crate) use self::product::Product;
use crate::DataType;
use crate::number::Number;

/// The index of a node, whose inputs all come before it.
pub(crate) type Value = usize;

pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) inputs: Vec<Value>,
    pub(crate) data_type: DataType,
    pub(crate) shape: Vec<usize>,
    /// The model's node that it came from.
    pub(crate) call: Option<usize>,
}

impl Node {
    /// Its value, if a kernel can take that as an argument.
    pub(crate) fn scalar(&self) -> Option<Number> {
        if let Op::Constant(constant) = &self.op { constant.scalar() } else { None }
    }
}

pub(crate) enum Op {
    Input(usize),
    Constant(Constant),
    View(View),
    Reshape,
    /// Its inputs are broadcast to its shape.
    Map(Function),
    /// Takes data, what stands for an element outside it, and an `int32` index for each axis that is picked.
    /// All but the data are broadcast to its shape.
    Gather(Vec<Pick>),
    Concat {
        axis: usize,
    },
    Reduce(Reduce),
    Normalize {
        kind: Normalization,
        axes: Vec<usize>,
    },
    Product(Product),
}

/// What a gather does with an axis of its data.
#[derive(Clone)]
pub(crate) enum Pick {
    /// It becomes this axis of the result.
    Kept(usize),
    /// It is picked by the next index. These axes of the result take its place in the order of memory.
    Indexed(Vec<usize>),
}

#[derive(Clone)]
pub(crate) struct Reduce {
    pub(crate) reduction: Reduction,
    /// The sizes of the axes that are folded.
    pub(crate) depth: Vec<usize>,
    /// The input, over the result's axes and then those of the depth.
    pub(crate) view: View,
    /// Whether each result has few enough elements for one thread.
    pub(crate) is_window: bool,
}
