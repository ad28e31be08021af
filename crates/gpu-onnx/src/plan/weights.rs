//! Constants as a device holds them.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::error::Checked;
use crate::ir::{Data, Layout};
use crate::{DataType, Tensor};

/// Two are equal if they are the same data, so plans share the model's weights.
#[derive(Clone)]
pub(crate) struct Weights {
    data: Arc<Data>,
    packing: Option<Packing>,
}

/// A product's B in panels of `width` columns, each of which a block reads from start to end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Packing {
    /// The sizes of the batch axes, of the depth's, and of the columns, with where the data has them.
    pub(super) batches: Vec<usize>,
    pub(super) depth: Vec<usize>,
    pub(super) columns: usize,
    pub(super) source: Layout,
    pub(super) width: usize,
}

impl Packing {
    pub(super) fn shape(&self) -> Vec<usize> {
        [&self.batches[..], &[self.columns.div_ceil(self.width)], &self.depth, &[self.width]].concat()
    }

    fn apply(&self, from: &[f32], to: &mut [f32]) {
        let (batch_strides, rest) = self.source.strides.split_at(self.batches.len());
        let depth_strides = &rest[..self.depth.len()];
        let column_stride = rest[self.depth.len()];
        let batches = Layout { offset: self.source.offset, strides: batch_strides.to_vec() };
        let levels = Layout { offset: 0, strides: depth_strides.to_vec() };
        let mut lines = to.chunks_exact_mut(self.width);
        for batch in batches.offsets(&self.batches) {
            for left in (0..self.columns).step_by(self.width) {
                for (level, line) in levels.offsets(&self.depth).zip(&mut lines) {
                    for (column, element) in (left..self.columns).zip(line) {
                        *element = from[(batch + level + column as i64 * column_stride) as usize];
                    }
                }
            }
        }
    }
}

impl Weights {
    pub(super) fn plain(data: &Arc<Data>) -> Self {
        Self { data: data.clone(), packing: None }
    }

    /// The data holds floats, and the packing stays inside it.
    pub(super) fn packed(data: &Arc<Data>, packing: Packing) -> Self {
        Self { data: data.clone(), packing: Some(packing) }
    }

    pub(super) fn data_type(&self) -> DataType {
        self.data.tensor.data_type()
    }

    pub(super) fn len(&self) -> usize {
        self.packing.as_ref().map_or(self.data.tensor.len(), |packing| packing.shape().iter().product())
    }

    /// What is uploaded.
    pub(crate) fn contents(&self) -> Checked<Cow<'_, Tensor>> {
        let Some(packing) = &self.packing else { return self.data.tensor.as_stored() };
        let mut packed = Tensor::zeros(DataType::F32, &[self.len()]).map_err(|error| error.to_string())?;
        packing.apply(bytemuck::cast_slice(self.data.tensor.bytes()), bytemuck::cast_slice_mut(packed.bytes_mut()));
        Ok(Cow::Owned(packed))
    }
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data) && self.packing == other.packing
    }
}

impl Eq for Weights {}

impl Hash for Weights {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.data), &self.packing).hash(state);
    }
}
