//! Cuts weights that are too large for one of a device's buffers.

use gpu_algo::strided::Target;

use super::{Builder, Constant, Data, Pick, Size, Value};
use crate::error::Checked;

/// The largest buffer that a kernel can take on every device of a kind.
fn max_buffer_bytes(target: Target) -> usize {
    /// WebGPU's default `maxStorageBufferBindingSize`.
    const WEBGPU_BINDING_BYTES: usize = 128 << 20;
    match target {
        Target::Warps | Target::Baseline => WEBGPU_BINDING_BYTES,
        Target::Cuda | Target::Host => usize::MAX,
    }
}

impl Constant {
    /// Its rows in parts of at most `bytes`, if it is larger than that and is all of its data.
    fn parts(&self, bytes: usize) -> Option<Vec<Constant>> {
        let data = &self.data;
        let is_whole = || {
            self.is_steady() && self.layout.is_row_major(&self.shape) && self.shape.iter().product::<Size>() == data.len
        };
        if data.bytes.len() <= bytes || !is_whole() {
            return None;
        }
        let all_rows = self.shape[0].pin() as usize;
        let row_len = data.len / all_rows;
        let row_bytes = Some(data.bytes.len() / all_rows).filter(|_| !data.is_nibbles || row_len.is_multiple_of(2))?;
        let rows = Some(bytes / row_bytes).filter(|&rows| rows > 0)?;
        let part = |bytes: &[u8]| {
            let rows = bytes.len() / row_bytes;
            let mut part = Data::clone(data);
            part.bytes = data.bytes.slice_ref(bytes);
            part.len = rows * row_len;
            Constant::of(part, [&[rows.into()], &self.shape[1..]].concat())
        };
        Some(data.bytes.chunks(rows * row_bytes).map(part).collect())
    }
}

impl Builder {
    /// As [`Builder::gather`], if the data has to be split. Each part stands for what is outside the next.
    pub(super) fn gather_in_parts(
        &mut self,
        data: Value,
        picks: &[Pick],
        outside: Value,
        places: &[Value],
        shape: &[Size],
    ) -> Checked<Option<Value>> {
        let limit = self.target.filter(|_| matches!(picks.first(), Some(Pick::Indexed(_)))).map(max_buffer_bytes);
        let Some(parts) = limit.and_then(|limit| self.constant_of(data)?.parts(limit)) else { return Ok(None) };
        let mut result = outside;
        let mut first_row = Size::ZERO;
        let mut moved = places.to_vec();
        for part in parts {
            moved[0] = self.subtract(places[0], first_row)?;
            first_row += part.shape[0];
            let part = self.constant(part);
            result = self.gather(part, picks.to_vec(), Some(result), &moved, shape)?;
        }
        Ok(Some(result))
    }

    /// The last axis of a product's weights in parts that each fit a buffer once they are packed, if it needs several.
    pub(crate) fn split_columns(&mut self, weights: Value) -> Checked<Option<Vec<Value>>> {
        let coded = self.coded.get(&weights).map(|coded| &coded.codes);
        let constant =
            coded.or_else(|| self.constant_of(self.unwidened(weights))).filter(|constant| constant.is_steady());
        let Some((constant, target)) = constant.zip(self.target).filter(|(constant, _)| constant.shape.len() > 1)
        else {
            return Ok(None);
        };
        let bytes = self.len(weights).pin() as usize * constant.data_type().size();
        // Packing rounds the columns up to panels, and its scales may take as much as the codes.
        let packed_bytes = bytes + if coded.is_some() { bytes } else { bytes / 16 };
        let parts = packed_bytes.div_ceil(max_buffer_bytes(target));
        if parts <= 1 {
            return Ok(None);
        }
        let axis = constant.shape.len() - 1;
        let columns = constant.shape[axis].pin() as usize;
        let width = columns.div_ceil(parts).next_multiple_of(target.panel_width());
        let part = |first: usize| self.slice(weights, axis, first, width.min(columns - first));
        (0..columns).step_by(width).map(part).collect::<Checked<_>>().map(Some)
    }
}
