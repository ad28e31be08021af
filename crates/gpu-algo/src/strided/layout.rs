//! Views, which say how coordinates relate, and layouts, which say where elements lie.

use super::Size;

/// A coordinate in a source, as `start` plus a step for each of some axes of its view.
#[derive(Debug, Clone, Default)]
pub struct Coordinate {
    /// Where it is at the view's first place.
    pub start: Size,
    /// Each axis of the view that moves it, and by how much.
    pub steps: Vec<(usize, Size)>,
}

/// A coordinate for each axis of a source. This covers transposes, slices, broadcasts, diagonals and windows.
#[derive(Debug, Clone)]
pub struct View(pub Vec<Coordinate>);

/// Where the elements of a shape lie in a buffer.
#[derive(Debug, Clone)]
pub struct Layout {
    /// The index of the first.
    pub offset: Size,
    /// For each axis, the elements from one place to the next.
    pub strides: Vec<Size>,
}

/// A [`Layout`] in one run.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Strides {
    /// The index of the first element.
    pub offset: i64,
    /// For each axis, the elements from one place to the next.
    pub steps: Vec<i64>,
}

impl Coordinate {
    /// Follows `axis`.
    pub fn of(axis: usize) -> Self {
        Self::stepping(Size::ZERO, axis, Size::ONE)
    }

    /// Moves by `step` along one axis.
    pub fn stepping(start: impl Into<Size>, axis: usize, step: impl Into<Size>) -> Self {
        Self { start: start.into(), steps: vec![(axis, step.into())] }
    }

    /// Stays at one place.
    pub fn at(place: impl Into<Size>) -> Self {
        Self { start: place.into(), steps: Vec::new() }
    }

    /// Follows `axis`, whose size is `to`, or stays at 0 in a source whose size `from` is 1.
    pub fn broadcast(axis: usize, from: Size, to: Size) -> Self {
        let always_follows = from.is(to) && !from.is(1);
        Self::stepping(0, axis, if always_follows { Size::ONE } else { from.unless_one() })
    }

    /// The coordinate as a layout over a view of `rank` axes.
    pub fn layout(&self, rank: usize) -> Layout {
        Layout { offset: Size::ZERO, strides: vec![Size::ONE] }.viewed(&View(vec![self.clone()]), rank)
    }
}

impl View {
    /// Axis `k` of the source is the `k`th of these.
    pub fn of(axes: impl IntoIterator<Item = usize>) -> Self {
        Self(axes.into_iter().map(Coordinate::of).collect())
    }

    /// A source of shape `from`, broadcast to the shape `to`.
    pub fn broadcast(from: &[Size], to: &[Size]) -> Self {
        let axes = to.len() - from.len()..;
        Self(axes.zip(from).map(|(axis, &size)| Coordinate::broadcast(axis, size, to[axis])).collect())
    }

    /// The axes of the view that move along these axes of the source, in that order.
    pub fn axes_along(&self, source_axes: &[usize]) -> Vec<usize> {
        let mut axes = Vec::new();
        for &(axis, _) in source_axes.iter().flat_map(|&source| &self.0[source].steps) {
            if !axes.contains(&axis) {
                axes.push(axis);
            }
        }
        axes
    }
}

impl Layout {
    /// With no gaps. `order` has every axis, from the outermost in memory to the innermost.
    pub fn dense(shape: &[Size], order: &[usize]) -> Self {
        let mut strides = vec![Size::ZERO; shape.len()];
        let mut stride = Size::ONE;
        for &axis in order.iter().rev() {
            strides[axis] = stride;
            stride = stride * shape[axis];
        }
        Self { offset: Size::ZERO, strides }
    }

    /// With no gaps, and the last axis innermost.
    pub fn row_major(shape: &[Size]) -> Self {
        Self::dense(shape, &Vec::from_iter(0..shape.len()))
    }

    /// Whether in every run it has no gaps, and its last axis innermost. It may start anywhere.
    pub fn is_row_major(&self, shape: &[Size]) -> bool {
        let wanted = Self::row_major(shape).strides;
        (0..shape.len()).all(|axis| shape[axis].is(1) || self.strides[axis].is(wanted[axis]))
    }

    /// The same elements through a view of `rank` axes. The stride of an axis with under two elements is never used.
    pub fn viewed(&self, view: &View, rank: usize) -> Self {
        let mut viewed = Self { offset: self.offset, strides: vec![Size::ZERO; rank] };
        for (Coordinate { start, steps }, &stride) in view.0.iter().zip(&self.strides) {
            viewed.offset += *start * stride;
            for &(axis, step) in steps {
                viewed.strides[axis] += step * stride;
            }
        }
        viewed
    }

    /// The elements of the shape `from`, broadcast to the shape `to`.
    pub fn broadcast(&self, from: &[Size], to: &[Size]) -> Self {
        self.viewed(&View::broadcast(from, to), to.len())
    }

    /// The same elements under another shape with as many, if that needs no copy.
    pub fn reshaped(&self, from: &[Size], to: &[Size]) -> Option<Self> {
        if self.is_row_major(from) {
            return Some(Self { offset: self.offset, ..Self::row_major(to) });
        }
        self.regrouped(from, to, |size| size.is(1)).or_else(|| {
            // Saving a copy is worth a plan of its own, as for one token.
            let layout = self.regrouped(from, to, |size| size.now() == 1)?;
            for size in from.iter().chain(to).filter(|size| size.now() == 1) {
                size.pin();
            }
            Some(layout)
        })
    }

    fn regrouped(&self, from: &[Size], to: &[Size], is_one: fn(Size) -> bool) -> Option<Self> {
        // Runs of evenly spaced elements, each a size and a stride. A new axis has to lie within one.
        let mut runs: Vec<(Size, Size)> = Vec::new();
        for (&size, &stride) in from.iter().zip(&self.strides).filter(|(size, _)| !is_one(**size)) {
            match runs.last_mut() {
                Some(outer) if outer.1.is(stride * size) => *outer = (outer.0 * size, stride),
                _ => runs.push((size, stride)),
            }
        }
        let mut strides = vec![Size::ZERO; to.len()];
        for (&size, stride) in to.iter().zip(&mut strides).rev().filter(|(size, _)| !is_one(**size)) {
            let (len, inner) = runs.pop()?;
            let left = len.exact_quotient(size)?;
            *stride = inner;
            runs.extend((!left.is(1)).then(|| (left, inner * size)));
        }
        Some(Self { offset: self.offset, strides })
    }

    /// Its values, which the plan then requires of every run.
    pub fn pin(&self) -> Strides {
        Strides { offset: self.offset.pin(), steps: self.strides.iter().map(|stride| stride.pin()).collect() }
    }
}

impl Strides {
    /// Whether every element of the shape is among the first `len`.
    pub fn fits(&self, shape: &[usize], len: usize) -> bool {
        let spans = shape.iter().zip(&self.steps).map(|(&size, &stride)| (size as i128 - 1) * i128::from(stride));
        let reach = |side: fn(i128, i128) -> i128| {
            i128::from(self.offset) + spans.clone().map(|span| side(span, 0)).sum::<i128>()
        };
        shape.contains(&0) || (reach(i128::min) >= 0 && reach(i128::max) < len as i128)
    }

    /// The offset of each element, in row-major order.
    pub fn offsets(self, shape: Vec<usize>) -> impl Iterator<Item = i64> {
        let mut place = vec![0; shape.len()];
        let mut next = self.offset;
        (0..shape.iter().product()).map(move |_: usize| {
            let offset = next;
            for ((at, &size), &stride) in place.iter_mut().zip(&shape).zip(&self.steps).rev() {
                if *at + 1 < size {
                    *at += 1;
                    next += stride;
                    break;
                }
                next -= *at as i64 * stride;
                *at = 0;
            }
            offset
        })
    }
}
