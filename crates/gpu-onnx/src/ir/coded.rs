//! Quantized tensors: small integers that are each `(code - zero) * scale`.

use super::{Builder, Constant, Coordinate, Layout, Size, Value, View};
use crate::DataType;
use crate::error::{Checked, ensure};

/// Weights as they are quantized, which a product can read in place of their values.
#[derive(Clone)]
pub(crate) struct Coded {
    pub(crate) codes: Constant,
    pub(crate) scales: Blocked,
    pub(crate) zeros: Option<Blocked>,
    /// The coordinate along the axis that is in blocks. It stays at 0 if none is.
    pub(crate) along: Layout,
    /// The elements of a block.
    pub(crate) block: usize,
}

/// Scales or zeros.
#[derive(Clone)]
pub(crate) struct Blocked {
    /// Those of the first block, over the shape of the codes.
    pub(crate) first: Constant,
    /// The elements from one block's to the next's.
    pub(crate) step: Size,
}

impl Coded {
    pub(super) fn viewed(&self, view: &View, shape: &[Size]) -> Self {
        let viewed = |constant: &Constant| constant.with_layout(constant.layout.viewed(view, shape.len()), shape);
        let blocked = |blocked: &Blocked| Blocked { first: viewed(&blocked.first), step: blocked.step };
        Self {
            codes: viewed(&self.codes),
            scales: blocked(&self.scales),
            zeros: self.zeros.as_ref().map(blocked),
            along: self.along.viewed(view, shape.len()),
            block: self.block,
        }
    }
}

pub(super) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Builder {
    /// Gives each element of `x` the scale or the zero of its block, and applies `combine` to `x` and those.
    ///
    /// With no blocks, the parameters broadcast to `x`. With them, they have an element for each block of that axis.
    pub(crate) fn by_block(
        &mut self,
        x: Value,
        parameters: &[Value],
        blocks: Option<(usize, usize)>,
        combine: impl FnOnce(&mut Self, Value, &[Value]) -> Checked<Value>,
    ) -> Checked<Value> {
        let shape = self.shape(x).to_vec();
        let mut wanted = shape.clone();
        if let Some((axis, block)) = blocks {
            wanted[axis] = shape[axis].div_ceil(block);
        }
        for &parameter in parameters {
            let own = self.shape(parameter);
            let fits = super::broadcast(own, &wanted).is_ok_and(|whole| whole == wanted);
            ensure!(fits, "scales or zeros of shape {own:?} do not fit the shape {shape:?}");
        }
        let Some((axis, block)) = blocks else { return combine(self, x, parameters) };

        // The last block may be short, so the axis is cut into runs that divide all blocks.
        let run = shape[axis].fixed().map_or(1, |size| gcd(size as usize, block));
        let runs = shape[axis] / run;
        let mut of_runs = Vec::new();
        for &parameter in parameters {
            let mut whole = self.expand(parameter, &wanted)?;
            if run != block {
                let numbers = self.count_from(0, runs)?;
                let places = self.divide(numbers, Size::from(block / run))?;
                whole = self.resample(whole, None, &[(axis, places)])?;
            }
            of_runs.push(self.unsqueeze(whole, axis + 1)?);
        }
        let in_runs = self.split_axis(x, axis, runs, run.into())?;
        let combined = combine(self, in_runs, &of_runs)?;
        self.reshape(combined, &shape)
    }

    /// The values of codes, as `float32`. The other arguments are as for [`Builder::by_block`].
    pub(crate) fn dequantize(
        &mut self,
        codes: Value,
        scales: Value,
        zeros: Option<Value>,
        blocks: Option<(usize, usize)>,
    ) -> Checked<Value> {
        // A product counts unsigned codes from the middle of their range, unless it is told otherwise.
        let zeros = match zeros {
            None if self.data_type(codes) == DataType::U8 => Some(self.scalar(codes, 0)?),
            _ => zeros,
        };
        let parameters = Vec::from_iter([scales].into_iter().chain(zeros));
        let values = self.by_block(codes, &parameters, blocks, |b, codes, parameters| {
            let mut centred = b.cast(codes, DataType::F32)?;
            if let Some(&zeros) = parameters.get(1) {
                let zeros = b.cast(zeros, DataType::F32)?;
                centred = b.subtract(centred, zeros)?;
            }
            let scales = b.cast(parameters[0], DataType::F32)?;
            b.multiply(centred, scales)
        })?;
        if self.constant_of(values).is_none()
            && let Some(coded) = self.find_coded(codes, scales, zeros, blocks)
        {
            self.coded.insert(values, coded);
        }
        Ok(values)
    }

    fn find_coded(
        &self,
        codes: Value,
        scales: Value,
        zeros: Option<Value>,
        blocks: Option<(usize, usize)>,
    ) -> Option<Coded> {
        let steady = |value| self.constant_of(self.unwidened(value)).filter(|constant| constant.is_steady());
        let codes = steady(codes).filter(|codes| matches!(codes.data_type(), DataType::I8 | DataType::U8))?;
        let rank = codes.shape.len();
        let blocked = |value| {
            let constant = steady(value)?;
            let mut layout = constant.layout.broadcast(&constant.shape, &codes.shape);
            let step = blocks.map_or(Size::ZERO, |(axis, _)| std::mem::take(&mut layout.strides[axis]));
            Some(Blocked { first: constant.with_layout(layout, &codes.shape), step })
        };
        Some(Coded {
            codes: codes.clone(),
            scales: blocked(scales)?,
            zeros: match zeros {
                Some(zeros) => Some(blocked(zeros)?),
                None => None,
            },
            along: blocks.map_or(Coordinate::at(0), |(axis, _)| Coordinate::of(axis)).layout(rank),
            block: blocks.map_or(0, |(_, block)| block),
        })
    }
}
