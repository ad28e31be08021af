//! Views, which say how coordinates relate, and layouts, which say where elements lie.

/// A coordinate in a source, as `start` plus a step for each of some axes of its view.
#[derive(Debug, Clone, Default)]
pub struct Coordinate {
    /// Where it is at the view's first place.
    pub start: i64,
    /// Each axis of the view that moves it, and by how much.
    pub steps: Vec<(usize, i64)>,
}

/// A coordinate for each axis of a source. This covers transposes, slices, broadcasts, diagonals and windows.
#[derive(Debug, Clone)]
pub struct View(pub Vec<Coordinate>);

/// Where the elements of a shape lie in a buffer.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The index of the first.
    pub offset: i64,
    /// For each axis, the elements from one place to the next.
    pub strides: Vec<i64>,
}

impl Coordinate {
    /// Follows `axis`.
    pub fn of(axis: usize) -> Self {
        Self { start: 0, steps: vec![(axis, 1)] }
    }

    /// Follows `axis`, or stays at 0 in a source whose `size` is 1.
    pub fn broadcast(axis: usize, size: usize) -> Self {
        Self { start: 0, steps: vec![(axis, (size != 1).into())] }
    }

    /// The coordinate as a layout over a view of `rank` axes.
    pub fn layout(&self, rank: usize) -> Layout {
        Layout { offset: 0, strides: vec![1] }.viewed(&View(vec![self.clone()]), rank)
    }
}

impl View {
    /// Axis `k` of the source is the `k`th of these.
    pub fn of(axes: impl IntoIterator<Item = usize>) -> Self {
        Self(axes.into_iter().map(Coordinate::of).collect())
    }

    /// A source of shape `from`, broadcast to `rank` axes.
    pub fn broadcast(from: &[usize], rank: usize) -> Self {
        Self((rank - from.len()..).zip(from).map(|(axis, &size)| Coordinate::broadcast(axis, size)).collect())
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
    pub fn dense(shape: &[usize], order: &[usize]) -> Self {
        let mut strides = vec![0; shape.len()];
        let mut stride = 1i64;
        for &axis in order.iter().rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(shape[axis].max(1) as i64);
        }
        Self { offset: 0, strides }
    }

    /// With no gaps, and the last axis innermost.
    pub fn row_major(shape: &[usize]) -> Self {
        Self::dense(shape, &Vec::from_iter(0..shape.len()))
    }

    /// The same elements through a view of `rank` axes. The stride of an axis with under two elements is never used, and may wrap.
    pub fn viewed(&self, view: &View, rank: usize) -> Self {
        let mut viewed = Self { offset: self.offset, strides: vec![0; rank] };
        for (Coordinate { start, steps }, &stride) in view.0.iter().zip(&self.strides) {
            viewed.offset = viewed.offset.wrapping_add(start.wrapping_mul(stride));
            for &(axis, step) in steps {
                viewed.strides[axis] = viewed.strides[axis].wrapping_add(step.wrapping_mul(stride));
            }
        }
        viewed
    }

    /// The elements of the shape `from`, broadcast to `rank` axes.
    pub fn broadcast(&self, from: &[usize], rank: usize) -> Self {
        self.viewed(&View::broadcast(from, rank), rank)
    }

    /// The same elements under another shape, if that needs no copy.
    pub fn reshaped(&self, from: &[usize], to: &[usize]) -> Option<Self> {
        if from.contains(&0) {
            return Some(Self::row_major(to));
        }
        // Runs of evenly spaced elements, each a size and a stride. A new axis has to lie within one.
        let mut runs: Vec<(usize, i64)> = Vec::new();
        for (&size, &stride) in from.iter().zip(&self.strides).filter(|(size, _)| **size > 1) {
            match runs.last_mut() {
                Some(outer) if outer.1 == stride * size as i64 => *outer = (outer.0 * size, stride),
                _ => runs.push((size, stride)),
            }
        }
        let mut strides = vec![0; to.len()];
        for (&size, stride) in to.iter().zip(&mut strides).rev().filter(|(size, _)| **size > 1) {
            let (left, inner) = runs.pop().filter(|(left, _)| left % size == 0)?;
            *stride = inner;
            runs.extend((left > size).then_some((left / size, inner * size as i64)));
        }
        Some(Self { offset: self.offset, strides })
    }

    /// Whether every element of the shape is among the first `len`.
    pub fn fits(&self, shape: &[usize], len: usize) -> bool {
        let spans = shape.iter().zip(&self.strides).map(|(&size, &stride)| (size as i128 - 1) * i128::from(stride));
        let reach = |side: fn(i128, i128) -> i128| {
            i128::from(self.offset) + spans.clone().map(|span| side(span, 0)).sum::<i128>()
        };
        shape.contains(&0) || (reach(i128::min) >= 0 && reach(i128::max) < len as i128)
    }

    /// The offset of each element, in row-major order.
    pub fn offsets<'a>(&'a self, shape: &'a [usize]) -> impl Iterator<Item = i64> + 'a {
        let mut place = vec![0; shape.len()];
        let mut next = self.offset;
        (0..shape.iter().product()).map(move |_: usize| {
            let offset = next;
            for ((at, &size), &stride) in place.iter_mut().zip(shape).zip(&self.strides).rev() {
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
