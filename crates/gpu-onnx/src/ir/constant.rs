//! Values that are known on the host.

use std::sync::{Arc, OnceLock};

use super::Layout;
use crate::Tensor;
use crate::error::Checked;
use crate::number::Number;

pub(crate) struct Data {
    pub(crate) tensor: Tensor,
    /// Whether it is the same for all inputs, so that a kernel may depend on its size and values.
    pub(crate) is_fixed: bool,
    /// Its rows in parts, once a device has needed them so.
    pub(super) parts: OnceLock<Option<Vec<Constant>>>,
}

/// A view of data. Transposing or slicing a weight copies nothing.
#[derive(Clone)]
pub(crate) struct Constant {
    pub(crate) data: Arc<Data>,
    pub(crate) shape: Vec<usize>,
    pub(crate) layout: Layout,
}

impl Constant {
    pub(crate) fn new(tensor: Tensor, is_fixed: bool) -> Self {
        let shape = tensor.shape().to_vec();
        let layout = Layout::row_major(tensor.shape());
        Self { data: Arc::new(Data { tensor, is_fixed, parts: OnceLock::new() }), shape, layout }
    }

    pub(crate) fn fixed(tensor: Tensor) -> Self {
        Self::new(tensor, true)
    }

    /// Its one value, if it has just one whatever the inputs' shapes.
    pub(crate) fn scalar(&self) -> Option<Number> {
        let Data { tensor, is_fixed, .. } = &*self.data;
        (tensor.shape().is_empty() || (*is_fixed && tensor.len() == 1)).then(|| tensor.get(0))
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Self {
        Self { data: self.data.clone(), shape: shape.to_vec(), layout: self.layout.broadcast(&self.shape, shape.len()) }
    }

    pub(crate) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.layout.offsets(&self.shape).map(|offset| self.data.tensor.get(offset as usize))
    }

    /// A copy under a shape with as many elements.
    pub(crate) fn to_tensor(&self, shape: &[usize]) -> Checked<Tensor> {
        Tensor::collect(self.data.tensor.data_type(), shape, self.numbers())
    }
}
