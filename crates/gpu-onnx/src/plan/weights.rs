//! Constants as a device holds them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::packing::Packing;
use crate::ir::Data;
use crate::{DataType, Result};

/// About how much is prepared on the host at a time, so that no weights are there whole beside the device's copy.
const PIECE_BYTES: usize = 4 << 20;

/// Data that equals other data if it is the same memory, so that plans share the model's weights.
#[derive(Clone)]
pub(super) struct Shared(pub(super) Arc<Data>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Weights(Form);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Form {
    Plain(Shared),
    Packed(Box<Packing>),
}

impl Weights {
    pub(super) fn plain(data: &Arc<Data>) -> Self {
        Self(Form::Plain(Shared(data.clone())))
    }

    /// The packing stays inside its sources.
    pub(super) fn packed(packing: Packing) -> Self {
        Self(Form::Packed(Box::new(packing)))
    }

    pub(super) fn data_type(&self) -> DataType {
        match &self.0 {
            Form::Plain(data) => data.0.data_type,
            Form::Packed(packing) => packing.data_type(),
        }
    }

    pub(super) fn is_nibbles(&self) -> bool {
        matches!(&self.0, Form::Plain(data) if data.0.is_nibbles)
    }

    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Form::Plain(data) => data.0.len,
            Form::Packed(packing) => packing.shape().iter().product(),
        }
    }

    pub(crate) fn byte_len(&self) -> usize {
        if self.is_nibbles() { self.len().div_ceil(2) } else { self.len() * self.data_type().size() }
    }

    /// Hands over its bytes in order, a piece at a time, and lets go of the file's pages.
    pub(crate) fn for_each_piece(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let packing = match &self.0 {
            _ if self.len() == 0 => return Ok(()),
            Form::Plain(Shared(data)) => {
                return data.bytes.chunks(PIECE_BYTES).try_for_each(|piece| take(piece).map(|()| data.release(piece)));
            }
            Form::Packed(packing) => packing,
        };
        let source = &packing.source.data.0;
        let panel_bytes = packing.panel_bytes();
        let panels = self.byte_len() / panel_bytes;
        let in_piece = PIECE_BYTES.div_ceil(panel_bytes);
        // Where a column is adjacent in the file, a piece has all that it needs of its pages.
        let is_read_once = packing.source.strides.steps.last().is_some_and(|&step| step > 1);
        let mut piece = Vec::new();
        for first in (0..panels).step_by(in_piece) {
            piece.clear();
            piece.resize(in_piece.min(panels - first) * panel_bytes, 0);
            for (number, panel) in (first..).zip(piece.chunks_exact_mut(panel_bytes)) {
                packing.write_panel(number, panel);
            }
            take(&piece)?;
            if is_read_once || first + in_piece >= panels {
                source.release(&source.bytes);
            }
        }
        Ok(())
    }
}

impl Shared {
    fn identity(&self) -> (usize, usize, DataType, bool) {
        (self.0.bytes.as_ptr().addr(), self.0.len, self.0.data_type, self.0.is_nibbles)
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
