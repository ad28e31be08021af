//! Moves tensors between stages: into row-major order, into a cache with room to grow, and side by side.

use gpu_algo::strided::{MAX_LEN, Values};

use super::Session;
use super::compile::Request;
use crate::plan::copy_rows::{self, Side};
use crate::tensor::checked_count;
use crate::value::{Claim, Rows, allocate};
use crate::{DeviceTensor, Error, Result, Value};

/// A cache gets half as much room again as it needs, in steps of this.
const ROOM_STEP: usize = 64;

impl Session {
    /// A tensor on the device, in row-major order from the start of its buffer.
    pub(super) async fn dense(&mut self, value: &Value) -> Result<DeviceTensor> {
        let tensor = value.to_device(&self.gpu)?;
        let Some(rows) = tensor.rows else { return Ok(tensor) };
        let dense = self.blank(&tensor, tensor.shape.clone())?;
        self.copy(&tensor, rows, &dense, Rows { offset: 0, pitch: tensor.matrix(rows.axis)[1], ..rows }).await?;
        Ok(dense)
    }

    /// A tensor on the device, with where its rows before an axis are.
    pub(super) async fn in_rows(&mut self, value: &Value, axis: usize) -> Result<(DeviceTensor, Rows)> {
        let mut tensor = value.to_device(&self.gpu)?;
        if tensor.rows_before(axis).is_none() {
            tensor = self.dense(&tensor.into()).await?;
        }
        let rows = tensor.rows_before(axis).expect("a dense tensor has rows before any axis");
        Ok((tensor, rows))
    }

    /// A tensor that starts with `past` along an axis, and has `len` there. The rest is yet to be written.
    ///
    /// It shares the buffer of `past` if that has room which no other tensor uses.
    pub(super) async fn grow(&mut self, past: &Value, axis: usize, len: usize) -> Result<DeviceTensor> {
        let (past, past_rows) = self.in_rows(past, axis).await?;
        let mut shape = past.shape.clone();
        shape[axis] = len;
        if let Some(claim) = past.claim.as_ref().and_then(|claim| claim.extended(len)) {
            return Ok(DeviceTensor { shape, claim: Some(claim), ..past });
        }

        let mut room = shape.clone();
        room[axis] = (len + len / 2).next_multiple_of(ROOM_STEP);
        if !self.mode.keeps_outputs || room.iter().copied().fold(1, usize::saturating_mul) > MAX_LEN {
            room[axis] = len;
        }
        let whole = self.blank(&past, room)?;
        let rows = Rows { axis, offset: 0, pitch: whole.matrix(axis)[1] };
        self.copy(&past, past_rows, &whole, rows).await?;
        let claim = Claim::new(len, whole.shape[axis]);
        Ok(DeviceTensor { shape, rows: Some(rows), claim: Some(claim), ..whole })
    }

    /// Joins tensors along an axis, or along a new one there. They have one type, and agree on the other axes.
    pub(super) async fn join(&mut self, parts: &[Value], axis: usize, shape: Vec<usize>) -> Result<DeviceTensor> {
        let whole = self.blank(&parts[0].to_device(&self.gpu)?, shape)?;
        let mut rows = Rows { axis, offset: 0, pitch: whole.matrix(axis)[1] };
        for part in parts {
            let (part, part_rows) = self.in_rows(part, axis).await?;
            self.copy(&part, part_rows, &whole, rows).await?;
            rows.offset += part.matrix(axis)[1];
        }
        Ok(whole)
    }

    /// A dense tensor of another's type, with elements that are yet to be written.
    fn blank(&self, like: &DeviceTensor, shape: Vec<usize>) -> Result<DeviceTensor> {
        let len = checked_count(&shape).map_err(Error::Input)?;
        Ok(DeviceTensor::dense(allocate(&self.gpu, len * like.data_type.size())?, like.data_type, shape))
    }

    async fn copy(&mut self, from: &DeviceTensor, from_rows: Rows, to: &DeviceTensor, to_rows: Rows) -> Result<()> {
        if from.len() == 0 {
            return Ok(());
        }
        let side = |tensor: &DeviceTensor, rows| Side { rows, len: tensor.buffer.len() / tensor.data_type.size() };
        let sides = [side(to, to_rows), side(from, from_rows)];
        let step = copy_rows::step(self.target(), from.data_type, from.matrix(from_rows.axis), sides);
        let bound = step.bind(&Values::default()).map_err(Error::Input)?;
        let request = Request::Library { step, kernel: 0, bound: bound.clone() };
        let id = request.id();
        self.compile(vec![request]).await?;
        let kernel = self.kernels.get(&id).expect("it has just been compiled");
        // SAFETY: the step was bound with these buffers' lengths.
        let launch = |arguments: &[&dyn gpu_core::KernelArg]| unsafe { kernel.launch(bound.launch, arguments) };
        Ok(bound.with_arguments([&to.buffer, &from.buffer].into_iter(), None, launch)?)
    }
}

impl DeviceTensor {
    /// `count` places along the axis of `rows`, from `first` on, in the same buffer.
    pub(super) fn piece(&self, rows: Rows, first: usize, count: usize) -> Self {
        let mut shape = self.shape.clone();
        shape[rows.axis] = count;
        let offset = rows.offset + first * self.shape[rows.axis + 1..].iter().product::<usize>();
        Self { shape, rows: Some(Rows { offset, ..rows }), claim: None, ..self.clone() }
    }

    /// One place along the axis of `rows`, without that axis.
    pub(super) fn at(&self, rows: Rows, place: usize) -> Self {
        let mut piece = self.piece(rows, place, 1);
        piece.shape.remove(rows.axis);
        piece
    }
}
