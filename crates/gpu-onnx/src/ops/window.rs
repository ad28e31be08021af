//! The sliding windows of convolutions and pools.

use super::{Attributes, sizes_of};
use crate::error::{Checked, ensure};
use crate::ir::{Builder, Coordinate, Pick, Size, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Padding {
    Given,
    /// As much as keeps the size. An odd element goes at the end, unless it `is_first`.
    Same {
        is_first: bool,
    },
    None,
}

pub(super) struct Window {
    pub(super) kernel: Option<Vec<i64>>,
    pub(super) padding: Padding,
    strides: Option<Vec<i64>>,
    pub(super) dilations: Option<Vec<i64>>,
    pads: Option<Vec<i64>>,
}

/// A window along one axis. All are under 2^31.
#[derive(Clone, Copy)]
pub(super) struct Slide {
    pub(super) size: Size,
    pub(super) taps: i64,
    pub(super) stride: i64,
    pub(super) dilation: i64,
    pub(super) pads: [Size; 2],
    /// The positions that it takes.
    pub(super) count: Size,
}

/// A list with `len` sizes of at least `least`, which is also their default.
pub(super) fn list(name: &str, given: &Option<Vec<i64>>, len: usize, least: i64) -> Checked<Vec<i64>> {
    let list = given.clone().unwrap_or_else(|| vec![least; len]);
    let is_valid = list.len() == len
        && list.iter().all(|&size| size >= least)
        && list.iter().all(|&size| sizes_of(&[size.into()]).is_ok());
    ensure!(is_valid, "{name} is {list:?}, and should be {len} sizes of at least {least}");
    Ok(list)
}

impl Window {
    pub(super) fn new(attributes: &mut Attributes) -> Self {
        let same = |is_first| Padding::Same { is_first };
        let paddings = [
            ("NOTSET", Padding::Given),
            ("SAME_UPPER", same(false)),
            ("SAME_LOWER", same(true)),
            ("VALID", Padding::None),
        ];
        Self {
            kernel: attributes.integers("kernel_shape"),
            padding: attributes.choice("auto_pad", &paddings),
            strides: attributes.integers("strides"),
            dilations: attributes.integers("dilations"),
            pads: attributes.integers("pads"),
        }
    }

    /// The attributes for each spatial axis of `shape`, with no count yet. Weights bring their own `kernel`.
    pub(super) fn axes(&self, shape: &[Size], kernel: Option<&[Size]>) -> Checked<Vec<Slide>> {
        ensure!(shape.len() > 2, "the shape {shape:?} has no spatial axis");
        let rank = shape.len() - 2;
        let kernel = kernel.map(|kernel| kernel.iter().map(|size| size.pin()).collect());
        let agrees = self.kernel.is_none() || kernel.is_none() || self.kernel == kernel;
        ensure!(agrees, "kernel_shape differs from the shape of the weights");
        let taps = list("kernel_shape", &kernel.or_else(|| self.kernel.clone()), rank, 1)?;
        let strides = list("strides", &self.strides, rank, 1)?;
        let dilations = list("dilations", &self.dilations, rank, 1)?;
        let pads = list("pads", &self.pads.clone().filter(|_| self.padding == Padding::Given), 2 * rank, 0)?;
        let slides = (0..rank).map(|axis| Slide {
            size: shape[axis + 2],
            taps: taps[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            pads: [pads[axis].into(), pads[rank + axis].into()],
            count: Size::ZERO,
        });
        slides.map(|slide| sizes_of(&[slide.span().into()]).and(Ok(slide))).collect()
    }

    pub(super) fn slides(&self, shape: &[Size], kernel: Option<&[Size]>, rounds_up: bool) -> Checked<Vec<Slide>> {
        let mut slides = self.axes(shape, kernel)?;
        for slide in &mut slides {
            let Slide { size, stride, .. } = *slide;
            if let Padding::Same { is_first } = self.padding {
                slide.count = size.div_ceil(stride);
                slide.share_pads(((slide.count - 1) * stride + slide.span() - size).max(0), is_first);
                continue;
            }
            let padded = size + slide.pads[0] + slide.pads[1];
            let rounds_up = rounds_up && self.padding == Padding::Given;
            let room = padded - slide.span() + if rounds_up { stride - 1 } else { 0 };
            ensure!(room >= 0, "a window of {} does not fit a padded size of {padded}", slide.span());
            sizes_of(&[padded])?;
            slide.count = room / stride + 1;
            // A last window may not start in the padding.
            slide.count = slide.count - i64::from(rounds_up && (slide.count - 1) * stride >= size + slide.pads[0]);
        }
        Ok(slides)
    }
}

impl Slide {
    pub(super) fn span(&self) -> i64 {
        (self.taps - 1) * self.dilation + 1
    }

    pub(super) fn share_pads(&mut self, total: Size, is_first: bool) {
        let half = total / 2;
        self.pads = if is_first { [total - half, half] } else { [half, total - half] };
    }

    /// The coordinate that the window covers, over an axis of positions and one of taps.
    pub(super) fn covered(&self, position: usize, tap: usize) -> Coordinate {
        Coordinate { start: -self.pads[0], steps: vec![(position, self.stride.into()), (tap, self.dilation.into())] }
    }

    /// Those coordinates, as positions by taps.
    pub(super) fn places(&self, b: &mut Builder) -> Checked<Value> {
        b.index(&self.covered(0, 1), &[self.count, self.taps.into()])
    }
}

/// Gives `x` an axis of taps after all others for each spatial one, which then counts positions.
pub(super) fn unfold(b: &mut Builder, x: Value, slides: &[Slide], outside: Option<Value>) -> Checked<Value> {
    let rank = b.rank(x);
    let mut shape = b.shape(x)[..2].to_vec();
    shape.extend(slides.iter().map(|slide| slide.count).chain(slides.iter().map(|slide| slide.taps.into())));
    crate::tensor::checked_len(&shape[..rank])?;
    let mut picks = vec![Pick::Kept(0), Pick::Kept(1)];
    let mut places = Vec::new();
    for (index, slide) in slides.iter().enumerate() {
        let axes = [2 + index, rank + index];
        let table = slide.places(b)?;
        places.push(b.spread(table, &axes, shape.len())?);
        picks.push(Pick::Indexed(axes.to_vec()));
    }
    b.gather(x, picks, outside, &places, &shape)
}
