//! Gathers from a table that is too large for one of a device's buffers.

use gpu_algo::strided::{Target, in_memory};

use super::{Builder, Constant, Function, Layout, Pick, Value};
use crate::Tensor;
use crate::error::Checked;

impl Constant {
    /// Its rows in parts of at most `bytes`, if it is larger than that and is all of its data. Plans share the parts.
    fn parts(&self, bytes: usize) -> Option<&[Constant]> {
        let tensor = &self.data.tensor;
        let stored_bytes = tensor.len().saturating_mul(in_memory(tensor.data_type()).size());
        if stored_bytes <= bytes || self.shape != tensor.shape() || self.layout != Layout::row_major(&self.shape) {
            return None;
        }
        let rows = Some(bytes / (stored_bytes / self.shape[0])).filter(|&rows| rows > 0)?;
        let row_bytes = tensor.bytes().len() / self.shape[0];
        let part = |bytes: &[u8]| {
            let shape = [&[bytes.len() / row_bytes], &self.shape[1..]].concat();
            Tensor::from_bytes(tensor.data_type(), &shape, bytes).ok().map(Constant::fixed)
        };
        self.data.parts.get_or_init(|| tensor.bytes().chunks(rows * row_bytes).map(part).collect()).as_deref()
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
        shape: &[usize],
    ) -> Checked<Option<Value>> {
        let limit = self.target.filter(|_| matches!(picks.first(), Some(Pick::Indexed(_)))).map(max_buffer_bytes);
        let parts = limit.and_then(|limit| self.constant_of(data)?.parts(limit));
        let Some(parts) = parts.map(<[Constant]>::to_vec) else { return Ok(None) };
        let mut result = outside;
        let mut first_row = 0;
        let mut moved = places.to_vec();
        for part in parts {
            moved[0] = self.map_with(Function::Subtract, places[0], first_row)?;
            first_row += part.shape[0] as i64;
            let part = self.constant(part);
            result = self.gather(part, picks.to_vec(), Some(result), &moved, shape)?;
        }
        Ok(Some(result))
    }
}

/// The largest buffer that a kernel can take on every device of a kind.
fn max_buffer_bytes(target: Target) -> usize {
    /// WebGPU's default `maxStorageBufferBindingSize`.
    const WEBGPU_BINDING_BYTES: usize = 128 << 20;
    match target {
        Target::Warps | Target::Baseline => WEBGPU_BINDING_BYTES,
        Target::Cuda | Target::Host => usize::MAX,
    }
}
